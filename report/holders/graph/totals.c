#include "report/holders/graph/totals.h"

#include "report/holders/graph/pairs.h"

#include <math.h>

/* An inner holder matters if it retains one such part of the heap. */
enum { MATTERING_PARTS = 200 };

/* This many samples miss a function that made half of a holding once in 256 times. */
enum { ENOUGH_SAMPLES = 8 };

enum { SHORTEST_CHAIN = 4 };

static void add_sizes(struct holders *holders)
{
    array_each(holding, &holders->holdings) {
        struct holder *holder = &holders->all.items[holding->holder];
        holder->retained += holding->bytes;
        holder->blocks += holding->blocks;
        holder->pinned += holding->pinned;
        holders->total += holding->bytes;
        holders->blocks += holding->blocks;
        holders->pinned += holding->pinned;
    }
    for (size_t i = holders->all.count; i-- > 0;) {
        const struct holder *holder = &holders->all.items[i];
        if (holder->parent == NO_HOLDER)
            continue;
        struct holder *parent = &holders->all.items[holder->parent];
        parent->retained += holder->retained;
        parent->blocks += holder->blocks;
        parent->pinned += holder->pinned;
    }
}

static bool is_chain(const struct holding *holding)
{
    return holding->links >= SHORTEST_CHAIN && 2 * holding->links > holding->blocks;
}

static void find_shapes(struct holders *holders)
{
    const struct holding **largest = xcalloc(holders->all.count, sizeof *largest);
    array_each(holding, &holders->holdings) {
        const struct holding **best = &largest[holding->holder];
        bool may_be_elements = holders->all.items[holding->holder].shape || is_chain(holding);
        if (may_be_elements && !holding->is_storage && holding->blocks > 0 &&
            (!*best || holding->bytes > (*best)->bytes))
            *best = holding;
    }
    for (size_t i = 0; i < holders->all.count; i++) {
        struct holder *holder = &holders->all.items[i];
        const struct holding *holding = largest[i];
        if (!holding)
            continue;
        /* A ring forks once, where it is entered. A balanced tree does at every other link. */
        bool is_list = !holder->shape && 4 * holding->forks <= holding->links;
        /* Elsewhere, blocks of one size may be nodes, elements, or what the elements own. */
        if (holding->is_untyped && !is_list)
            continue;
        holder->elements = (struct share){holding->type, holding->bytes, holding->elements};
        if (!holder->shape)
            holder->shape = is_list ? "list" : "tree";
    }
    free(largest);
}

static int compare_holders(const void *a, const void *b, void *context)
{
    const struct holder *all = context;
    uint32_t left = *(const uint32_t *)a, right = *(const uint32_t *)b;
    if (all[left].retained != all[right].retained)
        return all[left].retained < all[right].retained ? 1 : -1;
    return (left > right) - (left < right);
}

static void rank(struct holders *holders)
{
    array_reserve(&holders->ranking, 1);
    for (uint32_t i = 0; i < holders->all.count; i++) {
        struct holder *holder = &holders->all.items[i];
        holder->matters = holder->retained > 0 &&
                          (holder->parent == NO_HOLDER || holder->kind == HOLDER_LOST ||
                           holder->retained >= holders->total / MATTERING_PARTS ||
                           holder->retained == holders->all.items[holder->parent].retained);
        if (holder->matters && holder->kind != HOLDER_LOST)
            array_push(&holders->ranking, i);
    }
    qsort_r(holders->ranking.items, holders->ranking.count, sizeof *holders->ranking.items,
            compare_holders, holders->all.items);
}

/* Where each name stands in each list of shares. */
struct share_index {
    struct pair_map pairs;
    ARRAY(size_t) places;
};

static void add_share(struct share_index *index, struct shares *shares, struct share share)
{
    bool added;
    uint32_t at = pair_map_intern(&index->pairs, (uintptr_t)shares, (uintptr_t)share.name, &added);
    if (added) {
        array_push(&index->places, shares->count);
        array_push(shares, (struct share){.name = share.name});
    }
    shares->items[index->places.items[at]].bytes += share.bytes;
    shares->items[index->places.items[at]].blocks += share.blocks;
}

