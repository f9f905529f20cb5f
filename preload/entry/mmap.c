/* The calls that make and change mappings. glibc's own malloc and threads use inner names, so only
 * what the program, its runtime or another allocator asks for arrives here. */
#include "format/extents.h"
#include "preload/base/sys.h"
#include "preload/host/failure.h"
#include "preload/host/next.h"
#include "preload/host/signals.h"
#include "preload/record/recorder.h"
#include "preload/track/mappings.h"
#include "preload/track/monitor.h"
#include "preload/track/profiler.h"
#include "preload/track/shortage.h"

#include <linux/magic.h>
#include <stdarg.h>
#include <sys/sysmacros.h>
#include <sys/vfs.h>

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

static void note_mapped(uintptr_t start, size_t size, bool accessible, bool is_shared)
{
    struct visit visit;
    if (profiler_enter(&visit)) {
        mappings_add(start, start + size, accessible, is_shared);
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

static bool is_shared(int flags)
{
    return (flags & MAP_TYPE) != MAP_PRIVATE;
}

/* memfd_create and shm_open make files on a tmpfs. A private mapping of one is mostly code. */
static bool maps_memory(int flags, int file)
{
    enum { MEMORY_DEVICES = 1, ZERO_DEVICE = 5 };
    struct stat status;
    struct statfs system = {0};
    if (flags & MAP_ANONYMOUS)
        return true;
    if (!profiler_has_started() || is_stopped() || !sys_fstat(file, &status))
        return false;
    if (S_ISCHR(status.st_mode))
        return status.st_rdev == makedev(MEMORY_DEVICES, ZERO_DEVICE);
    return S_ISREG(status.st_mode) && is_shared(flags) && SYS(SYS_fstatfs, file, &system) == 0 &&
           (system.f_type == TMPFS_MAGIC || system.f_type == HUGETLBFS_MAGIC);
}

static void note_failure(size_t size)
{
    if (errno == ENOMEM)
        shortage_refused(HEAP_MMAP, size);
}

EXPORT void *mmap(void *address, size_t size, int protection, int flags, int file, off_t offset)
{
    void *mapping = begin_call()->mmap(address, size, protection, flags, file, offset);
    /* Huge pages come from a pool of their own, and programs ask just to learn if there is one. */
    if (mapping == MAP_FAILED && !(flags & MAP_HUGETLB))
        note_failure(size);
    if (mapping != MAP_FAILED && maps_memory(flags, file))
        note_mapped((uintptr_t)mapping, whole_pages(size), protection != PROT_NONE,
                    is_shared(flags));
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
    /* The last chance to see whether it was written. */
    if (size >= SMALLEST_GIANT && profiler_has_started() && !is_stopped())
        monitor_poll(recorder_clock());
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
    if (moved == MAP_FAILED && (flags & MREMAP_MAYMOVE))
        note_failure(new_size);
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
    /* This is how a runtime commits what it has reserved. */
    if (result != 0 && (protection & PROT_WRITE))
        note_failure(size);
    end_call();
    return result;
}

/* What MADV_DONTNEED gives back shows in the page map. What MADV_FREE does, does not. */
EXPORT int madvise(void *address, size_t size, int advice)
{
    if (advice != MADV_FREE)
        return resolved_next()->madvise(address, size, advice);
    int result = begin_call()->madvise(address, size, advice);
    struct visit visit;
    if (result == 0 && profiler_enter(&visit)) {
        mappings_free_lazily((uintptr_t)address, (uintptr_t)address + whole_pages(size));
        profiler_leave(&visit);
    }
    end_call();
    return result;
}

EXPORT void *shmat(int id, const void *address, int flags)
{
    void *segment = begin_call()->shmat(id, address, flags);
    struct visit visit;
    if (segment != (void *)-1 && profiler_enter(&visit)) {
        struct shmid_ds status = {0};
        if (SYS(SYS_shmctl, id, IPC_STAT, &status) == 0 && segment)
            mappings_attach((uintptr_t)segment, (uintptr_t)segment + whole_pages(status.shm_segsz));
        profiler_leave(&visit);
    }
    end_call();
    return segment;
}

EXPORT int shmdt(const void *address)
{
    struct visit visit;
    begin_call();
    if (profiler_enter(&visit)) {
        mappings_detach((uintptr_t)address);
        profiler_leave(&visit);
    }
    int result = next.shmdt(address);
    end_call();
    return result;
}

static void note_break(const char *old, const char *new)
{
    if (new > old)
        note_mapped((uintptr_t)old, new - old, true, false);
    else if (new < old)
        note_unmapped((uintptr_t) new, old - new);
}

EXPORT void *sbrk(intptr_t change)
{
    char *old = begin_call()->sbrk(change);
    if (old != (void *)-1)
        note_break(old, old + change);
    else if (change > 0)
        note_failure(change);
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
