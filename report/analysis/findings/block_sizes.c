#include "report/analysis/findings/block_sizes.h"

#include "report/base/memstream.h"
#include "report/profile/distribution.h"

/* A size is named if it has this share of the blocks or of the bytes. */
static const double WORTH_NAMING = 0.05, NEARLY_ALL = 0.99;

enum { MOST_NAMED = 3 };

/* Some neighbouring size classes. */
struct span_of_classes {
    unsigned first, last;
};

/* 1 if a change adds to the figure, -1 if it takes from it, and else 0. */
static double part_in(enum figure figure, const struct change *change)
{
    return figure == FIGURE_LIVE ? change_sign(change) : figure == figure_of_change(change);
}

/* Returns false if the sizes are not known. */
static bool gather(const struct inquiry *inquiry, const struct suspect *suspect, enum figure figure,
                   struct bin bins[SIZE_CLASSES])
{
    const struct view *view = inquiry->view;
    array_each(process, &inquiry->processes) {
        double own_time;
        if (!inquiry_process(inquiry, *process)->has_sizes)
            return false;
        if (figure == FIGURE_LIVE && !view_holds_process(view, *process, view->at, &own_time))
            continue;
        array_each(moment, view_moments(view, *process)) {
            if (moment->tick == NONE || !view_counts(view, moment, view->at))
                continue;
            for (struct walk at = walk_of(view, moment); walk_next(&at);) {
                double sign = part_in(figure, at.change);
                if (sign == 0 || &inquiry->suspects.items[inquiry->suspect_of[at.path]] != suspect)
                    continue;
                if (at.change->amount->objects == 0) /* a part of a mapping */
                    return false;
                bin_add(&bins[at.change->size_class], at.change, sign);
            }
        }
    }
    return true;
}

static struct amount sum_of(const struct bin *bins, struct span_of_classes span)
{
    struct amount sum = {0};
    for (unsigned number = span.first; number <= span.last; number++)
        amount_add(&sum, &bins[number].amount);
    return sum;
}

/* The classes worth naming. While they are too many, ever farther ones join into spans. */
static size_t choose_spans(const struct bin *bins, struct amount total,
                           struct span_of_classes spans[SIZE_CLASSES])
{
    size_t count = 0;
    for (unsigned reach = 0; reach == 0 || count > MOST_NAMED; reach++) {
        count = 0;
        for (unsigned number = 0; number < SIZE_CLASSES; number++) {
            const struct amount *amount = &bins[number].amount;
            if (amount->objects <= 0 || (amount->objects < WORTH_NAMING * total.objects &&
                                         amount->bytes < WORTH_NAMING * total.bytes))
                continue;
            if (count == 0 || number > spans[count - 1].last + reach)
                spans[count++].first = number;
            spans[count - 1].last = number;
        }
    }
    return count;
}

static void print_span(FILE *out, const struct bin *bins, struct span_of_classes span)
{
    if (span.first == span.last)
        fputs(size_label(&bins[span.first], span.first).text, out);
    else
        fprintf(out, "%s to %s", BYTES(size_bounds(&bins[span.first], span.first).lower),
                BYTES(size_bounds(&bins[span.last], span.last).upper));
}

char *describe_sizes(const struct inquiry *inquiry, const struct suspect *suspect,
                     enum figure figure, bool counts)
{
    struct bin bins[SIZE_CLASSES] = {0};
    if (!gather(inquiry, suspect, figure, bins))
        return xstrdup("");
    struct amount total = sum_of(bins, (struct span_of_classes){0, SIZE_CLASSES - 1}), named = {0};
    struct span_of_classes spans[SIZE_CLASSES];
    size_t count = choose_spans(bins, total, spans), size;
    for (size_t i = 0; i < count; i++) {
        struct amount sum = sum_of(bins, spans[i]);
        amount_add(&named, &sum);
    }
    bool are_all =
        named.objects >= NEARLY_ALL * total.objects && named.bytes >= NEARLY_ALL * total.bytes;

    char *text;
    FILE *out = xopen_memstream(&text, &size);
    for (size_t i = 0; i < count; i++) {
        fputs(i == 0 ? (are_all ? " of " : " of mostly ") : i + 1 < count ? ", " : " and ", out);
        print_span(out, bins, spans[i]);
        if (counts && count > 1)
            fprintf(out, " (%s)", ABOUT(sum_of(bins, spans[i]).objects));
    }
    fclose(out);
    return text;
}
