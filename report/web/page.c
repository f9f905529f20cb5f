/* Gathers what the page shows. app/payload.js describes the result: a JSON document, then the
 * catalogue, each run's history with those of its processes, and for two snapshots of one run what
 * died between them. A diff ends with its comparisons. */
#include "report/web/page.h"

#include "report/analysis/rules/holders.h"
#include "report/base/memstream.h"
#include "report/base/progress.h"
#include "report/holders/graph/profile.h"
#include "report/output/json.h"
#include "report/profile/distribution.h"
#include "report/profile/excerpt.h"
#include "report/profile/lifetime.h"
#include "report/profile/owner.h"
#include "report/profile/temporary.h"
#include "report/web/blocks.h"
#include "report/web/catalogue.h"
#include "report/web/document.h"
#include "report/web/findings.h"
#include "report/web/history.h"
#include "report/web/processes.h"
#include "report/web/resident.h"
#include "report/web/survivors.h"

#include <math.h>

enum { ALL_HEAPS = (1 << HEAP_COUNT) - 1, MOST_ALLOCATORS = 20 };

/* One profile of the page, or one process of a profile. */
struct run {
    const struct view *chosen; /* as the selectors show it */
    struct view whole;         /* with every heap, at the moment that memory in use is judged at */
    double at;                 /* the selected time, even under METRIC_PEAK */
    struct outline outline;
    uint32_t *paths; /* the page's number for each path of `whole` */
    struct findings findings;
    json_t *ids; /* of the profile's processes */
};

struct page {
    struct run runs[2];
    size_t run_count;
    const struct diff *diff;          /* NULL unless it opens on a comparison */
    const struct diff_source *source; /* likewise */
    double from;                      /* for a comparison of two moments; else NAN */
};

static bool has_two_snapshots_of_one_run(const struct page *page)
{
    return page->run_count == 2 && page->diff->same_run;
}

static bool open_run(struct run *run, const struct view *chosen, struct error *error)
{
    struct selection whole = chosen->selection;
    const char *when = whole.at;
    run->chosen = chosen;
    run->at = chosen->duration;
    run->ids = process_ids(chosen->profile);
    whole.heaps = ALL_HEAPS;
    whole.chunks = CHUNKS_KEPT;
    whole.metric = chosen->metric == METRIC_PEAK ? METRIC_LIVE : chosen->metric;
    whole.at = NULL;
    whole.judges = true;
    if ((when && !view_parse_time(chosen, when, &run->at, error)) ||
        !view_open_beside(&run->whole, chosen, &whole, error))
        return false;
    if (when && strcmp(when, "teardown") != 0)
        view_move(&run->whole, run->at, false);
    return true;
}

/* Opens `chosen` too, which the caller closes. The findings are of the whole run: a view of the
 * peak ends there, where whatever built the peak would look like a leak. */
static bool open_judged_run(struct run *run, struct view *chosen, const struct profile *profile,
                            const struct selection *selection, struct error *error)
{
    struct selection judged = *selection;
    judged.judges = true;
    judged.metric = judged.metric == METRIC_PEAK ? METRIC_LIVE : judged.metric;
    if (!view_open(chosen, profile, &judged, error))
        return false;
    struct leaks leaks = {0};
    leaks_find(chosen, NULL, &leaks);
    explain_view(chosen, &leaks, &run->findings);
    leaks_free(&leaks);
    if (selection->metric == METRIC_PEAK) {
        view_close(chosen);
        if (!view_open(chosen, profile, selection, error))
            return false;
    } else if (!selection->at && metric_is_cumulative(chosen->metric)) {
        view_move(chosen, chosen->duration, false);
    }
    return open_run(run, chosen, error);
}

