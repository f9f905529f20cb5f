/* Builds recordings in memory. A site is told how much to hold at each step, or else how much
 * arrives and for how long; the simulator allocates and frees blocks to match, and samples them as
 * the library does. */
#ifndef TESTS_SIMULATOR_H
#define TESTS_SIMULATOR_H

#include "format/births.h"
#include "report/profile/view.h"

#include <math.h>
#include <stdio.h>

#define KIB 1024.0
#define MIB (1024.0 * 1024)

enum { STEPS = 1000 };

enum order { OLDEST_FIRST, NEWEST_FIRST, ANY_FIRST };

struct simulated_site {
    const char *path; /* "main;serve;parse", root first */
    enum heap heap;
    double block;        /* bytes; 0 is one buffer that realloc resizes */
    enum order order;    /* in which blocks are freed */
    double turnover;     /* how many times in the run it replaces all that it holds */
    double full;         /* it replaces nothing while it holds fewer bytes than this */
    double served;       /* bytes, over the run, that it frees at an even pace, if it has them */
    double churn;        /* bytes, over the run, that are freed at once */
    double level[STEPS]; /* bytes to hold after each step */

    /* With a lifetime, `level` is instead the bytes that arrive in each step. */
    double lifetime, spread; /* log-normal: the median as a share of the run, and sigma */
    double kept;             /* the share that is never freed */
};

struct simulation {
    uint64_t random;
    double seconds, interval;
    const double *traffic; /* at each step, about 1: it paces turnover and churn. NULL is even. */
    double shutdown;       /* from this share of the run on, all is freed; 0 is never */
    int collection;        /* a lifetime's end is noticed only at this step; 0 is at once */
    ARRAY(struct simulated_site) sites;
};

static inline double uniform(struct simulation *simulation, double low, double high)
{
    uint64_t bits = simulation->random += 0x9e3779b97f4a7c15;
    bits = (bits ^ bits >> 30) * 0xbf58476d1ce4e5b9;
    bits = (bits ^ bits >> 27) * 0x94d049bb133111eb;
    return low + (high - low) * ((double)((bits ^ bits >> 31) >> 11) + 0.5) / 0x1p53;
}

static inline double log_uniform(struct simulation *simulation, double low, double high)
{
    return exp(uniform(simulation, log(low), log(high)));
}

static inline double gaussian(struct simulation *simulation)
{
    double radius = sqrt(-2 * log(uniform(simulation, 0, 1)));
    return radius * cos(uniform(simulation, 0, 2 * M_PI));
}

/* The result moves when the next site is added. */
static inline struct simulated_site *add_site(struct simulation *simulation, const char *path,
                                              double block)
{
    array_push(&simulation->sites, (struct simulated_site){.path = path, .block = block});
    return array_last(&simulation->sites);
}

/* Adds `bytes`, spread evenly between two shares of the run. */
static inline void add_ramp(struct simulated_site *site, double from, double to, double bytes)
{
    for (int step = 0; step < STEPS; step++) {
        double time = (step + 1.0) / STEPS;
        site->level[step] += time >= to    ? bytes
                             : time > from ? bytes * (time - from) / (to - from)
                                           : 0;
    }
}

static inline uint32_t simulated_stack(struct profile *profile, const char *path, enum heap heap)
{
    uint32_t locations[32], depth = 0;
    char *names = xstrdup(path);
    for (char *name = NULL; name != names && depth < COUNT_OF(locations);) {
        char *separator = strrchr(names, ';');
        name = separator ? separator + 1 : names;
        bool java = strchr(name, '.');
        struct function function = {.name = name,
                                    .file = "service.c",
                                    .module = NONE,
                                    .language = java ? LANGUAGE_JAVA : LANGUAGE_NATIVE};
        struct frame frame = {profile_add_function(profile, function), "service.c", 7, 0};
        locations[depth++] = profile_add_named_location(profile, &frame, 1);
        if (separator)
            *separator = '\0';
    }
    free(names);
    return profile_add_stack(profile,
                             (struct stack){.locations = locations, .depth = depth, .heap = heap});
}

struct simulated_block {
    int born, dies;
    bool sampled;
};

