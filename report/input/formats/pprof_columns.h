/* Finds what a pprof profile's columns of values mean. Its writers have no common names. */
#ifndef INPUT_FORMATS_PPROF_COLUMNS_H
#define INPUT_FORMATS_PPROF_COLUMNS_H

#include "report/input/formats/builder.h"

struct column_name {
    const char *name, *unit;
};

/* Positions among a sample's values, or NONE. */
struct column_pair {
    uint32_t bytes, objects;
    double bytes_in_unit;
};

struct heap_columns {
    struct column_pair allocated, live;
};

struct heap_columns find_heap_columns(const struct column_name *columns, size_t count);

/* 0 if the unit is not one of size. */
double bytes_in_unit(const char *unit);

#endif
