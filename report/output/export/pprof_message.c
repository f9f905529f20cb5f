#include "report/output/export/pprof_message.h"

#include "pprof.pb-c.h"
#include "report/base/arena.h"
#include "report/base/text.h"

#include <sys/param.h>

/* Real load addresses differ from process to process, and scrapers match stacks by address. So a
 * module that can move is placed by its identity, in one of many slots, and a frame that has no
 * address gets one from its text, above all the slots. */
static const uint64_t MODULE_SLOT_SIZE = 1ULL << 32, FIRST_MODULE_SLOT = 1ULL << 48,
                      MODULE_SLOT_COUNT = 1ULL << 28, NAMED_ADDRESSES = 1ULL << 62;

/* A step, traced back to its place in a stack. */
struct site {
    uint32_t name, frame;
    uint32_t location; /* or NONE */
    uint32_t depth;    /* of that location in the stack */
};

struct pprof_message {
    const struct view *view;
    size_t max_frames;
    struct arena arena;
    Pprof__Profile root;
    ARRAY(Pprof__Sample *) samples;
    ARRAY(Pprof__Mapping *) mappings;
    ARRAY(Pprof__Location *) locations;
    ARRAY(Pprof__Function *) functions;
    struct map strings, mapping_index, location_index, function_index;
    ARRAY(struct site) sites; /* of one path, leaf first */
    ARRAY(uint32_t) key;      /* of one location */
};

/* NOLINTNEXTLINE(bugprone-macro-parentheses): `initial` is a list in braces */
#define NEW(message, type, initial) arena_copy(&(message)->arena, &(type)initial, sizeof(type))

/* protobuf-c wants a repeated message as an array of pointers. */
#define NEW_LIST(message, count) arena_allocate(&(message)->arena, (count) * sizeof(void *))

static int64_t add_text(struct pprof_message *message, const char *text)
{
    char *valid = text_valid_utf8(text);
    uint32_t index = map_intern(&message->strings, valid, strlen(valid), NULL);
    free(valid);
    return index;
}

static uint64_t hash_text(const char *text)
{
    return hash_bytes(text, strlen(text));
}

static uint64_t load_bias(const struct module *module)
{
    if (!module->addresses_are_file_offsets && module->bias == 0)
        return 0;
    uint64_t identity = hash_text(module->build_id[0] ? module->build_id : module->path);
    return FIRST_MODULE_SLOT + identity % MODULE_SLOT_COUNT * MODULE_SLOT_SIZE;
}

static void describe_module(struct pprof_message *message, Pprof__Mapping *mapping,
                            const struct module *module)
{
    uint64_t bias = load_bias(module);
    mapping->start = bias + (module->addresses_are_file_offsets ? 0 : module->start - module->bias);
    mapping->end = bias + (module->addresses_are_file_offsets ? 1 : module->end - module->bias);
    mapping->path = add_text(message, module->path);
    mapping->build_id = add_text(message, module->build_id);
}

/* Without this, pprof looks for the module's symbols itself. */
static void mark_symbolized(Pprof__Mapping *mapping)
{
    mapping->has_functions = mapping->has_files = true;
    mapping->has_lines = mapping->has_inlined_frames = true;
}

/* The module NONE holds the frames that have only a name. */
static Pprof__Mapping *add_mapping(struct pprof_message *message, uint32_t module)
{
    bool added;
    uint32_t index = map_intern(&message->mapping_index, &module, sizeof module, &added);
    if (!added)
        return message->mappings.items[index];

    const struct module *modules = message->view->profile->modules.items;
    Pprof__Mapping *mapping = NEW(message, Pprof__Mapping, PPROF__MAPPING__INIT);
    mapping->id = index + 1;
    if (module == NONE) {
        mapping->start = NAMED_ADDRESSES;
        mapping->end = NAMED_ADDRESSES + NAMED_ADDRESSES / 2;
        mark_symbolized(mapping);
    } else {
        describe_module(message, mapping, &modules[module]);
    }
    array_push(&message->mappings, mapping);
    return mapping;
}

static uint32_t program_module(const struct profile *profile, const struct process *process)
{
    const char *executable = process_fact(process, FACT_EXECUTABLE);
    array_each(module, &profile->modules) {
        if (executable && strcmp(module->path, executable) == 0)
            return module - profile->modules.items;
    }
    return NONE;
}

static void add_program_mapping(struct pprof_message *message)
{
    const struct view *view = message->view;
    if (view->processes.count == 0)
        return;
    const struct process *process = selected_process(view, 0);
    uint32_t module = program_module(view->profile, process);
    Pprof__Mapping *mapping = add_mapping(message, module);
    if (module == NONE)
        mapping->path = add_text(message, process->program);
}

/* The symbol is left out, or pprof would shorten C++ names once more. */
static uint64_t add_function(struct pprof_message *message, const char *name, const char *file,
                             uint32_t first_line)
{
    int64_t key[] = {add_text(message, name), add_text(message, file), first_line};
    bool added;
    uint32_t index = map_intern(&message->function_index, key, sizeof key, &added);
    if (added) {
        Pprof__Function *function = NEW(message, Pprof__Function, PPROF__FUNCTION__INIT);
        function->id = index + 1;
        function->name = key[0];
        function->file = key[1];
        function->first_line = first_line;
        array_push(&message->functions, function);
    }
    return index + 1;
}

