/* Gathers what the page shows. app/payload.js describes the result: a JSON document, then the
 * catalogue, each run's history, and for two snapshots of one run what died between them. */
#include "report/web/page.h"

#include "report/base/memstream.h"
#include "report/base/terminal.h"
#include "report/output/json.h"
#include "report/profile/lifetime.h"
#include "report/profile/owner.h"
#include "report/web/catalogue.h"
#include "report/web/document.h"
#include "report/web/history.h"
#include "report/web/processes.h"

#include <math.h>

enum { ALL_HEAPS = (1 << HEAP_COUNT) - 1, MOST_WARNINGS = 6 };

/* One profile of the page. */
struct run {
    const struct view *chosen; /* as the selectors show it */
    struct view whole;         /* with every heap, at the moment that memory in use is judged at */
    double at;                 /* the selected time, even under METRIC_PEAK */
    struct outline outline;
    uint32_t *paths; /* the page's number for each path of `whole` */
};

struct page {
    struct run runs[2];
    size_t run_count;
    const struct diff *diff; /* NULL unless it opens on a comparison */
    double from;             /* for a comparison of two moments; else NAN */
    struct findings findings;
};

static bool has_two_snapshots_of_one_run(const struct page *page)
{
    return page->run_count == 2 && page->diff->same_run;
}

static bool add_run(struct page *page, const struct view *chosen, struct error *error)
{
    struct run *run = &page->runs[page->run_count++];
    struct selection whole = chosen->selection;
    const char *when = whole.at;
    *run = (struct run){.chosen = chosen, .at = chosen->duration};
    whole.heaps = ALL_HEAPS;
    whole.metric = chosen->metric == METRIC_PEAK ? METRIC_LIVE : chosen->metric;
    whole.at = NULL;
    whole.judges = true;
    if ((when && !view_parse_time(chosen, when, &run->at, error)) ||
        !view_open(&run->whole, chosen->profile, &whole, error))
        return false;
    if (when && strcmp(when, "teardown") != 0)
        view_move(&run->whole, run->at, false);
    return true;
}

static void page_free(struct page *page)
{
    for (struct run *run = page->runs; run < page->runs + page->run_count; run++) {
        view_close(&run->whole);
        outline_free(&run->outline);
        free(run->paths);
    }
    findings_free(&page->findings);
}

static json_t *sentences_json(char *const *sentences, size_t count)
{
    json_t *list = json_array();
    for (size_t i = 0; i < count; i++)
        json_array_append_new(list, json_printable(sentences[i]));
    return list;
}

static json_t *finding_json(const struct page *page, const struct finding *finding)
{
    const struct run *run = &page->runs[0];
    bool names_process =
        page->run_count == 1 && finding->process != NONE && run->whole.processes.count > 1;
    uint32_t slot = names_process ? run->outline.slots[finding->process] : NONE;
    json_t *paths = json_array();
    array_each(path, &finding->paths) {
        size_t first = 0;
        for (size_t i = 0; i + 1 < path->names.count; i++) {
            if (is_entry_point(path->names.items[i]))
                first = i + (strcmp(path->names.items[i], "main") != 0);
        }
        json_t *names = sentences_json(path->names.items + first, path->names.count - first);
        json_array_append_new(
            paths, json_pack("{s:o, s:o}", "names", names, "share", json_fraction(path->share)));
    }
    json_t *object = json_pack("{s:s, s:s, s:s, s:s, s:i, s:o}", "rule", finding->rule, "severity",
                               severity_name(finding->severity), "metric",
                               metric_name(finding->metric), "heap", heap_name(finding->heap),
                               "process", slot == NONE ? -1 : (int)slot, "paths", paths);
    json_object_set_new(object, "function", json_printable(finding->label));
    json_object_set_new(object, "whose", json_printable(finding->whose));
    json_object_set_new(object, "bottleneck", json_printable(finding->bottleneck));
    json_object_set_new(object, "cause", json_printable(finding->cause));
    json_object_set_new(object, "fix", json_printable(finding->fix));
    json_object_set_new(object, "evidence",
                        sentences_json(finding->evidence.items, finding->evidence.count));
    return object;
}

static json_t *page_findings_json(const struct page *page)
{
    const struct findings *findings = &page->findings;
    json_t *list = json_array();
    array_each(finding, &findings->list)
        json_array_append_new(list, finding_json(page, finding));
    return json_pack("{s:o, s:o}", "list", list, "remarks",
                     sentences_json(findings->remarks.items, findings->remarks.count));
}

/* The selectors that left something out, as they were typed. */
static json_t *selectors_json(const struct selection *selection)
{
    const struct pair options[] = {{"focus", selection->focus},   {"ignore", selection->ignore},
                                   {"thread", selection->thread}, {"by", selection->by},
                                   {"own", selection->own},       {"not-own", selection->not_own}};
    char *text;
    size_t size;
    FILE *out = xopen_memstream(&text, &size);
    for (size_t i = 0; i < COUNT_OF(options); i++) {
        if (options[i].value)
            fprintf(out, " --%s %s", options[i].key, options[i].value);
    }
    for (size_t i = 0; i < selection->tag_count; i++)
        fprintf(out, " --tag %s=%s", selection->tags[i].key, selection->tags[i].value);
    fclose(out);
    json_t *string = json_printable(text + (size > 0));
    free(text);
    return string;
}

