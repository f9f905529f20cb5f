#include "packaging/manual/manual.h"

#include <err.h>
#include <stdlib.h>

void put_escaped(const char *text, size_t size, const char *const *escapes)
{
    for (; size > 0 && *text; size--, text++) {
        const char *const *pair = escapes;
        while (*pair && **pair != *text)
            pair += 2;
        fputs(*pair ? pair[1] : (char[]){*text, '\0'}, stdout);
    }
}

void put_synopsis(const struct option_spec *spec, const char *const *escapes)
{
    char text[128];
    snprintf(text, sizeof text, "%s--%s%s%s",
             spec->letter ? (char[]){'-', spec->letter, ',', ' ', '\0'} : "", spec->name,
             spec->argument ? " " : "", spec->argument ?: "");
    put_escaped(text, sizeof text, escapes);
}

void put_help(const struct option_spec *spec, const char *const *escapes)
{
    put_escaped(spec->help, strlen(spec->help), escapes);
    fputs(spec->repeats ? REPEATS_NOTE : "", stdout);
}

static void put_json_text(const char *key, const char *text)
{
    if (!text)
        return;
    printf(key ? "\"%s\": \"" : "\"", key);
    put_escaped(text, strlen(text), WORDS("\"", "\\\"", "\\", "\\\\", "\n", "\\n"));
    fputs(key ? "\", " : "\"", stdout);
}

static void put_json_words(const char *key, const char *const *words)
{
    printf("\"%s\": [", key);
    for (; words && *words; words++) {
        put_json_text(NULL, *words);
        fputs(words[1] ? ", " : "", stdout);
    }
    fputs("], ", stdout);
}

/* For the tests, which go through every option. */
static void write_json(void)
{
    each_command(command) {
        fputs(command == commands[0] ? "[{" : ",\n{", stdout);
        put_json_text("name", command->name);
        put_json_text("usage", command->usage);
        put_json_words("examples", command->examples);
        printf("\"readsInputs\": %d, \"wrapsProgram\": %d, \"options\": [", command->reads_inputs,
               command->wraps_program);
        struct option_specs specs = command_options(command);
        each_option(spec, &specs) {
            fputs("\n  {", stdout);
            put_json_text("name", spec->name);
            put_json_text("letter", spec->letter ? (char[]){spec->letter, '\0'} : NULL);
            put_json_text("argument", spec->argument);
            put_json_text("help", spec->help);
            put_json_words("choices", spec->choices);
            put_json_words("suggestions", spec->suggestions);
            put_json_words("needs", spec->needs);
            put_json_words("excludes", spec->excludes);
            printf("\"repeats\": %d}%s", spec->repeats, spec[1].name ? "," : "]}");
        }
    }
    puts("]");
}

static char *read_input(void)
{
    char *text = NULL;
    if (getdelim(&text, &(size_t){0}, '\0', stdin) < 0)
        errx(EXIT_FAILURE, "docs/reference.md must be on standard input");
    return text;
}

int main(int count, char **words)
{
    const char *what = count > 1 ? words[1] : "";
    char *reference = NULL;
    if (strcmp(what, "reference") == 0)
        write_reference(reference = read_input());
    else if (strcmp(what, "man") == 0 && count == 4)
        write_man_pages(reference = read_input(), words[2], words[3]);
    else if (strcmp(what, "bash") == 0)
        write_bash();
    else if (strcmp(what, "zsh") == 0)
        write_zsh();
    else if (strcmp(what, "fish") == 0)
        write_fish();
    else if (strcmp(what, "json") == 0)
        write_json();
    else
        errx(EXIT_FAILURE, "usage: manual reference | man FOLDER DATE | bash | zsh | fish | json");
    free(reference);
    if (fflush(stdout) != 0 || ferror(stdout))
        err(EXIT_FAILURE, "cannot write");
}
