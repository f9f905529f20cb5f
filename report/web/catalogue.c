#include "report/web/catalogue.h"

#include "report/base/progress.h"
#include "report/profile/owner.h"
#include "report/web/source.h"

#include <fnmatch.h>
#include <math.h>
#include <sys/param.h>

enum { MOST_QUOTATIONS = 200 };

/* Sorted paths lie far apart in memory, so they are fetched this many ahead. */
enum { AHEAD = 16 };

struct place_key {
    uint32_t name, file, line;
};

/* A path's key is its places, then these. */
enum { TAIL_SITE, TAIL_HEAP, TAIL_CHUNK, TAIL_THREAD, TAIL_TYPE, TAIL_SIZE };

struct listed_path {
    const uint32_t *places; /* and then the tail */
    uint32_t depth, index;
    uint32_t
        key; /* at the step that it is being sorted by: the place plus one, or 0 past the end */
    uint32_t shared; /* steps in common with the one before, once they are sorted */
};

struct quotable {
    uint32_t place;
    double weight; /* the share of the memory that is asked for here */
    struct source_site site;
};

static uint32_t intern(struct map *map, const char *text)
{
    return map_intern(map, text, strlen(text), NULL);
}

/* What runs before main or a thread's function, even where no module says that it is libc's. */
static bool is_start_up(const char *name)
{
    return fnmatch("@(_start|start_thread|thread_start|?(__)clone?(3))", name, FNM_EXTMATCH) == 0;
}

/* app/fold.js knows the letters. */
static char origin_letter(const struct view *view, const struct step *step)
{
    static const char letters[] = {[ORIGIN_OWN] = 'o',
                                   [ORIGIN_PACKAGE] = 'p',
                                   [ORIGIN_RUNTIME] = 'r',
                                   [ORIGIN_ALLOCATOR] = 'a'};
    if (!step_function(view, step))
        return 'm';
    return is_start_up(step_name(view, step)) ? 's' : letters[step_origin(view, step)];
}

static uint32_t add_name(struct catalogue *catalogue, const struct view *view,
                         const struct step *step, const char *label)
{
    uint32_t name = intern(&catalogue->names, label);
    if (name == catalogue->origins.count)
        array_push(&catalogue->origins, origin_letter(view, step));
    return name;
}

static uint32_t add_place(struct catalogue *catalogue, const struct view *view,
                          const struct step *step, uint32_t name)
{
    struct place place = step_place(view, step);
    const char *file = *place.file ? place.file : step_module(view, step);
    struct place_key key = {name, intern(&catalogue->texts, file), *place.file ? place.line : 0};
    bool added;
    uint32_t index = map_intern(&catalogue->places, &key, sizeof key, &added);
    if (added) {
        struct source_site site = {place.file, key.line, step_name(view, step)};
        array_push(&catalogue->quotable, (struct quotable){index, 0, site});
    }
    return index;
}

/* Each path's share of what was allocated, plus its share of what is live. A request that failed
 * has neither, and matters most. */
static double *path_weights(const struct view *view)
{
    struct path_bytes *paths = view_bytes(view, INFINITY), whole = {1, 1};
    double *weights = xcalloc(view->paths.count, sizeof *weights);
    for (size_t i = 0; i < view->paths.count; i++) {
        whole.allocated += fabs(paths[i].allocated);
        whole.live += fabs(paths[i].live);
    }
    for (size_t i = 0; i < view->paths.count; i++)
        weights[i] = fabs(paths[i].allocated) / whole.allocated + fabs(paths[i].live) / whole.live;
    array_each(process, &view->processes) {
        array_each(shortage, &view_process(view, *process)->shortages) {
            uint32_t path =
                shortage->stack == NONE ? NONE : view_path_of(view, *process, shortage->stack);
            if (path != NONE)
                weights[path] = 1;
        }
    }
    free(paths);
    return weights;
}

