/* Simulated services, leaky and healthy. Each shape draws its sizes and times at random. */
#ifndef TESTS_SHAPES_H
#define TESTS_SHAPES_H

#include "tests/support/simulator.h"

/* The function that a leaky shape must be put down to. */
#define SUSPECT "suspect"
#define SUSPECT_PATH "main;serve;" SUSPECT

typedef struct simulation sim;
typedef struct simulated_site site;

/* Blocks of any size from 4 KiB to 1 MiB, but not so many that simulating them is slow. */
static site *sized_site(sim *s, const char *path, double bytes)
{
    site *added = add_site(s, path, round(fmax(log_uniform(s, 4 * KIB, MIB), bytes / 2000)));
    added->order = (enum order)uniform(s, 0, 3);
    return added;
}

static site *suspect(sim *s, double bytes)
{
    return sized_site(s, SUSPECT_PATH, bytes);
}

static double any_size(sim *s)
{
    return log_uniform(s, 10 * MIB, 500 * MIB);
}

static void add_sawtooth(sim *s, site *to, double height, double teeth)
{
    double phase = uniform(s, 0, 0.2);
    for (int i = 0; i < STEPS; i++)
        to->level[i] += height * fmod(phase + teeth * i / STEPS, 1);
}

static void add_filling(site *to, double bytes, double time_constant)
{
    for (int i = 0; i < STEPS; i++)
        to->level[i] -= bytes * expm1(-(i + 1.0) / STEPS / time_constant);
}

static void evict(sim *s, site *cache)
{
    cache->order = uniform(s, 0, 1) < 0.5 ? OLDEST_FIRST : ANY_FIRST;
    cache->turnover = log_uniform(s, 2, 30);
}

/* What every service has besides its shape. */
static void add_background(sim *s)
{
    static const char *const SMALL[] = {"main;serve;parse", "main;serve;route", "main;serve;log",
                                        "main;accept"};
    add_ramp(add_site(s, "main;load", 256 * KIB), 0, 0.01, any_size(s));
    add_site(s, "main;serve;render", 16 * KIB)->churn = 1000 * MIB;
    for (size_t i = 0; i < COUNT_OF(SMALL); i++) {
        site *small = add_site(s, SMALL[i], 64 * KIB);
        add_ramp(small, 0, uniform(s, 0.01, 0.3), log_uniform(s, MIB, 16 * MIB));
        evict(s, small);
    }
}

static void start_up_load(sim *s, double bytes)
{
    add_ramp(suspect(s, bytes), 0, uniform(s, 0.001, 0.1), bytes);
}

static void slow_load(sim *s, double bytes)
{
    add_ramp(suspect(s, bytes), 0, uniform(s, 0.1, 0.7), bytes);
}

static void late_load(sim *s, double bytes)
{
    double from = uniform(s, 0.1, 0.9);
    add_ramp(suspect(s, bytes), from, from + uniform(s, 0.001, 0.1), bytes);
}

static void two_steps(sim *s, double bytes)
{
    site *stepping = suspect(s, bytes);
    for (int i = 0; i < 2; i++) {
        double from = uniform(s, 0, 0.97);
        add_ramp(stepping, from, from + uniform(s, 0, 0.02), bytes * uniform(s, 0.2, 0.8));
    }
}

static void evicting_cache(sim *s, double bytes)
{
    site *cache = suspect(s, bytes);
    add_ramp(cache, 0, uniform(s, 0.05, 0.7), bytes);
    evict(s, cache);
}

static void exponential_cache(sim *s, double bytes)
{
    site *cache = suspect(s, bytes);
    add_filling(cache, bytes, uniform(s, 0.03, 0.25));
    if (uniform(s, 0, 1) < 0.5)
        evict(s, cache);
}

static void sawtooth(sim *s, double bytes)
{
    add_sawtooth(s, suspect(s, bytes), bytes, log_uniform(s, 2, 40));
}

static void sawtooth_ending_high(sim *s, double bytes)
{
    site *teeth = suspect(s, bytes);
    double count = floor(uniform(s, 2, 9));
    for (int i = 0; i < STEPS; i++)
        teeth->level[i] = bytes * fmod(count * i / STEPS, 1);
}

static void random_walk(sim *s, double bytes)
{
    site *queue = suspect(s, bytes);
    double level = uniform(s, 0, 1) < 0.5 ? 0 : bytes;
    for (int i = 0; i < STEPS; i++)
        queue->level[i] = level = fabs(level + gaussian(s) * bytes / 100);
}

