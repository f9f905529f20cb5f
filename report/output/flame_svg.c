/* Draws a flame graph. The root is at the top, so that the wide frames are on the first screen
 * however deep the stacks are. Warm against blue-grey stays apart for colour-blind readers. */
#include "report/base/text.h"
#include "report/output/file.h"
#include "report/output/flame.h"

#include <math.h>
#include <sys/param.h>

enum {
    WIDTH = 1200,
    MARGIN = 16,
    GRAPH_WIDTH = WIDTH - 2 * MARGIN,
    ROW_HEIGHT = 20,
    HEADER_HEIGHT = 66,
    FOOTER_HEIGHT = 44,
    LABEL_INSET = 4,
    FIGURES_X = MARGIN + 20,
    SHORTEST_LABEL = 5, /* these three in characters */
    WIDEST_TITLE = 90,
    WIDEST_SUBTITLE = 190,
};

static const double CHARACTER_WIDTH = 7.3, NARROWEST_BOX = 0.1;

struct color {
    double red, green, blue;
};

static const struct color CALM = {214, 222, 232}, WARM = {255, 190, 120}, HOT = {200, 45, 25},
                          COOL = {140, 190, 240}, COLD = {25, 95, 180};

/* A node that is wide enough to draw. */
struct box {
    const struct flame_node *node;
    const char *name;
    double x, width;
    uint32_t depth;
    double next_child_x;
};

struct drawing {
    FILE *out;
    const struct flame_graph *graph;
    ARRAY(struct box) boxes;
    uint32_t depth;
    double *hog_widths; /* for each node, how much of it ends in a hog */
};

static void write_escaped(FILE *out, const char *text, size_t columns)
{
    char *fitted = columns == SIZE_MAX ? text_printable(text) : name_fitted(text, columns);
    for (const char *at = fitted; *at; at++) {
        if (*at == '<' || *at == '>' || *at == '&')
            fputs(*at == '<' ? "&lt;" : *at == '>' ? "&gt;" : "&amp;", out);
        else
            fputc(*at, out);
    }
    free(fitted);
}

static void write_text(FILE *out, const char *class, double x, double y, const char *text,
                       size_t columns)
{
    fprintf(out, "<text class=\"%s\" x=\"%.1f\" y=\"%.0f\">", class, x, y);
    write_escaped(out, text ? text : "", columns);
    fputs("</text>", out);
}

static void write_rectangle(FILE *out, double x, double y, double width, double height,
                            struct color color)
{
    fprintf(out,
            "<rect x=\"%.2f\" y=\"%.0f\" width=\"%.2f\" height=\"%.0f\" fill=\"#%02x%02x%02x\"/>",
            x, y, width, height, (int)color.red, (int)color.green, (int)color.blue);
}

static struct color blend(struct color from, struct color to, double share)
{
    share = fmin(fmax(share, 0), 1);
    return (struct color){from.red + share * (to.red - from.red),
                          from.green + share * (to.green - from.green),
                          from.blue + share * (to.blue - from.blue)};
}

static const char *name_of(const struct flame_graph *graph, const struct flame_node *node)
{
    return graph->names.keys.items[node->name].bytes;
}

/* The hog whose stacks end in this node, or NULL. Names are interned, so pointers compare. */
static const struct flame_hog *hog_of(const struct flame_graph *graph,
                                      const struct flame_node *node)
{
    array_each(hog, &graph->hogs) {
        if (node->self_width > 0 && hog->name == name_of(graph, node))
            return hog;
    }
    return NULL;
}

static double *measure_hogs(const struct flame_graph *graph)
{
    double *widths = xcalloc(graph->nodes.count, sizeof *widths);
    for (size_t i = graph->nodes.count; i-- > 1;) {
        const struct flame_node *node = &graph->nodes.items[i];
        widths[i] += hog_of(graph, node) ? node->self_width : 0;
        widths[node->parent] += widths[i];
    }
    return widths;
}

