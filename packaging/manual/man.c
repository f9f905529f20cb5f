/* The man pages: the options from the tables, and the rest from the reference's own sections. */
#include "packaging/manual/manual.h"

#include <ctype.h>
#include <err.h>
#include <limits.h>
#include <stdlib.h>

static const char *const roff[] = {"\\",    "\\e", "-",     "\\-", "'", "\\(aq", "^",
                                   "\\(ha", "~",   "\\(ti", "`",   "",  NULL};

struct book {
    const char *reference, *folder, *date;
};

static size_t line_size(const char *text)
{
    return strcspn(text, "\n");
}

/* One line of output. A dot at its start would be a request. */
static void put_line(const char *text)
{
    fputs(*text == '.' ? "\\&" : "", stdout);
    put_escaped(text, line_size(text), roff);
    putchar('\n');
}

/* The same for Markdown: code is bold, and a link is its text. */
static void put_markdown(const char *text, const char *end)
{
    fputs(*text == '.' ? "\\&" : "", stdout);
    for (bool in_code = false; text < end; text++) {
        if (*text == '`')
            fputs((in_code = !in_code) ? "\\fB" : "\\fR", stdout);
        else if (!in_code && begins(text, "]("))
            text += strcspn(text, ")");
        else if (in_code || *text != '[')
            put_escaped(text += *text == '\\' && ispunct(text[1]), 1, roff);
    }
    putchar('\n');
}

/* A section of the reference: paragraphs, and tables of two columns. */
static void put_section(const struct book *book, const char *heading, const char *title)
{
    const char *line = book->reference;
    while (*line && !(begins(line, "## ") && begins(line + 3, title)))
        line = next_line(line);
    if (!*line)
        errx(EXIT_FAILURE, "docs/reference.md has no section \"%s\"", title);
    printf(".SH %s\n", heading);
    const char *first = next_line(next_line(line));
    for (line = first; *line && !begins(line, "## "); line = next_line(line)) {
        const char *end = line + line_size(line), *bar = strstr(line, " | ");
        if (begins(line, "| `") && bar) {
            puts(".TP");
            put_markdown(line + 2, bar);
            put_markdown(bar + 3, end - 2);
        } else if (line < end && *line != '|') {
            fputs(line > first && line[-2] == '\n' ? ".PP\n" : "", stdout);
            put_markdown(line, end);
        }
    }
}

static void put_options(const char *heading, const struct option_spec *specs, size_t count)
{
    for (size_t i = 0; i < count && specs[i].name; i++) {
        if (i == 0)
            printf(".SH %s\n", heading);
        fputs(".TP\n\\fB", stdout);
        put_synopsis(&specs[i], roff);
        fputs("\\fR\n\\&", stdout);
        put_help(&specs[i], roff);
        putchar('\n');
    }
}

static void begin_page(const struct book *book, const char *name, int section, const char *purpose)
{
    char path[PATH_MAX];
    snprintf(path, sizeof path, "%s/man%d/%s.%d", book->folder, section, name, section);
    if (fflush(stdout) != 0 || !freopen(path, "w", stdout))
        err(EXIT_FAILURE, "%s", path);
    fputs(".TH ", stdout);
    for (const char *letter = name; *letter; letter++)
        put_escaped(&(char){toupper(*letter)}, 1, roff);
    printf(" %d %s \"heapprof " HEAPPROF_VERSION "\" \"heapprof manual\"\n.nh\n.ad l\n.SH NAME\n",
           section, book->date);
    put_escaped(name, strlen(name), roff);
    fputs(" \\- ", stdout);
    put_line(purpose);
    puts(".SH SYNOPSIS");
}

static void write_command_page(const struct book *book, const struct command *command)
{
    char name[NAME_MAX];
    snprintf(name, sizeof name, "heapprof-%s", command->name);
    begin_page(book, name, 1, command->summary);
    for (const char *form = command->usage; *form; form = next_line(form)) {
        printf("%sheapprof %s ", form == command->usage ? "" : ".br\n", command->name);
        put_line(form);
    }
    puts(".SH DESCRIPTION");
    for (const char *line = command->description; *line; line = next_line(line)) {
        if (*line == '\n')
            puts(".PP");
        else
            put_line(line);
    }
    struct option_specs specs = command_options(command);
    put_options("OPTIONS", specs.items, specs.own);
    put_options("SELECTORS", specs.items + specs.own, specs.count - specs.own);
    puts(".SH EXAMPLES\n.nf");
    for (const char *const *example = command->examples; *example; example++)
        put_line(*example);
    puts(".fi\n.SH SEE ALSO\n.BR heapprof (1),\n.BR libheapprof (7)");
}

static void write_main_page(const struct book *book)
{
    begin_page(book, "heapprof", 1, "sampling heap profiler");
    puts("\\fBheapprof\\fR COMMAND [OPTION...] [ARGUMENT...]\n.br\n"
         "\\fBheapprof \\-\\-help\\fR | \\fB\\-\\-version\\fR\n"
         ".SH DESCRIPTION\n"
         "heapprof shows which code holds memory, and what is growing.\n"
         "\\fBheapprof run\\fR starts a program under the profiler, which leaves a recording.\n"
         "The other commands read recordings.\n"
         ".SH COMMANDS");
    each_command(command) {
        printf(".TP\n.BR heapprof\\-%s (1)\n", command->name);
        put_line(command->summary);
    }
    put_options("SELECTORS", selector_options, INT_MAX);
    put_section(book, "ARGUMENTS", "Arguments");
    put_section(book, "ENVIRONMENT", "Variables of the command");
    put_section(book, "EXIT STATUS", "Exit status");
    puts(".SH SEE ALSO\n.BR libheapprof (7)");
}

static void write_library_page(const struct book *book)
{
    begin_page(book, "libheapprof", 7, "record a program's heap for heapprof");
    puts("\\fBLD_PRELOAD=libheapprof.so\\fR PROGRAM [ARG...]\n"
         ".SH DESCRIPTION\n"
         "Preloaded into a dynamically linked program, the library samples its allocations and\n"
         "keeps a recording that \\fBheapprof\\fR(1) reads, while the program runs or afterwards.\n"
         "The header \\fBheapprof.h\\fR has optional calls that name moments, label "
         "allocations, and report the blocks of pools.");
    put_section(book, "ENVIRONMENT", "Variables of the library");
    puts(".SH SEE ALSO\n.BR heapprof (1),\n.BR heapprof\\-run (1),\n.BR ld.so (8)");
}

void write_man_pages(const char *reference, const char *folder, const char *date)
{
    struct book book = {reference, folder, date};
    each_command(command)
        write_command_page(&book, command);
    write_library_page(&book);
    write_main_page(&book);
}