static json_t *times_json(const double *times, size_t count)
{
    json_t *list = json_array();
    for (size_t i = 0; i < count; i++)
        json_array_append_new(list, json_fraction(times[i]));
    return list;
}

static json_t *marks_json(const struct outline *outline)
{
    json_t *list = json_array();
    array_each(mark, &outline->marks)
        json_array_append_new(list, json_pack("{s:o, s:o}", "time", json_fraction(mark->time),
                                              "name", json_printable(mark->name)));
    return list;
}

static json_t *warnings_json(const struct profile *profile)
{
    json_t *list = json_array();
    for (size_t i = 0; i < profile->warnings.count && i < MOST_WARNINGS; i++) {
        const struct warning *warning = &profile->warnings.items[i];
        bool has_hint = warning->hint && *warning->hint;
        char *text = xasprintf("%s. %s", warning->message, has_hint ? warning->hint : "");
        json_array_append_new(list, json_printable(text));
        free(text);
    }
    if (profile->warnings.count > MOST_WARNINGS)
        json_array_append_new(list, json_sprintf("Warnings that are not shown: %zu.",
                                                 profile->warnings.count - MOST_WARNINGS));
    return list;
}

/* What the inputs can answer. */
struct abilities {
    unsigned has;
    bool history, objects, unitless, lacks_residence;
};

static json_int_t boundary_at(const struct history *history, double time)
{
    size_t at = history->times.count - 1;
    while (at > 0 && history->times.items[at] > time)
        at--;
    return (json_int_t)at;
}

static json_t *pack_run(struct packer *out, const struct run *run, size_t path_count,
                        struct abilities *abilities)
{
    const struct view *view = &run->whole;
    struct history history = history_pack(out, view, &run->outline, run->paths, path_count);
    bool has_history = false;
    double interval = 0;
    array_each(index, &view->processes) {
        const struct process *process = view_process(view, *index);
        has_history |= process->state != PROCESS_SNAPSHOT && view->duration > 0;
        interval = fmax(interval, process->interval);
        abilities->has &= process->has;
        abilities->unitless |= process->unitless;
    }
    abilities->history |= has_history;
    abilities->objects |= history.has_objects;
    abilities->lacks_residence |= !history.has_residence;

    json_t *object = json_pack(
        "{s:I, s:I, s:b, s:b, s:b, s:o}", "at", boundary_at(&history, run->at), "heldAt",
        boundary_at(&history, view->at), "beforeTeardown", view->before_teardown, "sumsEnded",
        view->sums_ended, "hasHistory", has_history, "origin", json_fraction(view->origin));
    json_object_set_new(object, "interval", json_fraction(interval));
    json_object_set_new(object, "times", times_json(history.times.items, history.times.count));
    json_object_set_new(object, "starts", times_json(history.starts.items, history.starts.count));
    json_object_set_new(object, "marks", marks_json(&run->outline));
    json_object_set_new(object, "processes", processes_json(view, &run->outline));
    json_object_set_new(object, "warnings", warnings_json(view->profile));
    history_free(&history);
    return object;
}

static json_t *metrics_json(struct abilities abilities, enum metric opening)
{
    bool alloc = abilities.has & HAS_ALLOC, live = abilities.has & HAS_LIVE;
    const bool offered[] = {[METRIC_ALLOC] = alloc,
                            [METRIC_LIVE] = live,
                            [METRIC_PEAK] = live && abilities.history,
                            [METRIC_ALLOC_COUNT] = alloc && abilities.objects,
                            [METRIC_LIVE_COUNT] = live && abilities.objects,
                            [METRIC_RESIDENT] = live && !abilities.lacks_residence};
    json_t *list = json_array();
    for (enum metric metric = METRIC_ALLOC; metric < COUNT_OF(offered); metric++) {
        if ((offered[metric] && !abilities.unitless) || metric == opening)
            json_array_append_new(list, json_string(metric_name(metric)));
    }
    return list;
}

static void outline_run(const struct page *page, struct run *run)
{
    ARRAY(uint32_t) accused = {0};
    array_each(finding, &page->findings.list) {
        if (page->run_count == 1 && finding->process != NONE)
            array_push(&accused, finding->process);
    }
    run->outline =
        outline_of(&run->whole, run->chosen->heaps, run->at, accused.items, accused.count);
    array_push(&run->outline.exact_times, run->at);
    array_push(&run->outline.exact_times, run->whole.at);
    array_push(&run->outline.exact_times, page->from);
    array_free(&accused);
}

/* Two variances for each path: of the bytes and of the objects. */
static void pack_deaths(struct packer *out, const struct page *page, size_t path_count)
{
    const struct run *older = &page->runs[0], *newer = &page->runs[1];
    struct amount *died = xcalloc(path_count, sizeof *died);
    double elapsed = newer->at - older->at;
    history_add_old_frees(died, &newer->whole, newer->paths, newer->at, elapsed, 1);
    history_add_old_frees(died, &older->whole, older->paths, older->at, elapsed, -1);
    for (size_t i = 0; i < path_count; i++) {
        pack_variance(out, died[i].bytes_variance);
        pack_variance(out, died[i].objects_variance);
    }
    free(died);
}