static void heavy_churn(sim *s, double bytes)
{
    site *busy = add_site(s, SUSPECT_PATH, bytes / 500);
    add_ramp(busy, 0, 0.01, bytes);
    busy->turnover = log_uniform(s, 20, 200);
    busy->churn = 4000 * MIB;
}

static void passing_peak(sim *s, double bytes)
{
    site *batch = suspect(s, bytes);
    double top = uniform(s, 0.2, 0.85);
    add_ramp(batch, uniform(s, 0, top), top, bytes);
    add_ramp(batch, top, top + 0.01, -bytes);
}

static void steady(sim *s, double bytes)
{
    add_ramp(suspect(s, bytes), 0, 1, bytes);
}

static void bursty(sim *s, double bytes)
{
    site *leak = suspect(s, bytes);
    int bursts = log_uniform(s, 10, 60);
    for (int i = 0; i < bursts; i++) {
        double from = uniform(s, 0, 0.99);
        add_ramp(leak, from, from + 0.005, bytes / bursts * uniform(s, 0.5, 1.5));
    }
}

static void stepwise(sim *s, double bytes)
{
    site *leak = suspect(s, bytes);
    double steps = floor(uniform(s, 4, 16)), phase = uniform(s, 0, 0.95);
    for (int i = 0; i < STEPS; i++)
        leak->level[i] = bytes / steps * floor(steps * i / STEPS + 1 - phase);
}

static void accelerating(sim *s, double bytes)
{
    site *leak = suspect(s, bytes);
    double power = uniform(s, 1.5, 4);
    for (int i = 0; i < STEPS; i++)
        leak->level[i] = bytes * pow((i + 1.0) / STEPS, power);
}

static void late_leak(sim *s, double bytes)
{
    add_ramp(suspect(s, bytes), uniform(s, 0.2, 0.7), 1, bytes);
}

static void by_realloc(sim *s, double bytes)
{
    add_ramp(add_site(s, SUSPECT_PATH, 0), 0, 1, bytes);
}

static void by_doubling(sim *s, double bytes)
{
    site *leak = add_site(s, SUSPECT_PATH, 0);
    double factor = uniform(s, 0, 1) < 0.7 ? 2 : 1.5, capacity = 4 * KIB;
    for (int i = 0; i < STEPS; i++) {
        while (capacity < bytes * (i + 1) / STEPS)
            capacity *= factor;
        leak->level[i] = capacity;
    }
}

static void under_holder(sim *s, double bytes)
{
    site *leak = suspect(s, 1000 * MIB);
    add_ramp(leak, 0, uniform(s, 0.001, 0.15), log_uniform(s, 200 * MIB, 2000 * MIB));
    add_ramp(leak, 0, 1, bytes);
}

static void under_churn(sim *s, double bytes)
{
    site *busy = add_site(s, SUSPECT_PATH, 64 * KIB);
    add_ramp(busy, 0, 0.01, log_uniform(s, MIB, 50 * MIB));
    busy->turnover = log_uniform(s, 30, 200);
    busy->churn = 4000 * MIB;
    steady(s, bytes);
}

static void on_sawtooth(sim *s, double bytes)
{
    double height = bytes * log_uniform(s, 0.3, 4);
    add_sawtooth(s, suspect(s, height), height, log_uniform(s, 4, 30));
    steady(s, bytes);
}

/* Young garbage that is collected often, and old garbage that is collected seldom. */
static void add_garbage(sim *s)
{
    site *young = add_site(s, SUSPECT_PATH, 128 * KIB);
    add_sawtooth(s, young, log_uniform(s, 4 * MIB, 32 * MIB), log_uniform(s, 30, 150));
    double old = log_uniform(s, 10 * MIB, 100 * MIB);
    add_sawtooth(s, suspect(s, old), old, uniform(s, 4, 12));
}

static void garbage(sim *s, double bytes)
{
    add_garbage(s);
    start_up_load(s, bytes);
}

static void under_garbage(sim *s, double bytes)
{
    add_garbage(s);
    steady(s, bytes);
}

static void over_many_paths(sim *s, double bytes)
{
    static char paths[40][40];
    for (size_t i = 0; i < COUNT_OF(paths); i++) {
        snprintf(paths[i], sizeof paths[i], "main;handler%zu;" SUSPECT, i);
        add_ramp(add_site(s, paths[i], 32 * KIB), 0, 1, bytes / (double)COUNT_OF(paths));
    }
}

