#include "report/base/units.h"

#include "report/base/memory.h"

#include <ctype.h>
#include <math.h>
#include <stdarg.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <strings.h>
#include <time.h>

enum { MINUTE = 60, HOUR = 60 * MINUTE, DAY = 24 * HOUR };

static const char DIGITS[] = "0123456789";

/* Digits with an optional fraction. strtod alone would take signs, hex, "inf" and exponents. */
static bool take_decimal(const char **text, double *value)
{
    size_t whole = strspn(*text, DIGITS);
    size_t fraction = (*text)[whole] == '.' ? strspn(*text + whole + 1, DIGITS) : 0;
    size_t size = whole + (fraction ? fraction + 1 : 0);
    char digits[40];
    if (size == 0 || size >= sizeof digits)
        return false;
    memcpy(digits, *text, size);
    digits[size] = '\0';
    *value = strtod(digits, NULL);
    *text += size + strspn(*text + size, " ");
    return true;
}

bool parse_size(const char *text, double *bytes)
{
    static const char prefixes[] = "KMGTP";
    if (!take_decimal(&text, bytes))
        return false;
    const char *prefix = *text ? strchr(prefixes, toupper((unsigned char)*text)) : NULL;
    if (prefix) {
        *bytes = ldexp(*bytes, 10 * (int)(prefix - prefixes + 1));
        text += tolower((unsigned char)text[1]) == 'i' ? 2 : 1;
    }
    return *text == '\0' || strcasecmp(text, "B") == 0;
}

static bool take_time_unit(const char **text, double *seconds)
{
    static const struct {
        const char *name;
        double seconds;
    } units[] = {{"us", 1e-6}, {"ms", 1e-3},  {"min", MINUTE}, {"sec", 1},
                 {"s", 1},     {"m", MINUTE}, {"h", HOUR},     {"d", DAY}};
    for (size_t i = 0; i < COUNT_OF(units); i++) {
        size_t size = strlen(units[i].name);
        if (strncmp(*text, units[i].name, size) == 0) {
            *text += size + strspn(*text + size, " ");
            *seconds = units[i].seconds;
            return true;
        }
    }
    return false;
}

bool parse_duration(const char *text, double *seconds)
{
    const char *rest = text;
    if (take_decimal(&rest, seconds) && *rest == '\0')
        return true;
    *seconds = 0;
    do {
        double count, unit;
        if (!take_decimal(&text, &count) || !take_time_unit(&text, &unit))
            return false;
        *seconds += count * unit;
    } while (*text);
    return true;
}

bool parse_iso_time(const char *text, double *seconds)
{
    struct tm parts = {.tm_isdst = -1}, zone = {0};
    double second = 0;
    text = strptime(text, "%Y-%m-%d", &parts);
    if (text && (*text == 'T' || *text == ' '))
        text = strptime(text + 1, "%H:%M", &parts);
    if (text && *text == ':') {
        text++;
        if (!take_decimal(&text, &second) || second >= 61)
            return false;
    }
    if (!text)
        return false;
    if (*text == '\0') {
        *seconds = (double)mktime(&parts) + second;
        return true;
    }
    text = strptime(text, "%z", &zone);
    *seconds = (double)(timegm(&parts) - zone.tm_gmtoff) + second;
    return text && *text == '\0';
}

__attribute__((format(printf, 1, 2))) static struct formatted formatted(const char *format, ...)
{
    struct formatted result;
    va_list arguments;
    va_start(arguments, format);
    vsnprintf(result.text, sizeof result.text, format, arguments);
    va_end(arguments);
    return result;
}

struct formatted format_bytes(double bytes)
{
    static const char *const units[] = {"B", "KiB", "MiB", "GiB", "TiB", "PiB", "EiB"};
    size_t unit = 0;
    for (; fabs(bytes) >= 1023.5 && unit + 1 < COUNT_OF(units); unit++)
        bytes /= 1024;
    double size = fabs(bytes);
    int decimals = unit == 0 || size >= 99.95 ? 0 : size >= 9.995 ? 1 : 2;
    return formatted("%.*f %s", decimals, size <= 0.5 ? 0 : bytes, units[unit]);
}

struct formatted format_count(double count)
{
    if (!(fabs(count) < 1e18))
        return formatted("%.3g", count);
    long long whole = llround(count);
    struct formatted digits = formatted("%lld", llabs(whole)), result = {{0}};
    char *out = result.text;
    if (whole < 0)
        *out++ = '-';
    for (size_t i = 0, size = strlen(digits.text); i < size; i++) {
        if (i > 0 && (size - i) % 3 == 0)
            *out++ = ',';
        *out++ = digits.text[i];
    }
    return result;
}

struct formatted format_figure(double value, enum unit unit)
{
    return unit == UNIT_BYTES ? format_bytes(value) : format_count(value);
}

struct formatted format_change(double value, enum unit unit)
{
    return formatted("%s%s", value > 0.5 ? "+" : "", format_figure(value, unit).text);
}

struct formatted format_error(double value, double error, enum unit unit)
{
    return value >= 0 && error > value ? formatted("≤ %s", format_figure(value + error, unit).text)
                                       : formatted("± %s", format_figure(error, unit).text);
}

struct formatted format_rate(double bytes_per_second)
{
    double size = fabs(bytes_per_second);
    if (size >= 10 || size == 0)
        return formatted("%s/s", format_bytes(bytes_per_second).text);
    if (size * MINUTE >= 10)
        return formatted("%s/min", format_bytes(bytes_per_second * MINUTE).text);
    return formatted("%s/h", format_bytes(bytes_per_second * HOUR).text);
}

static struct formatted in_two_units(double small_count, double per_large, const char *large,
                                     const char *small)
{
    double count = trunc(small_count / per_large), rest = fabs(fmod(small_count, per_large));
    return rest == 0 ? formatted("%.0f %s", count, large)
                     : formatted("%.0f %s %.0f %s", count, large, rest, small);
}

struct formatted format_duration(double seconds)
{
    double size = fabs(seconds);
    if (size <= 0.5e-6)
        return formatted("0 s");
    if (size < 0.00095)
        return formatted("%.0f us", seconds * 1e6);
    if (size < 0.9995)
        return formatted("%.0f ms", seconds * 1e3);
    if (size < 59.95)
        return formatted("%.1f s", seconds);
    if (size < HOUR - 0.5)
        return in_two_units(round(seconds), 60, "min", "s");
    if (size < DAY - 30)
        return in_two_units(round(seconds / MINUTE), 60, "h", "min");
    return in_two_units(round(seconds / HOUR), 24, "d", "h");
}

struct formatted format_percent(double part, double whole)
{
    return whole == 0 ? formatted("-") : formatted("%.1f%%", part == 0 ? 0 : 100 * part / whole);
}

struct formatted format_iso_time(double seconds)
{
    struct formatted result = {"?"};
    struct tm parts;
    if (fabs(seconds) < 1e12 && gmtime_r(&(time_t){(time_t)seconds}, &parts))
        strftime(result.text, sizeof result.text, "%Y-%m-%dT%H:%M:%SZ", &parts);
    return result;
}
