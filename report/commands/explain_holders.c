#include "report/commands/explain_holders.h"

#include "report/analysis/findings/holders_command.h"
#include "report/base/text.h"
#include "report/base/units.h"
#include "report/holders/find.h"
#include "report/holders/graph/profile.h"
#include "report/input/running.h"
#include "report/profile/owner.h"

enum { MOST_HOLDERS = 3 };

/* Of what a leak's functions allocated: the least that is worth naming a holder for, and the part
 * that an inner holder must keep to stand for its outer one. */
static const double NOTABLE = 0.1, MOST = 0.8;

/* A heap is read once, however many leaks it has. */
struct heap_reading {
    long pid;
    bool is_native, was_read;
    struct holders holders;
};

struct search {
    const struct invocation *invocation;
    struct findings *findings;
    ARRAY(struct heap_reading *) readings;
    ARRAY(const char *) functions; /* of the leak at hand */
};

static const struct holders *read_heap(struct search *search, long pid, bool is_native)
{
    array_each(known, &search->readings) {
        if ((*known)->pid == pid && (*known)->is_native == is_native)
            return (*known)->was_read ? &(*known)->holders : NULL;
    }
    struct heap_reading *reading = xcalloc(1, sizeof *reading);
    array_push(&search->readings, reading);
    reading->pid = pid;
    reading->is_native = is_native;

    const struct invocation *invocation = search->invocation;
    struct holders_request request = {
        .pid = pid,
        .options = {invocation->symbols, invocation->selection.own, invocation->selection.not_own},
        .native_only = is_native,
        .dump_folder = option_value(invocation, "dump-dir")};
    enum heap heap;
    struct error error;
    reading->was_read = find_holders(&reading->holders, &heap, &request, &error);
    if (reading->was_read)
        return &reading->holders;
    array_push(&search->findings->remarks,
               xasprintf("The holders are not known: %s.%s%s", error.message,
                         *error.hint ? " " : "", error.hint));
    return NULL;
}

static void add_owner(struct search *search, const struct view *view, uint32_t path)
{
    const struct step *owner = owner_step(view, path);
    array_push(&search->functions, step_label(view, owner));
    array_push(&search->functions, step_name(view, owner));
}

static double kept_by(const struct search *search, const struct holder *holder)
{
    double bytes = 0;
    array_each(share, &holder->functions) {
        bool is_leaking = false;
        array_each(function, &search->functions)
            is_leaking |= strcmp(*function, share->name) == 0;
        bytes += is_leaking ? share->bytes : 0;
    }
    return bytes;
}

/* Down the path that most of it takes, the collection with the most elements; or else the end. */
static uint32_t collection_under(const struct search *search, const struct holders *holders,
                                 uint32_t root)
{
    const struct holder *all = holders->all.items;
    double least = MOST * kept_by(search, &all[root]);
    uint32_t at = root, best = root;
    for (uint32_t i = root + 1; i < holders->all.count; i++) {
        if (all[i].parent != at || kept_by(search, &all[i]) < least)
            continue;
        at = i;
        if (all[i].elements.blocks > all[best].elements.blocks || !all[best].elements.blocks)
            best = i;
    }
    return best;
}

static void add_holder(struct finding *finding, const struct holders *holders, uint32_t index,
                       double bytes)
{
    const struct holder *path[HOLDER_DEPTH_LIMIT], *holder = &holders->all.items[index];
    size_t depth = holder_path(holders, index, path);
    struct finding_path added = {.value = bytes};
    for (size_t i = 0; i < depth; i++)
        array_push(&added.names, xstrdup(path[i]->name));
    array_push(&finding->holders, added);

    char *title = holder_title(holders, index);
    char *place = path[0]->line ? xasprintf(" (%s:%u)", file_name_of(path[0]->file), path[0]->line)
                                : xstrdup("");
    char *contents = holder->elements.name ? xasprintf(", which has %s %s",
                                                       format_count(holder->elements.blocks).text,
                                                       holder->elements.name)
                                           : xstrdup("");
    /* The heap is read later than the recording, and so may have more. */
    char *cause =
        holder->kind == HOLDER_LOST
            ? xasprintf("%s About %s of what it allocated is now lost: nothing points to it.",
                        finding->cause, format_bytes(bytes).text)
            : xasprintf("%s About %s of what it allocated is now %s%s%s%s.", finding->cause,
                        format_bytes(bytes).text, path[0]->kind == HOLDER_SHARED ? "" : "held by ",
                        title, place, contents);
    free(finding->cause);
    finding->cause = cause;
    free(contents);
    free(place);
    free(title);
}

