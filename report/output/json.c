#include "report/output/json.h"

#include "report/base/text.h"

#include <math.h>
#include <stdlib.h>

json_t *json_text(const char *text)
{
    json_t *value = text ? json_string(text) : json_null();
    if (!value) {
        char *valid = text_valid_utf8(text);
        value = json_string(valid);
        free(valid);
    }
    return value;
}

json_t *json_whole(double value)
{
    return fabs(value) < 0x1p63 ? json_integer(llround(value)) : json_fraction(value);
}

json_t *json_fraction(double value)
{
    return isfinite(value) ? json_real(value) : json_null();
}

json_t *json_seconds(double seconds)
{
    return json_fraction(round(seconds * 1e6) / 1e6);
}

void json_set_text_key(json_t *object, const char *key, json_t *value)
{
    char *valid = text_valid_utf8(key);
    json_object_set_new(object, valid, value);
    free(valid);
}

void json_set_place(json_t *object, const char *file, uint32_t line)
{
    if (*file)
        json_object_set_new(object, "file", json_text(file));
    if (line)
        json_object_set_new(object, "line", json_integer(line));
}

void json_print(FILE *out, json_t *document)
{
    /* 15 digits survive a double, so 0.1 does not come out as 0.10000000000000001. */
    json_dumpf(document, out, JSON_INDENT(2) | JSON_REAL_PRECISION(15) | JSON_ENCODE_ANY);
    fputc('\n', out);
    json_decref(document);
}
