#include "report/profile/profile.h"

enum location_key_kind { KEY_ADDRESS, KEY_NAMED };

static const char *own(struct profile *profile, const char *text)
{
    return strings_add(&profile->strings, text);
}

uint32_t profile_add_module(struct profile *profile, struct module module)
{
    module.path = own(profile, module.path);
    module.build_id = own(profile, module.build_id);
    /* Copies of one build on many hosts differ in their times, and are one module. */
    bool by_file = module.build_id[0] == '\0';
    uint64_t key[] = {(uintptr_t)module.path,           (uintptr_t)module.build_id,
                      by_file ? module.file_size : 0,   by_file ? module.modified : 0,
                      by_file ? module.fingerprint : 0, module.addresses_are_file_offsets};
    bool added;
    uint32_t index = map_intern(&profile->module_index, key, sizeof key, &added);
    if (added)
        array_push(&profile->modules, module);
    return index;
}

uint32_t profile_add_function(struct profile *profile, struct function function)
{
    function.name = own(profile, function.name);
    function.file = own(profile, function.file);
    uint64_t key[] = {(uintptr_t)function.name, (uintptr_t)function.file,
                      (uint64_t)function.line << 32 | function.column, function.module,
                      function.language};
    bool added;
    uint32_t index = map_intern(&profile->function_index, key, sizeof key, &added);
    if (added)
        array_push(&profile->functions, function);
    return index;
}

uint64_t hash_context(const struct stack *stack)
{
    uint64_t words[] = {(uintptr_t)stack->thread, (uintptr_t)stack->labels, (uintptr_t)stack->type,
                        stack->heap};
    return hash_bytes(words, sizeof words);
}

static bool is_same_stack(const void *profile, uint32_t index, const void *key)
{
    const struct stack *a = &((const struct profile *)profile)->stacks.items[index], *b = key;
    return is_same_context(a, b) && a->flags == b->flags && a->depth == b->depth &&
           (a->depth == 0 ||
            memcmp(a->locations, b->locations, a->depth * sizeof *a->locations) == 0);
}

uint32_t profile_add_owned_stack(struct profile *profile, struct stack stack)
{
    size_t size = stack.depth * sizeof *stack.locations;
    uint32_t index = index_intern(&profile->stack_index,
                                  hash_bytes(stack.locations, size) + hash_context(&stack),
                                  profile->stacks.count, is_same_stack, profile, &stack);
    if (index == profile->stacks.count) {
        stack.locations =
            size ? arena_copy(&profile->stack_locations, stack.locations, size) : NULL;
        array_push(&profile->stacks, stack);
    }
    return index;
}

uint32_t profile_add_stack(struct profile *profile, struct stack stack)
{
    stack.thread = own(profile, stack.thread);
    stack.labels = own(profile, stack.labels);
    stack.type = own(profile, stack.type);
    return profile_add_owned_stack(profile, stack);
}

uint32_t profile_add_address(struct profile *profile, uint32_t module, uint64_t address,
                             uint32_t process)
{
    if (module != NONE)
        process = NONE;
    uint64_t key[] = {KEY_ADDRESS, (uint64_t)module << 32 | process, address};
    bool added;
    uint32_t index = map_intern(&profile->location_index, key, sizeof key, &added);
    if (added)
        array_push(&profile->locations,
                   (struct location){.module = module, .address = address, .process = process});
    return index;
}

uint32_t profile_add_named_location(struct profile *profile, const struct frame *frames,
                                    size_t count)
{
    ARRAY(uint64_t) key = {0};
    array_push(&key, KEY_NAMED);
    for (size_t i = 0; i < count; i++) {
        array_push(&key, frames[i].function);
        array_push(&key, (uintptr_t)own(profile, frames[i].file));
        array_push(&key, (uint64_t)frames[i].line << 32 | frames[i].column);
    }
    bool added;
    uint32_t index =
        map_intern(&profile->location_index, key.items, key.count * sizeof *key.items, &added);
    array_free(&key);
    if (added) {
        array_push(&profile->locations, (struct location){.module = NONE, .process = NONE});
        profile_set_frames(profile, index, frames, count);
    }
    return index;
}

