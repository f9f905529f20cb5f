/* The growable array. All zeros is an empty one. Growing moves the items. */
#ifndef BASE_ARRAY_H
#define BASE_ARRAY_H

#include "report/base/memory.h"

#include <stdlib.h>
#include <string.h>

#define ARRAY(type)                                           \
    struct {                                                  \
        type *items; /* NOLINT(bugprone-macro-parentheses) */ \
        size_t count, capacity;                               \
    }

void *array_grown(void *items, size_t *capacity, size_t wanted, size_t item_size)
    __attribute__((returns_nonnull));

#define array_reserve(array, wanted)                                                    \
    ((void)((!(array)->items || (wanted) > (array)->capacity) &&                        \
            ((array)->items = array_grown((array)->items, &(array)->capacity, (wanted), \
                                          sizeof *(array)->items))))

/* Appends an item. The expression may read the array. */
#define array_push(array, ...)                               \
    do {                                                     \
        __typeof__(*(array)->items) pushed_ = (__VA_ARGS__); \
        array_reserve(array, (array)->count + 1);            \
        (array)->items[(array)->count++] = pushed_;          \
    } while (0)

/* Declares `item` as a pointer to each item in turn. */
#define array_each(item, array)                                \
    for (__typeof__ (&*(array)->items)(item) = (array)->items; \
         (item) && (item) < (array)->items + (array)->count; (item)++)

#define array_last(array) (&(array)->items[(array)->count - 1])

#define array_sort(array, compare)                                                               \
    ((array)->count > 1 ? qsort((array)->items, (array)->count, sizeof *(array)->items, compare) \
                        : (void)0)

void *array_copied(const void *items, size_t count, size_t item_size)
    __attribute__((returns_nonnull));

/* Gives an array that was copied by value items of its own. */
#define array_detach(array)              \
    ((array)->capacity = (array)->count, \
     (void)((array)->items =             \
                array_copied((array)->items, (array)->count, sizeof *(array)->items)))

#define array_free(array) (free((array)->items), (void)memset(array, 0, sizeof *(array)))

#endif
