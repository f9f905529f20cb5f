/* Sends a process as a series of profiles: in each, what was allocated since the one before, and
 * what is live at its end.
 *
 * Pyroscope keeps one of any profiles that have the same labels and time, though version 2 only
 * once it has compacted them. So a request that may have arrived is repeated with the same figures
 * and times. */
#include "report/base/memstream.h"
#include "report/base/terminal.h"
#include "report/base/text.h"
#include "report/output/export/pprof.h"
#include "report/output/labels.h"
#include "report/output/net/url.h"
#include "report/output/push/delivery.h"
#include "report/output/push/ledger.h"

#include <endian.h>
#include <math.h>

/* The server's defaults are an hour back and ten minutes ahead. Clocks differ, and retries wait. */
#define OLDEST_SECONDS (55 * 60.0)
#define OLDEST_NEW_SECONDS (45 * 60.0)
#define FURTHEST_AHEAD_SECONDS (5 * 60.0)
#define SHORTEST_WINDOW_SECONDS 0.002

/* By default the server takes 4 MiB a second from all of a tenant's senders, in bursts of 2 MiB.
 * It counts them uncompressed. */
#define BYTES_PER_SECOND 2e6
#define BURST_BYTES 2e6

#define SERVICE_PUNCTUATION "./-"

enum { MOST_WINDOWS = 30, LONGEST_SERVICE = 200 };

/* A profile may have 4 MiB, but one that is larger than the burst of 2 MB would never get in. */
static const struct pprof_limits limits = {
    .bytes = 1900 * 1000, .samples = 16000, .frames = 1000, .labels = 4};

struct pyroscope {
    const struct push_settings *settings;
    char *destination;
    bool told_of_new_time;
    double drained_at; /* when all that was sent would have gone through, at that rate */
};

/* One process being sent. */
struct upload {
    struct pyroscope *sink;
    const struct view *view;
    const struct process *process;
    struct ledger ledger;
    uint32_t *row_of_stack; /* NONE for one that the selectors leave out */
    uint32_t *path_of_row;
    struct totals *sums; /* for each row, of the first `summed_ticks` ticks */
    size_t summed_ticks;
};

static uint64_t mix(uint64_t hash, uint64_t value)
{
    return hash_bytes((uint64_t[]){hash, value}, 2 * sizeof hash);
}

static uint64_t mix_text(uint64_t hash, const char *text)
{
    return mix(hash, hash_bytes(text, strlen(text)));
}

/* From what was recorded, and not from symbols, which may come and go between two pushes. */
static uint64_t location_key(const struct profile *profile, const struct location *location)
{
    uint64_t hash = location->address;
    if (location->module != NONE) {
        const struct module *module = &profile->modules.items[location->module];
        return mix_text(hash, *module->build_id ? module->build_id : module->path);
    }
    for (uint32_t i = 0; location->address == 0 && i < location->frame_count; i++) {
        const struct frame *frame = &profile->frames.items[location->first_frame + i];
        hash = mix_text(hash, profile->functions.items[frame->function].name);
        hash = mix(mix_text(hash, frame->file), frame->line);
    }
    return hash;
}

static uint64_t stack_key(const struct stack *stack, const uint64_t *location_keys)
{
    uint64_t hash = mix(stack->heap, stack->flags);
    hash = mix_text(mix_text(mix_text(hash, stack->thread), stack->labels), stack->type);
    for (uint32_t i = 0; i < stack->depth; i++)
        hash = mix(hash, location_keys[stack->locations[i]]);
    return hash;
}

static void match_stacks_to_rows(struct upload *upload)
{
    const struct profile *profile = upload->view->profile;
    uint64_t *location_keys = xcalloc(profile->locations.count, sizeof *location_keys);
    for (size_t i = 0; i < profile->locations.count; i++)
        location_keys[i] = location_key(profile, &profile->locations.items[i]);

    size_t most_rows = upload->ledger.rows.count + profile->stacks.count;
    upload->row_of_stack = xcalloc(profile->stacks.count, sizeof *upload->row_of_stack);
    upload->path_of_row = xcalloc(most_rows, sizeof *upload->path_of_row);
    upload->sums = xcalloc(most_rows, sizeof *upload->sums);
    for (size_t row = 0; row < most_rows; row++)
        upload->path_of_row[row] = NONE;
    for (uint32_t stack = 0; stack < profile->stacks.count; stack++) {
        uint32_t path = view_path_of(upload->view, upload->view->processes.items[0], stack);
        upload->row_of_stack[stack] = NONE;
        if (path == NONE)
            continue;
        uint64_t key = stack_key(&profile->stacks.items[stack], location_keys);
        upload->row_of_stack[stack] = ledger_row_of(&upload->ledger, key);
        upload->path_of_row[upload->row_of_stack[stack]] = path;
    }
    free(location_keys);
}