static void add_to_path(struct share_index *index, struct holders *holders, uint32_t at,
                        struct share share, bool is_type)
{
    for (; at != NO_HOLDER; at = holders->all.items[at].parent) {
        struct holder *holder = &holders->all.items[at];
        if (holder->matters)
            add_share(index, is_type ? &holder->types : &holder->functions, share);
    }
}

/* Bytes that are known exactly, and the samples that fell among them. */
struct stratum {
    double bytes, sampled;
    size_t samples;
};

/* The sizes are exact, so samples need only say in what proportions functions made them. A holding
 * with enough samples is a stratum of its own, and a holder's other holdings together are one. */
static void add_functions(struct share_index *index, struct holders *holders,
                          const struct heap_reader *reader, const uint32_t *holdings)
{
    struct stratum *own = xcalloc(holders->holdings.count, sizeof *own);
    struct stratum *pooled = xcalloc(holders->all.count, sizeof *pooled);
    double *weights = xcalloc(holders->holdings.count, sizeof *weights);
    for (size_t i = 0; i < reader->sample_count; i++) {
        const struct sampled_node *sample = &reader->samples[i];
        struct stratum *stratum = &own[holdings[sample->node]];
        weights[holdings[sample->node]] += sample->bytes;
        stratum->bytes -= sample->is_exact ? sample->bytes : 0;
        stratum->sampled += sample->is_exact ? 0 : sample->bytes;
        stratum->samples += !sample->is_exact;
    }
    for (size_t i = 0; i < holders->holdings.count; i++) {
        const struct holding *holding = &holders->holdings.items[i];
        own[i].bytes = fmax(own[i].bytes + holding->bytes, 0);
        if (own[i].samples < ENOUGH_SAMPLES) {
            pooled[holding->holder].bytes += own[i].bytes;
            pooled[holding->holder].sampled += own[i].sampled;
        }
    }
    for (size_t i = 0; i < reader->sample_count; i++) {
        const struct sampled_node *sample = &reader->samples[i];
        uint32_t at = holdings[sample->node];
        const struct holding *holding = &holders->holdings.items[at];
        const struct stratum *stratum =
            own[at].samples < ENOUGH_SAMPLES ? &pooled[holding->holder] : &own[at];
        /* Far too few samples mean that the rest was allocated before the recording began. */
        double scale = sample->is_exact ? 1 : fmin(stratum->bytes / stratum->sampled, 2);
        add_to_path(index, holders, holding->holder,
                    (struct share){sample->function, sample->bytes * scale, 0}, false);
        if (holding->pinned > 0)
            add_share(
                index, &holders->pinning_functions,
                (struct share){sample->function, holding->pinned * sample->bytes / weights[at], 0});
    }
    free(weights);
    free(pooled);
    free(own);
}

static int compare_shares(const void *a, const void *b)
{
    const struct share *left = a, *right = b;
    if (left->bytes != right->bytes)
        return left->bytes < right->bytes ? 1 : -1;
    return strcmp(left->name, right->name);
}

void holders_add_up(struct holders *holders, const struct heap_reader *reader,
                    const uint32_t *holdings)
{
    add_sizes(holders);
    find_shapes(holders);
    rank(holders);

    struct share_index *index = xcalloc(1, sizeof *index);
    array_each(holding, &holders->holdings) {
        if (holding->type && holding->bytes > 0)
            add_to_path(index, holders, holding->holder,
                        (struct share){holding->type, holding->bytes, holding->blocks}, true);
    }
    add_functions(index, holders, reader, holdings);
    pair_map_free(&index->pairs);
    array_free(&index->places);
    free(index);

    array_each(holder, &holders->all) {
        array_sort(&holder->types, compare_shares);
        array_sort(&holder->functions, compare_shares);
    }
    array_sort(&holders->pinning_functions, compare_shares);
}
