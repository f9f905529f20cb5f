/* The body of the library's memcpy, for where a call would cost more than the copy. */
#ifndef PRELOAD_COPY_H
#define PRELOAD_COPY_H

#include <stddef.h>
#include <stdint.h>

typedef uint8_t any_chunk __attribute__((vector_size(16), aligned(1), may_alias));
typedef uint64_t any_word __attribute__((aligned(1), may_alias));

/* Forwards, and right also when `to` lies below `from` and they overlap. */
static inline void copy_up(uint8_t *to, const uint8_t *from, size_t size)
{
    if (size >= sizeof(any_chunk)) {
        size_t last = size - sizeof(any_chunk);
        any_chunk tail = *(const any_chunk *)(from + last);
        for (size_t at = 0; at < last; at += sizeof(any_chunk))
            *(any_chunk *)(to + at) = *(const any_chunk *)(from + at);
        *(any_chunk *)(to + last) = tail;
    } else if (size >= sizeof(any_word)) {
        any_word head = *(const any_word *)from,
                 tail = *(const any_word *)(from + size - sizeof(any_word));
        *(any_word *)to = head;
        *(any_word *)(to + size - sizeof(any_word)) = tail;
    } else {
        for (size_t at = 0; at < size; at++)
            to[at] = from[at];
    }
}

#endif