static void sum_ticks(struct upload *upload, double time)
{
    const struct process *process = upload->process;
    for (; upload->summed_ticks < process->ticks.count; upload->summed_ticks++) {
        const struct tick *tick = &process->ticks.items[upload->summed_ticks];
        if (tick->end > time)
            return;
        for (size_t i = 0; i < tick->change_count; i++) {
            const struct change *change = &process->changes.items[tick->first_change + i];
            uint32_t row = upload->row_of_stack[change->stack];
            if (row != NONE)
                totals_add(&upload->sums[row], change);
        }
    }
}

/* By how much an amount is above these figures, in whole numbers. */
static struct ledger_amount excess(const struct amount *amount, double bytes, double objects)
{
    return (struct ledger_amount){fmax(round(amount->bytes - bytes), 0),
                                  fmax(round(amount->objects - objects), 0)};
}

/* Returns whether anything was allocated that the server does not have. */
static bool fill_pending_rows(struct upload *upload)
{
    bool any = false;
    for (size_t i = 0; i < upload->ledger.rows.count; i++) {
        struct ledger_row *row = &upload->ledger.rows.items[i];
        const struct totals *sum = &upload->sums[i];
        row->pending_allocated = excess(&sum->allocated, row->sent.bytes, row->sent.objects);
        row->pending_live = excess(&sum->allocated, sum->freed.bytes, sum->freed.objects);
        any = any || row->pending_allocated.bytes > 0;
    }
    return any;
}

static void settle_pending(struct upload *upload, bool arrived)
{
    struct ledger *ledger = &upload->ledger;
    for (size_t i = 0; i < ledger->rows.count; i++) {
        struct ledger_row *row = &ledger->rows.items[i];
        if (arrived && upload->path_of_row[i] != NONE) {
            row->sent.bytes += row->pending_allocated.bytes;
            row->sent.objects += row->pending_allocated.objects;
        }
        *row = (struct ledger_row){.sent = row->sent};
    }
    if (arrived)
        ledger->reached = ledger->pending_reached;
    ledger->has_pending = false;
}

/* The true times where the server would take them, and else the present. */
static struct ledger_window choose_window(struct upload *upload, double time)
{
    double now = wall_seconds(), start = upload->process->start;
    struct ledger_window window = {start + fmax(upload->ledger.reached, 0), start + time};
    if (window.until < now - OLDEST_NEW_SECONDS || window.until > now + FURTHEST_AHEAD_SECONDS) {
        window = (struct ledger_window){now - 1, now};
        if (start > 0 && !upload->sink->told_of_new_time) {
            print_warningf("Pyroscope takes no profile that is over an hour old.",
                           "%s: its time is outside the last 45 minutes, so it is sent "
                           "as of now",
                           upload->process->path);
            upload->sink->told_of_new_time = true;
        }
    }
    window.from = fmax(window.from, now - OLDEST_NEW_SECONDS);
    window.from = fmax(window.from, upload->ledger.stamp + SHORTEST_WINDOW_SECONDS);
    window.until = fmax(window.until, window.from + SHORTEST_WINDOW_SECONDS);
    return window;
}

