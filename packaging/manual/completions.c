/* The completions for bash, zsh and fish. */
#include "packaging/manual/manual.h"

enum value { VALUE_NONE, VALUE_CHOICE, VALUE_FILE, VALUE_FOLDER, VALUE_TEXT };

static enum value value_of(const struct option_spec *spec)
{
    if (!spec->argument)
        return VALUE_NONE;
    if (spec->choices || spec->suggestions)
        return VALUE_CHOICE;
    if (begins(spec->argument, "FILE") || begins(spec->argument, "PATH"))
        return VALUE_FILE;
    return strcmp(spec->argument, "DIR") == 0 ? VALUE_FOLDER : VALUE_TEXT;
}

/* Prints what a shell says of each kind of value. %s stands for the choices. */
static void put_value(const struct option_spec *spec, const char *const *forms)
{
    const char *form = forms[value_of(spec)], *slot = strstr(form, "%s");
    if (slot) {
        printf("%.*s", (int)(slot - form), form);
        for (const char *const *word = spec->choices ?: spec->suggestions; word && *word; word++)
            printf("%s%s", *word, word[1] ? " " : "");
    }
    fputs(slot ? slot + 2 : form, stdout);
}

/* The tables that completion.bash uses. */
void write_bash(void)
{
    static const char *const values[] = {"=\n", "='choice %s'\n", "=file\n", "=folder\n",
                                         "=text\n"};
    puts("_heapprof_commands='' _heapprof_wrappers=''\ndeclare -gA _heapprof_options "
         "_heapprof_values");
    each_command(command) {
        printf("_heapprof_commands+=' %s'\n", command->name);
        if (command->wraps_program)
            printf("_heapprof_wrappers+=' %s'\n", command->name);
        struct option_specs specs = command_options(command);
        printf("_heapprof_options[%s]='", command->name);
        each_option(spec, &specs)
            printf("--%s%s", spec->name, spec[1].name ? " " : "'\n");
        each_option(spec, &specs) {
            printf("_heapprof_values['%s --%s']", command->name, spec->name);
            put_value(spec, values);
            if (spec->letter) {
                printf("_heapprof_values['%s -%c']", command->name, spec->letter);
                put_value(spec, values);
            }
        }
    }
}

static const char *const zsh_escapes[] = {"'", "'\\''", "]", "\\]", ":", "\\:", NULL};

/* `joined` tells zsh how a value may follow. */
static void put_zsh_option(const struct option_spec *spec, const char *dashes, const char *name,
                           const char *joined)
{
    printf("            '%s%s%s%s[", spec->repeats ? "*" : "", dashes, name,
           spec->argument ? joined : "");
    put_help(spec, zsh_escapes);
    putchar(']');
    if (spec->argument) {
        putchar(':');
        put_escaped(spec->argument, strlen(spec->argument), zsh_escapes);
    }
    put_value(spec, WORDS("", ":(%s)", ":_files", ":_files -/", ": "));
    puts("' \\");
}

void write_zsh(void)
{
    puts("#compdef heapprof\n\nif (( CURRENT == 2 )) || [[ $words[2] == help ]]; then\n"
         "    local -a subcommands=(");
    each_command(command) {
        printf("        '%s:", command->name);
        put_escaped(command->summary, strlen(command->summary), zsh_escapes);
        puts("'");
    }
    puts("    )\n    _describe command subcommands\n    return\nfi\n\n"
         "shift words\n(( CURRENT-- ))\ncase $words[1] in");
    each_command(command) {
        printf("    %s)\n        _arguments -S%s \\\n", command->name,
               command->wraps_program ? " -A '-*'" : "");
        struct option_specs specs = command_options(command);
        each_option(spec, &specs) {
            put_zsh_option(spec, "--", spec->name, "=");
            if (spec->letter)
                put_zsh_option(spec, "-", (char[]){spec->letter, '\0'}, "+");
        }
        printf("            %s ;;\n", command->wraps_program
                                          ? "'(-)1:program:_command_names -e' '*::argument:_normal'"
                                          : "'*:input:_files'");
    }
    puts("esac");
}

#define FISH_FIRST "complete -c heapprof -f -n '__heapprof_is || __heapprof_is help'"
#define FISH_LATER "complete -c heapprof -n '__heapprof_is %s'"

void write_fish(void)
{
    static const char *const escapes[] = {"\\", "\\\\", "'", "\\'", NULL};
    puts("function __heapprof_is\n    set -l words (commandline -opc)\n"
         "    test \"$words[2]\" = \"$argv\"\nend\n\n" FISH_FIRST
         " -l version -d 'show the version'");
    each_command(command) {
        printf(FISH_FIRST " -a %s -d '", command->name);
        put_escaped(command->summary, strlen(command->summary), escapes);
        puts("'");
        if (command->wraps_program)
            printf(FISH_LATER " -a '(__fish_complete_command)'\n", command->name);
        struct option_specs specs = command_options(command);
        each_option(spec, &specs) {
            printf(FISH_LATER " -l %s", command->name, spec->name);
            if (spec->letter)
                printf(" -s %c", spec->letter);
            put_value(spec, WORDS("", " -x -a '%s'", " -r -F",
                                  " -x -a '(__fish_complete_directories)'", " -x"));
            fputs(" -d '", stdout);
            put_help(spec, escapes);
            puts("'");
        }
    }
}
