/* One line on stderr, if that is a terminal, that says what a slow command is doing:
 *
 *   Reading: 45% (3 s)
 *
 * A thread draws it, so it also shows while a library's call or a pipe blocks. It is erased when
 * the outermost phase ends. Inside a phase, print only with print_warning() and print_failure().
 * Only the main thread's phases count. */
#ifndef BASE_PROGRESS_H
#define BASE_PROGRESS_H

#include <stdio.h>

struct phase {
    const char *what; /* NULL if it is not shown */
    struct phase *outer;
    _Atomic size_t done, total;
};

/* Begins a phase that lasts to the end of the block. `what` is never a user's text. With NULL,
 * there is no phase. */
#define PROGRESS(what)                                       \
    struct phase phase_ __attribute__((cleanup(phase_end))); \
    phase_begin(&phase_, what)

/* The phase for writing to a stream: none unless it is a file, since a pipe may end on the screen.
 */
const char *writing_to(FILE *stream);

void phase_begin(struct phase *phase, const char *what);
void phase_end(struct phase *phase);

/* How far the innermost phase has come. A `total` of 0 is unknown. Cheap enough for any loop. */
void progress_at(size_t done, size_t total);

/* Erases the line, and keeps it away until the second call. */
void progress_pause(void);
void progress_resume(void);

/* For a command that owns the screen, or runs beside another that does. */
void progress_disable(void);

#endif
