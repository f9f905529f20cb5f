/* Replaces operator new and delete. Every use, the standard library's too, must reach them. */
#include "hazard.h"
#include <string>
#include <vector>

static long made, dropped;

NOINLINE void *operator new(size_t size)
{
    made++;
    return static_cast<char *>(opaque(malloc(size + 16))) + 16;
}

NOINLINE void operator delete(void *block) noexcept
{
    dropped++;
    free(static_cast<char *>(opaque(block)) - 16);
}

NOINLINE void operator delete(void *block, size_t) noexcept
{
    operator delete(block);
}

int main()
{
    long before = made;
    for (int i = 0; i < 100; i++) {
        std::string text(MIB, 'x');
        std::vector<int> numbers(100 * KIB);
        opaque(text.data()), opaque(numbers.data());
    }
    CHECK(made - before == 200 && dropped >= 200);
    return ok();
}