uint32_t *catalogue_add(struct catalogue *catalogue, const struct view *view,
                        const struct matching *matching, const uint32_t *numbers)
{
    PROGRESS("Numbering stacks");
    uint32_t *paths = xcalloc(view->paths.count, sizeof *paths);
    double *weights = path_weights(view);
    /* Most steps repeat a frame, under the same name. */
    struct {
        uint32_t name_plus_one, place;
    } *known = xcalloc(view->profile->frames.count + 1, sizeof *known);

    for (size_t i = 0; i < view->paths.count; i++) {
        const struct path *path = &view->paths.items[i];
        const struct stack *stack = &view->profile->stacks.items[path->stack];
        progress_at(i, view->paths.count);
        uint32_t *key = arena_allocate(&catalogue->keys, (path->depth + TAIL_SIZE) * sizeof *key);
        for (uint32_t depth = 0; depth < path->depth; depth++) {
            const struct step *step = &path->steps[depth];
            __auto_type entry = &known[step->frame == NONE ? 0 : step->frame + 1];
            if (entry->name_plus_one != step->name + 1)
                entry->place = add_place(
                    catalogue, view, step,
                    add_name(catalogue, view, step, matching->labels.items[numbers[step->name]]));
            entry->name_plus_one = step->name + 1;
            key[depth] = entry->place;
        }
        uint32_t *tail = key + path->depth;
        tail[TAIL_SITE] = path->depth - 1 - path_owner(view, i);
        tail[TAIL_HEAP] = stack->heap;
        tail[TAIL_CHUNK] = stack->is_chunk;
        tail[TAIL_THREAD] = intern(&catalogue->texts, stack->thread);
        tail[TAIL_TYPE] = intern(&catalogue->texts, stack->type);
        paths[i] = catalogue->paths.count;
        array_push(&catalogue->paths,
                   (struct listed_path){key, path->depth, paths[i], .key = key[0] + 1});
        catalogue->quotable.items[key[path_owner(view, i)]].weight += weights[i];
        catalogue->quotable.items[key[path->depth - 1]].weight += weights[i];
    }
    free(known);
    free(weights);
    return paths;
}

static uint32_t shared_steps(const struct listed_path *a, const struct listed_path *b)
{
    uint32_t shared = 0;
    while (shared < a->depth && shared < b->depth && a->places[shared] == b->places[shared])
        shared++;
    return shared;
}

/* For paths of one depth. */
static int by_tail(const void *left, const void *right)
{
    const struct listed_path *a = left, *b = right;
    return memcmp(a->places + a->depth, b->places + b->depth, TAIL_SIZE * sizeof *a->places);
}

static void swap_paths(struct listed_path *a, struct listed_path *b)
{
    struct listed_path first = *a;
    *a = *b;
    *b = first;
}

/* Bentley and Sedgewick's multikey quicksort, which does not compare shared steps over and over.
 * The paths agree before `step`, and have their keys for it. */
static void sort_paths(struct listed_path *paths, size_t count, uint32_t step)
{
    while (count > 1) {
        uint32_t pivot = paths[hash_bytes(&count, sizeof count) % count].key;
        size_t below = 0, above = count;
        for (size_t i = 0; i < above;) {
            if (paths[i].key > pivot)
                swap_paths(&paths[i], &paths[--above]);
            else if (paths[i++].key < pivot)
                swap_paths(&paths[i - 1], &paths[below++]);
        }
        sort_paths(paths, below, step);
        sort_paths(paths + above, count - above, step);
        paths += below;
        count = above - below;
        if (pivot == 0) {
            qsort(paths, count, sizeof *paths, by_tail);
            return;
        }
        step++;
        for (size_t i = 0; i < count; i++)
            paths[i].key = step < paths[i].depth ? paths[i].places[step] + 1 : 0;
    }
}

/* The calls that have been packed so far. */
struct calls {
    struct map pairs;
    ARRAY(uint32_t) numbers; /* of each pair, among those of its caller */
    uint32_t *callee_counts; /* by place + 1, with the roots at 0 */
};

static void pack_step(struct packer *out, struct calls *calls, const uint32_t *places,
                      uint32_t step)
{
    uint32_t pair[] = {step > 0 ? places[step - 1] + 1 : 0, places[step]};
    uint32_t index = map_intern(&calls->pairs, pair, sizeof pair, NULL);
    if (index < calls->numbers.count) {
        pack_number(out, calls->numbers.items[index]);
        return;
    }
    array_push(&calls->numbers, ++calls->callee_counts[pair[0]]);
    pack_number(out, 0);
    pack_number(out, places[step]);
}

