#include "report/base/terminal.h"
#include "report/commands/push/options.h"
#include "report/commands/push/pusher.h"
#include "report/input/watch.h"
#include "report/output/net/url.h"

#include <signal.h>

static bool list_inputs(void *context, struct input_files *files)
{
    const struct watched_inputs *inputs = context;
    list_watched(inputs, files);
    return inputs->has_folder;
}

static const char *processes(size_t count)
{
    return count == 1 ? "process" : "processes";
}

static char *printable_address(const struct push_settings *settings)
{
    return settings->kind == &statsd_sink ? xstrdup(settings->address)
                                          : url_printable(settings->address);
}

static int report_failures(struct round round, struct error *error)
{
    if (round.failed == 0)
        return STATUS_DONE;
    error_set(error, "%zu %s could not be pushed in full", round.failed, processes(round.failed));
    error_hint(error,
               "Once that is put right, the same command goes on from where this one stopped.");
    return STATUS_BAD_INPUT;
}

static int follow(struct pusher *pusher, struct watched_inputs *inputs,
                  const struct push_settings *settings, struct error *error)
{
    if (inputs->has_pipe) {
        error_set(error, "--follow cannot read a pipe again");
        return STATUS_BAD_INPUT;
    }
    char *address = printable_address(settings);
    fprintf(stderr, "Pushing to %s every %s. Ctrl-C stops.\n", address,
            format_duration(settings->every).text);
    free(address);
    return report_failures(pusher_follow(pusher, list_inputs, inputs), error);
}

static int push_once(struct pusher *pusher, struct watched_inputs *inputs,
                     const struct push_settings *settings, struct error *error)
{
    struct input_files files = {0};
    list_watched(inputs, &files);
    bool is_empty = files.files.count == 0;
    struct round round = pusher_round(pusher, &files);
    input_files_free(&files);
    if (is_empty) {
        error_set(error, "%s: no recordings in this folder", inputs->paths.items[0]);
        error_hint(error, "With --follow, heapprof waits for some.");
        return STATUS_BAD_INPUT;
    }
    if (round.sent + round.unchanged + round.failed == 0) {
        error_set(error, "no process matches the selectors");
        error_hint(error, "--tag chooses what to send. To send a tag, use --add-tag.");
        return STATUS_BAD_INPUT;
    }
    char *address = printable_address(settings);
    if (round.sent > 0)
        fprintf(stderr, "Pushed %zu %s to %s.\n", round.sent, processes(round.sent), address);
    if (round.unchanged > 0) {
        fprintf(stderr, "Nothing is new in %zu %s since the last push. --again sends it anew.\n",
                round.unchanged, processes(round.unchanged));
    }
    free(address);
    return report_failures(round, error);
}

static int push(const struct invocation *invocation, struct push_settings *settings,
                struct error *error)
{
    bool following = option_value(invocation, "follow");
    settings->again = option_value(invocation, "again");
    if (!settings->kind)
        return usage_error(invocation, error, "push needs --pyroscope, --influx or --statsd");
    if (invocation->operand_count == 0)
        return usage_error(invocation, error, "push needs a recording, a folder or a process id");
    if (following && (settings->again || invocation->selection.at))
        return usage_error(invocation, error, "--follow cannot go with --again or --at");
    if (!option_count(invocation, "retries", &settings->retries, error))
        return STATUS_BAD_INPUT;

    signal(SIGPIPE, SIG_IGN);
    struct watched_inputs inputs = {0};
    struct pusher *pusher = pusher_new(invocation, settings, error);
    int status = STATUS_BAD_INPUT;
    if (pusher && watch_inputs(&inputs, invocation->operands, error))
        status = (following ? follow : push_once)(pusher, &inputs, settings, error);
    pusher_free(pusher);
    watched_inputs_free(&inputs);
    return status;
}

static int run_push(const struct invocation *invocation, struct error *error)
{
    struct push_settings settings;
    int status = push_settings_parse(invocation, &settings, error)
                     ? push(invocation, &settings, error)
                     : STATUS_BAD_INPUT;
    push_settings_free(&settings);
    return status;
}

const struct command push_command = {
    .name = "push",
    .summary = "send recordings to Pyroscope, InfluxDB or StatsD",
    .usage = "INPUT... [--follow] --pyroscope URL | --influx URL | --statsd HOST:PORT",
    .description =
        "Sends each process to a server, with its tags. What was sent is noted, so a later push "
        "goes on from there: after an outage or a restart nothing is lost, and nothing counts "
        "twice. A password or token comes from the environment or a file, never from the command "
        "line.",
    .examples =
        (const char *const[]){
            "heapprof push recordings/ --follow --pyroscope http://localhost:4040 --service shop",
            "heapprof push app.1234.heapprof --influx http://localhost:8086 --database metrics",
            "heapprof push . --influx http://db:8086 --org acme --bucket heap --token-file token",
            "heapprof push 1234 --follow --statsd localhost:8125 --prefix prod.heap",
            NULL,
        },
    .options =
        (const struct option_spec[]){
            {"follow", 'f', NULL,
             "keep sending: until the processes end, or for a folder until stopped"},
            PUSH_OPTION_SPECS,
            {"retries", 0, "N",
             "how often to repeat a request that the server cannot take now "
             "(default: 4)"},
            {"again", 0, NULL, "send everything from the start, even what was sent before"},
            {0},
        },
    .reads_inputs = true,
    .run = run_push,
};