struct simulated_pool {
    const struct simulated_site *site;
    uint32_t stack;
    double block, chance;
    ARRAY(struct simulated_block) blocks;
    size_t oldest;
    double to_replace, to_sample, to_arrive;
    struct process *process;
    double tick_start;
    struct amount tick[CHANGE_COUNT];
};

static inline void pool_note(struct simulated_pool *pool, uint32_t kind)
{
    double p = pool->chance, size = pool->block;
    amount_add(&pool->tick[kind],
               &(struct amount){round(size / p), 1 / p, size * size * (1 - p) / (p * p),
                                (1 - p) / (p * p)});
}

static inline void pool_allocate(struct simulation *simulation, struct simulated_pool *pool,
                                 int step)
{
    bool sampled = uniform(simulation, 0, 1) < pool->chance;
    array_push(&pool->blocks, (struct simulated_block){step, STEPS, sampled});
    if (sampled)
        pool_note(pool, CHANGE_ALLOCATED);
}

static inline uint64_t step_us(const struct simulation *simulation, int step)
{
    return (uint64_t)((step + 1.0) * simulation->seconds / STEPS * 1e6);
}

static inline void pool_note_free(const struct simulation *simulation, struct simulated_pool *pool,
                                  struct simulated_block block, int step)
{
    if (!block.sampled)
        return;
    uint64_t born = step_us(simulation, block.born), now = step_us(simulation, step);
    pool_note(pool, change_freed(now - born, pool->site->block == 0));
    if (change_born(born, now))
        array_push(&pool->process->births,
                   (struct birth){pool->stack, change_born(born, now), pool->tick_start,
                                  round(pool->block / pool->chance)});
}

static inline void pool_free(struct simulation *simulation, struct simulated_pool *pool, int step)
{
    struct simulated_block *blocks = pool->blocks.items, block;
    if (pool->site->order == OLDEST_FIRST) {
        block = blocks[pool->oldest++];
    } else {
        size_t last = --pool->blocks.count;
        size_t index = pool->site->order == ANY_FIRST ? uniform(simulation, 0, last + 1.0) : last;
        block = blocks[index];
        blocks[index] = blocks[last];
    }
    pool_note_free(simulation, pool, block, step);
}

/* The share of what it held that a program has yet to free as it shuts down. */
static inline double left_running(const struct simulation *simulation, int step)
{
    double from = simulation->shutdown;
    return from > 0 ? fmin(1, (1 - (step + 1.0) / STEPS) / (1 - from)) : 1;
}

static inline void pool_age(struct simulation *simulation, struct simulated_pool *pool, int step)
{
    const struct simulated_site *site = pool->site;
    size_t kept = 0;
    bool looks = simulation->collection == 0 || simulation->collection == step;
    array_each(block, &pool->blocks) {
        if ((looks && block->dies <= step) || left_running(simulation, step) < 1)
            pool_note_free(simulation, pool, *block, step);
        else
            pool->blocks.items[kept++] = *block;
    }
    pool->blocks.count = kept;
    pool->to_arrive += site->level[step] / site->block;
    while (pool->to_arrive >= 1) {
        pool->to_arrive--;
        pool_allocate(simulation, pool, step);
        double life = STEPS * site->lifetime * exp(site->spread * gaussian(simulation));
        if (uniform(simulation, 0, 1) >= site->kept)
            array_last(&pool->blocks)->dies = step + 1 + (int)fmin(life, STEPS);
        pool->blocks.count -= !array_last(&pool->blocks)->sampled;
    }
}

static inline void pool_resize(struct simulation *simulation, struct simulated_pool *pool, int step)
{
    double size = left_running(simulation, step) < 1 ? 0 : pool->site->level[step];
    if (size == pool->block)
        return;
    if (pool->blocks.count > pool->oldest)
        pool_free(simulation, pool, step);
    pool->block = size;
    pool->chance = -expm1(-size / simulation->interval);
    if (size > 0)
        pool_allocate(simulation, pool, step);
}

