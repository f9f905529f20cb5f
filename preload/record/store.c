#include "preload/record/store.h"

#include "preload/base/compiler.h"
#include "preload/base/copy.h"
#include "preload/base/pages.h"
#include "preload/base/sys.h"
#include "preload/host/bus_errors.h"
#include "preload/host/failure.h"
#include "preload/host/lineage.h"
#include "preload/host/settings.h"
#include "preload/record/file.h"
#include "preload/record/guard.h"

#include <string.h>

enum { UNSAVED_LIMIT = 1 << 20, RESERVE = 2 << 20 };

static struct store {
    char *memory; /* all of it, until it is saved */
    size_t memory_size;
    struct file_mapping mapping;
    uint64_t size, fixed_size;
    uint64_t reserved_size; /* the file reaches this far, with a hole past `size` */
    bool saved;
    bool lives_on_reserve; /* the file is out of reach, and wholly mapped */
} store;

/* An error of 0 is that of a store into the mapping, which gives no reason. */
static COLD bool failed(long error)
{
    error = error ?: file_check() ?: -ENOSPC;
    if (error == FILE_WAS_TRUNCATED)
        return stop_recording("something else has truncated ", file_path(), 0);
    return stop_recording(error == FILE_WAS_DELETED ? NULL : "cannot write ", file_path(), error);
}

void store_start(size_t fixed_size)
{
    store = (struct store){.fixed_size = fixed_size};
    guard_start(&store.mapping);
}

bool store_is_saved(void)
{
    return store.saved;
}

bool store_is_locked(void)
{
    return store.mapping.is_locked;
}

bool store_can_be_shared(void)
{
    return store.mapping.start && store.mapping.size >= store.fixed_size && !store.reserved_size;
}

uint64_t store_size(void)
{
    return LOAD_RELAXED(store.size);
}

long store_save(void)
{
    if (store.saved)
        return 0;
    store.mapping = (struct file_mapping){.size = store.fixed_size};
    long error = file_create(store.memory, store.size, &store.mapping);
    if (error)
        return error;
    pages_release(store.memory, store.memory_size);
    store.memory = NULL;
    store.memory_size = 0;
    store.saved = true;
    if (lineage.is_first && !settings.quiet && stderr_is_terminal())
        say("recording to ", file_path(), NULL);
    return 0;
}

static void let_go_of_file(void)
{
    if (store.mapping.start)
        SYS(SYS_munmap, store.mapping.start, store.mapping.size);
    file_forget();
    store.mapping = (struct file_mapping){0};
    store.saved = store.lives_on_reserve = false;
    store.reserved_size = 0;
}

bool store_withdraw(void)
{
    if (!store.saved)
        return true;
    if (store.size > UNSAVED_LIMIT ||
        !pages_reserve(&store.memory, &store.memory_size, store.size, 1) ||
        file_read(0, store.memory, store.size) != 0 || file_remove() != 0)
        return false;
    let_go_of_file();
    return true;
}

static bool map_up_to(uint64_t size)
{
    struct file_mapping *mapping = &store.mapping;
    if (!mapping->start || size <= mapping->size)
        return mapping->start;
    long moved = SYS(SYS_mremap, mapping->start, mapping->size, size, MREMAP_MAYMOVE);
    if (sys_failed(moved))
        return false;
    mapping->start = (char *)moved;
    mapping->size = size;
    return true;
}

void store_prepare_for_confinement(void)
{
    if (!store.saved || store.reserved_size)
        return;
    file_keep_open();
    uint64_t size = LESSER(store.size + RESERVE, settings.max_size);
    if (store.mapping.start && file_resize(size) == 0)
        store.reserved_size = size;
}

uint64_t store_capacity(void)
{
    return store.lives_on_reserve ? store.mapping.size
           : store.saved          ? settings.max_size
                                  : LESSER(settings.max_size, UNSAVED_LIMIT);
}

static long run_batch(void *work)
{
    return (*(bool (**)(void))work)();
}

bool store_batch(bool (*work)(void))
{
    if (!store.saved || store.lives_on_reserve)
        return work();
    long result = file_while_open(run_batch, &work);
    if (result >= 0)
        return result;
    if (result == FILE_WAS_TRUNCATED || !store.reserved_size ||
        !map_up_to(GREATER(store.size, store.reserved_size)))
        return failed(result);
    store.lives_on_reserve = true;
    store.mapping.is_in_place = false;
    return work();
}

