/* A flame graph as one SVG file that needs no script. */
#ifndef OUTPUT_FLAME_H
#define OUTPUT_FLAME_H

#include "report/base/map.h"
#include "report/base/units.h"

#include <stdint.h>
#include <stdio.h>

/* A function that is named in the list above the graph. The ends of its stacks stand out. */
struct flame_hog {
    const char *name;
    const char *figures; /* "97.7 MiB ± 1.2 MiB (82.0%)" */
    const char *place;   /* "hog.c:12", or "" */
    bool shrank;         /* in a differential graph */
};

/* What one stack adds to the graph. */
struct flame_weight {
    double value;
    double before;    /* these two are for a differential graph, where a stack is as wide as the */
    bool significant; /* larger of its two figures, and only a significant change has a colour */
};

struct flame_node {
    uint32_t parent, name;
    double value, before;
    double width, self_width;
    double change; /* the significant part of value - before */
};

/* Start with zeros, and set the first fields. The strings must outlive the graph. */
struct flame_graph {
    const char *title, *subtitle;
    const char *no_hogs; /* shown in place of an empty list: "No significant change." */
    enum unit unit;
    bool differential;

    ARRAY(struct flame_hog) hogs;
    ARRAY(struct flame_node) nodes; /* the root first, and every node before its children */
    struct map names, node_index;
};

/* These copy their strings. A stack's names are root first; add the worst hog first. */
void flame_add_stack(struct flame_graph *graph, const char *const *names, size_t depth,
                     struct flame_weight weight);
void flame_add_hog(struct flame_graph *graph, struct flame_hog hog);

void flame_write_svg(FILE *out, struct flame_graph *graph);
void flame_free(struct flame_graph *graph);

#endif
