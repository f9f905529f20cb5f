#include "preload/record/guard.h"

#include "preload/base/compiler.h"
#include "preload/base/sys.h"
#include "preload/host/bus_errors.h"
#include "preload/host/lineage.h"
#include "preload/host/settings.h"
#include "preload/host/thread.h"

#include <string.h>

/* A leaky bucket, in microseconds: each store fills it by a period, and time drains it. */
enum { PERIOD_US = 1000, BURST_US = 256 * PERIOD_US };

/* Every program's first samples come fast, and few are worth a handler for that moment: the kernel
 * copies them, unless every block is a sample. */
enum { START_US = 100 * 1000, STORES_BETWEEN_CHECKS = 256 };

static struct guard {
    const struct file_mapping *mapping;
    uint64_t last_store, level;
    bool has_caught;
} guard;

/* A thread can block the signal, and a library can replace the handler unseen. */
static __thread uint16_t stores_until_check;
static __thread bool is_covered;

void guard_start(const struct file_mapping *mapping)
{
    guard = (struct guard){.mapping = mapping};
}

static bool rescue(void *address)
{
    const struct file_mapping *mapping = guard.mapping;
    if (!this_thread.inside || (size_t)((char *)address - mapping->start) >= mapping->size)
        return false;
    STORE_RELAXED(guard.has_caught, true);
    return !sys_failed(SYS(SYS_mmap, mapping->start, mapping->size, PROT_READ | PROT_WRITE,
                           MAP_PRIVATE | MAP_ANONYMOUS | MAP_FIXED, -1));
}

bool guard_has_caught(void)
{
    __atomic_signal_fence(__ATOMIC_SEQ_CST);
    return LOAD_RELAXED(guard.has_caught);
}

bool guard_allows_direct_store(uint64_t now)
{
    uint64_t gap = now - guard.last_store;
    guard.last_store = now;
    guard.level = LESSER(guard.level - LESSER(gap, guard.level) + PERIOD_US, BURST_US);
    if (gap >= PERIOD_US || guard.level < BURST_US - PERIOD_US)
        return false;
    if (now < START_US && settings.interval != 1)
        return false;
    if (unlikely(stores_until_check-- == 0 || (is_covered && !bus_errors_are_caught()))) {
        stores_until_check = STORES_BETWEEN_CHECKS;
        is_covered = bus_errors_catch(rescue);
    }
    /* Whoever asks for every block would wait five times as long. */
    return is_covered || settings.interval == 1;
}

static bool probe(const void *start, size_t size, bool (*is_usable)(uintptr_t))
{
    uintptr_t at = (uintptr_t)start, end = at + size;
    while (at < end && is_usable(at))
        at = (at | (SMALLEST_PAGE - 1)) + 1;
    return at >= end;
}

/* Where a sandbox or an emulator lacks the call. The file can still be cut right after a probe. */
static bool probe_and_copy(struct iovec place, const char *bytes)
{
    if (!probe(bytes, place.iov_len, sys_is_readable) ||
        !probe(place.iov_base, place.iov_len, sys_is_writable))
        return false;
    uint64_t word;
    if (place.iov_len == sizeof word && (uintptr_t)place.iov_base % sizeof word == 0) {
        memcpy(&word, bytes, sizeof word);
        __atomic_store_n((uint64_t *)place.iov_base, word, __ATOMIC_RELEASE);
    } else {
        memcpy(place.iov_base, bytes, place.iov_len);
    }
    return true;
}

bool guarded_copy(const struct iovec *places, const struct iovec *sources, size_t count)
{
    size_t size = 0;
    for (size_t i = 0; i < count; i++)
        size += places[i].iov_len;
    long copied = SYS(SYS_process_vm_readv, lineage.pid, places, count, sources, count);
    if (copied >= 0 || copied == -EFAULT)
        return copied == (long)size;
    for (size_t i = 0; i < count; i++) {
        if (!probe_and_copy(places[i], sources[i].iov_base))
            return false;
    }
    return true;
}