static void run_free(struct run *run)
{
    view_close(&run->whole);
    outline_free(&run->outline);
    free(run->paths);
    findings_free(&run->findings);
    json_decref(run->ids);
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

static json_t *allocators_json(const struct holders *holders)
{
    json_t *list = json_array();
    for (uint32_t i = 0; holders && i < holders->all.count; i++) {
        const struct shares *functions = &holders->all.items[i].functions;
        char *name = functions->count > 0 ? holder_frame_name(holders, i) : NULL;
        for (size_t j = 0; name && j < functions->count && j < MOST_ALLOCATORS; j++)
            json_array_append_new(list, json_pack("[o, o, o]", json_printable(name),
                                                  json_printable(functions->items[j].name),
                                                  json_whole(functions->items[j].bytes)));
        free(name);
    }
    return list;
}

/* What the inputs can answer. */
struct abilities {
    unsigned has;
    bool history, objects, unitless, lacks_residence, lacks_sizes, temporaries;
};

static json_int_t boundary_at(const struct history *history, double time)
{
    size_t at = history->times.count - 1;
    while (at > 0 && history->times.items[at] > time)
        at--;
    return (json_int_t)at;
}

static json_t *pack_run(struct packer *out, const struct run *run, size_t path_count, size_t peers,
                        struct abilities *abilities)
{
    const struct view *view = &run->whole;
    struct history history = history_pack(out, view, &run->outline, run->paths, path_count, peers);
    blocks_pack(out, view, run->at, &history);
    bool has_history = false;
    double interval = 0;
    array_each(index, &view->processes) {
        const struct process *process = view_process(view, *index);
        has_history |= process->state != PROCESS_SNAPSHOT && view->duration > 0;
        interval = fmax(interval, process->interval);
        abilities->has &= process->has;
        abilities->unitless |= process->unitless;
        abilities->lacks_sizes |= !process->has_sizes;
    }
    for (uint32_t path = 0; path < view->paths.count; path++)
        abilities->temporaries |= has_temporaries(path_heap(view, path));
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
    json_object_set_new(
        object, "findings",
        page_findings_json(&run->findings, view->processes.count > 1 ? run->ids : NULL));
    json_object_set_new(object, "survivors", survivors_json(view, &run->findings));
    json_object_set_new(object, "unreadHighs",
                        view->processes.count == 1 ? unread_highs_json(selected_process(view, 0))
                                                   : json_array());
    json_object_set_new(object, "warnings", page_warnings_json(view->profile));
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
                            [METRIC_RESIDENT] = live && !abilities.lacks_residence,
                            [METRIC_TEMPORARY] = abilities.temporaries && !abilities.lacks_sizes};
    json_t *list = json_array();
    for (enum metric metric = METRIC_ALLOC; metric < COUNT_OF(offered); metric++) {
        if ((offered[metric] && !abilities.unitless) || metric == opening)
            json_array_append_new(list, json_string(metric_name(metric)));
    }
    return list;
}

/* It is exact at `from` too, unless that is NAN. */
static void outline_run(struct run *run, double from)
{
    run->outline = outline_of(&run->whole, run->chosen->heaps, run->at);
    array_push(&run->outline.exact_times, run->at);
    array_push(&run->outline.exact_times, run->whole.at);
    array_push(&run->outline.exact_times, from);
}

/* One process of several, judged and packed as its own report would be, under the page's numbers
 * for paths. Its size comes first, so that the page unpacks only those that are opened. */
static bool pack_process(struct packer *out, const struct run *all, uint32_t process,
                         const size_t *subjects, size_t path_count, struct error *error)
{
    struct excerpt excerpt;
    excerpt_make(&excerpt, all->whole.profile, process);
    keep_own_warnings(&excerpt.profile, all->whole.profile, subjects);
    struct selection selection = all->chosen->selection;
    char moment[32];
    snprintf(moment, sizeof moment, "%.6fs",
             fmin(fmax(0, all->at - view_process_offset(&all->whole, process)),
                  excerpt.profile.processes.items->duration));
    selection.at = selection.at && strcmp(selection.at, "teardown") != 0 ? moment : selection.at;
    selection.by = NULL;
    struct run run = {0};
    struct view chosen;
    bool opened = open_judged_run(&run, &chosen, &excerpt.profile, &selection, error);
    if (opened) {
        outline_run(&run, NAN);
        run.paths = xcalloc(run.whole.paths.count, sizeof *run.paths);
        for (size_t i = 0; i < run.whole.paths.count; i++)
            run.paths[i] = all->paths[view_path_of(
                &all->whole, process,
                excerpt_whole_stack(&excerpt, run.whole.paths.items[i].stack))];
        struct packer body = {0};
        json_t *object =
            pack_run(&body, &run, path_count, all->whole.processes.count, &(struct abilities){0});
        pack_json(out, object);
        pack_text(out, &body);
        json_decref(object);
        array_free(&body);
    }
    run_free(&run);
    view_close(&chosen);
    excerpt_free(&excerpt);
    return opened;
}

static bool pack_processes(struct packer *out, const struct run *run, size_t path_count,
                           struct error *error)
{
    PROGRESS(run->whole.processes.count > 1 ? "Judging each process" : NULL);
    size_t count = run->whole.processes.count;
    size_t *subjects = warning_subjects(run->whole.profile);
    bool packed = true;
    for (size_t i = 0; packed && count > 1 && i < count; i++) {
        progress_at(i, count);
        packed = pack_process(out, run, run->whole.processes.items[i], subjects, path_count, error);
    }
    free(subjects);
    return packed;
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
    json_array_insert_new(heaps, CHUNKS_AS_HEAP, json_string("chunks"));
    json_object_set_new(document, "version", json_string(HEAPPROF_VERSION));
    json_object_set_new(document, "selectors", selectors_json(&chosen->selection));
    json_object_set_new(document, "metrics", metrics_json(abilities, chosen->metric));
    json_object_set_new(document, "unitless", json_boolean(abilities.unitless));
    json_object_set_new(document, "sameRun", json_boolean(has_two_snapshots_of_one_run(page)));
    json_object_set_new(document, "heaps", heaps);
    json_object_set_new(document, "signals", signal_kinds_json());
    json_object_set_new(document, "bins", bins_json());
    json_object_set_new(document, "residentParts", resident_parts_json());
    json_object_set_new(document, "holders", json_boolean(shows_holders(chosen)));
    const struct selection *given = &chosen->selection;
    json_object_set_new(document, "opening",
                        json_pack("{s:s, s:i, s:o, s:b}", "metric", metric_name(chosen->metric),
                                  "heaps", (int)chosen->heaps, "from", json_fraction(page->from),
                                  "isChosen",
                                  page->diff || given->metric || given->heaps || given->at));
}

