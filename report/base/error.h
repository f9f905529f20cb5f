/* The error type. A function that can fail takes one last, fills it in and returns false. */
#ifndef BASE_ERROR_H
#define BASE_ERROR_H

#include <stdbool.h>

struct error {
    char message[2048]; /* names the thing and the cause */
    char hint[512];     /* the way out, or "" */
};

void error_set(struct error *error, const char *format, ...) __attribute__((format(printf, 2, 3)));
void error_hint(struct error *error, const char *format, ...) __attribute__((format(printf, 2, 3)));

/* For `return fail(error, "%s: ...", path);`. Clears the hint. */
#define fail(error, ...) (error_set(error, __VA_ARGS__), false)

/* The same, with a fixed hint. */
#define fail_with_hint(error, hint, ...) \
    (error_set(error, __VA_ARGS__), error_hint(error, "%s", hint), false)

#endif
