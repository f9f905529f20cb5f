/* The HEAPPROF_ variables, read once. docs/reference.md describes them. */
#ifndef PRELOAD_SETTINGS_H
#define PRELOAD_SETTINGS_H

#include "preload/base/compiler.h"

#include <limits.h>
#include <stdbool.h>
#include <stdint.h>

enum { INTERVAL_AUTO = 0, TAGS_LIMIT = 2048 };

struct settings {
    char folder[PATH_MAX];    /* absolute */
    char temporary[PATH_MAX]; /* for when the folder cannot be written */
    bool folder_was_given;
    uint64_t interval;
    uint64_t max_size, max_folder;
    uint64_t seed; /* 0 if none was given */
    char tags[TAGS_LIMIT];
    bool keep_arguments;
    bool quiet;
    bool runtimes; /* whether to profile V8, the JVM and CPython */
    bool libunwind;
    char lost_socket[32]; /* "" unless under `heapprof run --lost` */
};

extern HIDDEN struct settings settings;

struct bad_setting {
    const char *complaint; /* NULL if all are good; it leads up to the value */
    const char *value;
};

struct bad_setting settings_read(void);

/* Puts the present folder before a relative path. */
bool make_absolute(char absolute[PATH_MAX], const char *path);

#endif