static void name_holders(const struct search *search, struct finding *finding,
                         const struct leak *leak, const struct holders *holders)
{
    double *kept = xcalloc(holders->all.count, sizeof *kept), total = 0;
    for (uint32_t i = 0; i < holders->all.count; i++) {
        const struct holder *holder = &holders->all.items[i];
        kept[i] = holder->parent == NO_HOLDER ? kept_by(search, holder) : 0;
        total += kept[i];
    }
    if (leak->may_be_garbage && total >= MOST * leak->live) {
        free(finding->cause);
        finding->cause = xstrdup("No collection had looked at it yet, but it is not garbage.");
    }
    if (holders->lost_is_unknown)
        kept[LOST_HOLDER] = 0;
    while (finding->holders.count < MOST_HOLDERS) {
        uint32_t root = 0;
        for (uint32_t i = 0; i < holders->all.count; i++)
            root = kept[i] > kept[root] ? i : root;
        /* A larger holder may be an innocent queue, but what is lost is surely part of the leak. */
        if (kept[LOST_HOLDER] > 0 && kept[LOST_HOLDER] >= NOTABLE * total)
            root = LOST_HOLDER;
        if (kept[root] == 0 || (finding->holders.count > 0 && kept[root] < NOTABLE * total))
            break;
        kept[root] = 0;
        uint32_t index = collection_under(search, holders, root);
        add_holder(finding, holders, index, kept_by(search, &holders->all.items[index]));
    }
    free(kept);
}

/* The usual advice is to find the holder. */
static void advise(const struct search *search, struct finding *finding, const struct leak *leak,
                   const struct holders *holders)
{
    const struct holder *all = holders->all.items;
    double lost = kept_by(search, &all[LOST_HOLDER]);
    bool is_lost = strcmp(finding->holders.items[0].names.items[0], all[LOST_HOLDER].name) == 0;
    if (!is_lost && !is_collected(leak->heap))
        return;
    free(finding->fix);
    finding->fix = xstrdup(!is_lost ? "Take these objects out of that holder when their work ends, "
                                      "or bound it by size or age."
                           : kept_by(search, &all[LOST_CYCLES_HOLDER]) > lost / 2
                               ? "These blocks are in a cycle, or hang from one, so no reference "
                                 "count reaches zero. Break it: make the link back a std::weak_ptr "
                                 "or a Weak, or clear it when the work ends."
                               : "No container keeps these blocks. Find where the last pointer to "
                                 "one is dropped, and free it there, on error paths too.");
}

static void look_into(struct search *search, struct finding *finding, const struct leak *leak)
{
    const struct view *view = leak->view;
    long pid = running_pid(view_process(view, leak->process));
    const char *why = !pid ? "its process is not running on this machine"
                      : !holders_can_read(leak->heap)
                          ? "only malloc's heap, Node.js's and Java's can be read"
                          : NULL;
    if (!why) {
        /* What a script or Java code takes from malloc, as for a buffer, is held by an object. */
        bool is_native =
            leak->heap == HEAP_MALLOC && *step_module(view, owner_step(view, leak->path));
        const struct holders *holders = read_heap(search, pid, is_native);
        if (!holders)
            return;
        search->functions.count = 0;
        add_owner(search, view, leak->path);
        array_each(part, &leak->parts)
            add_owner(search, part->view, part->path);
        name_holders(search, finding, leak, holders);
        why = finding->holders.count > 0 ? NULL : "none of its samples was found under a holder";
        drop_holders_advice(finding->fix);
        if (!why)
            advise(search, finding, leak, holders);
    }
    if (why)
        array_push(&search->findings->remarks,
                   xasprintf("The holder for %s is not known: %s.", leak->label, why));
}

/* NULL for a finding that is about no function's growth. */
static const struct leak *leak_of(const struct leaks *leaks, const struct finding *finding)
{
    bool is_leak = strcmp(finding->rule, "leak") == 0;
    if (!is_leak && strcmp(finding->rule, "undecided") != 0)
        return NULL;
    array_each(leak, is_leak ? &leaks->found : &leaks->undecided) {
        if (leak->view && leak->heap == finding->heap && leak->process == finding->process &&
            strcmp(step_label(leak->view, &leak->view->paths.items[leak->path].steps[leak->step]),
                   finding->label) == 0)
            return leak;
    }
    return NULL;
}

void add_holders_to_findings(const struct invocation *invocation, const struct leaks *leaks,
                             struct findings *findings)
{
    struct search search = {.invocation = invocation, .findings = findings};
    bool has_site = false;
    array_each(finding, &findings->list) {
        const struct leak *leak = leak_of(leaks, finding);
        if (leak)
            look_into(&search, finding, leak);
        has_site |= leak != NULL;
    }
    if (!has_site)
        array_push(&findings->remarks,
                   xstrdup("No function was seen to leak, so no holders were looked for. "
                           "`heapprof holders PID` shows them all."));
    array_each(reading, &search.readings) {
        holders_free(&(*reading)->holders);
        free(*reading);
    }
    array_free(&search.readings);
    array_free(&search.functions);
}
