/* Twenty services under irregular load, ten healthy and ten leaky. They measure the method, and
 * must never be used to tune it: shapes for that go in shapes.h. */
#ifndef TESTS_IRREGULAR_SHAPES_H
#define TESTS_IRREGULAR_SHAPES_H

#include "tests/support/shapes.h"

static double traffic[STEPS];

static void set_traffic(sim *s)
{
    double sum = 0;
    for (int i = 0; i < STEPS; i++)
        sum += traffic[i];
    for (int i = 0; i < STEPS; i++)
        traffic[i] *= STEPS / sum;
    s->traffic = traffic;
}

/* It drifts by a factor of two or three either way. */
static void drifting_traffic(sim *s)
{
    double pull = 1 / (STEPS * log_uniform(s, 0.01, 0.15)), spread = uniform(s, 0.3, 0.8);
    double level = spread * gaussian(s);
    for (int i = 0; i < STEPS; i++) {
        level += spread * sqrt(2 * pull) * gaussian(s) - pull * level;
        traffic[i] = exp(level);
    }
    set_traffic(s);
}

static void traffic_with_idle_gaps(sim *s)
{
    drifting_traffic(s);
    for (double from = uniform(s, 0.03, 0.15); from < 1;) {
        double until = from + log_uniform(s, 0.02, 0.25);
        for (int i = (int)(from * STEPS); i < STEPS && i < until * STEPS; i++)
            traffic[i] = 0;
        from = until + log_uniform(s, 0.03, 0.2);
    }
    set_traffic(s);
}

static void load_stop_shut_down(sim *s)
{
    drifting_traffic(s);
    double from = uniform(s, 0.02, 0.2), until = uniform(s, 0.5, 0.9);
    for (int i = 0; i < STEPS; i++)
        traffic[i] *= i > from * STEPS && i < until * STEPS;
    set_traffic(s);
    s->shutdown = uniform(s, 0.97, 0.998);
}

/* Adds `bytes` in step with the traffic, from a share of the run on. */
static void add_with_traffic(site *to, double from, double bytes)
{
    double sum = 0, so_far = 0;
    for (int i = (int)(from * STEPS); i < STEPS; i++)
        sum += traffic[i];
    for (int i = (int)(from * STEPS); i < STEPS; i++)
        to->level[i] += bytes * (so_far += traffic[i]) / sum;
}

/* They hold about `held` on average, and `leaked` more is never freed. */
static void add_visitors(sim *s, double held, double lifetime, double spread, double leaked)
{
    double passing = held / (lifetime * exp(spread * spread / 2));
    site *visitors =
        add_site(s, SUSPECT_PATH, round(fmax(log_uniform(s, 4 * KIB, MIB), passing / 30000)));
    visitors->lifetime = lifetime;
    visitors->spread = spread;
    visitors->kept = leaked / (passing + leaked);
    for (int i = 0; i < STEPS; i++)
        visitors->level[i] = traffic[i] * (passing + leaked) / STEPS;
}

static void long_tailed_sessions(sim *s, double bytes)
{
    drifting_traffic(s);
    add_visitors(s, bytes, log_uniform(s, 0.004, 0.04), uniform(s, 0.5, 1.2), 0);
}

static void some_sessions_never_close(sim *s, double bytes)
{
    drifting_traffic(s);
    add_visitors(s, bytes * log_uniform(s, 0.3, 3), log_uniform(s, 0.004, 0.04),
                 uniform(s, 0.5, 1.2), bytes);
}

static void expiring_cache(sim *s, double bytes)
{
    traffic_with_idle_gaps(s);
    add_visitors(s, bytes, uniform(s, 0.03, 0.2), 0.02, 0);
}

static void some_entries_never_expire(sim *s, double bytes)
{
    drifting_traffic(s);
    add_visitors(s, bytes * log_uniform(s, 0.3, 3), uniform(s, 0.03, 0.2), 0.02, bytes);
}

/* It is full after this share of the traffic. */
static site *add_bounded_cache(sim *s, const char *path, double bytes, double full)
{
    site *cache = sized_site(s, path, bytes);
    add_with_traffic(cache, 0, bytes / full);
    for (int i = 0; i < STEPS; i++)
        cache->level[i] = fmin(cache->level[i], bytes);
    return cache;
}

