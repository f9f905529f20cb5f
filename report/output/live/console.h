/* The terminal, through ncurses. There is one, so it has no handle. */
#ifndef LIVE_CONSOLE_H
#define LIVE_CONSOLE_H

#include "report/output/live/screen.h"

/* Other keys are their characters. */
enum {
    PRESSED_NOTHING = -1,
    PRESSED_QUIT = -2, /* also for a signal that asks to end, and for a terminal that is gone */
    PRESSED_RESIZE = -3,
    PRESSED_UP = -4,
    PRESSED_DOWN = -5,
    PRESSED_LEFT = -6,
    PRESSED_RIGHT = -7,
    PRESSED_PAGE_UP = -8,
    PRESSED_PAGE_DOWN = -9,
    PRESSED_HOME = -10,
    PRESSED_END = -11,
};

/* Adopts the user's character set, as ncurses needs before it starts, and says if it is UTF-8. */
bool console_speaks_utf8(void);

/* Returns false if standard output is not a terminal that can be drawn on. */
bool console_open(void);

/* Puts the terminal back as it was. */
void console_close(void);

void console_measure(struct screen *screen);
void console_draw(const struct screen *screen);
int console_wait_for_key(double seconds);

#endif
