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
        error_set(error, "%s: no recordings in this folder", inputs->all.items[0].path);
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
    if (!following && settings->kind == &statsd_sink && option_value(invocation, "every"))
        return usage_error(invocation, error, "--every needs --follow, as StatsD takes no history");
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

int push_main(const struct invocation *invocation, struct error *error)
{
    struct push_settings settings;
    int status = push_settings_parse(invocation, &settings, error)
                     ? push(invocation, &settings, error)
                     : STATUS_BAD_INPUT;
    push_settings_free(&settings);
    return status;
}