static void cache_with_hot_keys(sim *s, double bytes)
{
    drifting_traffic(s);
    double full = uniform(s, 0.05, 0.4), hot = uniform(s, 0.1, 0.5);
    add_bounded_cache(s, SUSPECT_PATH, hot * bytes, full);
    site *cold = add_bounded_cache(s, SUSPECT_PATH, (1 - hot) * bytes, full);
    cold->order = ANY_FIRST;
    cold->turnover = 1 / full;
}

static void beside_a_huge_cache(sim *s, double bytes)
{
    drifting_traffic(s);
    evict(s, add_bounded_cache(s, "main;serve;cache_page", log_uniform(s, 1000 * MIB, 4000 * MIB),
                               uniform(s, 0.05, 0.3)));
    add_with_traffic(suspect(s, bytes), 0, bytes);
}

static void overlapping_jobs(sim *s, double bytes)
{
    drifting_traffic(s);
    for (int worker = 0; worker < 3; worker++) {
        site *job = suspect(s, bytes);
        for (double from = uniform(s, 0, 0.05); from < 1;) {
            double length = log_uniform(s, 0.005, 0.15), size = bytes * log_uniform(s, 0.05, 0.7);
            add_ramp(job, from, from + length * uniform(s, 0.1, 1), size);
            add_ramp(job, from + length, from + length, -size);
            from += length + log_uniform(s, 0.002, 0.08);
        }
    }
}

static void under_overlapping_jobs(sim *s, double bytes)
{
    overlapping_jobs(s, bytes * log_uniform(s, 0.5, 3));
    add_with_traffic(suspect(s, bytes), 0, bytes);
}

/* Messages arrive with the traffic, and leave at `pace` times their mean rate. */
static void add_queue(sim *s, double passing, double pace, double stalls)
{
    site *queue = add_site(s, SUSPECT_PATH, round(fmax(16 * KIB, passing / 20000)));
    double level = 0;
    for (int i = 0, stalled = 0; i < STEPS; i++) {
        if (stalled == 0 && uniform(s, 0, STEPS) < stalls)
            stalled = (int)uniform(s, 10, 80);
        level = fmax(0, level + (traffic[i] - (stalled ? 0 : pace)) * passing / STEPS);
        stalled -= stalled > 0;
        queue->level[i] = level;
    }
    queue->turnover = uniform(s, 2, 8);
}

static void consumer_that_stalls(sim *s, double bytes)
{
    drifting_traffic(s);
    add_queue(s, 12 * bytes, uniform(s, 2.5, 5), uniform(s, 3, 8));
}

static void consumer_too_slow(sim *s, double bytes)
{
    drifting_traffic(s);
    double pace = uniform(s, 0.2, 0.6);
    add_queue(s, bytes / (1 - pace), pace, 0);
}

static void cache_flushed_at_random(sim *s, double bytes)
{
    drifting_traffic(s);
    site *cache = suspect(s, bytes);
    double level = 0, flush = log_uniform(s, 0.03, 0.25);
    for (int i = 0; i < STEPS; i++) {
        level += traffic[i] * bytes / (0.2 * STEPS);
        if (i > flush * STEPS) {
            level = 0;
            flush += log_uniform(s, 0.03, 0.25);
        }
        cache->level[i] = level;
    }
}

static void after_a_trigger(sim *s, double bytes)
{
    drifting_traffic(s);
    add_visitors(s, bytes * log_uniform(s, 0.3, 2), log_uniform(s, 0.003, 0.02), 0.6, 0);
    add_with_traffic(suspect(s, bytes), uniform(s, 0.3, 0.7), bytes);
}