/* By parent, which puts parents first; then the widest first. The root's MAP_ABSENT + 1 is 0. */
static int compare_boxes(const void *left, const void *right)
{
    const struct box *a = left, *b = right;
    if (a->node->parent != b->node->parent)
        return a->node->parent + 1 < b->node->parent + 1 ? -1 : 1;
    if (a->width != b->width)
        return a->width > b->width ? -1 : 1;
    return strcmp(a->name, b->name);
}

static void lay_out(struct drawing *drawing)
{
    const struct flame_graph *graph = drawing->graph;
    array_each(node, &graph->nodes) {
        double width = node->width / graph->nodes.items[0].width * GRAPH_WIDTH;
        if (width >= NARROWEST_BOX)
            array_push(&drawing->boxes,
                       (struct box){.node = node, .name = name_of(graph, node), .width = width});
    }
    array_sort(&drawing->boxes, compare_boxes);

    uint32_t *box_of = xcalloc(graph->nodes.count, sizeof *box_of);
    array_each(box, &drawing->boxes) {
        box_of[box->node - graph->nodes.items] = box - drawing->boxes.items;
        box->x = MARGIN;
        if (box->node->parent != MAP_ABSENT) {
            struct box *parent = &drawing->boxes.items[box_of[box->node->parent]];
            box->x = parent->next_child_x;
            box->depth = parent->depth + 1;
            parent->next_child_x += box->width;
        }
        box->next_child_x = box->x;
        drawing->depth = MAX(drawing->depth, box->depth + 1);
    }
    free(box_of);
}

static void write_tooltip(const struct drawing *drawing, const struct box *box)
{
    const struct flame_graph *graph = drawing->graph;
    const struct flame_node *node = box->node;
    FILE *out = drawing->out;
    fputs("<title>", out);
    write_escaped(out, box->name, SIZE_MAX);
    if (!graph->differential)
        fprintf(out, " (%s, %s)", format_figure(node->value, graph->unit).text,
                format_percent(node->value, graph->nodes.items[0].value).text);
    else
        fprintf(out, " (%s to %s, %s)", format_figure(node->before, graph->unit).text,
                format_figure(node->value, graph->unit).text,
                node->change ? format_change(node->change, graph->unit).text
                             : "no significant change");
    fputs("</title>", out);
}

static struct color box_color(const struct drawing *drawing, const struct flame_node *node,
                              bool is_hog)
{
    const double faintest = 0.35;
    bool differential = drawing->graph->differential;
    double heat =
        differential ? node->change : drawing->hog_widths[node - drawing->graph->nodes.items];
    if (heat == 0)
        return CALM;
    if (is_hog)
        return heat > 0 ? HOT : COLD;
    return blend(CALM, heat > 0 ? WARM : COOL,
                 faintest + (1 - faintest) * fabs(heat) / node->width);
}

static void write_box(const struct drawing *drawing, const struct box *box, double top)
{
    FILE *out = drawing->out;
    double y = top + box->depth * ROW_HEIGHT,
           columns = (box->width - 2 * LABEL_INSET) / CHARACTER_WIDTH;
    bool is_hog = hog_of(drawing->graph, box->node) &&
                  (!drawing->graph->differential || box->node->change != 0);
    fprintf(out, "<g class=\"%s\">", is_hog ? "frame hog" : "frame");
    write_tooltip(drawing, box);
    write_rectangle(out, box->x, y, box->width > 3 ? box->width - 1 : box->width, ROW_HEIGHT - 1,
                    box_color(drawing, box->node, is_hog));
    if (columns >= MIN(SHORTEST_LABEL, text_width(box->name)))
        write_text(out, "name", box->x + LABEL_INSET, y + 14, box->name, (size_t)columns);
    fputs("</g>\n", out);
}

