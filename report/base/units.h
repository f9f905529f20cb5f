/* Sizes, counts and times as people write them. K, M and G are powers of 1,024. */
#ifndef BASE_UNITS_H
#define BASE_UNITS_H

#include <stdbool.h>

/* Returned by value, for `printf("%s", format_bytes(size).text)`. Always ASCII. */
struct formatted {
    char text[40];
};

enum unit { UNIT_BYTES, UNIT_COUNT };

/* 4096, 512K, 1.5MiB, 2gb. Never negative. */
bool parse_size(const char *text, double *bytes);

/* 90 (seconds), 250ms, 1.5s, 10m, 1h30m, 2d. Never negative. */
bool parse_duration(const char *text, double *seconds);

/* 2031-05-04T13:00:05.5Z, with Z, an offset or neither (local time). Gives seconds since 1970. */
bool parse_iso_time(const char *text, double *seconds);

struct formatted format_bytes(double bytes);                  /* 512 B, 1.50 KiB, -97.7 MiB */
struct formatted format_count(double count);                  /* 1,234,567 */
struct formatted format_figure(double value, enum unit unit); /* one of those two */
struct formatted format_change(double value, enum unit unit); /* the same, always signed */
struct formatted format_rate(double bytes_per_second);        /* 1.50 MiB/s, 12.0 B/min */
struct formatted format_duration(double seconds);             /* 250 ms, 1.5 s, 2 h 5 min */
struct formatted format_percent(double part, double whole);   /* 12.5%; "-" of nothing */
struct formatted format_iso_time(double seconds);             /* 2031-05-04T13:00:05Z */

/* What follows an amount: "± 1.50 KiB". No amount is below zero, so an error that would reach there
 * becomes a bound: "≤ 3.00 KiB". This alone is not ASCII. */
struct formatted format_error(double value, double error, enum unit unit);

#endif
