/* Lays the live view out as pieces of text, for a terminal or a pipe alike. */
#ifndef LIVE_SCREEN_H
#define LIVE_SCREEN_H

#include "report/analysis/ranking/activity.h"
#include "report/base/terminal.h"

/* Printable text that fits its line. */
struct piece {
    size_t row, column;
    char *text;
    enum style style;
    bool inverted;
};

/* Set the first fields, and leave the rest zero. */
struct screen {
    size_t width, height;
    bool ascii;
    bool interactive; /* it has a cursor, and says which keys work */
    enum activity_order order;
    bool reversed;
    size_t cursor, first_site;
    const char *notice; /* or NULL */

    ARRAY(struct piece) pieces; /* in reading order */
};

/* How many sites a screen has room for. */
size_t screen_capacity(const struct screen *screen);

/* Replaces the pieces. The activity must be sorted already. */
void screen_lay_out(struct screen *screen, const struct activity *activity);

void screen_print(FILE *out, const struct screen *screen);
void screen_clear(struct screen *screen);

#endif