/* SERVICE{key=value,...}, a form that has no way to escape its own punctuation. */
static char *series_name(const struct upload *upload)
{
    /* The server adds the first two, and rejects a label that is there twice. */
    static const char *const reserved[] = {"service_name", "pyroscope_spy", "heap", NULL};
    const struct push_settings *settings = upload->sink->settings;
    struct labels labels = {0};
    labels_add_process(&labels, upload->process, settings->tags.items, settings->tags.count,
                       reserved);
    char *service = xasprintf("%.*s", LONGEST_SERVICE, pushed_service(settings, upload->process));
    keep_only_word_characters(service, SERVICE_PUNCTUATION);

    char *name;
    size_t size;
    FILE *out = xopen_memstream(&name, &size);
    fprintf(out, "%s{__delta__=false", service);
    array_each(label, &labels.pairs) {
        fprintf(out, ",%s=", label->key);
        for (const char *at = label->value; *at; at++)
            fputc(strchr(",={}", *at) ? '_' : *at, out);
    }
    fputc('}', out);
    fclose(out);
    free(service);
    labels_free(&labels);
    return name;
}

static void add_amount(struct amount *sum, struct ledger_amount part)
{
    amount_add(sum, &(struct amount){.bytes = part.bytes, .objects = part.objects});
}

static uint8_t *encode_pending(const struct upload *upload, size_t *size)
{
    const struct ledger *ledger = &upload->ledger;
    struct totals *live = xcalloc(upload->view->paths.count, sizeof *live);
    struct totals *allocations = xcalloc(upload->view->paths.count, sizeof *allocations);
    for (size_t i = 0; i < ledger->rows.count; i++) {
        uint32_t path = upload->path_of_row[i];
        if (path == NONE)
            continue;
        add_amount(&live[path].allocated, ledger->rows.items[i].pending_live);
        add_amount(&allocations[path].allocated, ledger->rows.items[i].pending_allocated);
    }
    struct view stamped = *upload->view;
    stamped.origin = ledger->pending_window.from;
    struct pprof_options options = {
        .totals = live,
        .allocations = allocations,
        .to = ledger->pending_window.until - ledger->pending_window.from,
        .without_tags = true,
        .for_series = true,
        .gzip = true,
        .limits = limits,
    };
    uint8_t *bytes = pprof_encode(&stamped, &options, size);
    free(live);
    free(allocations);
    return bytes;
}

/* It answers 422 for an unavailable backend too, and before version 2.2 for a rate limit. Those
 * have no fixed words, but the message about a bad profile has its RPC code. */
static bool blames_profile(const char *reply)
{
    const char *message = strstr(reply, "\"message\"") ?: reply;
    return strstr(message, "invalid_argument") || strstr(message, "InvalidArgument") ||
           strstr(message, "parsing IngestInput");
}

/* Keeps a backlog under the rate limit. A profile counts from its reply, since it may have arrived
 * only then. */
static enum push_result deliver_in_turn(struct upload *upload, const struct delivery *delivery,
                                        struct error *error)
{
    struct pyroscope *sink = upload->sink;
    uint32_t uncompressed;
    memcpy(&uncompressed, (const uint8_t *)delivery->body + delivery->size - sizeof uncompressed,
           sizeof uncompressed);
    double seconds = le32toh(uncompressed) / BYTES_PER_SECOND;
    double backlog = fmax(0, sink->drained_at - monotonic_seconds());
    if (!delivery_wait(sink->settings, backlog + seconds - BURST_BYTES / BYTES_PER_SECOND)) {
        error_set(error, "%s: stopped before all of it was sent", upload->process->path);
        return PUSH_UNAVAILABLE;
    }
    enum push_result result = deliver(sink->settings, delivery, error);
    sink->drained_at = fmax(sink->drained_at, monotonic_seconds()) + seconds;
    return result;
}

static enum push_result send_pending(struct upload *upload, struct error *error)
{
    struct ledger_window window = upload->ledger.pending_window;
    char from[32], until[32];
    snprintf(from, sizeof from, "%.0f", floor(window.from));
    snprintf(until, sizeof until, "%.0f", fmax(floor(window.until), floor(window.from) + 1));
    char *name = series_name(upload);
    const char *query[] = {"name", name, "from", from, "until", until, "format", "pprof", NULL};
    char *url = url_with(upload->sink->settings->address, "/ingest", query);

