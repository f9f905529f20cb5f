#include "report/output/results/histogram.h"

#include "report/base/text.h"
#include "report/output/prose.h"
#include "report/profile/owner.h"

#include <math.h>
#include <sys/param.h>

enum { BAR_WIDTH = 10, EIGHTHS = 8, SHARE_WIDTH = 6, NARROWEST_SITE = 12 };

static bool is_empty(const struct bin *bin)
{
    return bin->amount.bytes == 0 && bin->amount.objects == 0;
}

/* The owner with most of a bin, in the view's metric. */
static const char *largest_site(const struct distribution *distribution, unsigned number)
{
    const struct view *view = distribution->view;
    double *sums = xcalloc(view->names.count, sizeof *sums), most = -1;
    const char *label = "";
    array_each(cell, &distribution->cells) {
        if (cell->number != number)
            continue;
        const struct step *owner = owner_step(view, cell->path);
        sums[owner->name] += amount_estimate(&cell->bin.amount, view->metric).value;
        if (sums[owner->name] > most) {
            most = sums[owner->name];
            label = step_label(view, owner);
        }
    }
    free(sums);
    return label;
}

/* Blocks, or bytes. The one that the metric counts has its errors and shares too. */
struct column {
    const char *heading;
    enum metric metric;
    enum unit unit;
    bool is_main;
    int width, error_width;
    double largest;
};

/* Without its sign. */
static int error_width(const struct column *column, struct estimate figure)
{
    struct formatted error = format_error(figure.value, estimate_error(figure), column->unit);
    return (int)(text_width(error.text) - text_width("± "));
}

static struct column column_of(const struct distribution *distribution, enum unit unit)
{
    bool counts = unit == UNIT_COUNT;
    struct column column = {counts ? "blocks" : "bytes", counts ? METRIC_ALLOC_COUNT : METRIC_ALLOC,
                            unit, .is_main = unit == view_unit(distribution->view)};
    column.width = (int)strlen(column.heading);
    for (unsigned number = 0; number < BIN_COUNT; number++) {
        struct estimate figure = amount_estimate(&distribution->bins[number].amount, column.metric);
        column.largest = fmax(column.largest, figure.value);
        column.width = MAX(column.width, (int)strlen(format_figure(figure.value, unit).text));
        if (column.is_main && figure.variance > 0)
            column.error_width =
                MAX(column.error_width, MAX(error_width(&column, figure), (int)strlen("error")));
    }
    return column;
}

/* Anything at all gets the thinnest bar. */
static void print_bar(FILE *out, double share)
{
    static const char *const parts[EIGHTHS + 1] = {" ", "▏", "▎", "▍", "▌", "▋", "▊", "▉", "█"};
    int eighths = share > 0 ? MAX(1, (int)lround(share * BAR_WIDTH * EIGHTHS)) : 0;
    fputc(' ', out);
    for (int cell = 0; cell < BAR_WIDTH; cell++)
        fputs(parts[MIN(MAX(eighths - cell * EIGHTHS, 0), EIGHTHS)], out);
}

/* With a NULL bin, the headings. Returns the width. */
static size_t print_column(FILE *out, const struct distribution *distribution,
                           const struct column *column, const struct bin *bin)
{
    struct estimate figure =
        amount_estimate(bin ? &bin->amount : &distribution->total, column->metric);
    double total = amount_estimate(&distribution->total, column->metric).value;
    size_t width = fprintf(out, "  %*s", column->width,
                           bin ? format_figure(figure.value, column->unit).text : column->heading);
    struct formatted error = format_error(figure.value, estimate_error(figure), column->unit);
    if (column->error_width && bin && figure.variance > 0)
        fprintf(out, " %s%*s", error.text, column->error_width - error_width(column, figure), "");
    else if (column->error_width)
        fprintf(out, "   %-*s", column->error_width, bin ? "" : "error");
    if (column->is_main)
        width += fprintf(out, " %*s", SHARE_WIDTH,
                         bin ? format_percent(figure.value, total).text : "share");
    print_bar(out, bin && column->largest > 0 ? figure.value / column->largest : 0);
    return width + (column->error_width ? column->error_width + 3 : 0) + 1 + BAR_WIDTH;
}

struct layout {
    int label_width;
    struct column blocks, bytes;
};