static inline void pool_step(struct simulation *simulation, struct simulated_pool *pool, int step)
{
    const struct simulated_site *site = pool->site;
    if (site->block == 0) {
        pool_resize(simulation, pool, step);
        return;
    }
    if (site->lifetime > 0) {
        pool_age(simulation, pool, step);
        return;
    }
    double traffic = simulation->traffic ? simulation->traffic[step] : 1;
    size_t wanted =
        fmax(0, round(left_running(simulation, step) * site->level[step] / site->block));
    if (site->level[step] >= site->full)
        pool->to_replace +=
            traffic * site->turnover * (double)(pool->blocks.count - pool->oldest) / STEPS;
    double fall = step > 0 ? fmax(0, site->level[step - 1] - site->level[step]) : 0;
    pool->to_replace += fmax(0, site->served / STEPS - fall) / site->block;
    size_t replaced = pool->to_replace;
    pool->to_replace -= replaced;
    for (size_t i = 0; i < replaced && pool->blocks.count > pool->oldest; i++)
        pool_free(simulation, pool, step);
    while (pool->blocks.count - pool->oldest > wanted)
        pool_free(simulation, pool, step);
    while (pool->blocks.count - pool->oldest < wanted)
        pool_allocate(simulation, pool, step);

    pool->to_sample -= traffic * site->churn / STEPS / site->block * pool->chance;
    while (pool->to_sample < 0) {
        pool->to_sample -= log(uniform(simulation, 0, 1));
        pool_note(pool, CHANGE_ALLOCATED);
        pool_note(pool, change_freed(0, false));
    }
}

static inline void close_tick(const struct profile *profile, struct process *process,
                              struct simulated_pool *pools, size_t count, double start, double end)
{
    struct tick tick = {start, end, process->changes.count, 0, TICK_DUE};
    for (struct simulated_pool *pool = pools; pool < pools + count; pool++) {
        for (uint32_t kind = 0; kind < CHANGE_COUNT; kind++)
            if (pool->tick[kind].objects > 0)
                process_add_change(profile, process, (struct change){pool->stack, .kind = kind},
                                   pool->tick[kind]);
        memset(pool->tick, 0, sizeof pool->tick);
    }
    tick.change_count = process->changes.count - tick.first_change;
    if (tick.change_count > 0)
        array_push(&process->ticks, tick);
}

/* Adds a process that has exited, and forgets the sites. It moves when the next one is added. */
static inline struct process *simulate(struct simulation *simulation, struct profile *profile)
{
    size_t count = simulation->sites.count;
    struct simulated_pool *pools = xcalloc(count, sizeof *pools);
    for (size_t i = 0; i < count; i++) {
        const struct simulated_site *site = &simulation->sites.items[i];
        pools[i].site = site;
        pools[i].stack = simulated_stack(profile, site->path, site->heap);
        pools[i].block = site->block;
        pools[i].chance = -expm1(-site->block / simulation->interval);
        pools[i].to_sample = -log(uniform(simulation, 0, 1));
    }
    struct process *process = profile_add_process(profile, "service.heapprof", "heapprof");
    process->program = "service";
    process->pid = 100 + (long)profile->processes.count;
    process->start = 1e9;
    process->duration = simulation->seconds;
    process->state = PROCESS_ENDED;
    process->ending.kind = ENDING_EXITED;
    process->has = HAS_ALLOC | HAS_LIVE;
    process->has_births = true;
    process->interval = simulation->interval;

    double start = (double)step_us(simulation, 0) / 1e6;
    for (int step = 0; step < STEPS; step++) {
        uint64_t now = step_us(simulation, step), next = step_us(simulation, step + 1);
        for (size_t i = 0; i < count; i++) {
            pools[i].process = process;
            pools[i].tick_start = start;
            pool_step(simulation, &pools[i], step);
        }
        if (next >= cohort_end(cohort_around(now, tick_bits_at(now))) || step + 1 == STEPS) {
            close_tick(profile, process, pools, count, start, (double)now / 1e6);
            start = (double)next / 1e6;
        }
    }
    for (size_t i = 0; i < count; i++)
        array_free(&pools[i].blocks);
    free(pools);
    array_free(&simulation->sites);
    return process;
}

#endif
