/* Sends the present figures as gauges, named PREFIX.SERVICE.HOST[.rank_N][.executor_N].FIGURE.
 *
 * A StatsD server keeps every name for ever, so no name holds a pid. The processes that share a
 * name, such as one service's workers, are a group, and are added up over a round. */
#include "report/analysis/process/signals.h"
#include "report/base/endpoint.h"
#include "report/base/memstream.h"
#include "report/output/labels.h"
#include "report/output/push/sink.h"
#include "report/output/series/metrics.h"

#include <errno.h>
#include <math.h>
#include <unistd.h>

enum {
    DATAGRAM_SIZE = 1432, /* fits an Ethernet frame under IPv6 and a tunnel's header */
    LONGEST_PART = 100,
    LONGEST_SUFFIX = 400,
    PAUSE_MICROSECONDS = 200, /* between datagrams, so that a burst does not overflow the server */
};

struct group {
    struct map chosen_sites;
    bool has_running; /* in this round; its ended processes then do not count */
};

struct gauge {
    uint32_t group;
    bool shared;    /* of the host or the cgroup: its processes all see the same, so it is no sum */
    bool was_sent;  /* in the last round */
    double sums[2]; /* of ended and of running processes; NAN if there were none */
};

struct statsd {
    const struct push_settings *settings;
    struct endpoint endpoint;
    char *suffix; /* after each value */
    struct map group_names, gauge_names;
    ARRAY(struct group) groups;
    ARRAY(struct gauge) gauges;
};

struct source {
    struct statsd *sink;
    const struct process *process;
    uint32_t group;
};

/* Appends ".KINDTEXT" to a name, and frees the old one. */
static char *with_part(char *name, const char *kind, const char *text)
{
    if (!text || !*text)
        return name;
    char *part = strlen(text) <= LONGEST_PART ? xstrdup(text)
                                              : xasprintf("%.*s_%08x", LONGEST_PART, text,
                                                          (uint32_t)hash_bytes(text, strlen(text)));
    keep_only_word_characters(part, "-");
    char *longer = xasprintf("%s.%s%s", name, kind, part);
    free(part);
    free(name);
    return longer;
}

static uint32_t group_of(struct statsd *sink, const struct process *process)
{
    char *name = xstrdup(sink->settings->prefix);
    name = with_part(name, "", pushed_service(sink->settings, process));
    name = with_part(name, "", process_tag(process, "host"));
    name = with_part(name, "rank_", process_tag(process, "rank"));
    name = with_part(name, "executor_", process_tag(process, "executor"));
    bool added;
    uint32_t group = map_intern(&sink->group_names, name, strlen(name), &added);
    if (added)
        array_push(&sink->groups, (struct group){0});
    free(name);
    return group;
}

static void add(const struct source *source, const char *kind, const char *item, const char *key,
                double value, bool shared)
{
    struct statsd *sink = source->sink;
    char *name = xstrdup(sink->group_names.keys.items[source->group].bytes);
    name = with_part(with_part(with_part(name, "", kind), "", item), "", key);
    bool added;
    uint32_t index = map_intern(&sink->gauge_names, name, strlen(name), &added);
    if (added)
        array_push(&sink->gauges, (struct gauge){source->group, shared, false, {NAN, NAN}});
    free(name);

    double *sum = &sink->gauges.items[index].sums[source->process->state == PROCESS_RUNNING];
    *sum = isnan(*sum) || shared ? fmax(*sum, value) : *sum + value;
}

static void add_figures(const struct source *source, const char *kind, const char *item,
                        const struct metric_row *row)
{
    for (enum figure_id figure = 0; figure < FIGURE_COUNT; figure++) {
        if (process_has_figure(source->process, figure))
            add(source, kind, item, figure_key(figure), row_figure(row, figure), false);
    }
}

static void add_vitals(const struct source *source, double time)
{
    for (enum signal_id id = 0; id < SIGNAL_COUNT; id++) {
        const struct signal_kind *kind = signal_kind(id);
        double value = signal_at(source->process, id, time);
        bool shared = strcmp(kind->group, "host") == 0 || strcmp(kind->group, "cgroup") == 0;
        if (isfinite(value))
            add(source, "vitals", NULL, kind->key, value, shared);
    }
}

static enum push_result statsd_send(void *context, const struct view *view, struct error *error)
{
    (void)error;
    struct statsd *sink = context;
    struct source source = {sink, selected_process(view, 0),
                            group_of(sink, selected_process(view, 0))};
    struct group *group = &sink->groups.items[source.group];
    group->has_running = group->has_running || source.process->state == PROCESS_RUNNING;