/* The wrapper's name gives nothing away. */
static void through_wrapper(sim *s, double bytes)
{
    add_ramp(add_site(s, SUSPECT_PATH ";obtain", 24 * KIB), 0, 1, bytes);
    add_ramp(add_site(s, "main;read_index;obtain", 256 * KIB), 0, 0.05, any_size(s));
    add_sawtooth(s, add_site(s, "main;serve;batch;obtain", 128 * KIB), any_size(s) / 4, 5.5);
}

static void freed_at_exit(sim *s, double bytes)
{
    site *leak = suspect(s, bytes);
    double end = uniform(s, 0.92, 0.998);
    add_ramp(leak, 0, end, bytes);
    add_ramp(leak, end, uniform(s, end, 1), -bytes);
}

static void beside_cache(sim *s, double bytes)
{
    double size = log_uniform(s, 20 * MIB, 200 * MIB);
    add_ramp(suspect(s, size), 0, uniform(s, 0.05, 0.3), size);
    steady(s, bytes);
}

static void s_curve(sim *s, double bytes)
{
    site *cache = suspect(s, bytes);
    double middle = uniform(s, 0.15, 0.5), width = uniform(s, 0.03, 0.08);
    for (int i = 0; i < STEPS; i++)
        cache->level[i] = bytes / (1 + exp((middle - (double)i / STEPS) / width));
}

static void add_waves(sim *s, site *to, double height)
{
    double waves = log_uniform(s, 2, 15), phase = uniform(s, 0, 1);
    for (int i = 0; i < STEPS; i++)
        to->level[i] += height * (1 + sin(2 * M_PI * (phase + waves * i / STEPS))) / 2;
}

static void daily_waves(sim *s, double bytes)
{
    site *sessions = suspect(s, bytes);
    add_waves(s, sessions, bytes);
    evict(s, sessions);
}

static void pool_filled_in_steps(sim *s, double bytes)
{
    site *pool = suspect(s, bytes);
    int steps = uniform(s, 4, 12);
    double full = uniform(s, 0.2, 0.55);
    for (int i = 1; i <= steps; i++)
        add_ramp(pool, full * i / steps, full * i / steps, bytes / steps);
}

static void table_doubled_early(sim *s, double bytes)
{
    site *table = add_site(s, SUSPECT_PATH, 0);
    double full = uniform(s, 0.1, 0.4);
    for (int i = 0; i < STEPS; i++)
        table->level[i] = exp2(ceil(log2(bytes * fmin(1, (i + 1.0) / STEPS / full))));
}

static void add_spikes(sim *s, site *to, double height)
{
    for (int spikes = uniform(s, 2, 12); spikes > 0; spikes--) {
        double from = uniform(s, 0, 1), until = from + uniform(s, 0.005, 0.06);
        double bytes = height * uniform(s, 0.2, 1);
        add_ramp(to, from, from, bytes);
        add_ramp(to, until, until, -bytes);
    }
}

static void spikes(sim *s, double bytes)
{
    add_spikes(s, suspect(s, bytes), bytes);
}

static void draining_backlog(sim *s, double bytes)
{
    site *queue = suspect(s, bytes);
    double level = 0;
    for (int i = 0; i < STEPS; i++) {
        level += uniform(s, 0, 1) < 0.01 ? bytes * uniform(s, 0.05, 0.3) : 0;
        queue->level[i] = level = fmax(0, level - bytes / 300);
    }
}

static void by_square_root(sim *s, double bytes)
{
    site *leak = suspect(s, bytes);
    for (int i = 0; i < STEPS; i++)
        leak->level[i] = bytes * sqrt((i + 1.0) / STEPS);
}

static void with_the_traffic(sim *s, double bytes)
{
    site *leak = suspect(s, bytes);
    double waves = uniform(s, 2, 8), phase = uniform(s, 0, 1), level = 0;
    for (int i = 0; i < STEPS; i++)
        leak->level[i] = level += bytes / STEPS * (1 + sin(2 * M_PI * (phase + waves * i / STEPS)));
}

static void on_waves(sim *s, double bytes)
{
    add_waves(s, suspect(s, bytes), bytes * uniform(s, 0.2, 1));
    steady(s, bytes);
}

static void under_spikes(sim *s, double bytes)
{
    add_spikes(s, suspect(s, 4 * bytes), 4 * bytes);
    steady(s, bytes);
}

static void beside_late_load(sim *s, double bytes)
{
    late_load(s, log_uniform(s, 50 * MIB, 400 * MIB));
    steady(s, bytes);
}