void profile_set_frames(struct profile *profile, uint32_t location, const struct frame *frames,
                        size_t count)
{
    profile->locations.items[location].first_frame = profile->frames.count;
    profile->locations.items[location].frame_count = count;
    for (size_t i = 0; i < count; i++) {
        struct frame frame = frames[i];
        frame.file = own(profile, frame.file);
        array_push(&profile->frames, frame);
    }
}

struct process *profile_add_process(struct profile *profile, const char *path, const char *format)
{
    array_push(&profile->processes, (struct process){.path = own(profile, path),
                                                     .format = own(profile, format),
                                                     .program = own(profile, "")});
    return array_last(&profile->processes);
}

void profile_warn(struct profile *profile, const char *hint, const char *format, ...)
{
    va_list arguments;
    va_start(arguments, format);
    char *text = xvasprintf(format, arguments);
    va_end(arguments);

    const char *message = own(profile, text);
    free(text);
    bool added;
    map_intern(&profile->warning_index, &message, sizeof message, &added);
    if (added)
        array_push(&profile->warnings, (struct warning){message, own(profile, hint)});
}

static const char *last_value(const struct pair *pairs, size_t count, const char *key)
{
    while (count-- > 0) {
        if (strcmp(pairs[count].key, key) == 0)
            return pairs[count].value;
    }
    return NULL;
}

const char *process_fact(const struct process *process, const char *key)
{
    return last_value(process->facts.items, process->facts.count, key);
}

const char *process_tag(const struct process *process, const char *key)
{
    return last_value(process->tags.items, process->tags.count, key);
}

bool take_label(const char **labels, struct span *key, struct span *value)
{
    const char *start = *labels, *end = strchrnul(start, LABEL_SEPARATOR);
    if (*start == '\0')
        return false;
    const char *equals = memchr(start, '=', end - start);
    *key = (struct span){start, (equals ? equals : end) - start};
    *value = equals ? (struct span){equals + 1, end - equals - 1} : span_of("");
    *labels = *end ? end + 1 : end;
    return true;
}

struct process process_copy(const struct process *process)
{
    struct process copy = *process;
    copy.amounts = (struct amounts){0};
    array_detach(&copy.facts);
    array_detach(&copy.tags);
    array_detach(&copy.notes);
    array_detach(&copy.ticks);
    array_detach(&copy.changes);
    array_detach(&copy.births);
    array_detach(&copy.lost);
    array_detach(&copy.numbered_stacks);
    array_detach(&copy.vitals);
    array_detach(&copy.marks);
    array_detach(&copy.sightings);
    array_detach(&copy.shortages);
    return copy;
}

void process_free(struct process *process)
{
    array_free(&process->facts);
    array_free(&process->tags);
    array_free(&process->notes);
    array_free(&process->ticks);
    array_free(&process->changes);
    amounts_free(&process->amounts);
    array_free(&process->births);
    array_free(&process->lost);
    array_free(&process->numbered_stacks);
    array_free(&process->vitals);
    array_free(&process->marks);
    array_free(&process->sightings);
    array_free(&process->shortages);
}

void profile_free(struct profile *profile)
{
    array_each(process, &profile->processes)
        process_free(process);
    array_free(&profile->processes);
    array_free(&profile->modules);
    array_free(&profile->functions);
    array_free(&profile->frames);
    array_free(&profile->locations);
    array_free(&profile->stacks);
    array_free(&profile->warnings);
    map_free(&profile->module_index);
    map_free(&profile->function_index);
    map_free(&profile->location_index);
    index_free(&profile->stack_index);
    arena_free(&profile->stack_locations);
    map_free(&profile->warning_index);
    strings_free(&profile->strings);
}