    struct metrics metrics;
    metrics_start(&metrics, view, view->processes.items[0]);
    metrics_advance(&metrics, view->at);
    for (enum heap heap = 0; heap < HEAP_COUNT; heap++) {
        if (metrics.heaps[heap].name)
            add_figures(&source, "heap", metrics.heaps[heap].name, &metrics.heaps[heap]);
    }
    struct metric_rows sites =
        metrics_choose_sites(&metrics, sink->settings->sites, &group->chosen_sites);
    array_each(site, &sites.rows)
        add_figures(&source, "site", site->name, site);
    array_free(&sites.rows);
    metrics_free(&metrics);
    add_vitals(&source, view->at);
    return PUSH_SENT;
}

/* Returns the round's lines, and starts the next round. */
static char *take_lines(struct statsd *sink)
{
    char *lines;
    size_t size;
    FILE *out = xopen_memstream(&lines, &size);
    for (size_t i = 0; i < sink->gauges.count; i++) {
        struct gauge *gauge = &sink->gauges.items[i];
        double value = gauge->sums[sink->groups.items[gauge->group].has_running];
        /* A gauge keeps its value, so that of a process that is gone must be set to 0. A minus sign
         * would make it relative. */
        if (!isnan(value) || (gauge->was_sent && !gauge->shared)) {
            fprintf(out, "%s:%.*f|g%s\n", (const char *)sink->gauge_names.keys.items[i].bytes,
                    value > 0 && value != floor(value) ? 6 : 0, value > 0 ? value : 0,
                    sink->suffix);
        }
        *gauge = (struct gauge){gauge->group, gauge->shared, !isnan(value), {NAN, NAN}};
    }
    array_each(group, &sink->groups)
        group->has_running = false;
    fclose(out);
    return lines;
}

/* Returns 0 or an errno. A refusal is known only if it comes back in time, as on one machine. */
static int send_lines(const struct addrinfo *address, const char *lines)
{
    int peer = socket(address->ai_family, SOCK_DGRAM | SOCK_CLOEXEC, 0);
    if (peer < 0)
        return errno;
    int cause = connect(peer, address->ai_addr, address->ai_addrlen) == 0 ? 0 : errno;
    while (cause == 0 && *lines) {
        const char *end =
            memrchr(lines, '\n', strnlen(lines, DATAGRAM_SIZE)) ?: strchr(lines, '\n');
        cause = send(peer, lines, end - lines, 0) < 0 ? errno : 0;
        lines = end + 1;
        usleep(PAUSE_MICROSECONDS);
    }
    if (cause == 0)
        getsockopt(peer, SOL_SOCKET, SO_ERROR, &cause, &(socklen_t){sizeof cause});
    close(peer);
    return cause;
}

static bool statsd_end_round(void *context, struct error *error)
{
    struct statsd *sink = context;
    char *lines = take_lines(sink);
    struct addrinfo *addresses;
    bool sent = endpoint_resolve(&sink->endpoint, SOCK_DGRAM, &addresses, error);
    if (sent) {
        int cause = EHOSTUNREACH;
        for (const struct addrinfo *at = addresses; at && cause != 0; at = at->ai_next)
            cause = send_lines(at, lines);
        sent = cause == 0 || fail(error, "%s: %s", sink->settings->address, strerror(cause));
        freeaddrinfo(addresses);
    }
    free(lines);
    return sent;
}

/* Plain StatsD has no tags, so DogStatsD's form is used only when the user asks for some. */
static char *tag_suffix(const struct push_settings *settings)
{
    char *suffix = xstrdup("");
    array_each(tag, &settings->tags) {
        char *pair = xasprintf("%s:%s", tag->key, tag->value);
        keep_only_word_characters(pair, ":-./");
        char *longer = xasprintf("%s%s%s", suffix, *suffix ? "," : "|#", pair);
        free(pair);
        free(suffix);
        suffix = longer;
    }
    return suffix;
}

static void statsd_close(void *context)
{
    struct statsd *sink = context;
    array_each(group, &sink->groups)
        map_free(&group->chosen_sites);
    array_free(&sink->groups);
    array_free(&sink->gauges);
    map_free(&sink->group_names);
    map_free(&sink->gauge_names);
    free(sink->suffix);
    free(sink);
}

static void *statsd_open(const struct push_settings *settings, struct error *error)
{
    struct statsd *sink = xcalloc(1, sizeof *sink);
    sink->settings = settings;
    sink->suffix = tag_suffix(settings);
    struct endpoint *endpoint = &sink->endpoint;
    if (!endpoint_parse(settings->address, endpoint) || !*endpoint->host || !*endpoint->port) {
        error_set(error, "--statsd: the address is not HOST:PORT");
        error_hint(error, "For example: --statsd localhost:8125");
    } else if (strlen(sink->suffix) > LONGEST_SUFFIX) {
        error_set(error, "--add-tag: the tags are over %d bytes, too long for a datagram",
                  LONGEST_SUFFIX);
    } else {
        return sink;
    }
    statsd_close(sink);
    return NULL;
}

const struct sink_kind statsd_sink = {
    .option = "statsd",
    .open = statsd_open,
    .send = statsd_send,
    .end_round = statsd_end_round,
    .close = statsd_close,
};
