/* Sizes, durations and times, as options take them. */
#include "report/base/units.h"
#include "tests/fuzz/fuzz.h"

#include <math.h>

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
    char *text = as_text(data, size);
    double value;
    if (parse_size(text, &value))
        CHECK(isfinite(value) && value >= 0 && format_bytes(value).text[0]);
    if (parse_duration(text, &value))
        CHECK(isfinite(value) && value >= 0 && format_duration(value).text[0]);
    if (parse_iso_time(text, &value))
        CHECK(isfinite(value) && format_iso_time(value).text[0]);
    free(text);
    return 0;
}
