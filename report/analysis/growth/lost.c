#include "report/analysis/growth/lost.h"

#include "format/beacon.h"
#include "report/analysis/growth/suppressions.h"
#include "report/analysis/growth/warm_up.h"
#include "report/base/text.h"
#include "report/profile/fold.h"
#include "report/profile/owner.h"

#include <math.h>

/* NULL if the process was checked in full, or had no exit to be checked at. */
static const char *doubt_of(const struct process *process, const char *verdict)
{
    if (strcmp(verdict, LOST_PENDING) != 0)
        return strcmp(verdict, LOST_CHECKED) == 0 ? NULL : verdict;
    if (process->state == PROCESS_RUNNING)
        return "it is still running";
    switch (process->ending.kind) {
    case ENDING_REPLACED:
        return NULL;
    case ENDING_EXITED:
        return "it exited after `heapprof run`, or could not reach that";
    case ENDING_STOPPED:
        return "its recording stopped early";
    default:
        return "it did not exit, but was killed";
    }
}

static bool runs_python(const struct process *process)
{
    return starts_with(process_fact(process, FACT_RUNTIME) ?: "", "CPython");
}

static bool is_interpreters_own(const struct view *view, uint32_t path)
{
    const struct step *owner = owner_step(view, path);
    const struct function *function = step_function(view, owner);
    const char *name = step_name(view, owner);
    return function
               ? function->language == LANGUAGE_NATIVE && is_interpreter(step_module(view, owner))
               : strcmp(name, PYTHON_IMPORT) == 0 || is_runtimes_own(name);
}

/* A .pth file's line, or a namedtuple's source, looks like the script of python -c. */
static bool is_generated_by_import(const struct view *view, uint32_t path)
{
    bool imports = false;
    for (uint32_t i = 0; i < path_owner(view, path); i++)
        imports |= strcmp(step_name(view, &view->paths.items[path].steps[i]), PYTHON_IMPORT) == 0;
    return imports && *step_place(view, owner_step(view, path)).file == '<';
}

/* Whether the interpreter allocated on a path, for the user's code. */
static bool makes_users_objects(const struct view *view, uint32_t path)
{
    const struct profile *profile = view->profile;
    const struct stack *stack = path_stack(view, path);
    if (stack->depth == 0 || is_interpreters_own(view, path) ||
        is_generated_by_import(view, path) ||
        step_origin(view, owner_step(view, path)) != ORIGIN_OWN)
        return false;
    uint32_t module = profile->locations.items[stack->locations[0]].module;
    return module == NONE || is_interpreter(profile->modules.items[module].path);
}

/* At the exit, whichever moment the view is of: before it, every global is still live. */
static double outliving_bytes(const struct view *view, uint32_t process)
{
    struct totals *totals = xcalloc(view->paths.count, sizeof *totals);
    array_each(moment, view_moments(view, process)) {
        for (struct walk at = walk_of(view, moment); moment->tick != NONE && walk_next(&at);)
            totals_add(&totals[at.path], at.change);
    }
    array_each(change, &view_process(view, process)->lost) {
        uint32_t path = view_path_of(view, process, change->stack);
        if (path != NONE)
            amount_add(&totals[path].freed, change->amount);
    }
    double bytes = 0;
    for (uint32_t path = 0; path < view->paths.count; path++) {
        double left = totals[path].allocated.bytes - totals[path].freed.bytes;
        bytes += left > 0 && makes_users_objects(view, path) ? left : 0;
    }
    free(totals);
    return bytes;
}

/* The search takes a chunk or an arena for one block, whatever is lost inside it. */
static const char *doubt_of_heaps(const struct view *view, uint32_t process)
{
    double blocks[HEAP_COUNT] = {0};
    array_each(moment, view_moments(view, process)) {
        for (struct walk at = walk_of(view, moment); moment->tick != NONE && walk_next(&at);)
            blocks[at.change->heap] += change_sign(at.change) * at.change->amount->objects;
    }
    if (rint(blocks[HEAP_PYTHON]) > 0)
        return "Python's own allocator had objects, which are not searched. It needs "
               "PYTHONMALLOC=malloc, which python -E and -I ignore";
    if (rint(blocks[HEAP_POOL]) > 0)
        return "its pools still had blocks, which are not searched. --heap malloc judges the rest";
    return NULL;
}

static int compare_sites(const void *a, const void *b)
{
    const struct lost_site *left = a, *right = b;
    if (left->amount.bytes != right->amount.bytes)
        return left->amount.bytes < right->amount.bytes ? 1 : -1;
    return (left->path > right->path) - (left->path < right->path);
}

