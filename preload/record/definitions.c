#include "preload/record/definitions.h"

#include "format/text.h"
#include "preload/base/hash.h"
#include "preload/base/pages.h"
#include "preload/base/table.h"
#include "preload/record/journal.h"
#include "preload/stack/modules.h"

enum {
    SHARDS = 64, /* so that growing one is a short pause */
    STRING_LIMIT = 1024,
    PENDING_SETS = 256,
    PENDING_WAYS = 4,
    PENDING_BITS = 46,
};

/* In a named frame's place for its number: it holds this, and part of the name's hash. */
static const uint64_t PENDING = 1ULL << PENDING_BITS;

/* A name that has no definition yet. */
struct pending {
    uint64_t key;
    uint64_t last_seen;
    uint32_t line, column;
    enum language language;
    char function[384], file[608];
};

static struct definitions {
    struct table shards[SHARDS];
    uint32_t counts[RECORD_STACK + 1]; /* by the kind of record; all frames count as addresses */
    struct spending spending;
    struct pending (*pending)[PENDING_WAYS];
    uint64_t pending_clock;
    bool has_forgotten;
} known;

void definitions_start(void)
{
    known = (struct definitions){0};
}

void definitions_release(void)
{
    for (size_t i = 0; i < SHARDS; i++)
        table_release(&known.shards[i], sizeof(struct definition));
    pages_release(known.pending, PENDING_SETS * sizeof *known.pending);
    known.pending = NULL;
}

const struct spending *definitions_spending(void)
{
    return &known.spending;
}

bool definitions_are_forgotten(void)
{
    return known.has_forgotten;
}

const struct definition *definition_of(uint64_t hash)
{
    return table_find(&known.shards[hash % SHARDS], sizeof(struct definition), hash ?: 1);
}

static uint32_t look_up(uint64_t hash)
{
    const struct definition *found = definition_of(hash);
    return found ? found->number : 0;
}

/* Ends a definition's record and returns its number, or 0. */
static uint32_t define(struct definition key, enum record_kind counted_as, struct encoder *record,
                       size_t about_size)
{
    if (!journal_end(record))
        return 0;
    known.spending.items++;
    known.spending.bytes += about_size;
    key.number = ++known.counts[counted_as];
    struct definition *item =
        table_insert(&known.shards[key.hash % SHARDS], sizeof *item, key.hash ?: 1, NULL);
    if (item)
        *item = (struct definition){item->hash, key.number, key.context};
    known.has_forgotten |= !item;
    return key.number;
}

uint32_t define_stack(struct definition key, struct encoder *record, const uint8_t *start)
{
    uint32_t number = define(key, RECORD_STACK, record, record->at - start);
    known.spending.stacks = known.counts[RECORD_STACK];
    return number;
}

uint32_t string_number(const char *text)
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
    return define((struct definition){.hash = hash}, RECORD_STRING, &record, size);
}

static uint32_t module_number(unsigned loaded)
{
    uint64_t hash = hash_add(hash_add(0, RECORD_MODULE), loaded);
    uint32_t number = look_up(hash);
    if (number || loaded == NO_MODULE)
        return number;
    if (loaded == MODULE_LIMIT - 1)
        journal_pair(RECORD_NOTE, "modules-limit",
                     "The program has loaded more libraries than the 4,096 that a recording names. "
                     "The frames of later ones are bare addresses.");
    const struct module *module = module_numbered(loaded);
    struct encoder record = journal_begin(RECORD_MODULE);
    put_text(&record, span_of(module->path));
    put_text(&record, (struct span){(const char *)module->build_id, module->build_id_size});
    put_number(&record, module->bias);
    put_number(&record, module->start);
    put_number(&record, module->end);
    put_number(&record, module->file_size);
    put_number(&record, module->modified);
    put_number(&record, module->fingerprint.hash);
    return define((struct definition){.hash = hash}, RECORD_MODULE, &record,
                  strlen(module->path) + sizeof module->build_id);
}

static uint64_t hash_of_name(const struct frame_name *name)
{
    uint64_t hash = hash_add_text(hash_add_text(RECORD_NAMED_FRAME, name->function), name->file);
    return hash_add(hash_add(hash, (uint64_t)name->line << 32 | name->column), name->language);
}

static uint32_t name_number(const struct frame_name *name, uint64_t hash)
{
    uint32_t number = look_up(hash);
    if (number)
        return number;
    uint32_t function = string_number(name->function), file = string_number(name->file);
    struct encoder record = journal_begin(RECORD_NAMED_FRAME);
    put_number(&record, function);
    put_number(&record, file);
    put_number(&record, name->line);
    put_number(&record, name->column);
    put_number(&record, name->language);
    return define((struct definition){.hash = hash}, RECORD_ADDRESS_FRAME, &record,
                  sizeof *name / 2);
}

static uint32_t placeholder_number(const char *function)
{
    struct frame_name name = {.function = function, .file = ""};
    return name_number(&name, hash_of_name(&name));
}

/* The name's own place, or else the one that has gone longest unused. */
static struct pending *pending_place(uint64_t key)
{
    struct pending *set = known.pending[key % PENDING_SETS], *oldest = set;
    for (struct pending *way = set; way < set + PENDING_WAYS; way++) {
        if (way->key == key)
            return way;
        oldest = way->last_seen < oldest->last_seen ? way : oldest;
    }
    return oldest;
}

static void keep_in_mind(const struct frame_name *name, uint64_t key)
{
    if (!known.pending && !(known.pending = pages_get(PENDING_SETS * sizeof *known.pending)))
        return;
    struct pending *place = pending_place(key);
    place->last_seen = ++known.pending_clock;
    if (place->key == key)
        return;
    place->key = key;
    place->line = name->line;
    place->column = name->column;
    place->language = name->language;
    struct fixed_text function = fixed_text_in(place->function, sizeof place->function);
    struct fixed_text file = fixed_text_in(place->file, sizeof place->file);
    append(&function, name->function ?: "");
    append(&file, name->file ?: "");
}

frame_t frame_for_name(const struct frame_name *name, bool defines_now)
{
    uint64_t hash = hash_of_name(name), key = PENDING | hash % PENDING;
    uint32_t number = defines_now ? name_number(name, hash) : look_up(hash);
    if (!number)
        keep_in_mind(name, key);
    return frame_of(NAMED_FRAMES, number ?: key);
}

static uint32_t pending_number(uint64_t key)
{
    uint64_t hash = hash_add(hash_add(0, RECORD_NAMED_FRAME), key);
    const struct pending *place = known.pending ? pending_place(key) : NULL;
    if (!place || place->key != key)
        return look_up(hash) ?: placeholder_number(OTHER_NAME);
    return name_number(&(struct frame_name){place->function, place->file, place->line,
                                            place->column, place->language},
                       hash);
}

uint32_t frame_number(frame_t frame)
{
    if (frame == GAP_FRAME)
        return placeholder_number(GAP_FUNCTION);
    if (frame_module(frame) == NAMED_FRAMES)
        return frame_address(frame) & PENDING ? pending_number(frame_address(frame))
                                              : frame_address(frame);
    uint64_t hash = hash_add(hash_add(0, RECORD_ADDRESS_FRAME), frame);
    uint32_t number = look_up(hash);
    if (number)
        return number;
    uint32_t module = module_number(frame_module(frame));
    struct encoder record = journal_begin(RECORD_ADDRESS_FRAME);
    put_number(&record, module);
    put_number(&record, frame_address(frame) - module_numbered(frame_module(frame))->bias);
    return define((struct definition){.hash = hash}, RECORD_ADDRESS_FRAME, &record, sizeof frame);
}
