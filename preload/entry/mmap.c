/* The calls that make and change mappings. glibc's own malloc and threads use inner names, so only
 * what the program, its runtime or another allocator asks for arrives here. */
#include "preload/base/sys.h"
#include "preload/host/failure.h"
#include "preload/host/next.h"
#include "preload/host/signals.h"
#include "preload/record/recorder.h"
#include "preload/track/mappings.h"
#include "preload/track/monitor.h"
#include "preload/track/profiler.h"

#include <stdarg.h>

static size_t whole_pages(size_t size)
{
    return (size + sys_page_size() - 1) & ~(sys_page_size() - 1);
}

/* A signal comes most often as a system call returns. Its handler waits until the call and its
 * record are both done. */
static const struct next *begin_call(void)
{
    signals_hold();
    return resolved_next();
}

static void end_call(void)
{
    int saved_errno = errno;
    signals_release();
    if (profiler_has_started() && !is_stopped())
        monitor_poll(recorder_clock());
    errno = saved_errno;
}

static void note_mapped(uintptr_t start, size_t size, bool accessible)
{
    struct visit visit;
    if (profiler_enter(&visit)) {
        mappings_add(start, start + size, accessible);
        profiler_leave(&visit);
    }
}

static void note_unmapped(uintptr_t start, size_t size)
{
    struct visit visit;
    if (profiler_enter(&visit)) {
        mappings_remove(start, start + size);
        profiler_leave(&visit);
    }
}

EXPORT void *mmap(void *address, size_t size, int protection, int flags, int file, off_t offset)
{
    void *mapping = begin_call()->mmap(address, size, protection, flags, file, offset);
    if (mapping != MAP_FAILED && (flags & MAP_ANONYMOUS))
        note_mapped((uintptr_t)mapping, whole_pages(size), protection != PROT_NONE);
    else if (mapping != MAP_FAILED && (flags & MAP_FIXED))
        note_unmapped((uintptr_t)mapping, whole_pages(size));
    end_call();
    return mapping;
}

EXPORT void *mmap64(void *address, size_t size, int protection, int flags, int file, off64_t offset)
    __attribute__((alias("mmap")));

EXPORT int munmap(void *address, size_t size)
{
    /* First, since afterwards another thread may own the place. So rule out what would fail. */
    const uintptr_t address_space = 1ULL << FRAME_ADDRESS_BITS;
    begin_call();
    if ((uintptr_t)address % sys_page_size() == 0 && size < address_space / 2)
        note_unmapped((uintptr_t)address, whole_pages(size));
    int result = next.munmap(address, size);
    end_call();
    return result;
}

EXPORT void *mremap(void *address, size_t old_size, size_t new_size, int flags, ...)
{
    va_list rest;
    va_start(rest, flags);
    void *target = flags & (MREMAP_FIXED | MREMAP_DONTUNMAP) ? va_arg(rest, void *) : NULL;
    va_end(rest);

    struct visit visit;
    if (!profiler_enter(&visit))
        return resolved_next()->mremap(address, old_size, new_size, flags, target);
    void *moved = mappings_remap(
        (struct remapping){address, whole_pages(old_size), whole_pages(new_size), flags, target});
    if (moved == MAP_FAILED)
        visit.saved_errno = errno;
    profiler_leave(&visit);
    monitor_poll(recorder_clock());
    return moved;
}

EXPORT int mprotect(void *address, size_t size, int protection)
{
    int result = begin_call()->mprotect(address, size, protection);
    struct visit visit;
    if (result == 0 && profiler_enter(&visit)) {
        uintptr_t start = (uintptr_t)address;
        mappings_protect(start, start + whole_pages(size), protection != PROT_NONE);
        profiler_leave(&visit);
    }
    end_call();
    return result;
}

static void note_break(const char *old, const char *new)
{
    if (new > old)
        note_mapped((uintptr_t)old, new - old, true);
    else if (new < old)
        note_unmapped((uintptr_t) new, old - new);
}

EXPORT void *sbrk(intptr_t change)
{
    char *old = begin_call()->sbrk(change);
    if (old != (void *)-1)
        note_break(old, old + change);
    end_call();
    return old;
}

EXPORT int brk(void *end)
{
    const char *old = begin_call()->sbrk(0);
    int result = next.brk(end);
    if (result == 0)
        note_break(old, next.sbrk(0));
    end_call();
    return result;
}
