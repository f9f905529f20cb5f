#include "preload/runtime/v8/askers.h"

#include "preload/base/hash.h"
#include "preload/base/lock.h"
#include "preload/base/pages.h"
#include "preload/base/table.h"
#include "preload/track/runtime.h"

#include <string.h>

enum { CHUNK_SIZE = 64 << 10, CHUNK_LIMIT = 256 };

struct kept_stack {
    uint32_t depth, flags;
    frame_t frames[];
};

struct entry {
    uint64_t key;
    const struct kept_stack *stack;
};

static struct {
    struct lock lock;
    struct table by_hash;
    char *next;
    size_t left, chunks;
} kept;

static const struct kept_stack *copy_of(const struct stack *stack)
{
    size_t size = sizeof(struct kept_stack) + stack->depth * sizeof(frame_t);
    if (size > kept.left) {
        char *chunk = kept.chunks < CHUNK_LIMIT ? pages_get(CHUNK_SIZE) : NULL;
        if (!chunk)
            return NULL;
        kept.chunks++;
        kept.next = chunk;
        kept.left = CHUNK_SIZE;
    }
    struct kept_stack *copy = (struct kept_stack *)kept.next;
    kept.next += size;
    kept.left -= size;
    *copy = (struct kept_stack){stack->depth, stack->flags};
    memcpy(copy->frames, stack->frames, stack->depth * sizeof(frame_t));
    return copy;
}

struct asker asker_keep(const struct stack *stack)
{
    struct asker asker = {.recording = recording_number()};
    uint64_t hash = hash_add(0, asker.recording);
    for (size_t i = 0; i < stack->depth; i++)
        hash = hash_add(hash, stack->frames[i]);
    if (!lock_acquire(&kept.lock))
        return asker;
    struct entry *entry = table_find(&kept.by_hash, sizeof *entry, hash | 1);
    asker.stack = entry ? entry->stack : copy_of(stack);
    if (!entry && asker.stack &&
        (entry = table_insert(&kept.by_hash, sizeof *entry, hash | 1, NULL)))
        entry->stack = asker.stack;
    lock_release(&kept.lock);
    return asker;
}

void asker_append(struct asker asker, struct stack *stack)
{
    if (!asker.stack || asker.recording != recording_number() || (stack->flags & STACK_CUT))
        return;
    stack->flags |= asker.stack->flags;
    for (size_t i = 0; i < asker.stack->depth; i++)
        stack_push(stack, asker.stack->frames[i]);
}