static int compare_ways(const void *a, const void *b)
{
    const struct lost_way *left = a, *right = b;
    if (left->amount.bytes != right->amount.bytes)
        return left->amount.bytes < right->amount.bytes ? 1 : -1;
    return (left->path > right->path) - (left->path < right->path);
}

static uint32_t caller_of(const struct view *view, uint32_t path)
{
    uint32_t owner = path_owner(view, path);
    return owner > 0 ? view->paths.items[path].steps[owner - 1].name : NONE;
}

static void add_to_site(const struct view *view, struct lost_site *site,
                        const struct amount *amounts, uint32_t path)
{
    amount_add(&site->amount, &amounts[path]);
    array_each(way, &site->ways) {
        if (caller_of(view, way->path) == caller_of(view, path)) {
            amount_add(&way->amount, &amounts[path]);
            way->path = amounts[path].bytes > amounts[way->path].bytes ? path : way->path;
            return;
        }
    }
    array_push(&site->ways, (struct lost_way){path, amounts[path]});
}

/* A site is a line of an owner. */
static void collect(const struct view *view, const struct amount *amounts, const bool *suppressed,
                    bool wanted, struct lost_sites *sites)
{
    struct map index = {0};
    for (uint32_t path = 0; path < view->paths.count; path++) {
        if (amounts[path].objects == 0 || suppressed[path] != wanted)
            continue;
        const struct step *owner = owner_step(view, path);
        uint32_t key[] = {owner->name, step_line(view, owner)};
        bool added;
        uint32_t at = map_intern(&index, key, sizeof key, &added);
        if (added)
            array_push(sites, (struct lost_site){.name = owner->name});
        add_to_site(view, &sites->items[at], amounts, path);
    }
    array_each(site, sites) {
        array_sort(&site->ways, compare_ways);
        site->path = site->ways.items[0].path;
    }
    array_sort(sites, compare_sites);
    map_free(&index);
}

void lost_find(const struct view *view, const struct suppressions *suppressions, struct lost *lost)
{
    *lost = (struct lost){0};
    struct amount *amounts = xcalloc(view->paths.count, sizeof *amounts);
    bool has_python = false;
    array_each(index, &view->processes) {
        const struct process *process = view_process(view, *index);
        const char *verdict = process_fact(process, FACT_LOST);
        if (!verdict || process->state == PROCESS_SNAPSHOT)
            continue;
        lost->was_asked = true;
        has_python |= runs_python(process);
        lost->processes += 1 + process->left_out[LEFT_OUT_BRIEF].processes;
        const char *doubt = doubt_of(process, verdict);
        if (!doubt && process->ending.kind == ENDING_EXITED)
            doubt = doubt_of_heaps(view, *index);
        if (!doubt && process->ending.kind == ENDING_EXITED && runs_python(process))
            lost->outliving += outliving_bytes(view, *index);
        if (doubt && lost->unchecked++ == 0) {
            lost->first_unchecked = *index;
            lost->doubt = doubt;
        }
        array_each(change, &process->lost) {
            uint32_t path = view_path_of(view, *index, change->stack);
            if (path != NONE)
                amount_add(&amounts[path], change->amount);
        }
    }
    bool *suppressed = suppressed_paths(lost->was_asked ? suppressions : NULL, view);
    /* From 3.12 on, it never frees the names that it interns. */
    for (uint32_t path = 0; has_python && path < view->paths.count; path++)
        suppressed[path] |= is_interpreters_own(view, path);
    collect(view, amounts, suppressed, false, &lost->found);
    collect(view, amounts, suppressed, true, &lost->suppressed);
    array_each(site, &lost->found)
        amount_add(&lost->total, &site->amount);
    free(suppressed);
    free(amounts);
}

void lost_free(struct lost *lost)
{
    struct lost_sites *lists[] = {&lost->found, &lost->suppressed};
    for (size_t i = 0; i < COUNT_OF(lists); i++) {
        array_each(site, lists[i])
            array_free(&site->ways);
        array_free(lists[i]);
    }
}

double lost_of_leak(const struct view *view, const struct lost *lost, const struct leak *leak)
{
    double bytes = 0;
    array_each(site, &lost->found)
        array_each(way, &site->ways)
            bytes += leak->view == view && leak_is_on_path(leak, way->path) ? way->amount.bytes : 0;
    return bytes;
}

double lost_and_grown(const struct view *view, const struct lost *lost, const struct leaks *leaks)
{
    double total = lost->total.bytes + leaks->total_growth;
    array_each(leak, &leaks->found)
        total -= fmin(lost_of_leak(view, lost, leak), leak->growth);
    return fmax(total, fmax(lost->total.bytes, leaks->total_growth));
}
