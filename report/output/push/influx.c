/* Writes a process's timeline in InfluxDB's line protocol. Every field is a level, or a count from
 * the process's start, so a point that is written twice changes no figure. */
#include "report/analysis/process/signals.h"
#include "report/base/memstream.h"
#include "report/base/terminal.h"
#include "report/output/labels.h"
#include "report/output/net/url.h"
#include "report/output/push/delivery.h"
#include "report/output/push/ledger.h"
#include "report/output/series/metrics.h"

#include <math.h>

enum {
    MOST_BACKLOG_POINTS = 200,
    BATCH_SIZE = 256 << 10, /* the last point goes beyond it, and nginx takes 1 MiB by default */
};

struct influx {
    const struct push_settings *settings;
    char *url;
    const char *not_found_hint;
};

/* One process being sent. */
struct upload {
    const struct influx *sink;
    const struct process *process;
    struct ledger ledger; /* its keys are the sites that have a series */
    struct metrics metrics;
    struct labels labels;
    FILE *out;
    char *lines;
    size_t size;
    size_t newest_point; /* where its lines start */
    bool lost_old_points;
};

static void put_tag(FILE *out, const char *key, const char *value)
{
    static const char special[] = ", =";
    fprintf(out, ",%s=", key);
    for (; *value; value++) {
        if (strchr(special, *value))
            fputc('\\', out);
        /* A backslash has no escape of its own, and would swallow the separator after it. */
        fputc(*value == '\\' && strchr(special, value[1]) ? '/' : *value, out);
    }
}

static void put_series(struct upload *upload, const char *measurement)
{
    fprintf(upload->out, "%s_%s", upload->sink->settings->prefix, measurement);
    array_each(label, &upload->labels.pairs)
        put_tag(upload->out, label->key, label->value);
}

static void put_figures(struct upload *upload, const char *measurement, const char *key,
                        const struct metric_row *row, long long milliseconds)
{
    char *name = label_value(*row->name ? row->name : "?");
    put_series(upload, measurement);
    put_tag(upload->out, key, name);
    free(name);
    char separator = ' ';
    for (enum figure_id figure = 0; figure < FIGURE_COUNT; figure++) {
        if (!process_has_figure(upload->process, figure))
            continue;
        fprintf(upload->out, "%c%s=%.0fi", separator, figure_key(figure), row_figure(row, figure));
        separator = ',';
    }
    fprintf(upload->out, " %lld000000\n", milliseconds);
}

static void put_vitals(struct upload *upload, double time, long long milliseconds)
{
    bool any = false;
    for (enum signal_id id = 0; id < SIGNAL_COUNT; id++) {
        double value = signal_at(upload->process, id, time);
        if (!isfinite(value))
            continue;
        if (!any)
            put_series(upload, "vitals");
        fprintf(upload->out, "%c%s=%.15g", any ? ',' : ' ', signal_kind(id)->key, value);
        any = true;
    }
    if (any)
        fprintf(upload->out, " %lld000000\n", milliseconds);
}

static void put_point(struct upload *upload, double time)
{
    double start = upload->process->start;
    long long milliseconds = llround((start > 0 ? start + time : wall_seconds()) * 1000);
    upload->newest_point = ftell(upload->out);
    metrics_advance(&upload->metrics, time);
    for (enum heap heap = 0; heap < HEAP_COUNT; heap++) {
        if (upload->metrics.heaps[heap].name)
            put_figures(upload, "heap", "heap", &upload->metrics.heaps[heap], milliseconds);
    }

    struct ledger *ledger = &upload->ledger;
    struct metric_rows sites =
        metrics_choose_sites(&upload->metrics, upload->sink->settings->sites, &ledger->keys);
    while (ledger->rows.count < ledger->keys.keys.count)
        array_push(&ledger->rows, (struct ledger_row){0});
    array_each(site, &sites.rows)
        put_figures(upload, "site", "function", site, milliseconds);
    array_free(&sites.rows);
    put_vitals(upload, time, milliseconds);
}

static enum push_result post_lines(const struct upload *upload, size_t offset, struct error *error)
{
    struct delivery delivery = {
        .url = upload->sink->url,
        .content_type = "text/plain; charset=utf-8",
        .token_scheme = "Token",
        .not_found_hint = upload->sink->not_found_hint,
        .body = upload->lines + offset,
        .size = upload->size - offset,
    };
    return delivery.size > 0 ? deliver(upload->sink->settings, &delivery, error) : PUSH_SENT;
}

/* The server then stores the newer points, and still answers with an error. Only the words tell it
 * from other errors: the first phrase is the older releases', the second the newer ones'. */
static bool is_past_retention(enum push_result result, const struct error *error)
{
    return result == PUSH_REJECTED && (strstr(error->message, "points beyond retention policy") ||
                                       strstr(error->message, "points outside retention policy"));
}

/* Points that are too old must not hold up the rest, or a process that has run for longer than the
 * server keeps data would never get to its present. It is a failure only if the last one is too. */
