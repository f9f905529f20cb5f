#include "report/analysis/growth/lost.h"

#include "format/beacon.h"
#include "report/analysis/growth/suppressions.h"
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

/* A site is a line of an owner. */
static void collect(const struct view *view, const struct amount *amounts, const bool *suppressed,
                    bool wanted, struct lost_sites *sites)
{
    struct map index = {0};
    for (uint32_t path = 0; path < view->paths.count; path++) {
        if (amounts[path].objects == 0 || (suppressed && suppressed[path]) != wanted)
            continue;
        const struct step *owner = owner_step(view, path);
        uint32_t key[] = {
            owner->name, owner->frame == NONE ? 0 : view->profile->frames.items[owner->frame].line};
        bool added;
        uint32_t at = map_intern(&index, key, sizeof key, &added);
        if (added)
            array_push(sites, (struct lost_site){owner->name, .path = path});
        struct lost_site *site = &sites->items[at];
        amount_add(&site->amount, &amounts[path]);
        if (amounts[path].bytes > site->path_bytes) {
            site->path = path;
            site->path_bytes = amounts[path].bytes;
        }
    }
    array_sort(sites, compare_sites);
    map_free(&index);
}

void lost_find(const struct view *view, const struct suppressions *suppressions, struct lost *lost)
{
    *lost = (struct lost){0};
    struct amount *amounts = xcalloc(view->paths.count, sizeof *amounts);
    array_each(index, &view->processes) {
        const struct process *process = view_process(view, *index);
        const char *verdict = process_fact(process, FACT_LOST);
        if (!verdict || process->state == PROCESS_SNAPSHOT)
            continue;
        lost->was_asked = true;
        lost->processes += 1 + process->left_out[LEFT_OUT_BRIEF].processes;
        const char *doubt = doubt_of(process, verdict);
        if (!doubt && process->ending.kind == ENDING_EXITED)
            doubt = doubt_of_heaps(view, *index);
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
    bool *suppressed =
        suppressions && lost->was_asked ? suppressed_paths(suppressions, view) : NULL;
    collect(view, amounts, suppressed, false, &lost->found);
    collect(view, amounts, suppressed, true, &lost->suppressed);
    array_each(site, &lost->found)
        amount_add(&lost->total, &site->amount);
    free(suppressed);
    free(amounts);
}

void lost_free(struct lost *lost)
{
    array_free(&lost->found);
    array_free(&lost->suppressed);
}

double lost_and_grown(const struct view *view, const struct lost *lost, const struct leaks *leaks)
{
    double total = lost->total.bytes + leaks->total_growth;
    array_each(leak, &leaks->found) {
        double also_lost = 0;
        array_each(site, &lost->found) {
            const struct path *path = &view->paths.items[site->path];
            bool passes = false;
            for (uint32_t i = 0; i < path->depth && leak->view == view; i++)
                passes |= path->steps[i].name == leak->name;
            also_lost += passes ? site->amount.bytes : 0;
        }
        total -= fmin(also_lost, leak->growth);
    }
    return fmax(total, fmax(lost->total.bytes, leaks->total_growth));
}