    struct delivery delivery = {
        .url = url,
        .content_type = "application/octet-stream",
        .token_scheme = "Bearer",
        .not_found_hint = "Give Pyroscope's own address, such as http://localhost:4040, and not "
                          "Grafana's.",
        .blames_body = blames_profile,
    };
    uint8_t *body = encode_pending(upload, &delivery.size);
    delivery.body = body;
    enum push_result result = deliver_in_turn(upload, &delivery, error);
    /* What was rejected stays owed, and goes out with the next profile. */
    if (result == PUSH_SENT || result == PUSH_REJECTED)
        settle_pending(upload, result == PUSH_SENT);
    free(body);
    free(url);
    free(name);
    return result;
}

static enum push_result send_up_to(struct upload *upload, double time, struct error *error)
{
    struct ledger *ledger = &upload->ledger;
    sum_ticks(upload, time);
    if (!fill_pending_rows(upload) && time <= ledger->reached) {
        settle_pending(upload, false);
        return PUSH_NOTHING_NEW;
    }
    ledger->pending_window = choose_window(upload, time);
    ledger->pending_reached = fmax(time, ledger->reached);
    ledger->stamp = ledger->pending_window.from;
    ledger->has_pending = true;
    return ledger_save(ledger, error) ? send_pending(upload, error) : PUSH_UNAVAILABLE;
}

/* A backlog goes out in several windows, so that the server's timeline has no lump. */
static enum push_result catch_up(struct upload *upload, struct error *error)
{
    double end = upload->view->at, now = wall_seconds() - upload->process->start;
    double from = fmax(fmax(upload->ledger.reached, 0), now - OLDEST_NEW_SECONDS);
    double windows = fmin(floor((end - from) / upload->sink->settings->every), MOST_WINDOWS);
    if (upload->process->state == PROCESS_SNAPSHOT || end > now + FURTHEST_AHEAD_SECONDS)
        windows = 1;
    for (int window = 1; window < windows; window++) {
        enum push_result result = send_up_to(upload, from + (end - from) * window / windows, error);
        if (push_failed(result))
            return result;
    }
    return send_up_to(upload, end, error);
}

static enum push_result upload_process(struct upload *upload, struct error *error)
{
    struct ledger *ledger = &upload->ledger;
    match_stacks_to_rows(upload);
    if (ledger->has_pending && ledger->pending_window.from < wall_seconds() - OLDEST_SECONDS)
        settle_pending(upload, false);

    enum push_result result = ledger->has_pending ? send_pending(upload, error) : PUSH_NOTHING_NEW;
    if (!push_failed(result)) {
        enum push_result later = catch_up(upload, error);
        result = later == PUSH_NOTHING_NEW ? result : later;
    }
    if (result == PUSH_SENT || result == PUSH_REJECTED)
        return ledger_save(ledger, error) ? result : PUSH_UNAVAILABLE;
    return result;
}

static enum push_result pyroscope_send(void *context, const struct view *view, struct error *error)
{
    struct pyroscope *sink = context;
    struct upload upload = {.sink = sink, .view = view, .process = selected_process(view, 0)};
    enum push_result result =
        ledger_open(&upload.ledger, sink->settings, sink->destination, upload.process, error);
    if (!push_failed(result))
        result = upload_process(&upload, error);
    ledger_close(&upload.ledger);
    free(upload.row_of_stack);
    free(upload.path_of_row);
    free(upload.sums);
    return result;
}

static bool check_service(const char *service, struct error *error)
{
    return has_only_word_characters(service, SERVICE_PUNCTUATION) ||
           fail_with_hint(error, "Pyroscope allows letters, digits and _ . / - only.",
                          "--service: '%s' is not a service name", service);
}

static void *pyroscope_open(const struct push_settings *settings, struct error *error)
{
    if (!delivery_check(settings, error) || !check_service(settings->service ?: "", error))
        return NULL;
    struct pyroscope *sink = xcalloc(1, sizeof *sink);
    char *url = url_with(settings->address, "/ingest", NULL);
    sink->settings = settings;
    sink->destination = xasprintf("%s\n%s\n%s\n%s", url, settings->tenant ?: "",
                                  settings->user ?: "", settings->service ?: "");
    free(url);
    return sink;
}

static void pyroscope_close(void *context)
{
    struct pyroscope *sink = context;
    free(sink->destination);
    free(sink);
}

const struct sink_kind pyroscope_sink = {
    .option = "pyroscope",
    .open = pyroscope_open,
    .send = pyroscope_send,
    .close = pyroscope_close,
};
