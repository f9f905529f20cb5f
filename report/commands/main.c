#include "report/base/suggest.h"
#include "report/base/terminal.h"
#include "report/base/text.h"
#include "report/commands/options.h"
#include "report/commands/run/program.h"

#include <errno.h>

extern const struct command run_command, top_command, report_command, export_command, info_command,
    snapshot_command, diff_command, leaks_command, explain_command, live_command, push_command,
    serve_command, spark_command;

static const struct command *const commands[] = {
    &run_command,      &top_command,   &report_command, &export_command,  &info_command,
    &snapshot_command, &diff_command,  &leaks_command,  &explain_command, &live_command,
    &push_command,     &serve_command, &spark_command,
};

/* `typed` stands where a command should. It may be a mistyped one, or what should follow one. */
static void hint_at_command(const char *typed, struct error *error)
{
    const char *names[COUNT_OF(commands) + 2] = {"help", "version"};
    for (size_t i = 0; i < COUNT_OF(commands); i++)
        names[i + 2] = commands[i]->name;
    const char *closest = closest_word(typed + strspn(typed, "-"), names, COUNT_OF(names));
    char *quoted = shell_quoted(typed), *program = find_in_path(typed);
    if (strcmp(typed, "-v") == 0 || closest == names[1])
        error_hint(error, "Did you mean 'heapprof --version'?");
    else if (ends_with(typed, FORMAT_SUFFIX))
        error_hint(error, "To read this recording: heapprof top %s", quoted);
    else if (closest && !strchr(typed, '/'))
        error_hint(error, "Did you mean 'heapprof %s'?", closest);
    else if (program)
        error_hint(error, "To profile this program: heapprof run %s", quoted);
    else if (starts_with(typed, "flame"))
        error_hint(error, "For a flame graph: heapprof report INPUT -o report.html");
    else
        error_hint(error, "heapprof --help lists the commands.");
    free(program);
    free(quoted);
}

static const struct command *find_command(const char *name, struct error *error)
{
    for (size_t i = 0; i < COUNT_OF(commands); i++) {
        if (strcmp(name, commands[i]->name) == 0)
            return commands[i];
    }
    error_set(error, "there is no command '%s'", name);
    hint_at_command(name, error);
    return NULL;
}

static int run(const struct command *command, char **words, struct error *error)
{
    struct invocation invocation;
    int status = STATUS_DONE;
    if (!invocation_parse(&invocation, command, words, error))
        status = STATUS_BAD_INPUT;
    else if (option_value(&invocation, "help"))
        print_help(stdout, command);
    else
        status = command->run(&invocation, error);
    invocation_free(&invocation);
    return status;
}

static bool is_help(const char *word)
{
    return strcmp(word, "--help") == 0 || strcmp(word, "-h") == 0 || strcmp(word, "help") == 0;
}

static int dispatch(char **words, struct error *error)
{
    if (!words[0]) {
        print_overview(stderr, commands, COUNT_OF(commands));
        return STATUS_BAD_INPUT;
    }
    if (strcmp(words[0], "--version") == 0 || strcmp(words[0], "-V") == 0) {
        puts("heapprof " HEAPPROF_VERSION);
        return STATUS_DONE;
    }
    bool wants_help = is_help(words[0]);
    if (wants_help && (!words[1] || is_help(words[1]))) {
        print_overview(stdout, commands, COUNT_OF(commands));
        return STATUS_DONE;
    }
    const struct command *command = find_command(words[wants_help], error);
    if (!command)
        return STATUS_BAD_INPUT;
    return run(command, wants_help ? (char *[]){"--help", NULL} : words + 1, error);
}

int main(int count, char **words)
{
    /* Whole lines, so that the messages of several ranks of one job do not mix. */
    setvbuf(stderr, NULL, _IOLBF, 0);

    struct error error = {0};
    int status = dispatch(words + (count > 0), &error);
    if ((fflush(stdout) != 0 || ferror(stdout)) && !error.message[0]) {
        error_set(&error, "standard output: cannot write: %s", strerror(errno));
        status = STATUS_BAD_INPUT;
    }
    if (error.message[0])
        print_failure(error.message, error.hint);
    return status;
}