static void print_line(FILE *out, const struct distribution *distribution,
                       const struct layout *layout, const char *label, const struct bin *bin,
                       const char *site)
{
    size_t used = fprintf(out, "%*s", layout->label_width, label);
    if (distribution->has_counts)
        used += print_column(out, distribution, &layout->blocks, bin);
    used += print_column(out, distribution, &layout->bytes, bin) + 1;
    size_t width = terminal_width(out, SIZE_MAX);
    if (width >= used + NARROWEST_SITE) {
        char *fitted = name_fitted(site, width - used);
        fprintf(out, " %s%s", style(out, STYLE_DIM), fitted);
        free(fitted);
    }
    fprintf(out, "%s\n", style(out, STYLE_PLAIN));
}

static void print_notes(FILE *out, const struct distribution *distribution)
{
    const struct view *view = distribution->view;
    bool is_of_garbage = false;
    array_each(cell, &distribution->cells)
        is_of_garbage |= is_collected(path_heap(view, cell->path));
    if (distribution->axis == AXIS_LIFETIME && is_of_garbage)
        print_paragraph(out, "A JavaScript or Java object counts as alive until it is collected, "
                             "which can be long after its last use.");
    if (distribution->temporary.objects > 0 && view->metric != METRIC_TEMPORARY)
        print_paragraph(
            out,
            "%s of the blocks were temporary: their thread freed them before it "
            "allocated again.",
            format_percent(distribution->temporary.objects, distribution->total.objects).text);
}

void print_histogram(FILE *out, const struct distribution *distribution)
{
    const char *heading = distribution->has_counts ? axis_name(distribution->axis) : "age";
    struct layout layout = {(int)strlen(heading), column_of(distribution, UNIT_COUNT),
                            column_of(distribution, UNIT_BYTES)};
    ARRAY(unsigned) shown = {0};
    for (unsigned number = 0; number < BIN_COUNT; number++) {
        if (!is_empty(&distribution->bins[number]))
            array_push(&shown, number);
    }
    array_each(number, &shown)
        layout.label_width =
            MAX(layout.label_width, (int)strlen(distribution_label(distribution, *number).text));

    fputs(style(out, STYLE_DIM), out);
    print_line(out, distribution, &layout, heading, NULL, "largest site");
    array_each(number, &shown) {
        if (number > shown.items && *number != BIN_REST && *number > number[-1] + 1)
            fprintf(out, "%s%*s%s\n", style(out, STYLE_DIM), layout.label_width, "...",
                    style(out, STYLE_PLAIN));
        print_line(out, distribution, &layout, distribution_label(distribution, *number).text,
                   &distribution->bins[*number], largest_site(distribution, *number));
    }
    array_free(&shown);
    print_notes(out, distribution);
}

static void set_estimate(json_t *object, const char *key, const char *error_key,
                         struct estimate estimate)
{
    json_object_set_new(object, key, json_whole(estimate.value));
    json_object_set_new(object, error_key, json_whole(ceil(estimate_error(estimate))));
}

static void set_bounds(json_t *object, const struct distribution *distribution, unsigned number)
{
    struct bounds bounds = distribution->axis == AXIS_SIZE
                               ? size_bounds(&distribution->bins[number], number)
                               : bin_bounds(AXIS_LIFETIME, number);
    if (number == distribution->first_bin && distribution->axis == AXIS_LIFETIME)
        bounds.lower = 0;
    json_t *(*number_json)(double) = distribution->axis == AXIS_SIZE ? json_whole : json_fraction;
    json_object_set_new(object, "from", number_json(bounds.lower));
    json_object_set_new(object, "to", number_json(bounds.upper));
}

json_t *histogram_json(const struct distribution *distribution)
{
    json_t *groups = json_array();
    for (unsigned number = 0; number < BIN_COUNT; number++) {
        const struct amount *amount = &distribution->bins[number].amount;
        if (is_empty(&distribution->bins[number]))
            continue;
        json_t *group = json_pack("{s:s, s:s}", "key", axis_name(distribution->axis), "value",
                                  distribution_label(distribution, number).text);
        set_estimate(group, "total", "total_error",
                     amount_estimate(amount, distribution->view->metric));
        if (number != BIN_REST)
            set_bounds(group, distribution, number);
        set_estimate(group, "bytes", "bytes_error", amount_estimate(amount, METRIC_ALLOC));
        if (distribution->has_counts)
            set_estimate(group, "blocks", "blocks_error",
                         amount_estimate(amount, METRIC_ALLOC_COUNT));
        json_object_set_new(group, "site", json_text(largest_site(distribution, number)));
        json_array_append_new(groups, group);
    }
    return groups;
}