static void queue_falling_behind(sim *s, double bytes)
{
    site *queue = suspect(s, bytes);
    add_ramp(queue, 0, 1, bytes);
    queue->order = OLDEST_FIRST;
    queue->turnover = log_uniform(s, 2, 20);
}

/* Jobs of any length and size, each freed when it is done. */
static void add_batches(sim *s, double height)
{
    site *batch = suspect(s, height);
    double usual = log_uniform(s, 0.02, 0.12);
    for (double from = 0; from < 1;) {
        double until = from + usual * uniform(s, 0.4, 1.6), bytes = height * uniform(s, 0.3, 1);
        add_ramp(batch, from, until, bytes);
        add_ramp(batch, until, until, -bytes);
        from = until + usual * uniform(s, 0, 0.3);
    }
}

static void uneven_batches(sim *s, double bytes)
{
    add_batches(s, bytes);
}

static void under_uneven_batches(sim *s, double bytes)
{
    add_batches(s, bytes * log_uniform(s, 0.3, 3));
    steady(s, bytes);
}

/* Visitors come and go at random, so their number drifts about its mean. */
static void sessions(sim *s, double bytes)
{
    site *open = suspect(s, bytes);
    double pull = 1 / (STEPS * log_uniform(s, 0.01, 0.1)), spread = uniform(s, 0.05, 0.25);
    double level = 0;
    for (int i = 0; i < STEPS; i++) {
        level += pull * (1 - level) + spread * sqrt(2 * pull) * gaussian(s);
        open->level[i] = bytes * fmax(0, level);
    }
}

static void among_sessions(sim *s, double bytes)
{
    sessions(s, bytes * log_uniform(s, 0.2, 1.5));
    steady(s, bytes);
}

/* A working set that is held by day. What leaks, leaks only then. */
static void add_shifts(sim *s, double held, double leaked)
{
    double days = uniform(s, 3, 10), phase = uniform(s, 0, 1), busy = uniform(s, 0.3, 0.7);
    site *working = suspect(s, held + leaked);
    double lost = 0;
    for (int i = 0; i < STEPS; i++) {
        bool by_day = fmod(phase + days * i / STEPS, 1) < busy;
        lost += by_day * leaked / busy / STEPS;
        working->level[i] = lost + held * (by_day ? 1 : 0.2);
    }
}

static void day_and_night(sim *s, double bytes)
{
    add_shifts(s, bytes, 0);
}

static void only_by_day(sim *s, double bytes)
{
    add_shifts(s, bytes * log_uniform(s, 0.2, 2), bytes);
}

static void two_rhythms(sim *s, double bytes)
{
    add_waves(s, suspect(s, bytes), bytes / 2);
    add_sawtooth(s, suspect(s, bytes), bytes / 2, log_uniform(s, 5, 40));
}

static void under_two_rhythms(sim *s, double bytes)
{
    two_rhythms(s, bytes * uniform(s, 0.2, 1));
    steady(s, bytes);
}

/* The collector runs when the heap is some multiple of what survived the last time. */
static void add_paced_collector(sim *s, double base, double leaked)
{
    double factor = uniform(s, 1.3, 2), cycles = log_uniform(s, 8, 60);
    double pace = (factor - 1) * (base + leaked / 2) * cycles / STEPS, dead = 0, survived = base;
    site *heap = suspect(s, base + leaked);
    for (int i = 0; i < STEPS; i++) {
        double live = base + leaked * i / STEPS;
        dead += pace * uniform(s, 0, 2);
        if (live + dead > factor * survived) {
            dead = 0;
            survived = live;
        }
        heap->level[i] = live + dead;
    }
}

static void paced_collector(sim *s, double bytes)
{
    add_paced_collector(s, bytes, 0);
}

static void under_paced_collector(sim *s, double bytes)
{
    add_paced_collector(s, log_uniform(s, 10 * MIB, 100 * MIB), bytes);
}

/* Each reload builds a new copy, and then drops the old one, less what it leaks. */
static void add_reloads(sim *s, double copy, double leaked)
{
    site *table = suspect(s, copy + leaked);
    int count = uniform(s, 5, 25);
    add_ramp(table, 0, 0.01, copy);
    for (int i = 0; i < count; i++) {
        double from = (i + uniform(s, 0.2, 0.6)) / count, until = from + 0.3 / count;
        add_ramp(table, from, until, copy);
        add_ramp(table, until, until, leaked / count - copy);
    }
}

