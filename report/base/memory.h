/* Allocation for the command. Running out of memory ends it with a message and status 2. */
#ifndef BASE_MEMORY_H
#define BASE_MEMORY_H

#include <stdarg.h>
#include <stddef.h>

void out_of_memory(void) __attribute__((noreturn));

/* For the result of any other function that returns NULL only for want of memory. */
void *or_die(void *memory) __attribute__((returns_nonnull));

/* Zeroed, and never NULL. */
void *xcalloc(size_t count, size_t size) __attribute__((returns_nonnull));
void *xreallocarray(void *items, size_t count, size_t size) __attribute__((returns_nonnull));
char *xstrdup(const char *text) __attribute__((returns_nonnull));
char *xasprintf(const char *format, ...) __attribute__((returns_nonnull, format(printf, 1, 2)));
char *xvasprintf(const char *format, va_list arguments)
    __attribute__((returns_nonnull, format(printf, 1, 0)));

#define COUNT_OF(items) (sizeof(items) / sizeof((items)[0]))

#endif