static bool pack_page(struct packer *out, struct page *page, const struct page_options *options,
                      struct error *error)
{
    struct run *runs_end = page->runs + page->run_count;
    struct catalogue catalogue = {0};
    const struct view *older = &page->runs[0].whole, *newer = &runs_end[-1].whole;
    struct matching matching = match_functions(older, newer, !page->diff || page->diff->same_run);
    owners_reconcile(older, newer, &matching);
    for (struct run *run = page->runs; run < runs_end; run++) {
        outline_run(run, page->from);
        run->paths =
            catalogue_add(&catalogue, &run->whole, &matching, matching.numbers[run - page->runs]);
    }
    matching_free(&matching);
    json_t *runs = json_array(), *document = json_pack("{s:o}", "runs", runs);
    catalogue_pack(&catalogue, out, document);
    json_object_set_new(document, "sources",
                        options->without_source ? json_object() : catalogue_sources(&catalogue));
    json_object_set_new(document, "allocators", allocators_json(options->holders));

    struct abilities abilities = {.has = HAS_ALLOC | HAS_LIVE};
    size_t path_count = catalogue.path_count;
    bool packed = true;
    for (struct run *run = page->runs; packed && run < runs_end; run++) {
        for (size_t i = 0; i < run->whole.paths.count; i++)
            run->paths[i] = catalogue.rank[run->paths[i]];
        json_t *object = pack_run(out, run, path_count, 1, &abilities);
        json_object_set_new(object, "processes",
                            processes_json(&run->whole, &run->outline, run->ids));
        json_array_append_new(runs, object);
        packed = pack_processes(out, run, path_count, error);
    }
    if (packed && has_two_snapshots_of_one_run(page))
        pack_deaths(out, page, path_count);
    describe_page(document, page, abilities);
    const struct numbered_view sides[] = {{older, page->runs[0].paths},
                                          {newer, runs_end[-1].paths}};
    json_object_set_new(document, "comparisons",
                        packed && page->diff
                            ? comparisons_pack(out, page->source,
                                               json_object_get(document, "metrics"),
                                               page->diff->newer->selection.heaps, sides)
                            : json_array());
    struct packer head = {0};
    pack_json(&head, document);
    pack_before(out, 0, &head);
    json_decref(document);
    array_free(&head);
    catalogue_free(&catalogue);
    return packed;
}

static bool make_data(struct page_data *data, struct page *page, const struct page_options *options,
                      struct error *error)
{
    PROGRESS("Making the page");
    struct packer packed = {0};
    bool made = pack_page(&packed, page, options, error) &&
                page_data_make(data, &packed, &page->runs[page->run_count - 1].findings,
                               page->diff ? NULL : page->runs[0].chosen, error);
    array_free(&packed);
    return made;
}

static bool write_if_made(FILE *out, struct page_data *data, bool made)
{
    if (made)
        document_write(out, data, NULL);
    page_data_free(data);
    return made;
}

bool page_pack(struct page_data *data, const struct profile *profile,
               const struct selection *selection, const struct page_options *options,
               struct error *error)
{
    struct page page = {.run_count = 1, .from = NAN};
    struct view view;
    /* The page always has the sizes and the lifetimes. */
    struct selection unsplit = *selection;
    unsplit.by = axis_named(profile, selection->by) ? NULL : selection->by;
    bool made = open_judged_run(page.runs, &view, profile, &unsplit, error) &&
                make_data(data, &page, options, error);
    run_free(page.runs);
    view_close(&view);
    return made;
}

bool page_write(FILE *out, const struct profile *profile, const struct selection *selection,
                const struct page_options *options, struct error *error)
{
    struct page_data data = {0};
    return write_if_made(out, &data, page_pack(&data, profile, selection, options, error));
}

bool page_write_diff(FILE *out, const struct diff *diff, const struct diff_source *source,
                     const struct page_options *options, struct error *error)
{
    bool of_moments = diff->older == diff->newer;
    struct page page = {.run_count = of_moments ? 1 : 2,
                        .diff = diff,
                        .source = source,
                        .from = of_moments ? diff->from : NAN};
    struct run *newer = &page.runs[page.run_count - 1];
    explain_diff(diff, &newer->findings);
    bool opened = (of_moments || open_run(page.runs, diff->older, error)) &&
                  open_run(newer, diff->newer, error);
    /* Under METRIC_PEAK the range lies between two peaks. */
    if (of_moments)
        newer->at = diff->to;
    struct page_data data = {0};
    bool written = write_if_made(out, &data, opened && make_data(&data, &page, options, error));
    for (size_t i = 0; i < page.run_count; i++)
        run_free(&page.runs[i]);
    return written;
}
