/* Reads words that may not be there: a stack, by rules that may be wrong. */
#ifndef PRELOAD_WINDOW_H
#define PRELOAD_WINDOW_H

#include "preload/base/compiler.h"

#include <stdbool.h>
#include <stdint.h>

enum { WORD = sizeof(uintptr_t) };

/* Addresses that are known to be readable. */
struct window {
    uintptr_t start, end;
};

/* The same window grown to hold the address, or a new one there, or an empty one. */
struct window window_widened(struct window window, uintptr_t address);

static inline bool window_holds(struct window window, uintptr_t address)
{
    return address - window.start < window.end - window.start;
}

static inline __attribute__((no_sanitize("address", "thread"))) bool
window_load(struct window *window, uintptr_t address, uintptr_t *value)
{
    address &= ~(uintptr_t)(WORD - 1);
    if (unlikely(!window_holds(*window, address)) &&
        !window_holds(*window = window_widened(*window, address), address))
        return false;
    *value = *(const uintptr_t *)address;
    return true;
}

#endif
