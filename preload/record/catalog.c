#include "preload/record/catalog.h"

#include "preload/base/hash.h"
#include "preload/base/table.h"
#include "preload/host/failure.h"
#include "preload/host/settings.h"
#include "preload/host/thread.h"
#include "preload/record/journal.h"
#include "preload/record/space.h"
#include "preload/stack/modules.h"

enum {
    SHARDS = 64, /* so that growing one is a short pause */
    STACK_LIMIT = 1 << 20,
    ITEM_LIMIT = 3 * STACK_LIMIT,
    FILE_BYTES_PER_STACK = 128,
    STRING_LIMIT = 1024,
};

struct item {
    uint64_t hash;
    uint32_t number;
};

static struct {
    struct table shards[SHARDS];
    uint32_t counts[RECORD_STACK + 1]; /* by the kind of record; all frames count as addresses */
    uint32_t other[HEAP_COUNT];
    uint64_t items, bytes;
} catalog;

void catalog_start(void)
{
    memset(&catalog, 0, sizeof catalog);
}

void catalog_release(void)
{
    for (size_t i = 0; i < SHARDS; i++)
        table_release(&catalog.shards[i], sizeof(struct item));
}

uint32_t catalog_stack_count(void)
{
    return catalog.counts[RECORD_STACK];
}

static struct table *shard_of(uint64_t hash)
{
    return &catalog.shards[hash % SHARDS];
}

static uint64_t key_of(uint64_t hash)
{
    return hash ? hash : 1;
}

static uint32_t look_up(uint64_t hash)
{
    const struct item *item = table_find(shard_of(hash), sizeof *item, key_of(hash));
    return item ? item->number : 0;
}

/* Definitions are never merged away, so they get about a quarter of the file. Their compressed
 * size is not known apart, but it is below both their raw size and the space in use. */
static bool has_room(void)
{
    return catalog.items < ITEM_LIMIT &&
           LESSER(catalog.bytes, space_used()) < settings.max_size / 4;
}

/* Ends a definition's record and returns its number, or 0. */
static uint32_t define(uint64_t hash, enum record_kind counted_as, struct encoder *record,
                       size_t about_size)
{
    if (!journal_end(record))
        return 0;
    catalog.items++;
    catalog.bytes += about_size;
    uint32_t number = ++catalog.counts[counted_as];
    struct item *item = table_insert(shard_of(hash), sizeof *item, key_of(hash), NULL);
    if (item)
        item->number = number;
    else
        catalog.items = ITEM_LIMIT; /* no memory: from here on, what is new is "other" */
    return number;
}

static uint32_t string_number(const char *text)
{
    if (!text || !*text)
        return 0;
    uint64_t hash = hash_add_text(RECORD_STRING, text);
    uint32_t number = look_up(hash);
    if (number)
        return number;
    size_t size = strnlen(text, STRING_LIMIT);
    struct encoder record = journal_begin(RECORD_STRING);
    put_text(&record, (struct span){text, size});
    return define(hash, RECORD_STRING, &record, size);
}

static uint32_t module_number(unsigned loaded)
{
    uint64_t hash = hash_add(hash_add(0, RECORD_MODULE), loaded);
    uint32_t number = look_up(hash);
    if (number || loaded == NO_MODULE)
        return number;
    const struct module *module = module_numbered(loaded);
    struct encoder record = journal_begin(RECORD_MODULE);
    put_text(&record, span_of(module->path));
    put_text(&record, (struct span){(const char *)module->build_id, module->build_id_size});
    put_number(&record, module->bias);
    put_number(&record, module->start);
    put_number(&record, module->end);
    put_number(&record, module->file_size);
    put_number(&record, module->modified);
    return define(hash, RECORD_MODULE, &record, strlen(module->path) + sizeof module->build_id);
}

static uint32_t frame_number(frame_t frame)
{
    if (frame == GAP_FRAME)
        return catalog_named_frame(&(struct frame_name){.function = GAP_FUNCTION, .file = ""});
    if (frame_module(frame) == NAMED_FRAMES)
        return frame_address(frame);
    uint64_t hash = hash_add(hash_add(0, RECORD_ADDRESS_FRAME), frame);
    uint32_t number = look_up(hash);
    if (number)
        return number;
    uint32_t module = module_number(frame_module(frame));
    struct encoder record = journal_begin(RECORD_ADDRESS_FRAME);
    put_number(&record, module);
    put_number(&record, frame_address(frame) - module_numbered(frame_module(frame))->bias);
    return define(hash, RECORD_ADDRESS_FRAME, &record, sizeof frame);
}

uint32_t catalog_named_frame(const struct frame_name *name)
{
    uint64_t hash = hash_add_text(hash_add_text(RECORD_NAMED_FRAME, name->function), name->file);
    hash = hash_add(hash_add(hash, (uint64_t)name->line << 32 | name->column), name->language);
    uint32_t number = look_up(hash);
    if (number || !has_room())
        return number;
    uint32_t function = string_number(name->function), file = string_number(name->file);
    struct encoder record = journal_begin(RECORD_NAMED_FRAME);
    put_number(&record, function);
    put_number(&record, file);
    put_number(&record, name->line);
    put_number(&record, name->column);
    put_number(&record, name->language);
    return define(hash, RECORD_ADDRESS_FRAME, &record, sizeof *name / 2);
}

static uint32_t other_stack(enum heap heap)
{
    enum { THREAD_LABELS_TYPE_AND_DEPTH = 4 };
    if (catalog.other[heap])
        return catalog.other[heap];
    struct encoder record = journal_begin(RECORD_STACK);
    put_number(&record, heap);
    put_number(&record, STACK_OTHER);
    for (int i = 0; i < THREAD_LABELS_TYPE_AND_DEPTH; i++)
        put_number(&record, 0);
    return catalog.other[heap] = journal_end(&record) ? ++catalog.counts[RECORD_STACK] : 0;
}

static NOINLINE uint32_t define_stack(uint64_t hash, const struct stack *stack)
{
    static uint32_t frames[STACK_DEPTH_LIMIT];
    uint64_t limit = LESSER(settings.max_size / FILE_BYTES_PER_STACK, STACK_LIMIT);
    if (catalog_stack_count() >= limit || !has_room())
        return other_stack(stack->heap);
    for (size_t i = 0; i < stack->depth; i++) {
        if ((frames[i] = frame_number(stack->frames[i])) == 0)
            return other_stack(stack->heap);
    }
    uint32_t strings[] = {string_number(this_thread.name), string_number(this_thread.labels),
                          string_number(stack->type)};

    struct encoder record = journal_begin(RECORD_STACK);
    const uint8_t *start = record.at;
    put_number(&record, stack->heap);
    put_number(&record, stack->flags);
    for (size_t i = 0; i < COUNT_OF(strings); i++)
        put_number(&record, strings[i]);
    put_number(&record, stack->depth);
    for (size_t i = 0; i < stack->depth; i++)
        put_number(&record, frames[i]);
    return define(hash, RECORD_STACK, &record, record.at - start);
}

uint32_t catalog_stack(const struct stack *stack)
{
    uint64_t hash = hash_add(this_thread.context_hash, (uint64_t)stack->flags << 32 | stack->heap);
    if (stack->type)
        hash = hash_add_text(hash, stack->type);
    for (size_t i = 0; i < stack->depth; i++)
        hash = hash_add(hash, stack->frames[i]);
    uint32_t number = look_up(hash);
    return likely(number) ? number : define_stack(hash, stack);
}
