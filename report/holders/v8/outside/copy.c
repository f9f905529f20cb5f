#include "report/holders/v8/outside/copy.h"

#include <sys/mman.h>
#include <sys/param.h>

enum { HEADER_WORDS = 10, LARGEST_HEADER = 128 << 10, SURVEYED_PAGES = 256 };

uint64_t copy_range(const struct target *target, struct range range, char *bytes)
{
    uint64_t failed = 0;
    for (uint64_t at = range.start; at < range.end;) {
        const struct mapping *mapping = target_mapping(target, at);
        if (!mapping)
            return failed + range.end - at;
        uint64_t first = rounddown(at, PAGE_BYTES);
        uint64_t end =
            MIN(MIN(range.end, mapping->end), first + SURVEYED_PAGES * (uint64_t)PAGE_BYTES);
        size_t count = howmany(end - first, PAGE_BYTES);
        uint8_t states[SURVEYED_PAGES];
        target->kind->survey(target, mapping, first, count, states);
        for (size_t i = 0, next; i < count; i = next) {
            for (next = i + 1; next < count && states[next] == states[i];)
                next++;
            size_t size = MIN(first + next * PAGE_BYTES, end) - at;
            if (states[i] != PAGE_ABSENT)
                failed += size - target->kind->read(target, at, bytes + (at - range.start), size,
                                                    states[i]);
            at += size;
        }
    }
    return failed;
}

static bool read_words(const struct target *target, uint64_t address, uint64_t words[HEADER_WORDS])
{
    memset(words, 0, HEADER_WORDS * sizeof *words);
    struct range range = {address, address + HEADER_WORDS * sizeof *words};
    return address < ADDRESS_LIMIT && copy_range(target, range, (char *)words) == 0;
}

static bool read_header(const struct target *target, const struct chunk_layout *layout,
                        uint64_t address, struct chunk *chunk)
{
    uint64_t words[HEADER_WORDS];
    if (!read_words(target, address, words) ||
        (layout->is_apart && !read_words(target, words[1], words)))
        return false;
    *chunk = (struct chunk){
        address, {words[layout->area_start], words[layout->area_end]}, .heap = words[layout->heap]};
    uint64_t size = words[layout->size], used = chunk->area.end - address;
    return chunk->area.start > address && chunk->area.start - address < LARGEST_HEADER &&
           chunk->area.start < chunk->area.end && size % PAGE_BYTES == 0 && size >= used &&
           size - used < LARGEST_HEADER && size >> 36 == 0 &&
           target_mapping(target, chunk->area.end - 1);
}

/* Returns the room that their copies need. */
static uint64_t list_chunks(struct heap_copy *copy, const struct target *target,
                            const struct layout *layout)
{
    uint64_t room = 0, next = 0;
    copy->chunks.count = 0;
    array_each(mapping, &target->mappings) {
        bool is_in_core = target->proc_id || mapping->core_size > 0;
        if (!mapping->is_readable || !is_in_core || (mapping->path[0] && !mapping->is_shared))
            continue;
        uint64_t end =
            target->proc_id ? mapping->end : MIN(mapping->end, mapping->start + mapping->core_size);
        for (uint64_t at = roundup(MAX(mapping->start, next), CHUNK_ALIGNMENT); at < end;) {
            struct chunk chunk;
            if (read_header(target, &layout->chunk, at, &chunk)) {
                array_push(&copy->chunks, chunk);
                room += roundup(chunk.area.end - at, PAGE_BYTES);
                next = chunk.area.end;
            }
            at = roundup(MAX(at + 1, next), CHUNK_ALIGNMENT);
        }
    }
    return room;
}

/* Faulting our own pages in takes longer than the copy, so that is done before the pause. */
static struct range add_pool(struct heap_copy *copy, uint64_t size, bool is_early)
{
    size = MAX(size, PAGE_BYTES);
    char *pool = mmap(NULL, size, PROT_READ | PROT_WRITE,
                      MAP_PRIVATE | MAP_ANONYMOUS | MAP_NORESERVE, -1, 0);
    if (pool == MAP_FAILED)
        out_of_memory();
    madvise(pool, size, MADV_HUGEPAGE);
    for (uint64_t at = 0; is_early && at < size; at += PAGE_BYTES)
        ((volatile char *)pool)[at] = 0;
    struct range range = {(uintptr_t)pool, (uintptr_t)pool + size};
    array_push(&copy->pools, range);
    return range;
}

static void copy_chunks(struct heap_copy *copy, const struct target *target, uint64_t needed,
                        struct range pool)
{
    array_each(chunk, &copy->chunks) {
        uint64_t size = roundup(chunk->area.end - chunk->address, PAGE_BYTES);
        if (size > pool.end - pool.start)
            pool = add_pool(copy, needed, false);
        chunk->bytes = (char *)pool.start;
        pool.start += size;
        needed -= size;
        copy->unread +=
            copy_range(target, (struct range){chunk->address, chunk->area.end}, chunk->bytes);
    }
}

static void copy_isolates(struct heap_copy *copy, const struct target *target)
{
    struct map heaps = {0};
    array_each(chunk, &copy->chunks) {
        bool added;
        chunk->isolate = map_intern(&heaps, &chunk->heap, sizeof chunk->heap, &added);
        if (!added)
            continue;
        array_push(&copy->isolates, (struct isolate){.heap = chunk->heap});
        if (chunk->heap && !copy_isolate(array_last(&copy->isolates), target))
            array_last(&copy->isolates)->heap = 0;
    }
    map_free(&heaps);
}

static void index_chunks(struct heap_copy *copy)
{
    copy->table = xcalloc(CHUNK_TABLE_SIZE, sizeof *copy->table);
    array_each(chunk, &copy->chunks) {
        uint32_t **table = &copy->table[chunk->address >> (CHUNK_BITS + CHUNK_TABLE_BITS)];
        if (!*table)
            *table = xcalloc(CHUNK_TABLE_SIZE, sizeof **table);
        (*table)[(chunk->address >> CHUNK_BITS) % CHUNK_TABLE_SIZE] =
            chunk - copy->chunks.items + 1;
    }
}

bool copy_heaps(struct heap_copy *copy, struct target *target, const struct layout *layout,
                struct copy_hook hook, struct error *error)
{
    bool is_running = target->kind->pause != NULL;
    uint64_t needed = list_chunks(copy, target, layout);
    struct range pool = add_pool(copy, needed, is_running);
    if (is_running) {
        if (!target->kind->pause(target, error))
            return false;
        needed = list_chunks(copy, target, layout);
    }
    copy_chunks(copy, target, needed, pool);
    copy_isolates(copy, target);
    hook.run(hook.context);
    if (is_running && !target->kind->resume(target, error))
        return false;
    index_chunks(copy);
    return true;
}

void heap_copy_free(struct heap_copy *copy)
{
    array_each(pool, &copy->pools)
        munmap((void *)pool->start, pool->end - pool->start);
    array_each(isolate, &copy->isolates) {
        array_free(&isolate->fields.words);
        array_free(&isolate->stack.words);
        array_free(&isolate->cached);
        array_free(&isolate->handles);
    }
    for (size_t i = 0; copy->table && i < CHUNK_TABLE_SIZE; i++)
        free(copy->table[i]);
    free(copy->table);
    array_free(&copy->chunks);
    array_free(&copy->isolates);
    array_free(&copy->pools);
    *copy = (struct heap_copy){0};
}
