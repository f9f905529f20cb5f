#include "report/base/suggest.h"
#include "report/base/terminal.h"
#include "report/base/text.h"
#include "report/commands/options.h"
#include "report/commands/run/program.h"
#include "report/commands/selectors.h"

#include <errno.h>
#include <malloc.h>

#define MAIN_OF(name) name##_main,
static int (*const mains[])(const struct invocation *, struct error *) = {EACH_COMMAND(MAIN_OF)};

/* `typed` stands where a command should. It may be a mistyped one, or what should follow one. */
static void hint_at_command(const char *typed, struct error *error)
{
    const char *names[COMMAND_COUNT + 2] = {"help", "version"};
    for (size_t i = 0; i < COMMAND_COUNT; i++)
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

/* `holders` reads no profile, and has a few of them among its own options. */
static bool takes_selectors(const struct command *command)
{
    return command->reads_inputs || find_option(command->options, "sysroot");
}

static int run(size_t index, char **words, struct error *error)
{
    const struct command *command = commands[index];
    struct invocation invocation;
    int status = STATUS_BAD_INPUT;
    bool parsed = invocation_parse(&invocation, command, words, error);
    if (parsed && option_value(&invocation, "help")) {
        print_help(stdout, command);
        status = STATUS_DONE;
    } else if (parsed && (!takes_selectors(command) || selectors_parse(&invocation, error))) {
        status = mains[index](&invocation, error);
    }
    selectors_free(&invocation);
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
        print_overview(stderr);
        return STATUS_BAD_INPUT;
    }
    if (strcmp(words[0], "--version") == 0 || strcmp(words[0], "-V") == 0) {
        puts("heapprof " HEAPPROF_VERSION);
        return STATUS_DONE;
    }
    bool wants_help = is_help(words[0]);
    if (wants_help && (!words[1] || is_help(words[1]))) {
        print_overview(stdout);
        return STATUS_DONE;
    }
    size_t index = command_index(words[wants_help]);
    if (index < COMMAND_COUNT)
        return run(index, wants_help ? (char *[]){"--help", NULL} : words + 1, error);
    error_set(error, "there is no command '%s'", words[wants_help]);
    hint_at_command(words[wants_help], error);
    return STATUS_BAD_INPUT;
}

int main(int count, char **words)
{
    /* Whole lines, so that the messages of several ranks of one job do not mix. */
    setvbuf(stderr, NULL, _IOLBF, 0);
    /* A table with an item for each stack then costs only the pages that one process touches. */
    mallopt(M_MMAP_THRESHOLD, 1 << 20);
    mallopt(M_TRIM_THRESHOLD, 32 << 20);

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
