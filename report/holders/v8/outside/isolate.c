/* What an isolate has outside its heap. No constant says where, so its parts are known by how they
 * point at each other:
 *
 *   Isolate: roots ... Heap ... global_handles_ -> GlobalHandles: isolate_ ... regular_nodes_
 *                                                     ^                            v
 *   NodeBlock: 256 nodes, next_, global_handles_ -----'    NodeSpace: global_handles_, first_block_
 */
#include "report/holders/v8/outside/copy.h"

#include <sys/param.h>

enum {
    MOST_BEFORE_HEAP = 256 << 10,
    MOST_AFTER_HEAP = 32 << 10,
    FIELDS_AFTER_HANDLES = 2 << 10,
    HELPER_WORDS = 12,
    LARGEST_STACK = 64 << 20,
    BLOCK_NODES = 256,
    NODE_STATE_MASK = 3,
    NODE_STRONG = 1,
    NODE_WEAK = 2,
};

struct handle_block {
    struct {
        uint64_t object;
        uint16_t class_id;
        uint8_t index, flags;
        uint64_t parameter, callback;
    } nodes[BLOCK_NODES];
    uint64_t next, owner;
};

/* Only from malloc's memory: reading a file's pages would bring them into the process. */
static bool read_struct(const struct target *target, uint64_t address, void *bytes, size_t size)
{
    const struct mapping *mapping = address % WORD_SIZE ? NULL : target_mapping(target, address);
    memset(bytes, 0, size);
    return mapping && mapping->is_writable && !mapping->path[0] &&
           copy_range(target, (struct range){address, address + size}, bytes) == 0;
}

static void copy_words(struct words_copy *copy, const struct target *target, struct range range)
{
    copy->address = range.start = rounddown(range.start, WORD_SIZE);
    copy->words.count = (range.end - range.start) / WORD_SIZE;
    range.end = range.start + copy->words.count * WORD_SIZE;
    array_reserve(&copy->words, copy->words.count + 1);
    memset(copy->words.items, 0, range.end - range.start);
    copy_range(target, range, (char *)copy->words.items);
}

/* Returns the first block, or 0 if the helper is not the GlobalHandles. */
static uint64_t first_handle_block(const struct target *target, uint64_t address,
                                   const uint64_t helper[HELPER_WORDS])
{
    enum { LAST_PLACE = 3 };
    struct handle_block block;
    for (size_t i = 1; i <= LAST_PLACE; i++) {
        uint64_t space[2];
        if (read_struct(target, helper[i], space, sizeof space) && space[0] == address &&
            read_struct(target, space[1], &block, sizeof block) && block.owner == address &&
            block.nodes[BLOCK_NODES - 1].index == BLOCK_NODES - 1)
            return space[1];
    }
    return 0;
}

static void copy_handles(struct isolate *isolate, const struct target *target, uint64_t address)
{
    struct map seen = {0};
    struct handle_block block;
    for (bool is_new; read_struct(target, address, &block, sizeof block); address = block.next) {
        map_intern(&seen, &address, sizeof address, &is_new);
        if (!is_new)
            break;
        for (size_t i = 0; i < BLOCK_NODES; i++) {
            unsigned state = block.nodes[i].flags & NODE_STATE_MASK;
            if (state == NODE_STRONG || state == NODE_WEAK)
                array_push(&isolate->handles,
                           (struct handle){address + i * sizeof *block.nodes, block.nodes[i].object,
                                           state == NODE_WEAK});
        }
    }
    map_free(&seen);
}

/* The part that is in use. A thread's control block lies above it, and then maybe another's. */
static struct range stack_of(const struct target *target, const struct thread *thread)
{
    uint64_t top = thread->registers[STACK_REGISTER];
    const struct mapping *mapping = target_mapping(target, top);
    uint64_t end = mapping ? MIN(mapping->end, top + LARGEST_STACK) : top;
    return (struct range){top, thread->pointer > top ? MIN(end, thread->pointer) : end};
}

/* An isolate knows the limits of its thread's stack, and where its frames begin and end. */
static void copy_stack(struct isolate *isolate, const struct target *target)
{
    const struct thread *best = NULL;
    size_t most = 0;
    array_each(thread, &target->threads) {
        struct range stack = stack_of(target, thread);
        size_t count = 0;
        array_each(word, &isolate->fields.words)
            count += range_has(stack, *word);
        if (count > most) {
            most = count;
            best = thread;
        }
    }
    if (!best)
        return;
    isolate->thread = best->id;
    memcpy(isolate->registers, best->registers, sizeof isolate->registers);
    copy_words(&isolate->stack, target, stack_of(target, best));
}

bool copy_isolate(struct isolate *isolate, const struct target *target)
{
    if (isolate->heap >= ADDRESS_LIMIT)
        return false;
    struct words_copy *fields = &isolate->fields;
    copy_words(fields, target, (struct range){isolate->heap, isolate->heap + MOST_AFTER_HEAP});
    struct range extent = {0};
    uint64_t helper[HELPER_WORDS];
    for (size_t i = 0; i < fields->words.count && !extent.start; i++) {
        uint64_t address = fields->words.items[i];
        if (!read_struct(target, address, helper, sizeof helper) ||
            isolate->heap - helper[0] > MOST_BEFORE_HEAP)
            continue;
        uint64_t block = first_handle_block(target, address, helper);
        if (block)
            extent =
                (struct range){helper[0], isolate->heap + i * WORD_SIZE + FIELDS_AFTER_HANDLES};
        copy_handles(isolate, target, block);
    }
    if (!extent.start)
        return false;
    for (size_t i = 0; i < (extent.end - isolate->heap) / WORD_SIZE && i < fields->words.count;
         i++) {
        /* The cache of compiled scripts has a table for each kind, and the isolate before each. */
        if (!read_struct(target, fields->words.items[i], helper, sizeof helper))
            continue;
        for (size_t at = 0; helper[0] == extent.start && at + 1 < HELPER_WORDS; at++) {
            if (helper[at] == extent.start)
                array_push(&isolate->cached, helper[at + 1]);
        }
    }
    copy_words(fields, target, extent);
    copy_stack(isolate, target);
    return true;
}