static bool is_mapped(uint64_t end)
{
    return store.mapping.start && end <= store.mapping.size &&
           (end <= store_size() || store.lives_on_reserve);
}

static bool copy_guarded(void *to, const void *from, size_t size)
{
    return guarded_copy(&(struct iovec){to, size}, &(struct iovec){(void *)from, size}, 1);
}

static bool put(uint64_t offset, const void *bytes, size_t size)
{
    if (!store.saved) {
        if (!pages_reserve(&store.memory, &store.memory_size, offset + size, 1))
            return stop_for_lack_of_memory();
        memcpy(store.memory + offset, bytes, size);
        return true;
    }
    if (is_mapped(offset + size))
        return copy_guarded(store.mapping.start + offset, bytes, size) || failed(0);
    long error = file_write(&(struct file_part){offset, bytes, size}, 1);
    return !error || failed(error);
}

sealed_word store_peek(uint64_t offset)
{
    sealed_word word = 0;
    if (store.saved && is_mapped(offset + sizeof word))
        copy_guarded(&word, store.mapping.start + offset, sizeof word);
    else if (store.saved)
        file_read(offset, &word, sizeof word);
    return word;
}

bool store_publish(uint64_t offset, sealed_word word)
{
    return put(offset, &word, sizeof word);
}

static bool set_size(uint64_t size)
{
    STORE_RELAXED(store.size, size);
    return store_publish(offsetof(struct file_header, file_size), seal(size));
}

bool store_write(uint64_t offset, const void *bytes, size_t size)
{
    return put(offset, bytes, size) && (offset + size <= store.size || set_size(offset + size));
}

bool store_read(uint64_t offset, void *bytes, size_t size)
{
    if (!store.saved) {
        memcpy(bytes, store.memory + offset, size);
        return true;
    }
    if (store.lives_on_reserve)
        return copy_guarded(bytes, store.mapping.start + offset, size) || failed(0);
    long error = file_read(offset, bytes, size);
    return !error || failed(error);
}

static uint64_t extension_end;

/* Written, not only reserved, so that the disk has room for them. */
static bool write_zeros(void)
{
    static char zeros[SMALLEST_PAGE];
    for (uint64_t at = store.size; at < extension_end; at += sizeof zeros) {
        if (!put(at, zeros, LESSER(sizeof zeros, extension_end - at)))
            return false;
    }
    return set_size(extension_end);
}

bool store_extend(uint64_t size)
{
    extension_end = size;
    return size <= store.size || store_batch(write_zeros);
}

static NOINLINE bool commit_carefully(uint64_t offset, const uint8_t *entries, size_t size,
                                      sealed_word word)
{
    const size_t commit = offsetof(struct file_header, commit);
    char *start = store.mapping.start;
    if (store.saved && !start) {
        struct file_part parts[] = {{offset, entries, size}, {commit, &word, sizeof word}};
        long error = file_write(parts, COUNT_OF(parts));
        return !error || failed(error);
    }
    if (!is_mapped(offset + size))
        return put(offset, entries, size) && store_publish(commit, word);
    struct iovec places[] = {{start + offset, size}, {start + commit, sizeof word}};
    struct iovec sources[] = {{(void *)entries, size}, {&word, sizeof word}};
    return guarded_copy(places, sources, COUNT_OF(places)) || failed(0);
}

bool store_commit(uint64_t offset, const uint8_t *entries, size_t size, sealed_word word,
                  uint64_t now)
{
    if (unlikely(!is_mapped(offset + size) || !store.mapping.is_in_place) ||
        !guard_allows_direct_store(now))
        return commit_carefully(offset, entries, size, word);
    struct file_header *header = (struct file_header *)store.mapping.start;
    copy_up((uint8_t *)header + offset, entries, size);
    __atomic_store_n(&header->commit, word, __ATOMIC_RELEASE);
    return likely(!guard_has_caught()) || failed(0);
}

void store_trim(uint64_t size, size_t fixed_size)
{
    if (!store.saved || store.lives_on_reserve || (size == store.size && !store.reserved_size))
        return;
    store.fixed_size = fixed_size;
    map_up_to(fixed_size);
    if (set_size(size) && file_resize(size) == 0)
        store.reserved_size = 0;
}

void store_release(void)
{
    bus_errors_suspend();
    bus_errors_resume();
    let_go_of_file();
    pages_release(store.memory, store.memory_size);
    store = (struct store){0};
}

void store_forget(void)
{
    file_forget();
    store = (struct store){0};
}