static void write_hogs(FILE *out, const struct flame_graph *graph)
{
    size_t figures_width = 0, name_width = 0, place_width = 0;
    array_each(hog, &graph->hogs) {
        figures_width = MAX(figures_width, text_width(hog->figures) + 2);
        char *name = name_fitted(hog->name, SIZE_MAX);
        name_width = MAX(name_width, text_width(name));
        free(name);
        place_width = MAX(place_width, text_width(hog->place));
    }
    size_t columns = (size_t)((WIDTH - MARGIN - FIGURES_X) / CHARACTER_WIDTH);
    size_t room = columns - MIN(figures_width, columns / 2) - 2;
    name_width = MIN(name_width, room - MIN(place_width, room * 2 / 5));
    double y = HEADER_HEIGHT + 14, name_x = FIGURES_X + figures_width * CHARACTER_WIDTH;
    if (graph->hogs.count == 0)
        write_text(out, "note", MARGIN, y, graph->no_hogs, SIZE_MAX);
    array_each(hog, &graph->hogs) {
        fputs("<g class=\"listed\"><title>", out);
        write_escaped(out, hog->name, SIZE_MAX);
        fputs("</title>", out);
        write_rectangle(out, MARGIN, y - 10, 12, 12, hog->shrank ? COLD : HOT);
        write_text(out, "figures", FIGURES_X, y, hog->figures, figures_width);
        write_text(out, "name", name_x, y, hog->name, name_width);
        write_text(out, "place", name_x + (name_width + 2) * CHARACTER_WIDTH, y, hog->place,
                   room - name_width);
        fputs("</g>\n", out);
        y += ROW_HEIGHT;
    }
}

static void write_head(FILE *out, const struct flame_graph *graph, size_t height)
{
    fprintf(out,
            "<?xml version=\"1.0\" encoding=\"UTF-8\"?>\n"
            "<!-- " OUTPUT_SIGNATURE " " HEAPPROF_VERSION " -->\n"
            "<svg xmlns=\"http://www.w3.org/2000/svg\" width=\"%d\" height=\"%zu\" "
            "viewBox=\"0 0 %d %zu\">\n<title>",
            WIDTH, height, WIDTH, height);
    write_escaped(out, graph->title ? graph->title : "", SIZE_MAX);
    fputs("</title>\n<style>\n"
          "text { font: 12px 'DejaVu Sans Mono', Menlo, Consolas, monospace; fill: #1b2430 }\n"
          ".title { font: bold 20px system-ui, sans-serif }\n"
          ".note { font: 13px system-ui, sans-serif; fill: #4a5666 }\n"
          ".place { fill: #4a5666 }\n"
          ".listed .name { font-weight: bold }\n"
          ".hog text { font-weight: bold; fill: #fff }\n"
          ".frame:hover rect { stroke: #1b2430 }\n"
          "</style>\n<rect width=\"100%\" height=\"100%\" fill=\"#fff\"/>\n",
          out);
    write_text(out, "title", MARGIN, 32, graph->title, WIDEST_TITLE);
    write_text(out, "note", MARGIN, 54, graph->subtitle, WIDEST_SUBTITLE);
    fputc('\n', out);
}

void flame_write_svg(FILE *out, struct flame_graph *graph)
{
    struct drawing drawing = {.out = out, .graph = graph, .hog_widths = measure_hogs(graph)};
    lay_out(&drawing);
    size_t top = HEADER_HEIGHT + (MAX(graph->hogs.count, 1) + 1) * ROW_HEIGHT - 6;
    size_t bottom = top + drawing.depth * ROW_HEIGHT;
    write_head(out, graph, bottom + FOOTER_HEIGHT);
    write_hogs(out, graph);
    array_each(box, &drawing.boxes)
        write_box(&drawing, box, top);
    write_text(out, "note", MARGIN, bottom + 26,
               graph->differential
                   ? "Each function is below its caller, as wide as the larger of its two figures. "
                     "Red and orange grew, blue shrank, and grey is within the sampling error."
                   : "Each function is below its caller, as wide as its share. Red is a hog, and "
                     "orange leads to one. Point at a frame for its figures.",
               SIZE_MAX);
    fputs("\n</svg>\n", out);
    array_free(&drawing.boxes);
    free(drawing.hog_widths);
}