static enum push_result send_batch(struct upload *upload, bool is_last, struct error *error)
{
    fflush(upload->out);
    enum push_result result = post_lines(upload, 0, error);
    bool too_old = is_past_retention(result, error);
    if (too_old && is_last && upload->newest_point > 0)
        result = post_lines(upload, upload->newest_point, error);
    rewind(upload->out);
    upload->lost_old_points |= too_old;
    if (too_old && !is_last)
        return PUSH_SENT;
    if (result != PUSH_SENT)
        return result;
    upload->ledger.reached = upload->metrics.time;
    return ledger_save(&upload->ledger, error) ? result : PUSH_UNAVAILABLE;
}

/* One point while following. For a backlog, up to one a second. */
static size_t count_points(const struct upload *upload, double span)
{
    bool keeping_up = upload->ledger.reached >= 0 && span < 2 * upload->sink->settings->every;
    if (keeping_up || upload->process->state == PROCESS_SNAPSHOT)
        return 1;
    return fmax(1, fmin(span, MOST_BACKLOG_POINTS));
}

static enum push_result catch_up(struct upload *upload, double end, struct error *error)
{
    /* A killed process ends at its last sample, which may lie before the last point sent. */
    bool running = upload->process->state == PROCESS_RUNNING;
    if (end == upload->ledger.reached || (end < upload->ledger.reached && running))
        return PUSH_NOTHING_NEW;
    double span = end - fmax(upload->ledger.reached, 0);
    for (size_t count = count_points(upload, span), left = count; left-- > 0;) {
        put_point(upload, end - span * left / count);
        if (left > 0 && ftell(upload->out) < BATCH_SIZE)
            continue;
        enum push_result result = send_batch(upload, left == 0, error);
        if (result != PUSH_SENT)
            return result;
    }
    if (upload->lost_old_points) {
        print_warningf(NULL, "%s: the server kept only the points within its retention policy",
                       upload->process->path);
    }
    return PUSH_SENT;
}

static enum push_result influx_send(void *context, const struct view *view, struct error *error)
{
    static const char *const reserved[] = {"heap", "function", "time", NULL};
    const struct influx *sink = context;
    const struct push_settings *settings = sink->settings;
    struct upload upload = {.sink = sink, .process = selected_process(view, 0)};
    labels_add(&upload.labels, "service", pushed_service(settings, upload.process));
    labels_add_process(&upload.labels, upload.process, settings->tags.items, settings->tags.count,
                       reserved);
    metrics_start(&upload.metrics, view, view->processes.items[0]);
    upload.out = xopen_memstream(&upload.lines, &upload.size);

    char *destination = xasprintf("%s\n%s\n%s\n%u", sink->url, settings->prefix,
                                  settings->service ?: "", view->heaps);
    enum push_result result =
        ledger_open(&upload.ledger, settings, destination, upload.process, error);
    free(destination);
    if (!push_failed(result))
        result = catch_up(&upload, view->at, error);

    ledger_close(&upload.ledger);
    fclose(upload.out);
    free(upload.lines);
    metrics_free(&upload.metrics);
    labels_free(&upload.labels);
    return result;
}

/* A URL that was copied whole from InfluxDB's own pages names the database or bucket already. */
static bool has_parameter(const char *url, const char *name_and_equals)
{
    for (const char *at = strchr(url, '?'); at; at = strchr(at + 1, '&')) {
        if (strncmp(at + 1, name_and_equals, strlen(name_and_equals)) == 0)
            return true;
    }
    return false;
}

static void choose_url(struct influx *sink)
{
    const struct push_settings *settings = sink->settings;
    const char *address = settings->address;
    if (settings->bucket || has_parameter(address, "bucket=")) {
        const char *query[] = {"org", settings->org, "bucket", settings->bucket, NULL};
        sink->url = url_with(address, "/api/v2/write", query);
        sink->not_found_hint = "Check --org and --bucket. For InfluxDB 1.x, give --database.";
    } else {
        const char *usual = has_parameter(address, "db=") ? NULL : "heapprof";
        const char *query[] = {"db", settings->database ?: usual, NULL};
        sink->url = url_with(address, "/write", query);
        sink->not_found_hint = "Create the database first (influx -execute 'CREATE DATABASE "
                               "NAME'), or name another with --database.";
    }
}

static void *influx_open(const struct push_settings *settings, struct error *error)
{
    if (!delivery_check(settings, error))
        return NULL;
    bool has_bucket = settings->bucket || has_parameter(settings->address, "bucket=");
    if (settings->database ? settings->org || has_bucket : settings->org && !settings->bucket) {
        error_set(error, "give --database for InfluxDB 1.x, or --org and --bucket for 2.x");
        return NULL;
    }
    struct influx *sink = xcalloc(1, sizeof *sink);
    sink->settings = settings;
    choose_url(sink);
    return sink;
}

static void influx_close(void *context)
{
    struct influx *sink = context;
    free(sink->url);
    free(sink);
}

const struct sink_kind influx_sink = {
    .option = "influx",
    .open = influx_open,
    .send = influx_send,
    .close = influx_close,
};
