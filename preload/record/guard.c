#include "preload/record/guard.h"

#include "preload/base/compiler.h"
#include "preload/base/sys.h"
#include "preload/host/lineage.h"

#include <string.h>

/* A leaky bucket, in microseconds: each store fills it by a period, and time drains it. */
enum { PERIOD_US = 100, BURST_US = 256 * PERIOD_US };

static uint64_t last_store, level;

void guard_start(void)
{
    last_store = level = 0;
}

bool guard_is_affordable(uint64_t now)
{
    uint64_t gap = now - last_store;
    last_store = now;
    level = LESSER(level - LESSER(gap, level) + PERIOD_US, BURST_US);
    return gap >= PERIOD_US || level < BURST_US - PERIOD_US;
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

bool guarded_copy(const struct iovec *places, size_t count, const void *bytes)
{
    struct iovec source = {(void *)bytes, 0};
    for (size_t i = 0; i < count; i++)
        source.iov_len += places[i].iov_len;
    long copied = SYS(SYS_process_vm_readv, lineage.pid, places, count, &source, 1);
    if (copied >= 0 || copied == -EFAULT)
        return copied == (long)source.iov_len;
    for (size_t i = 0, done = 0; i < count; done += places[i++].iov_len) {
        if (!probe_and_copy(places[i], (const char *)bytes + done))
            return false;
    }
    return true;
}