static void describe_page(json_t *document, const struct page *page, struct abilities abilities)
{
    const struct view *chosen = page->runs[0].chosen;
    json_t *heaps = json_array();
    for (enum heap heap = 0; heap < HEAP_COUNT; heap++)
        json_array_append_new(heaps, json_string(heap_name(heap)));
    json_object_set_new(document, "version", json_string(HEAPPROF_VERSION));
    json_object_set_new(document, "selectors", selectors_json(&chosen->selection));
    json_object_set_new(document, "metrics", metrics_json(abilities, chosen->metric));
    json_object_set_new(document, "unitless", json_boolean(abilities.unitless));
    json_object_set_new(document, "sameRun", json_boolean(has_two_snapshots_of_one_run(page)));
    json_object_set_new(document, "heaps", heaps);
    json_object_set_new(document, "signals", signal_kinds_json());
    json_object_set_new(document, "findings", page_findings_json(page));
    json_object_set_new(document, "opening",
                        json_pack("{s:s, s:i, s:o}", "metric", metric_name(chosen->metric), "heaps",
                                  (int)chosen->heaps, "from", json_fraction(page->from)));
}

static void pack_page(struct packer *out, struct page *page, const struct page_options *options)
{
    struct run *runs_end = page->runs + page->run_count;
    struct catalogue catalogue = {0};
    const struct view *older = &page->runs[0].whole, *newer = &runs_end[-1].whole;
    struct matching matching = match_functions(older, newer, !page->diff || page->diff->same_run);
    owners_reconcile(older, newer, &matching);
    for (struct run *run = page->runs; run < runs_end; run++) {
        outline_run(page, run);
        run->paths =
            catalogue_add(&catalogue, &run->whole, &matching, matching.numbers[run - page->runs]);
    }
    matching_free(&matching);
    struct packer body = {0};
    json_t *runs = json_array(), *document = json_pack("{s:o}", "runs", runs);
    catalogue_pack(&catalogue, &body, document);
    json_object_set_new(document, "sources",
                        options->without_source ? json_object() : catalogue_sources(&catalogue));

    struct abilities abilities = {.has = HAS_ALLOC | HAS_LIVE};
    for (struct run *run = page->runs; run < runs_end; run++) {
        for (size_t i = 0; i < run->whole.paths.count; i++)
            run->paths[i] = catalogue.rank[run->paths[i]];
        json_array_append_new(runs, pack_run(&body, run, catalogue.paths.keys.count, &abilities));
    }
    if (has_two_snapshots_of_one_run(page))
        pack_deaths(&body, page, catalogue.paths.keys.count);
    describe_page(document, page, abilities);
    pack_json(out, document);
    pack_bytes(out, body.items, body.count);
    json_decref(document);
    array_free(&body);
    catalogue_free(&catalogue);
}

static bool write_page(FILE *out, struct page *page, const struct page_options *options,
                       struct error *error)
{
    struct packer data = {0};
    pack_page(&data, page, options);
    progress_end();
    bool written = document_write(out, &data, &page->findings,
                                  page->diff ? NULL : page->runs[0].chosen, error);
    array_free(&data);
    return written;
}

/* The findings are of the whole run: a view of the peak ends there, where whatever built the peak
 * would look like a leak. */
bool page_write(FILE *out, const struct profile *profile, const struct selection *selection,
                const struct page_options *options, struct error *error)
{
    struct selection judged = *selection;
    judged.judges = true;
    judged.metric = judged.metric == METRIC_PEAK ? METRIC_LIVE : judged.metric;
    struct view view;
    if (!view_open(&view, profile, &judged, error))
        return false;
    struct page page = {.from = NAN};
    struct leaks leaks = {0};
    leaks_find(&view, NULL, &leaks);
    explain_view(&view, &leaks, &page.findings);
    leaks_free(&leaks);
    bool opened = true;
    if (selection->metric == METRIC_PEAK) {
        view_close(&view);
        opened = view_open(&view, profile, selection, error);
    } else if (!selection->at && metric_is_cumulative(view.metric)) {
        view_move(&view, view.duration, false);
    }
    bool written = opened && add_run(&page, &view, error) && write_page(out, &page, options, error);
    page_free(&page);
    view_close(&view);
    return written;
}

bool page_write_diff(FILE *out, const struct diff *diff, const struct page_options *options,
                     struct error *error)
{
    bool of_moments = diff->older == diff->newer;
    struct page page = {.diff = diff, .from = of_moments ? diff->from : NAN};
    explain_diff(diff, &page.findings);
    bool added =
        (of_moments || add_run(&page, diff->older, error)) && add_run(&page, diff->newer, error);
    /* Under METRIC_PEAK the range lies between two peaks. */
    if (of_moments)
        page.runs[0].at = diff->to;
    bool written = added && write_page(out, &page, options, error);
    page_free(&page);
    return written;
}