static void reloads(sim *s, double bytes)
{
    add_reloads(s, bytes, 0);
}

static void with_each_reload(sim *s, double bytes)
{
    add_reloads(s, bytes * log_uniform(s, 0.2, 2), bytes);
}

static void waves_after_warm_up(sim *s, double bytes)
{
    add_filling(suspect(s, bytes), bytes, uniform(s, 0.03, 0.2));
    add_waves(s, suspect(s, bytes), bytes * uniform(s, 0.1, 0.6));
}

static void load_among_teeth(sim *s, double bytes)
{
    sawtooth(s, bytes * uniform(s, 0.2, 1));
    late_load(s, bytes);
}

/* A pool never shrinks, so it follows the highest demand so far. */
static void high_water_mark(sim *s, double bytes)
{
    site *pool = suspect(s, bytes);
    double most = 0;
    for (int i = 0; i < STEPS; i++)
        pool->level[i] = most = fmax(most, bytes * (1 + 0.2 * gaussian(s)));
}

static void after_warm_up(sim *s, double bytes)
{
    double size = bytes * log_uniform(s, 0.3, 3);
    add_filling(suspect(s, size), size, uniform(s, 0.02, 0.1));
    steady(s, bytes);
}

static void on_failed_requests(sim *s, double bytes)
{
    double failures = log_uniform(s, 20, 200);
    site *leak = add_site(s, SUSPECT_PATH, round(bytes / failures));
    for (int i = 0, failed = 0; i < STEPS; i++) {
        failed += uniform(s, 0, STEPS) < failures;
        leak->level[i] = failed * leak->block;
    }
}

static void at_changing_pace(sim *s, double bytes)
{
    site *leak = suspect(s, bytes);
    int stretches = uniform(s, 3, 9);
    for (int i = 0; i < stretches; i++)
        add_ramp(leak, (double)i / stretches, (i + 1.0) / stretches,
                 bytes / stretches * uniform(s, 0.5, 1.5));
}

struct shape {
    const char *name;
    bool leaks;
    void (*add)(sim *simulation, double bytes);
};

#define HEALTHY(name)      \
    {                      \
#name, false, name \
    }
#define LEAKY(name)       \
    {                     \
#name, true, name \
    }

static const struct shape SHAPES[] = {
    HEALTHY(start_up_load),
    HEALTHY(slow_load),
    HEALTHY(late_load),
    HEALTHY(two_steps),
    HEALTHY(evicting_cache),
    HEALTHY(exponential_cache),
    HEALTHY(sawtooth),
    HEALTHY(sawtooth_ending_high),
    HEALTHY(random_walk),
    HEALTHY(heavy_churn),
    HEALTHY(passing_peak),
    HEALTHY(garbage),
    LEAKY(steady),
    LEAKY(bursty),
    LEAKY(stepwise),
    LEAKY(accelerating),
    LEAKY(late_leak),
    LEAKY(by_realloc),
    LEAKY(by_doubling),
    LEAKY(under_holder),
    LEAKY(under_churn),
    LEAKY(on_sawtooth),
    LEAKY(under_garbage),
    LEAKY(over_many_paths),
    LEAKY(through_wrapper),
    LEAKY(freed_at_exit),
    LEAKY(beside_cache),
    HEALTHY(s_curve),
    HEALTHY(daily_waves),
    HEALTHY(pool_filled_in_steps),
    HEALTHY(table_doubled_early),
    HEALTHY(spikes),
    HEALTHY(draining_backlog),
    LEAKY(by_square_root),
    LEAKY(with_the_traffic),
    LEAKY(on_waves),
    LEAKY(under_spikes),
    LEAKY(beside_late_load),
    LEAKY(queue_falling_behind),
};

/* Irregular ups and downs, and habits that lie close to a leak. */
static const struct shape HARD_SHAPES[] = {
    HEALTHY(uneven_batches),      HEALTHY(sessions),
    HEALTHY(day_and_night),       HEALTHY(two_rhythms),
    HEALTHY(paced_collector),     HEALTHY(reloads),
    HEALTHY(waves_after_warm_up), HEALTHY(load_among_teeth),
    HEALTHY(high_water_mark),     LEAKY(under_uneven_batches),
    LEAKY(among_sessions),        LEAKY(only_by_day),
    LEAKY(under_two_rhythms),     LEAKY(under_paced_collector),
    LEAKY(with_each_reload),      LEAKY(after_warm_up),
    LEAKY(on_failed_requests),    LEAKY(at_changing_pace),
};

#endif
