#include "preload/record/catalog.h"

#include "format/text.h"
#include "preload/base/hash.h"
#include "preload/base/pages.h"
#include "preload/host/settings.h"
#include "preload/host/thread.h"
#include "preload/record/journal.h"
#include "preload/record/space.h"

enum {
    STACK_LIMIT = 1 << 20,
    ITEM_LIMIT = 3 * STACK_LIMIT,
    FILE_BYTES_PER_STACK = 128,
    RESERVE_SHARE = 4, /* it is a quarter as large as the ordinary room */

    CANDIDATE_CELLS = 1 << 15,
    INNERMOST_FRAMES = 8,
    FIRST_THRESHOLD = 1 << 20,
    THRESHOLD_DOUBLINGS = 20, /* so the last of the reserve goes for a TiB */
};

static struct catalog {
    struct spending repeats; /* on stacks that differ from an earlier one only in their context */
    struct spending when_full;
    uint64_t *candidates; /* live bytes; NULL until the room is used up */
    bool is_full, drops_contexts;
} catalog;

/* What stands in a stack's definition for its thread. */
struct context {
    const char *name, *labels;
    uint64_t hash;
};

static const struct context no_context = {OTHER_NAME, "", 0};

void catalog_start(void)
{
    catalog = (struct catalog){0};
    definitions_start();
}

void catalog_release(void)
{
    pages_release(catalog.candidates, CANDIDATE_CELLS * sizeof *catalog.candidates);
    catalog.candidates = NULL;
    definitions_release();
}

uint32_t catalog_stack_count(void)
{
    return definitions_spending()->stacks;
}

/* About a quarter of the file. */
static struct spending ordinary_room(void)
{
    return (struct spending){LESSER(settings.max_size / FILE_BYTES_PER_STACK, STACK_LIMIT),
                             ITEM_LIMIT, settings.max_size / 4};
}

/* How many whole `parts` of the ordinary room this comes to, by the scarcest measure. */
static uint64_t parts_spent(struct spending spent, uint64_t parts)
{
    struct spending room = ordinary_room();
    return GREATER(spent.stacks * parts / room.stacks,
                   GREATER(spent.items * parts / room.items, spent.bytes * parts / room.bytes));
}

static struct spending spent_since(struct spending before)
{
    const struct spending *now = definitions_spending();
    return (struct spending){now->stacks - before.stacks, now->items - before.items,
                             now->bytes - before.bytes};
}

static bool has_room(void)
{
    /* Their compressed size is not known apart, but it is below the space in use. */
    struct spending spent = *definitions_spending();
    spent.bytes = LESSER(spent.bytes, space_used());
    if (catalog.is_full || (parts_spent(spent, 1) == 0 && !definitions_are_forgotten()))
        return !catalog.is_full;
    catalog.is_full = true;
    catalog.when_full = *definitions_spending();
    catalog.candidates = pages_get(CANDIDATE_CELLS * sizeof *catalog.candidates);
    journal_pair(RECORD_NOTE, NOTE_STACKS_LIMIT,
                 "The program has more stacks than a recording of this HEAPPROF_MAX_SIZE names. A "
                 "later one is counted under " OTHER_NAME " until it holds a MiB or more.");
    return false;
}

frame_t catalog_named_frame(const struct frame_name *name)
{
    return frame_for_name(name, has_room());
}

static uint32_t write_stack(const struct stack *stack, size_t depth, unsigned flags,
                            struct context context, uint64_t hash)
{
    static uint32_t frames[STACK_DEPTH_LIMIT];
    for (size_t i = 0; i < depth; i++) {
        if ((frames[i] = frame_number(stack->frames[i])) == 0)
            return 0;
    }
    uint32_t strings[] = {string_number(context.name), string_number(context.labels),
                          string_number(flags == STACK_OTHER ? NULL : stack->type)};

    struct encoder record = journal_begin(RECORD_STACK);
    const uint8_t *start = record.at;
    put_number(&record, stack->heap);
    put_number(&record, flags);
    for (size_t i = 0; i < COUNT_OF(strings); i++)
        put_number(&record, strings[i]);
    put_number(&record, depth);
    for (size_t i = 0; i < depth; i++)
        put_number(&record, frames[i]);
    return define_stack((struct definition){.hash = hash, .context = (uint32_t)context.hash},
                        &record, start);
}

static uint32_t write_whole(const struct stack *stack, struct context context, uint64_t hash)
{
    return write_stack(stack, stack->depth, stack->flags, context, hash);
}

static uint32_t number_of(uint64_t hash)
{
    const struct definition *found = definition_of(hash);
    return found ? found->number : 0;
}

static uint32_t other_stack(const struct stack *stack)
{
    uint64_t hash = hash_add(hash_add(0, STACK_OTHER), stack->heap);
    return number_of(hash) ?: write_stack(stack, 0, STACK_OTHER, (struct context){0}, hash);
}

