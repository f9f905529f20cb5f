#include "report/base/terminal.h"
#include "report/base/text.h"
#include "report/base/units.h"
#include "report/holders/graph/profile.h"
#include "report/output/results/holders.h"

enum { SIZE_COLUMNS = 10, NAME_COLUMNS = 60, SHOWN_SHARES = 3, SHOWN_INNER = 4 };

/* What is below one such part of its whole is left out of the text. */
enum { SMALL_PART = 20, MODEST_PART = 50, TINY_PART = 1000 };

struct printer {
    FILE *out;
    const struct holders *holders;
    size_t width;
};

static void print_name(FILE *out, const char *name)
{
    char *fitted = name_fitted(name, NAME_COLUMNS);
    fputs(fitted, out);
    free(fitted);
}

static void print_shares(FILE *out, int indent, const char *lead, const struct shares *shares,
                         double whole)
{
    if (shares->count == 0)
        return;
    fprintf(out, "%*s%s", SIZE_COLUMNS + 4 + indent, "", lead);
    size_t i = 0;
    for (; i < shares->count && i < SHOWN_SHARES &&
           (i == 0 || shares->items[i].bytes * SMALL_PART >= whole);
         i++) {
        fputs(i > 0 ? ", " : "", out);
        print_name(out, shares->items[i].name);
        fprintf(out, " (%s)", format_bytes(shares->items[i].bytes).text);
    }
    fputs(i < shares->count ? ", and more\n" : "\n", out);
}

static void print_contents(FILE *out, int indent, const struct holder *holder)
{
    if (holder->types.count > 1 || !holder->elements.name)
        print_shares(out, indent, "in ", &holder->types, holder->retained);
    print_shares(out, indent, "allocated by ", &holder->functions, holder->retained);
}

static void print_size(FILE *out, int indent, uint64_t bytes)
{
    fprintf(out, "%*s  %*s", SIZE_COLUMNS, format_bytes(bytes).text, indent, "");
}

/* A holder that is nearly all one inner holder is shown as that one. */
static uint32_t descend(const struct holders *holders, uint32_t at)
{
    array_each(index, &holders->ranking) {
        const struct holder *inner = &holders->all.items[*index], *outer = &holders->all.items[at];
        if (inner->parent == at && inner->retained == outer->retained)
            at = *index;
    }
    return at;
}

static bool is_most_of(const struct holder *inner, const struct holder *outer)
{
    return 5 * inner->retained >= 4 * outer->retained;
}

/* Objects nest deeply. A step that holds no collection and leads on to one more tells nothing that
 * the next line will not. */
static uint32_t pass_through(const struct holders *holders, uint32_t at)
{
    array_each(index, &holders->ranking) {
        const struct holder *inner = &holders->all.items[*index], *outer = &holders->all.items[at];
        if (inner->parent == at && !outer->elements.name && is_most_of(inner, outer))
            at = *index;
    }
    return at;
}

static void print_holder(const struct printer *printer, uint32_t index, int indent)
{
    FILE *out = printer->out;
    const struct holders *holders = printer->holders;
    const struct holder *first = &holders->all.items[index];
    bool is_nested = holders->is_collected && indent > 0;
    index = descend(holders, is_nested ? pass_through(holders, index) : index);
    const struct holder *holder = &holders->all.items[index];
    char *title = holder_title(holders, index);
    print_size(out, indent, holder->retained);
    fputs(style(out, indent ? STYLE_PLAIN : STYLE_BOLD), out);
    /* The line above has said who the sharers are. */
    const struct holder *path[HOLDER_DEPTH_LIMIT];
    holder_path(holders, index, path);
    bool is_abridged = is_nested && path[0]->kind == HOLDER_SHARED;
    fputs(is_abridged ? "..." : "", out);
    print_text(out, title + (is_abridged ? strlen(path[0]->name) : 0));
    fputs(style(out, STYLE_PLAIN), out);
    free(title);
    if (first->file && !strstr(first->name, file_name_of(first->file))) {
        fputs("  (", out);
        print_text(out, file_name_of(first->file));
        fprintf(out, first->line ? ":%u)" : ")", first->line);
    }
    if (holder->shape && (holder->elements.name || holder->kind != HOLDER_FIELD))
        fprintf(out, ", %s %s", strchr("AEIOaeio", holder->shape[0]) ? "an" : "a", holder->shape);
    if (holder->elements.name) {
        fprintf(out, " of %s ", format_count(holder->elements.blocks).text);
        print_name(out, holder->elements.name);
    }
    fputc('\n', out);
    if (!is_nested || !is_most_of(first, &holders->all.items[first->parent]))
        print_contents(out, indent, holder);

    size_t shown = 0;
    array_each(other, &holders->ranking) {
        const struct holder *inner = &holders->all.items[*other];
        bool is_large = inner->retained * SMALL_PART >= holders->total ||
                        (holders->is_collected && 4 * inner->retained >= holder->retained &&
                         inner->retained * MODEST_PART >= holders->total);
        if (inner->parent == index && is_large && shown++ < SHOWN_INNER)
            print_holder(printer, *other, indent + 2);
    }
}

