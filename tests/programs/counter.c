/* A preload that counts, for each pid, the bytes that the malloc family hands out, and those of
 * them that the same process frees. The counts are in the file named by COUNTER_FILE: pairs of
 * 64-bit words, indexed by pid. Put it behind the profiler. */
#include <errno.h>
#include <fcntl.h>
#include <malloc.h>
#include <pthread.h>
#include <stdbool.h>
#include <stdint.h>
#include <stdlib.h>
#include <sys/mman.h>
#include <unistd.h>

enum { PID_LIMIT = 1 << 22 };

void *__libc_malloc(size_t), *__libc_calloc(size_t, size_t), *__libc_realloc(void *, size_t);
void *__libc_memalign(size_t, size_t), *__libc_valloc(size_t), *__libc_pvalloc(size_t);
void __libc_free(void *);

struct counts {
    uint64_t allocated, freed;
};

/* The last bytes of each block. One that came from libc directly has none. */
struct trailer {
    uint64_t size;
    uint32_t pid, check;
};

static struct counts *counts, before_constructor;
static int *known_pid; /* wiped in a child; a sandbox may forbid asking again */

static int own_pid(void)
{
    if (known_pid && !*known_pid)
        *known_pid = getpid();
    return known_pid ? *known_pid : getpid();
}

static void learn_pid(void)
{
    own_pid();
}

__attribute__((constructor)) static void open_counts(void)
{
    const char *path = getenv("COUNTER_FILE");
    int file = path ? open(path, O_RDWR) : -1;
    counts = mmap(NULL, PID_LIMIT * sizeof *counts, PROT_READ | PROT_WRITE, MAP_SHARED, file, 0);
    known_pid = mmap(NULL, 1, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
    if (counts == MAP_FAILED || madvise(known_pid, 1, MADV_WIPEONFORK) != 0 ||
        pthread_atfork(NULL, NULL, learn_pid) != 0)
        abort();
    close(file);
    counts[own_pid()].allocated += before_constructor.allocated;
    counts[own_pid()].freed += before_constructor.freed;
}

static struct counts *own_counts(void)
{
    return counts ? &counts[own_pid()] : &before_constructor;
}

/* By the word before the block, since malloc_usable_size is replaced below. */
static struct trailer *trailer_of(void *block)
{
    enum { FLAGS = 7, IS_MAPPED = 2 };
    size_t word = ((size_t *)block)[-1];
    size_t usable = (word & ~(size_t)FLAGS) - sizeof word * (word & IS_MAPPED ? 2 : 1);
    return (struct trailer *)((char *)block + usable) - 1;
}

static uint32_t check_of(const void *block, size_t size)
{
    return (((uintptr_t)block ^ size) * 0x9e3779b97f4a7c15 >> 32) | 1;
}

static size_t padded(size_t size)
{
    return size > PTRDIFF_MAX ? size : size + sizeof(struct trailer);
}

static void *counted(void *block, size_t size)
{
    if (block) {
        *trailer_of(block) = (struct trailer){size, own_pid(), check_of(block, size)};
        __atomic_add_fetch(&own_counts()->allocated, size, __ATOMIC_RELAXED);
    }
    return block;
}

static struct trailer take_trailer(void *block)
{
    if (!block || trailer_of(block)->check != check_of(block, trailer_of(block)->size))
        return (struct trailer){0};
    struct trailer trailer = *trailer_of(block);
    trailer_of(block)->check = 0;
    return trailer;
}

static void count_free(struct trailer trailer)
{
    if (trailer.check && trailer.pid == (uint32_t)own_pid())
        __atomic_add_fetch(&own_counts()->freed, trailer.size, __ATOMIC_RELAXED);
}

size_t malloc_usable_size(void *block)
{
    return block ? (char *)trailer_of(block) - (char *)block : 0;
}

void free(void *block)
{
    count_free(take_trailer(block));
    __libc_free(block);
}

void *malloc(size_t size)
{
    return counted(__libc_malloc(padded(size)), size);
}

void *calloc(size_t count, size_t size)
{
    if (__builtin_mul_overflow(count, size, &size))
        size = SIZE_MAX;
    return counted(__libc_calloc(1, padded(size)), size);
}

void *realloc(void *block, size_t size)
{
    struct trailer old = take_trailer(block);
    bool only_frees = block && size == 0;
    void *resized = __libc_realloc(block, only_frees ? 0 : padded(size));
    if (resized || only_frees)
        count_free(old);
    else if (old.check)
        *trailer_of(block) = old;
    return counted(resized, size);
}

void *memalign(size_t alignment, size_t size)
{
    return counted(__libc_memalign(alignment, padded(size)), size);
}

void *aligned_alloc(size_t alignment, size_t size)
{
    return counted(__libc_memalign(alignment, padded(size)), size);
}

void *valloc(size_t size)
{
    return counted(__libc_valloc(padded(size)), size);
}

void *pvalloc(size_t size)
{
    return counted(__libc_pvalloc(size > PTRDIFF_MAX ? size : size + getpagesize()), size);
}

int posix_memalign(void **result, size_t alignment, size_t size)
{
    if (alignment < sizeof(void *) || (alignment & (alignment - 1)))
        return EINVAL;
    void *block = counted(__libc_memalign(alignment, padded(size)), size);
    if (block)
        *result = block;
    return block ? 0 : ENOMEM;
}
