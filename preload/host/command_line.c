#include "preload/host/command_line.h"

#include "format/text.h"
#include "preload/base/sys.h"

#define LOWER_CASE "abcdefghijklmnopqrstuvwxyz"
#define NAME_LETTERS LOWER_CASE "ABCDEFGHIJKLMNOPQRSTUVWXYZ0123456789_$./"

static bool is_option(const char *argument, const char *options)
{
    return is_among_words(argument, strlen(argument), options);
}

static bool is_file(const char *path)
{
    struct stat status;
    return sys_stat(path, &status) && S_ISREG(status.st_mode);
}

static bool is_dotted_name(const char *text)
{
    return *text && !text[strspn(text, NAME_LETTERS)];
}

/* The arguments from `first` up to `end`. */
struct arguments {
    char *const *first, *const *end;
};

static struct arguments java_main(char *const *argument)
{
    for (; *argument; argument++) {
        if (argument[1] && is_option(*argument, " -jar -m --module "))
            return (struct arguments){argument, argument + 2};
        bool takes_value =
            is_option(*argument, " -cp -classpath -p ") ||
            (after_prefix(*argument, "--") && !strchr(*argument, '=') &&
             !is_option(*argument, " --enable-preview --show-version --disable-@files "));
        if (takes_value && argument[1])
            argument++;
        else if (**argument != '-')
            break; /* after an @file, which may name the class, come the program's own arguments */
    }
    bool found = *argument && (is_dotted_name(*argument) || is_file(*argument));
    return (struct arguments){argument, argument + found};
}

static struct arguments script(char *const *argument, bool is_python)
{
    for (; *argument && **argument == '-'; argument++) {
        if (is_python && is_option(*argument, " -m ") && argument[1] && is_dotted_name(argument[1]))
            return (struct arguments){argument, argument + 2};
        if (argument[1] && is_option(*argument, " -r --require --import --loader -X -W -o "))
            argument++;
    }
    /* Code given with -c or -e is not a file's name, and so is left out. */
    return (struct arguments){argument, argument + (*argument && is_file(*argument))};
}

static struct arguments identifying_arguments(char *const *arguments)
{
    const char *name = file_name_of(arguments[0]);
    size_t size = strspn(name, LOWER_CASE);
    if (is_among_words(name, size, " java "))
        return java_main(arguments + 1);
    if (is_among_words(name, size,
                       " node nodejs python pypy perl ruby php lua luajit bash sh dash zsh "))
        return script(arguments + 1, after_prefix(name, "py"));
    return (struct arguments){arguments, arguments};
}

static size_t keep(const char *argument, size_t length, char *buffer, size_t used, size_t size)
{
    if (used == size)
        return used;
    struct fixed_text text = fixed_text_in(buffer + used, size - used);
    append_sized(&text, argument, length);
    return used + text.size + 1;
}

size_t command_line_to_keep(char *const *arguments, bool whole, char *buffer, size_t size)
{
    if (!arguments[0])
        return 0;
    size_t used = keep(arguments[0], strlen(arguments[0]), buffer, 0, size);
    struct arguments kept =
        whole ? (struct arguments){arguments + 1, NULL} : identifying_arguments(arguments);
    for (char *const *argument = kept.first; argument != kept.end && *argument; argument++)
        used = keep(*argument, strlen(*argument), buffer, used, size);
    return used;
}