static inline uint64_t hash_of(const struct stack *stack, size_t depth, unsigned flags)
{
    uint64_t hash = hash_add(RECORD_STACK, (uint64_t)flags << 32 | stack->heap);
    if (stack->type)
        hash = hash_add_text(hash, stack->type);
    const frame_t *frame = stack->frames, *end = frame + depth;
    if (depth % 2)
        hash = hash_add(hash, *frame++);
    for (; frame != end; frame += 2)
        hash = hash_add_two(hash, frame[0], frame[1]);
    return hash;
}

/* Keeps the keys, so that a label's samples still add up under it. */
static struct context without_values(char labels[static 2 * LABELS_SIZE])
{
    const char separator[] = {LABEL_SEPARATOR, '\0'};
    struct fixed_text text = fixed_text_in(labels, 2 * LABELS_SIZE);
    for (const char *label = this_thread.labels; *label; label += strspn(label, separator)) {
        append(&text, text.size ? separator : "");
        append_sized(&text, label, strcspn(label, "=") + 1);
        append(&text, OTHER_NAME);
        label += strcspn(label, separator);
    }
    return (struct context){OTHER_NAME, labels, hash_add_text(0, labels)};
}

static uint32_t repeated_stack(const struct stack *stack, struct context context, uint64_t hash)
{
    static char labels[2 * LABELS_SIZE];
    uint32_t number = number_of(hash_add(hash, context.hash));
    if (number)
        return number;
    if (parts_spent(catalog.repeats, 2) > 0) {
        if (!catalog.drops_contexts)
            journal_pair(RECORD_NOTE, NOTE_CONTEXTS_LIMIT,
                         "The program has more thread names or label values than a recording of "
                         "this HEAPPROF_MAX_SIZE tells apart. Later ones are shown as " OTHER_NAME
                         ", and their functions are still named.");
        catalog.drops_contexts = true;
        context = without_values(labels);
        number = number_of(hash_add(hash, context.hash));
    }
    if (number || !has_room())
        return number;
    struct spending before = *definitions_spending();
    number = write_whole(stack, context, hash_add(hash, context.hash));
    struct spending cost = spent_since(before);
    catalog.repeats =
        (struct spending){catalog.repeats.stacks + cost.stacks, catalog.repeats.items + cost.items,
                          catalog.repeats.bytes + cost.bytes};
    return number;
}

/* Returns false, and counts the bytes, unless they make it enough. */
static bool holds_enough(uint64_t hash, uint64_t bytes, uint16_t *cell)
{
    uint64_t doublings =
        parts_spent(spent_since(catalog.when_full), (uint64_t)RESERVE_SHARE * THRESHOLD_DOUBLINGS);
    uint64_t *held = &catalog.candidates[hash % CANDIDATE_CELLS];
    if (doublings < THRESHOLD_DOUBLINGS && *held + bytes >= (uint64_t)FIRST_THRESHOLD << doublings)
        return true;
    *held += bytes;
    *cell = held - catalog.candidates + 1;
    return false;
}

static uint32_t candidate_stack(const struct stack *stack, uint64_t hash, uint64_t bytes,
                                struct candidacy *candidacy)
{
    uint64_t whole = hash_add(hash, no_context.hash);
    uint32_t number = number_of(whole);
    if (number || !catalog.candidates || definitions_are_forgotten())
        return number ?: other_stack(stack);
    if (holds_enough(whole, bytes, &candidacy->whole))
        return write_whole(stack, no_context, whole);
    if (stack->depth <= INNERMOST_FRAMES)
        return other_stack(stack);
    uint64_t innermost = hash_add(hash_of(stack, INNERMOST_FRAMES, STACK_CUT), no_context.hash);
    number = number_of(innermost);
    if (!number && holds_enough(innermost, bytes, &candidacy->innermost))
        number = write_stack(stack, INNERMOST_FRAMES, STACK_CUT, no_context, innermost);
    return number ?: other_stack(stack);
}

static NOINLINE uint32_t unusual_stack(const struct stack *stack, uint64_t hash, uint64_t bytes,
                                       struct candidacy *candidacy)
{
    struct context context = {this_thread.name, this_thread.labels, this_thread.context_hash};
    uint32_t number = definition_of(hash) ? repeated_stack(stack, context, hash)
                      : has_room()        ? write_whole(stack, context, hash)
                                          : 0;
    return number ?: candidate_stack(stack, hash, bytes, candidacy);
}

uint64_t catalog_hash(const struct stack *stack)
{
    return hash_of(stack, stack->depth, stack->flags);
}

uint32_t catalog_stack(const struct stack *stack, uint64_t hash, uint64_t bytes,
                       struct candidacy *candidacy)
{
    const struct definition *first = definition_of(hash);
    *candidacy = (struct candidacy){0};
    if (likely(first && first->context == (uint32_t)this_thread.context_hash))
        return first->number;
    return unusual_stack(stack, hash, bytes, candidacy);
}

void catalog_withdraw(struct candidacy candidacy, uint64_t bytes)
{
    if (unlikely(candidacy.whole))
        catalog.candidates[candidacy.whole - 1] -= bytes;
    if (unlikely(candidacy.innermost))
        catalog.candidates[candidacy.innermost - 1] -= bytes;
}
