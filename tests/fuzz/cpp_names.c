/* The shortening of C++ names as debug information spells them. */
#include "report/symbols/names.h"
#include "tests/fuzz/fuzz.h"

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
    char *text = as_text(data, size), *name = plain_cpp_name(text);
    CHECK(name);
    free(name);
    free(text);
    return 0;
}
