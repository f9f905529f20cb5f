/* What the fuzz targets share. */
#ifndef TESTS_FUZZ_FUZZ_H
#define TESTS_FUZZ_FUZZ_H

#include "report/input/formats/format.h"

#include <stdio.h>

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size);

#define CHECK(condition)   \
    ((condition) ? (void)0 \
                 : (fprintf(stderr, "%s:%d: %s\n", __FILE__, __LINE__, #condition), abort()))

/* A copy with a zero after it, which the caller frees. */
static inline char *as_text(const uint8_t *data, size_t size)
{
    return memcpy(xcalloc(size + 1, 1), data, size);
}

/* Whatever was read, all that refers to something must find it. */
static inline void check_profile(const struct profile *profile)
{
    array_each(process, &profile->processes) {
        array_each(change, &process->changes)
            CHECK(change->stack < profile->stacks.count);
    }
    array_each(stack, &profile->stacks) {
        for (uint32_t i = 0; i < stack->depth; i++)
            CHECK(stack->locations[i] < profile->locations.count);
    }
    array_each(location, &profile->locations)
        CHECK(location->module == NONE || location->module < profile->modules.count);
    array_each(frame, &profile->frames)
        CHECK(frame->function < profile->functions.count);
}

static inline int fuzz_format(const struct format *format, const uint8_t *data, size_t size)
{
    struct contents contents = {as_text(data, size), size};
    if ((!format->is_text || normalize_text(&contents)) && format->recognizes(&contents)) {
        struct profile profile = {0};
        struct error error = {0};
        struct builder builder;
        builder_start(&builder, &profile, "input", format->name, &error);
        format->read(&builder, &contents);
        bool done = builder_finish(&builder);
        CHECK(done == (profile.processes.count == 1) && done == (error.message[0] == '\0'));
        check_profile(&profile);
        profile_free(&profile);
    }
    free(contents.bytes);
    return 0;
}

#endif
