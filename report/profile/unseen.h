/* A runtime whose own heap is not in the recording. No verdict on its process may leave that out.
 */
#ifndef PROFILE_UNSEEN_H
#define PROFILE_UNSEEN_H

#include "report/profile/view.h"

enum malloc_use {
    MALLOC_IS_APART,     /* its blocks are freed as in any program */
    MALLOC_IS_COLLECTED, /* many are freed only when the collector runs */
    MALLOC_IS_UNSEEN,    /* it has a malloc of its own too */
};

struct unseen {
    const char *runtime; /* "Deno" */
    const char *remedy;  /* a sentence: how else to look at its heap */
    bool piles_up_garbage;
    enum malloc_use malloc;
};

/* Takes the runtime's name. */
#define UNSEEN_HEAP "%s's own heap is not seen"

/* Takes the program's name, and the runtime's. */
#define UNSEEN_RUNTIME "%s runs on %s, whose own heap is not seen"

/* These return NULL if there is none. `runtime` may be NULL. */
const struct unseen *unseen_named(const char *runtime);
const struct unseen *process_unseen(const struct process *process);

/* That of the first process that has one. A view of chosen heaps makes no claim about others,
 * unless malloc is hidden too. */
const struct unseen *view_unseen(const struct view *view);

#endif
