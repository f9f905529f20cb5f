#include "report/holders/v8/outside/marking.h"

#if defined(__x86_64__)
enum { FRAME_REGISTER = 6 };
#else
enum { FRAME_REGISTER = 29 };
#endif

struct mark_bit {
    struct chunk_marks *marks;
    size_t group;
    uint64_t bit;
};

static struct mark_bit mark_of(const struct marking *marking, struct object object)
{
    size_t word = object.value % CHUNK_ALIGNMENT / WORD_SIZE;
    return (struct mark_bit){&marking->marks[object.chunk - marking->memory->copy.chunks.items],
                             word / 64, 1ULL << word % 64};
}

static bool is_marked(const struct marking *marking, struct object object)
{
    struct mark_bit mark = mark_of(marking, object);
    return mark.marks->live[mark.group] & mark.bit;
}

uint32_t node_of(const struct marking *marking, struct object object)
{
    if (!object.value || !is_marked(marking, object))
        return NO_NODE;
    struct mark_bit mark = mark_of(marking, object);
    return mark.marks->before[mark.group] +
           __builtin_popcountll(mark.marks->live[mark.group] & (mark.bit - 1));
}

static void reach(struct marking *marking, tagged value)
{
    const struct v8_memory *memory = marking->memory;
    struct object object = object_in_place(memory, value);
    if (!object.value || !object.chunk->heap)
        return;
    marking->pointers++;
    if (is_marked(marking, object))
        return;
    object = object_of(memory, value);
    if (!object.value || !object.chunk->heap || is_marked(marking, object))
        return;
    if (!is_map(memory, object_field(memory, object, 0))) {
        marking->is_torn |= object_word(object, 0) + OBJECT_TAG == object.value;
        return;
    }
    struct mark_bit mark = mark_of(marking, object);
    mark.marks->live[mark.group] |= mark.bit;
    array_push(&marking->work, object.value);
}

uint32_t first_weak_entry(struct marking *marking, struct object key)
{
    struct mark_bit mark = mark_of(marking, key);
    bool added;
    return mark.marks->keys[mark.group] & mark.bit
               ? marking->first_entries
                     .items[pair_map_intern(&marking->key_index, key.value, 0, &added)]
               : 0;
}

static void add_weak_table(struct marking *marking, struct object table)
{
    bool added;
    map_intern(&marking->weak_tables, &table.value, sizeof table.value, &added);
    for (uint64_t i = TABLE_PREFIX; added && i + 1 < array_length(table); i += 2) {
        struct object key = object_field(marking->memory, table, item_offset(i));
        struct object value = object_field(marking->memory, table, item_offset(i + 1));
        if (!key.value || !key.chunk->heap || !value.value || !value.chunk->heap)
            continue;
        bool is_new;
        uint32_t index = pair_map_intern(&marking->key_index, key.value, 0, &is_new);
        if (is_new)
            array_push(&marking->first_entries, 0);
        array_push(&marking->entries,
                   (struct weak_entry){value.value, marking->first_entries.items[index]});
        marking->first_entries.items[index] = marking->entries.count;
        struct mark_bit mark = mark_of(marking, key);
        mark.marks->keys[mark.group] |= mark.bit;
        if (is_marked(marking, key))
            reach(marking, value.value);
    }
}

bool is_weak_field(enum v8_type type, uint64_t offset)
{
    return (type == V8_WEAK_REF && offset == OBJECT_FIRST_FIELD) ||
           (type == V8_WEAK_CELL && (offset == WEAK_CELL_TARGET || offset == WEAK_CELL_TOKEN));
}

struct extent strong_extent(const struct marking *marking, struct object object, struct object map)
{
    struct extent extent = object_extent(marking->memory, object, map);
    if (type_of_map(marking->memory, map) == V8_OTHER &&
        map_find(&marking->weak_tables, &object.value, sizeof object.value) != MAP_ABSENT)
        extent.pointers = 0;
    return extent;
}

static void visit(struct marking *marking, struct object object)
{
    const struct v8_memory *memory = marking->memory;
    struct object map = object_field(memory, object, 0);
    enum v8_type type = type_of_map(memory, map);
    if (type == V8_WEAK_COLLECTION)
        add_weak_table(marking, object_field(memory, object, OBJECT_FIRST_FIELD));
    reach(marking, map.value);
    uint64_t end = strong_extent(marking, object, map).pointers;
    for (uint64_t at = WORD_SIZE; at < end; at += WORD_SIZE) {
        if (!is_weak_field(type, at))
            reach(marking, object_word(object, at));
    }
    for (uint32_t at = first_weak_entry(marking, object); at;
         at = marking->entries.items[at - 1].next)
        reach(marking, marking->entries.items[at - 1].value);
}