/* `frame` is NULL for a made-up step. */
static Pprof__Line *new_line(struct pprof_message *message, const char *name,
                             const struct frame *frame)
{
    Pprof__Line *line = NEW(message, Pprof__Line, PPROF__LINE__INIT);
    if (!frame) {
        line->function_id = add_function(message, name, "", 0);
        return line;
    }
    const struct function *function = &message->view->profile->functions.items[frame->function];
    line->function_id =
        add_function(message, name, frame->file[0] ? frame->file : function->file, function->line);
    line->line = frame->line;
    line->column = frame->column;
    return line;
}

static Pprof__Location *new_location(struct pprof_message *message, size_t line_count)
{
    Pprof__Location *location = NEW(message, Pprof__Location, PPROF__LOCATION__INIT);
    location->lines = NEW_LIST(message, line_count);
    location->n_lines = line_count;
    array_push(&message->locations, location);
    location->id = message->locations.count;
    return location;
}

static void place_by_text(struct pprof_message *message, Pprof__Location *location)
{
    uint64_t hash = 0;
    for (size_t i = 0; i < location->n_lines; i++) {
        const Pprof__Line *line = location->lines[i];
        const Pprof__Function *function = message->functions.items[line->function_id - 1];
        uint64_t parts[] = {hash,
                            hash_text(message->strings.keys.items[function->name].bytes),
                            hash_text(message->strings.keys.items[function->file].bytes),
                            function->first_line,
                            line->line,
                            line->column};
        hash = hash_bytes(parts, sizeof parts);
    }
    const Pprof__Mapping *mapping = add_mapping(message, NONE);
    location->mapping_id = mapping->id;
    location->address = mapping->start + hash % (mapping->end - mapping->start);
}

static void place_in_module(struct pprof_message *message, Pprof__Location *location,
                            const struct location *source)
{
    const struct profile *profile = message->view->profile;
    const struct module *module = &profile->modules.items[source->module];
    Pprof__Mapping *mapping = add_mapping(message, source->module);
    location->mapping_id = mapping->id;
    location->address = MAX(load_bias(module) + source->address, 1);
    mapping->end = MAX(mapping->end, location->address + 1);
    if (!profile->functions.items[profile->frames.items[source->first_frame].function].unnamed)
        mark_symbolized(mapping);
}

static uint64_t add_marker(struct pprof_message *message, const char *name)
{
    uint32_t key = add_text(message, name);
    bool added;
    uint32_t index = map_intern(&message->location_index, &key, sizeof key, &added);
    if (added) {
        Pprof__Location *location = new_location(message, 1);
        location->lines[0] = new_line(message, name, NULL);
        place_by_text(message, location);
    }
    return index + 1;
}

/* The sites are those of one address, the innermost first. */
static uint64_t add_location(struct pprof_message *message, const struct site *sites, size_t count)
{
    const struct view *view = message->view;
    if (sites->frame == NONE)
        return add_marker(message, view->names.items[sites->name].text);
    message->key.count = 0;
    for (size_t i = 0; i < count; i++) {
        array_push(&message->key, sites[i].name);
        array_push(&message->key, sites[i].frame);
    }
    bool added;
    uint32_t index = map_intern(&message->location_index, message->key.items,
                                message->key.count * sizeof *message->key.items, &added);
    if (!added)
        return index + 1;

    Pprof__Location *location = new_location(message, count);
    for (size_t i = 0; i < count; i++) {
        location->lines[i] = new_line(message, view->names.items[sites[i].name].label,
                                      &view->profile->frames.items[sites[i].frame]);
    }
    const struct location *sources = view->profile->locations.items;
    if (sites->location == NONE || sources[sites->location].module == NONE)
        place_by_text(message, location);
    else
        place_in_module(message, location, &sources[sites->location]);
    return location->id;
}

static bool reads_alike(const struct profile *profile, uint32_t one, uint32_t other)
{
    const struct frame *a = &profile->frames.items[one], *b = &profile->frames.items[other];
    return a->line == b->line && a->file == b->file &&
           profile->functions.items[a->function].name == profile->functions.items[b->function].name;
}

/* A frame of a stack: the location's depth, and how far out it is among that one's frames. */
struct cursor {
    uint32_t depth, outward;
};

/* A step stands for all frames of one name and line, and so says nothing of addresses or inlining.
 * Finds the next such frame of the stack, passing over those that the view has dropped. */
static struct site trace_step(const struct profile *profile, const struct stack *stack,
                              struct step step, struct cursor *cursor)
{
    for (; step.frame != NONE && cursor->depth < stack->depth;
         cursor->depth++, cursor->outward = 0) {
        uint32_t index = stack->locations[cursor->depth];
        const struct location *location = &profile->locations.items[index];
        while (cursor->outward < location->frame_count) {
            uint32_t frame = location->first_frame + cursor->outward++;
            if (reads_alike(profile, frame, step.frame))
                return (struct site){step.name, frame, index, cursor->depth};
        }
    }
    return (struct site){step.name, step.frame, NONE, NONE};
}

