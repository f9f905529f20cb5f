#include "preload/record/store.h"

#include "preload/base/pages.h"
#include "preload/base/sys.h"
#include "preload/host/failure.h"
#include "preload/host/lineage.h"
#include "preload/host/settings.h"
#include "preload/record/file.h"

#include <string.h>

enum { UNSAVED_LIMIT = 1 << 20, RESERVE = 2 << 20 };

static struct {
    char *memory; /* the first `memory_size` bytes, or NULL */
    size_t memory_size;
    size_t fixed_size;
    uint64_t size, capacity;
    bool saved, reserved;
} store;

static bool failed(long error)
{
    return stop_recording("cannot write ", file_path(), error);
}

static bool grew_to(uint64_t size)
{
    if (size <= store.size)
        return true;
    store.size = size;
    return store_publish(offsetof(struct file_header, file_size), seal(size));
}

bool store_start(size_t size)
{
    store.memory = pages_get(UNSAVED_LIMIT);
    if (!store.memory)
        return stop_for_lack_of_memory();
    store.memory_size = UNSAVED_LIMIT;
    store.fixed_size = size;
    store.capacity = settings.max_size;
    return grew_to(size);
}

bool store_is_saved(void)
{
    return store.saved;
}

bool store_save(void)
{
    if (store.saved)
        return true;
    if (is_stopped() || !file_create(store.memory, store.size))
        return false;
    pages_release(store.memory, store.memory_size);
    store.memory = file_map(store.fixed_size);
    store.memory_size = store.memory ? store.fixed_size : 0;
    store.saved = true;
    if (lineage.is_first && !settings.quiet && stderr_is_terminal())
        say("recording to ", file_path(), NULL);
    return true;
}

void store_reserve(void)
{
    if (!store_save() || store.reserved || !store.memory)
        return;
    store.reserved = true;
    uint64_t size = LESSER(store.size + RESERVE, store.capacity);
    if (file_allocate(size) != 0 || !grew_to(size))
        return;
    long moved = SYS(SYS_mremap, store.memory, store.memory_size, size, MREMAP_MAYMOVE);
    if (sys_failed(moved))
        return;
    store.memory = (char *)moved;
    store.memory_size = size;
}

uint64_t store_capacity(void)
{
    if (store.reserved && store.memory_size > store.fixed_size && file_read(0, NULL, 0) != 0)
        store.capacity = store.size = GREATER(store.size, store.memory_size);
    return store.capacity;
}

static bool is_in_memory(uint64_t offset, size_t size)
{
    return offset + size <= store.memory_size;
}

bool store_write(uint64_t offset, const void *bytes, size_t size)
{
    if (unlikely(!is_in_memory(offset, size)) && !store_save())
        return false;
    if (likely(is_in_memory(offset, size))) {
        memcpy(store.memory + offset, bytes, size);
    } else {
        long error = file_write(offset, bytes, size);
        if (error)
            return failed(error);
    }
    return likely(offset + size <= store.size) || grew_to(offset + size);
}

bool store_read(uint64_t offset, void *bytes, size_t size)
{
    if (is_in_memory(offset, size)) {
        memcpy(bytes, store.memory + offset, size);
        return true;
    }
    long error = file_read(offset, bytes, size);
    return !error || stop_recording("cannot read ", file_path(), error);
}

bool store_publish(uint64_t offset, sealed_word word)
{
    if (likely(is_in_memory(offset, sizeof word))) {
        __atomic_store_n((sealed_word *)(store.memory + offset), word, __ATOMIC_RELEASE);
        return true;
    }
    long error = file_write(offset, &word, sizeof word);
    return !error || failed(error);
}

void store_forget(void)
{
    file_forget();
    memset(&store, 0, sizeof store);
}