static void print_lost(const struct printer *printer)
{
    FILE *out = printer->out;
    const struct holder *lost = &printer->holders->all.items[LOST_HOLDER];
    const struct holder *cycles = &printer->holders->all.items[LOST_CYCLES_HOLDER];
    print_size(out, 0, lost->retained);
    if (printer->holders->lost_is_unknown)
        fputs("no holder was found in what could be read\n", out);
    else
        fprintf(out, "%slost%s: nothing points to it\n", style(out, STYLE_BAD),
                style(out, STYLE_PLAIN));
    print_contents(out, 0, lost);
    if (cycles->retained == 0 || printer->holders->lost_is_unknown)
        return;
    print_size(out, 2, cycles->retained);
    fputs("of that is a cycle, or is held by one: blocks that only point at each other\n", out);
    print_contents(out, 2, cycles);
}

static void print_roots(const struct printer *printer, size_t limit)
{
    const struct holders *holders = printer->holders;
    uint64_t lost = holders->all.items[LOST_HOLDER].retained, rest = 0;
    size_t shown = 0, others = 0;
    array_each(index, &holders->ranking) {
        const struct holder *holder = &holders->all.items[*index];
        if (holder->parent != NO_HOLDER)
            continue;
        if (limit > 0 && (shown == limit || (shown >= SHOWN_INNER &&
                                             holder->retained * TINY_PART < holders->total))) {
            rest += holder->retained;
            others++;
            continue;
        }
        if (lost > holder->retained) {
            print_lost(printer);
            lost = 0;
        }
        print_holder(printer, *index, 0);
        shown++;
    }
    if (lost > 0)
        print_lost(printer);
    if (others > 0) {
        print_size(printer->out, 0, rest);
        fprintf(printer->out, "%s smaller holder%s\n", format_count(others).text,
                others == 1 ? "" : "s");
    }
}

static void print_pinning(const struct printer *printer)
{
    enum { WORTH_TELLING = 1 << 20 };
    FILE *out = printer->out;
    const struct holders *holders = printer->holders;
    uint64_t least = WORTH_TELLING + holders->total / SMALL_PART;
    if (holders->pinned >= least || holders->releasable >= least)
        fputs("\nFree, and still resident:\n", out);
    if (holders->pinned >= least) {
        print_size(out, 0, holders->pinned);
        fputs("in mostly empty pages, each pinned by a few live blocks\n", out);
        const struct holder *most = &holders->all.items[LOST_HOLDER];
        array_each(holder, &holders->all)
            most = holder->pinned > most->pinned ? holder : most;
        struct share pinning = {most->name, most->pinned, 0};
        print_shares(out, 0, "held by ", &(struct shares){&pinning, 1, 1}, holders->pinned);
        print_shares(out, 0, "allocated by ", &holders->pinning_functions, holders->pinned);
    }
    if (holders->releasable >= least) {
        print_size(out, 0, holders->releasable);
        fputs("in empty pages, which the allocator could give back\n", out);
    }
}

void print_holders(FILE *out, const struct holders *holders, size_t limit)
{
    struct printer printer = {out, holders, terminal_width(out, 100)};
    print_text(out, holders->program);
    if (holders->pid > 0)
        fprintf(out, " (pid %ld)", holders->pid);
    fprintf(out, " holds %s%s in %s %s (%s).", holders->is_rough ? "roughly " : "",
            format_bytes(holders->total).text, format_count(holders->blocks).text,
            holders->is_collected ? "objects" : "blocks",
            strcmp(holders->heap, "unknown") == 0 ? "an unknown allocator" : holders->heap);
    if (holders->pause > 0)
        fprintf(out, " It was paused for %s.", format_duration(holders->pause).text);
    fputs("\n\n", out);
    print_roots(&printer, limit);
    if (holders->all.items[LOST_HOLDER].retained == 0 && !holders->is_rough &&
        !holders->is_partial && !holders->is_collected)
        fputs("\nNothing is lost: something points to every block.\n", out);
    print_pinning(&printer);
    array_each(note, &holders->notes) {
        char *printable = text_printable(*note);
        fputc('\n', out);
        print_wrapped(out, printable, 0, 0, printer.width);
        free(printable);
    }
}
