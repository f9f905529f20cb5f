/* Uses operator new in its forms and, if it is there, jemalloc's own interface. */
#include "tests/hazards/hazard.h"

#include <new>

extern "C" {
void *mallocx(size_t, int) __attribute__((weak));
void *rallocx(void *, size_t, int) __attribute__((weak));
void sdallocx(void *, size_t, int) __attribute__((weak));
}

struct Plain {
    char bytes[1000];
};

struct alignas(64) Aligned {
    char bytes[1024];
};

template <class Type> static Type *hidden(Type *object)
{
    return static_cast<Type *>(opaque(object));
}

extern "C" NOINLINE void by_new()
{
    hidden(new Plain);
    delete hidden(new Plain);
    delete[] hidden(new Plain[3]);
    delete hidden(new (std::nothrow) Plain);
    KEEP_FRAME();
}

extern "C" NOINLINE void by_aligned_new()
{
    CHECK(reinterpret_cast<uintptr_t>(hidden(new Aligned)) % alignof(Aligned) == 0);
    delete hidden(new Aligned);
    delete[] hidden(new Aligned[2]);
    KEEP_FRAME();
}

extern "C" NOINLINE void by_malloc()
{
    opaque(malloc(5000));
    free(opaque(calloc(10, 100)));
    KEEP_FRAME();
}

extern "C" NOINLINE void by_mallocx()
{
    opaque(rallocx(mallocx(1000, 0), 9000, 0));
    sdallocx(mallocx(2000, 0), 2000, 0);
    auto release = reinterpret_cast<void (*)(void *, int)>(must_find(RTLD_DEFAULT, "dallocx"));
    release(mallocx(4000, 0), 0);
    KEEP_FRAME();
}

int main()
{
    by_new(), by_aligned_new(), by_malloc();
    if (mallocx)
        by_mallocx();
    return ok();
}
