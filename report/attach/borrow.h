/* Has a stopped thread call functions, and puts it back where it was. If this process dies at any
 * point, the thread finishes its call and puts itself back. See stub.c. */
#ifndef ATTACH_BORROW_H
#define ATTACH_BORROW_H

#include "report/attach/threads.h"

#define ADDRESS_SPACE_HINT \
    "If it is at its limit (ulimit -v), raise that with prlimit --as, and try again."

struct borrowing {
    struct threads *threads;
    pid_t id; /* 0 while there is none */
    uint64_t stub, scratch;
    uint64_t signal_mask;
    uint8_t displaced[SPARE_CODE_SIZE - SPARE_CODE_FOR_TRANSFERS];
    bool is_lost; /* it ended, or did not come back from a call */
};

/* Other threads that are stopped stay so, unless a call has to wait for one of them. It runs on
 * `kept_stack`, or on a new stack if that is 0. */
bool borrow(struct borrowing *borrowing, struct threads *threads, pid_t id, uint64_t kept_stack,
            struct error *error);

/* Whether its stack, which starts at `scratch`, stays mapped once it is given back. */
bool borrowed_stack_keep(const struct borrowing *borrowing, bool is_kept);

#define ARGUMENTS(...) ((const uint64_t[6]){__VA_ARGS__})

bool borrowed_call(struct borrowing *borrowing, uint64_t function, const uint64_t arguments[6],
                   uint64_t *result, struct error *error);

/* A failure gives a negative errno. */
bool borrowed_system_call(struct borrowing *borrowing, long number, const uint64_t arguments[6],
                          long *result, struct error *error);

/* Copies a text of under PATH_MAX bytes into the process, until the next one. */
uint64_t borrowed_text(const struct borrowing *borrowing, const char *text);

/* The thread is then stopped like any other, for threads_release. Does nothing if there is none. */
void give_back(struct borrowing *borrowing);

#endif