/* Sorts the paths, ranks them, and keeps one of those that are equal. */
static void rank_paths(struct catalogue *catalogue)
{
    struct listed_path *paths = catalogue->paths.items;
    size_t count = catalogue->paths.count, kept = 0;
    sort_paths(paths, count, 0);
    catalogue->rank = xcalloc(count, sizeof *catalogue->rank);
    for (size_t i = 0; i < count; i++) {
        if (i + AHEAD < count) {
            __builtin_prefetch(paths[i + AHEAD].places);
            __builtin_prefetch(paths[i + AHEAD].places + paths[i + AHEAD].depth);
        }
        struct listed_path path = paths[i];
        const struct listed_path *last = kept > 0 ? &paths[kept - 1] : NULL;
        path.shared = last ? shared_steps(&path, last) : 0;
        if (!last || path.shared < path.depth || by_tail(&path, last) != 0)
            paths[kept++] = path;
        catalogue->rank[path.index] = kept - 1;
    }
    catalogue->path_count = catalogue->paths.count = kept;
}

static void pack_paths(struct catalogue *catalogue, struct packer *out)
{
    PROGRESS("Packing stacks");
    rank_paths(catalogue);
    size_t steps = 0;
    array_each(path, &catalogue->paths)
        steps += path->depth;
    struct calls calls = {.callee_counts =
                              xcalloc(catalogue->places.keys.count + 1, sizeof(uint32_t))};
    pack_number(out, catalogue->paths.count);
    pack_number(out, steps);
    array_each(path, &catalogue->paths) {
        const struct listed_path *ahead = MIN(path + AHEAD, array_last(&catalogue->paths));
        __builtin_prefetch(ahead->places + ahead->depth);
        progress_at(path - catalogue->paths.items, catalogue->paths.count);
        pack_number(out, path->shared);
        pack_number(out, path->depth - path->shared);
        for (uint32_t step = path->shared; step < path->depth; step++)
            pack_step(out, &calls, path->places, step);
        for (uint32_t word = 0; word < TAIL_SIZE; word++)
            pack_number(out, path->places[path->depth + word]);
    }
    map_free(&calls.pairs);
    array_free(&calls.numbers);
    free(calls.callee_counts);
}

static json_t *texts_json(const struct map *texts)
{
    json_t *list = json_array();
    array_each(key, &texts->keys)
        json_array_append_new(list, json_printable(key->bytes));
    return list;
}

void catalogue_pack(struct catalogue *catalogue, struct packer *out, json_t *document)
{
    json_object_set_new(document, "names", texts_json(&catalogue->names));
    json_object_set_new(document, "origins",
                        json_stringn(catalogue->origins.items ?: "", catalogue->origins.count));
    json_object_set_new(document, "texts", texts_json(&catalogue->texts));
    pack_number(out, catalogue->places.keys.count);
    array_each(key, &catalogue->places.keys) {
        const struct place_key *place = key->bytes;
        pack_number(out, place->name);
        pack_number(out, place->file);
        pack_number(out, place->line);
    }
    pack_paths(catalogue, out);
    array_free(&catalogue->paths);
    arena_free(&catalogue->keys);
}

static int heaviest_first(const void *left, const void *right)
{
    const struct quotable *a = left, *b = right;
    return (a->weight < b->weight) - (a->weight > b->weight);
}

json_t *catalogue_sources(const struct catalogue *catalogue)
{
    ARRAY(struct quotable) sites = {0};
    array_each(place, &catalogue->quotable) {
        if (place->weight > 0 && place->site.line > 0)
            array_push(&sites, *place);
    }
    array_sort(&sites, heaviest_first);

    json_t *sources = json_object();
    for (size_t i = 0; i < sites.count && i < MOST_QUOTATIONS; i++) {
        char place[16];
        snprintf(place, sizeof place, "%u", sites.items[i].place);
        json_t *quotation = quote_source(&sites.items[i].site);
        if (quotation)
            json_object_set_new(sources, place, quotation);
    }
    array_free(&sites);
    return sources;
}

void catalogue_free(struct catalogue *catalogue)
{
    map_free(&catalogue->names);
    map_free(&catalogue->texts);
    map_free(&catalogue->places);
    array_free(&catalogue->paths);
    arena_free(&catalogue->keys);
    array_free(&catalogue->origins);
    array_free(&catalogue->quotable);
    free(catalogue->rank);
}
