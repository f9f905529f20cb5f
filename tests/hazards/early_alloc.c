/* Allocates from .preinit_array, before any library constructor (a preloaded one's included)
 * has run. Those blocks must later be measurable, resizable and freeable like any other. */
#include "hazard.h"
#include <malloc.h>

enum { BLOCKS = 96 };
static void *block[BLOCKS], *zeroed, *aligned, *from_constructor;

static size_t size_of(int i)
{
    return i % 3 ? 24 + (size_t)i : MIB;
}

static void before_everything(int argc, char **argv, char **envp)
{
    (void)argc, (void)argv, (void)envp;
    zeroed = opaque(calloc(100, 10));
    CHECK(posix_memalign(&aligned, 4096, 5000) == 0);
    for (int i = 0; i < BLOCKS; i++)
        block[i] = filled(size_of(i), i);
    churn(32 * MIB);
}

__attribute__((section(".preinit_array"),
               used)) static void (*const preinit)(int, char **, char **) = before_everything;

__attribute__((constructor(101))) static void first_constructor(void)
{
    from_constructor = filled(4 * MIB, 7);
    churn(16 * MIB);
}

int main(void)
{
    CHECK(zeroed && holds(zeroed, 1000, 0));
    CHECK((uintptr_t)opaque(aligned) % 4096 == 0);
    CHECK(holds(from_constructor, 4 * MIB, 7));
    for (int i = 0; i < BLOCKS; i++) {
        CHECK(malloc_usable_size(block[i]) >= size_of(i));
        if (i % 2)
            CHECK((block[i] = realloc(block[i], 2 * size_of(i))) != NULL);
        CHECK(holds(block[i], size_of(i), i));
        free(block[i]);
    }
    free(zeroed);
    free(aligned);
    free(from_constructor);
    churn(16 * MIB);
    return ok();
}
