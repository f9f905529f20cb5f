/* A preload that counts, for each pid, the bytes that the malloc family hands out. The counts are
 * in the file named by COUNTER_FILE: 64-bit words, indexed by pid. Put it behind the profiler. */
#include <errno.h>
#include <fcntl.h>
#include <malloc.h>
#include <stdint.h>
#include <stdlib.h>
#include <sys/mman.h>
#include <unistd.h>

enum { PID_LIMIT = 1 << 22 };

void *__libc_malloc(size_t), *__libc_calloc(size_t, size_t), *__libc_realloc(void *, size_t);
void *__libc_memalign(size_t, size_t), *__libc_valloc(size_t), *__libc_pvalloc(size_t);

static uint64_t *counts, before_constructor;

__attribute__((constructor)) static void open_counts(void)
{
    const char *path = getenv("COUNTER_FILE");
    int file = path ? open(path, O_RDWR) : -1;
    counts = mmap(NULL, PID_LIMIT * sizeof *counts, PROT_READ | PROT_WRITE, MAP_SHARED, file, 0);
    if (counts == MAP_FAILED)
        abort();
    close(file);
    counts[getpid()] += before_constructor;
}

static void *counted(void *block, size_t size)
{
    if (block)
        __atomic_add_fetch(counts ? &counts[getpid()] : &before_constructor, size,
                           __ATOMIC_RELAXED);
    return block;
}

void *malloc(size_t size)
{
    return counted(__libc_malloc(size), size);
}

void *calloc(size_t count, size_t size)
{
    return counted(__libc_calloc(count, size), count * size);
}

void *realloc(void *block, size_t size)
{
    return counted(__libc_realloc(block, size), size);
}

void *memalign(size_t alignment, size_t size)
{
    return counted(__libc_memalign(alignment, size), size);
}

void *aligned_alloc(size_t alignment, size_t size)
{
    return counted(__libc_memalign(alignment, size), size);
}

void *valloc(size_t size)
{
    return counted(__libc_valloc(size), size);
}

void *pvalloc(size_t size)
{
    return counted(__libc_pvalloc(size), size);
}

int posix_memalign(void **result, size_t alignment, size_t size)
{
    if (alignment < sizeof(void *) || (alignment & (alignment - 1)))
        return EINVAL;
    void *block = counted(__libc_memalign(alignment, size), size);
    if (block)
        *result = block;
    return block ? 0 : ENOMEM;
}