static void add_root(struct marking *marking, struct found_root root)
{
    struct object object = object_of(marking->memory, root.value);
    if (object.value && object.chunk->heap)
        array_push(&marking->roots, root);
}

static uint64_t stack_word(const struct words_copy *stack, uint64_t address)
{
    uint64_t index = (address - stack->address) / WORD_SIZE;
    return index < stack->words.count && address % WORD_SIZE == 0 ? stack->words.items[index] : 0;
}

/* Below its frame pointer, a JavaScript frame has its context and then its function. Returns how
 * many such frames there are from this one outwards. A slot belongs to the nearest one above it. */
static size_t walk_frames(struct marking *marking, const struct words_copy *stack, uint64_t frame,
                          uint64_t slot, bool adds_roots)
{
    const struct v8_memory *memory = marking->memory;
    size_t count = 0;
    for (uint64_t next; (next = stack_word(stack, frame)) > frame; frame = next) {
        tagged context = stack_word(stack, frame - WORD_SIZE);
        tagged function = stack_word(stack, frame - 2ULL * WORD_SIZE);
        if (type_of(memory, object_of(memory, context)) != V8_CONTEXT ||
            type_of(memory, object_of(memory, function)) != V8_FUNCTION)
            continue;
        count++;
        for (; adds_roots && slot < frame; slot += WORD_SIZE)
            add_root(marking, (struct found_root){stack_word(stack, slot), ROOT_STACK, function});
    }
    return count;
}

/* The rest of a stack has what earlier calls left there. The frames begin at the frame pointer if
 * JavaScript is running, and else where the isolate noted that it left off. */
static void add_stack_roots(struct marking *marking, const struct isolate *isolate)
{
    const struct words_copy *stack = &isolate->stack;
    uint64_t best = isolate->registers[FRAME_REGISTER], first_slot = stack->address;
    size_t most = walk_frames(marking, stack, best, 0, false);
    array_each(word, &isolate->fields.words) {
        size_t count = walk_frames(marking, stack, *word, 0, false);
        if (count > most || (count == most && count > 0 && *word > best)) {
            most = count;
            best = first_slot = *word;
        }
    }
    walk_frames(marking, stack, best, first_slot, true);
    for (size_t i = 0; most > 0 && first_slot == stack->address && i < REGISTER_COUNT; i++)
        add_root(marking, (struct found_root){isolate->registers[i], ROOT_STACK, 0});
}

static void add_roots(struct marking *marking, const struct isolate *isolate)
{
    array_each(word, &isolate->fields.words)
        add_root(marking, (struct found_root){*word, ROOT_ENGINE, 0});
    array_each(word, &isolate->cached)
        add_root(marking, (struct found_root){*word, ROOT_ENGINE, 0});
    array_each(handle, &isolate->handles) {
        if (!handle->is_weak)
            add_root(marking, (struct found_root){handle->value, ROOT_HANDLE, 0});
    }
    add_stack_roots(marking, isolate);
}

void mark_live_objects(struct marking *marking, const struct v8_memory *memory)
{
    marking->memory = memory;
    marking->marks = xcalloc(memory->copy.chunks.count, sizeof *marking->marks);
    array_each(isolate, &memory->copy.isolates) {
        if (isolate->heap)
            add_roots(marking, isolate);
    }
    array_each(root, &marking->roots)
        reach(marking, root->value);
    while (marking->work.count > 0)
        visit(marking, object_in_place(memory, marking->work.items[--marking->work.count]));
    array_free(&marking->work);
    for (size_t i = 0; i < memory->copy.chunks.count; i++) {
        for (size_t group = 0; group < MARK_GROUPS; group++) {
            marking->marks[i].before[group] = marking->count;
            marking->count += __builtin_popcountll(marking->marks[i].live[group]);
        }
    }
}

void marking_free(struct marking *marking)
{
    free(marking->marks);
    array_free(&marking->roots);
    pair_map_free(&marking->key_index);
    array_free(&marking->first_entries);
    array_free(&marking->entries);
    map_free(&marking->weak_tables);
}
