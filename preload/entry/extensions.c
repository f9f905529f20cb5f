/* These are not exported. Programs test for mallocx to learn whether they have jemalloc, and an
 * operator new of ours would displace the replacements of libraries that are loaded later. */
#include "preload/entry/extensions.h"

#include "preload/entry/malloc.h"
#include "preload/host/image.h"
#include "preload/host/next.h"
#include "preload/host/redirect.h"
#include "preload/track/allocator.h"
#include "preload/track/blocks.h"
#include "preload/track/sampler.h"

static void *(*real_mallocx)(size_t, int);
static void *(*real_rallocx)(void *, size_t, int);
static size_t (*real_xallocx)(void *, size_t, size_t, int);

static void *wrap_mallocx(size_t size, int flags)
{
    if (unlikely(sampler_due(size)))
        return block_allocated(real_mallocx(size, flags), size);
    return real_mallocx(size, flags);
}

static void *wrap_rallocx(void *block, size_t size, int flags)
{
    struct resizing old = block_resizing(block);
    void *resized = real_rallocx(block, size, flags);
    if (!resized) {
        block_not_resized(&old);
        return NULL;
    }
    block_resized(&old, size);
    return sampler_due(size) ? block_allocated(resized, size) : resized;
}

/* Resizes in place, and returns the size that the block has now. */
static size_t wrap_xallocx(void *block, size_t size, size_t extra, int flags)
{
    size_t before = malloc_usable_size(block), after = real_xallocx(block, size, extra, flags);
    if (after == before)
        return after;
    struct resizing old = block_resizing(block);
    block_resized(&old, after);
    if (sampler_due(after))
        block_allocated(block, after);
    return after;
}

/* Every form of each has at most three arguments, all in integer registers. */
typedef void *new_function(size_t size, size_t second, size_t third);
typedef void delete_function(void *block, size_t second, size_t third);

/* Only a failure reaches the real one, which runs the new-handler and throws or returns null.
 * But a sanitizer checks that each block is freed as it was made, so its own must do the work. */
#define WRAP_NEW(name, attempt)                                          \
    static new_function *real_##name;                                    \
    static void *wrap_##name(size_t size, size_t second, size_t third)   \
    {                                                                    \
        void *block = attempt;                                           \
        return likely(block) ? block : real_##name(size, second, third); \
    }                                                                    \
    static void *pass_##name(size_t size, size_t second, size_t third)   \
    {                                                                    \
        void *block = real_##name(size, second, third);                  \
        return sampler_due(size) ? block_allocated(block, size) : block; \
    }
#define WRAP_PLAIN_NEW(name) WRAP_NEW(name, profiled_malloc(size))
#define WRAP_ALIGNED_NEW(name) WRAP_NEW(name, profiled_memalign(second, size))

#define WRAP_DELETE(name)                                             \
    static delete_function *real_##name;                              \
    static void wrap_##name(void *block, size_t second, size_t third) \
    {                                                                 \
        if (unlikely(live_may_hold(block)))                           \
            block_freed(block);                                       \
        real_##name(block, second, third);                            \
    }

/* clang-format off */
#define PLAIN_NEWS(X) X(_Znwm) X(_Znam) X(_ZnwmRKSt9nothrow_t) X(_ZnamRKSt9nothrow_t)
#define ALIGNED_NEWS(X) \
    X(_ZnwmSt11align_val_t) X(_ZnwmSt11align_val_tRKSt9nothrow_t) \
    X(_ZnamSt11align_val_t) X(_ZnamSt11align_val_tRKSt9nothrow_t)
#define DELETES(X) \
    X(_ZdlPv) X(_ZdlPvm) X(_ZdlPvRKSt9nothrow_t) \
    X(_ZdaPv) X(_ZdaPvm) X(_ZdaPvRKSt9nothrow_t) \
    X(_ZdlPvSt11align_val_t) X(_ZdlPvmSt11align_val_t) X(_ZdlPvSt11align_val_tRKSt9nothrow_t) \
    X(_ZdaPvSt11align_val_t) X(_ZdaPvmSt11align_val_t) X(_ZdaPvSt11align_val_tRKSt9nothrow_t) \
    X(dallocx) X(sdallocx) X(free_sized) X(free_aligned_sized) X(tc_free)

PLAIN_NEWS(WRAP_PLAIN_NEW)
ALIGNED_NEWS(WRAP_ALIGNED_NEW)
DELETES(WRAP_DELETE)

#define REDIRECTION(name) {#name, wrap_##name, &real_##name},
static const struct redirection redirections[] = {
    REDIRECTION(mallocx) REDIRECTION(rallocx) REDIRECTION(xallocx)
    PLAIN_NEWS(REDIRECTION) ALIGNED_NEWS(REDIRECTION) DELETES(REDIRECTION)
};
#define PASSING(name) {#name, pass_##name, &real_##name},
static const struct redirection sanitizer_redirections[] = {
    PLAIN_NEWS(PASSING) ALIGNED_NEWS(PASSING) DELETES(REDIRECTION)
};
/* clang-format on */

/* A library that is opened with RTLD_DEEPBIND looks in libc first, and its frees of the program's
 * blocks would read as leaks. */
static void cover_deep_binding(void)
{
    static const char *const names[] = {"malloc", "calloc", "realloc", "free"};
    for (size_t i = 0; i < COUNT_OF(names); i++) {
        /* A wrapper behind us could look its own successor up late, and find us. */
        if (image_defining(own_image(), names[i]) == next.libc)
            redirect_lookups(next.libc, names[i], image_address_of(own_image(), names[i]));
    }
}

void cover_allocator_extensions(void)
{
    /* Otherwise the program's malloc is another allocator's, whose blocks must not mix with these.
     */
    if (image_defining(NULL, "malloc") != own_image())
        return;
    if (allocator_is_glibc())
        cover_deep_binding();
    else if (allocator_is_sanitizer())
        redirect(next.allocator, sanitizer_redirections, COUNT_OF(sanitizer_redirections));
    else
        redirect(next.allocator, redirections, COUNT_OF(redirections));
}