/* Returns the name of the marker that must stand for the rest of the path, or NULL. */
static const char *trace_path(struct pprof_message *message, uint32_t index)
{
    message->sites.count = 0;
    if (index == NONE)
        return "[other]";
    const struct profile *profile = message->view->profile;
    const struct path *path = &message->view->paths.items[index];
    bool cut = message->max_frames > 0 && path->depth > message->max_frames;
    struct cursor cursor = {0};
    for (size_t i = 0; i < (cut ? message->max_frames - 1 : path->depth); i++) {
        array_push(&message->sites, trace_step(profile, &profile->stacks.items[path->stack],
                                               path->steps[path->depth - 1 - i], &cursor));
    }
    return cut ? "[cut]" : NULL;
}

static void add_stack(struct pprof_message *message, Pprof__Sample *sample, uint32_t path)
{
    const char *marker = trace_path(message, path);
    const struct site *sites = message->sites.items;
    size_t count = message->sites.count;
    uint64_t *ids = arena_allocate(&message->arena, (count + 1) * sizeof *ids);
    sample->location_ids = ids;
    for (size_t start = 0, end; start < count; start = end) {
        end = start + 1;
        while (end < count && sites[end].depth != NONE && sites[end].depth == sites[start].depth)
            end++;
        ids[sample->n_location_ids++] = add_location(message, sites + start, end - start);
    }
    if (marker)
        ids[sample->n_location_ids++] = add_marker(message, marker);
}

void pprof_message_add(struct pprof_message *message, uint32_t path, const int64_t *values,
                       const struct pair *labels, size_t label_count)
{
    Pprof__Sample *sample = NEW(message, Pprof__Sample, PPROF__SAMPLE__INIT);
    add_stack(message, sample, path);
    sample->n_values = message->root.n_columns;
    sample->values = arena_copy(&message->arena, values, sample->n_values * sizeof *values);
    sample->n_labels = label_count;
    sample->labels = NEW_LIST(message, label_count);
    for (size_t i = 0; i < label_count; i++) {
        sample->labels[i] = NEW(message, Pprof__Label, PPROF__LABEL__INIT);
        sample->labels[i]->key = add_text(message, labels[i].key);
        sample->labels[i]->value = add_text(message, labels[i].value);
    }
    array_push(&message->samples, sample);
}

static Pprof__Column *new_column(struct pprof_message *message, struct pprof_column source)
{
    Pprof__Column *column = NEW(message, Pprof__Column, PPROF__COLUMN__INIT);
    column->name = add_text(message, source.name);
    column->unit = add_text(message, source.unit);
    return column;
}

static void set_header(struct pprof_message *message, const struct pprof_header *header)
{
    Pprof__Profile *root = &message->root;
    root->n_columns = header->column_count;
    root->columns = NEW_LIST(message, header->column_count);
    for (size_t i = 0; i < header->column_count; i++)
        root->columns[i] = new_column(message, header->columns[i]);
    root->default_column = add_text(message, header->default_column);
    root->period_column = new_column(message, header->period_column);
    root->period = header->period;
    root->start_ns = header->start_ns;
    root->duration_ns = header->duration_ns;
}

struct pprof_message *pprof_message_new(const struct view *view, const struct pprof_header *header,
                                        size_t max_frames)
{
    struct pprof_message *message = xcalloc(1, sizeof *message);
    message->view = view;
    message->max_frames = max_frames;
    pprof__profile__init(&message->root);
    add_text(message, "");
    set_header(message, header);
    add_program_mapping(message);
    return message;
}

uint8_t *pprof_message_pack(struct pprof_message *message, size_t *size)
{
    Pprof__Profile *root = &message->root;
    root->samples = message->samples.items;
    root->n_samples = message->samples.count;
    root->mappings = message->mappings.items;
    root->n_mappings = message->mappings.count;
    root->locations = message->locations.items;
    root->n_locations = message->locations.count;
    root->functions = message->functions.items;
    root->n_functions = message->functions.count;
    root->n_strings = message->strings.keys.count;
    root->strings = arena_allocate(&message->arena, root->n_strings * sizeof *root->strings);
    for (size_t i = 0; i < root->n_strings; i++) {
        struct map_key text = message->strings.keys.items[i];
        root->strings[i] = (ProtobufCBinaryData){text.size, (uint8_t *)text.bytes};
    }
    uint8_t *bytes = xreallocarray(NULL, pprof__profile__get_packed_size(root), 1);
    *size = pprof__profile__pack(root, bytes);
    return bytes;
}

void pprof_message_free(struct pprof_message *message)
{
    arena_free(&message->arena);
    array_free(&message->samples);
    array_free(&message->mappings);
    array_free(&message->locations);
    array_free(&message->functions);
    map_free(&message->strings);
    map_free(&message->mapping_index);
    map_free(&message->location_index);
    map_free(&message->function_index);
    array_free(&message->sites);
    array_free(&message->key);
    free(message);
}