/* Each connection's buffer doubles to fit its largest message, and goes when it closes. */
static void buffers_grown_on_demand(sim *s, double bytes)
{
    drifting_traffic(s);
    for (int connection = 0; connection < 6; connection++) {
        site *buffer = add_site(s, SUSPECT_PATH, 0);
        double size = 0, closings = uniform(s, 2, 12);
        for (int i = 0; i < STEPS; i++) {
            if (uniform(s, 0, STEPS) < closings)
                size = 0;
            else if (uniform(s, 0, 4) < traffic[i])
                size = fmax(size, exp2(ceil(log2(bytes / 6 * log_uniform(s, 0.001, 1)))));
            buffer->level[i] = size;
        }
    }
}

/* The entries are blocks of their own, and their table doubles. */
static void table_that_only_gains(sim *s, double bytes)
{
    traffic_with_idle_gaps(s);
    double in_table = uniform(s, 0.1, 0.9);
    add_with_traffic(suspect(s, bytes), 0, bytes * (1 - in_table));
    site *table = add_site(s, SUSPECT_PATH, 0);
    add_with_traffic(table, 0, bytes * in_table);
    for (int i = 0; i < STEPS; i++)
        table->level[i] = exp2(ceil(log2(fmax(table->level[i], KIB))));
}

static void clean_load_test(sim *s, double bytes)
{
    load_stop_shut_down(s);
    evict(s, add_bounded_cache(s, SUSPECT_PATH, bytes / 2, uniform(s, 0.05, 0.4)));
    add_visitors(s, bytes / 2, log_uniform(s, 0.003, 0.03), 0.7, 0);
}

static void leaky_load_test(sim *s, double bytes)
{
    load_stop_shut_down(s);
    add_visitors(s, bytes * log_uniform(s, 0.2, 2), log_uniform(s, 0.003, 0.03), 0.7, bytes);
}

static void tables_loaded_on_first_use(sim *s, double bytes)
{
    drifting_traffic(s);
    add_visitors(s, bytes / 3, log_uniform(s, 0.003, 0.03), 0.7, 0);
    site *tables = suspect(s, bytes);
    for (int count = (int)uniform(s, 3, 20), i = 0; i < count; i++) {
        double from = -log(uniform(s, 0, 1)) * 0.12;
        add_ramp(tables, from, from + 0.004, bytes / count * log_uniform(s, 0.3, 3));
    }
}

static void between_idle_gaps(sim *s, double bytes)
{
    traffic_with_idle_gaps(s);
    add_visitors(s, bytes * log_uniform(s, 0.1, 2), log_uniform(s, 0.002, 0.02), 0.7, bytes);
}

/* Garbage comes with the traffic, and goes at a threshold that the collector keeps changing. */
static void uneven_collector(sim *s, double bytes)
{
    drifting_traffic(s);
    start_up_load(s, bytes / 2);
    site *dead = suspect(s, bytes);
    double cycles = log_uniform(s, 6, 40), level = 0, threshold = bytes;
    for (int i = 0; i < STEPS; i++) {
        level += traffic[i] * cycles * bytes / STEPS;
        if (level > threshold) {
            level = 0;
            threshold = bytes * uniform(s, 0.5, 1.5);
        }
        dead->level[i] = level;
    }
}

static void under_uneven_collector(sim *s, double bytes)
{
    uneven_collector(s, bytes * log_uniform(s, 0.3, 3));
    add_with_traffic(suspect(s, bytes), 0, bytes);
}

static const struct shape IRREGULAR_SHAPES[] = {
    HEALTHY(long_tailed_sessions),
    HEALTHY(expiring_cache),
    HEALTHY(cache_with_hot_keys),
    HEALTHY(overlapping_jobs),
    HEALTHY(consumer_that_stalls),
    HEALTHY(cache_flushed_at_random),
    HEALTHY(buffers_grown_on_demand),
    HEALTHY(clean_load_test),
    HEALTHY(tables_loaded_on_first_use),
    HEALTHY(uneven_collector),
    LEAKY(some_sessions_never_close),
    LEAKY(some_entries_never_expire),
    LEAKY(beside_a_huge_cache),
    LEAKY(under_overlapping_jobs),
    LEAKY(consumer_too_slow),
    LEAKY(after_a_trigger),
    LEAKY(table_that_only_gains),
    LEAKY(leaky_load_test),
    LEAKY(between_idle_gaps),
    LEAKY(under_uneven_collector),
};

#endif
