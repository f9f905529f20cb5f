/* speedscope's own JSON: a table of frames, and profiles that list either stacks with weights, or
 * the times at which frames open and close. */
#include "report/input/formats/format.h"
#include "report/input/formats/json.h"

struct reader {
    struct builder *builder;
    ARRAY(uint32_t) locations; /* one for each frame */
};

static void damaged(struct reader *reader, const char *cause)
{
    builder_fail(reader->builder, "damaged speedscope file: %s", cause);
}

static void read_frames(struct reader *reader, const json_t *frames)
{
    for (size_t i = 0; i < json_array_size(frames) && !reader->builder->failed; i++) {
        const json_t *frame = json_array_get(frames, i);
        const char *name = text_member(frame, "name");
        struct function function = {.name = name[0] ? name : "(anonymous)",
                                    .file = text_member(frame, "file")};
        uint32_t line = as_position(number_member(frame, "line", 0));
        array_push(&reader->locations, builder_named(reader->builder, function, line));
    }
}

static void push_frame(struct reader *reader, const json_t *frame)
{
    double index = json_is_number(frame) ? json_number_value(frame) : -1;
    if (reader->locations.items && index >= 0 && index < reader->locations.count)
        builder_push(reader->builder, reader->locations.items[(size_t)index]);
    else
        damaged(reader, "a stack names a frame that is not there");
}

static void read_sampled(struct reader *reader, const json_t *profile)
{
    struct builder *builder = reader->builder;
    const json_t *samples = json_object_get(profile, "samples");
    const json_t *weights = json_object_get(profile, "weights");
    for (size_t i = 0; i < json_array_size(samples) && !builder->failed; i++) {
        const json_t *stack = json_array_get(samples, i), *weight = json_array_get(weights, i);
        if (!json_is_number(weight))
            damaged(reader, "a stack has no weight");
        builder->stack.count = 0;
        for (size_t depth = 0; depth < json_array_size(stack); depth++)
            push_frame(reader, json_array_get(stack, depth));
        builder_add_value(builder, ROOT_FIRST, (struct stack){0}, json_number_value(weight));
    }
}

static void read_evented(struct reader *reader, const json_t *profile)
{
    struct builder *builder = reader->builder;
    const json_t *events = json_object_get(profile, "events");
    double before = 0;
    builder->stack.count = 0;
    for (size_t i = 0; i < json_array_size(events) && !builder->failed; i++) {
        const json_t *event = json_array_get(events, i);
        double now = number_member(event, "at", before);
        if (builder->stack.count > 0)
            builder_add_value(builder, ROOT_FIRST, (struct stack){0}, now - before);
        before = now;
        if (strcmp(text_member(event, "type"), "O") == 0)
            push_frame(reader, json_object_get(event, "frame"));
        else if (builder->stack.count > 0)
            builder->stack.count--;
        else
            damaged(reader, "a frame closes that is not open");
    }
}

/* A file's profiles are as a rule its threads, so all of one unit add up. */
static void read_profiles(struct reader *reader, const json_t *profiles)
{
    struct builder *builder = reader->builder;
    const char *unit = text_member(json_array_get(profiles, 0), "unit");
    builder->process->has = HAS_ALLOC | HAS_LIVE;
    builder->process->unitless = strcmp(unit, "bytes") != 0;
    builder->process->without_counts = !builder->process->unitless;
    if (!json_is_array(profiles))
        damaged(reader, "it has no list of profiles");
    for (size_t i = 0; i < json_array_size(profiles) && !builder->failed; i++) {
        const json_t *profile = json_array_get(profiles, i);
        if (strcmp(text_member(profile, "unit"), unit) != 0)
            profile_warn(builder->profile, NULL, "%s: left out its profiles that are not in %.40s",
                         builder->process->path, unit);
        else if (strcmp(text_member(profile, "type"), "evented") == 0)
            read_evented(reader, profile);
        else
            read_sampled(reader, profile);
    }
}

static void read_speedscope(struct builder *builder, struct contents *contents)
{
    json_t *root = parse_json(builder, contents);
    if (!root)
        return;
    struct reader reader = {.builder = builder};
    read_frames(&reader, json_object_get(json_object_get(root, "shared"), "frames"));
    read_profiles(&reader, json_object_get(root, "profiles"));
    array_free(&reader.locations);
    json_decref(root);
}

static bool recognizes(const struct contents *contents)
{
    return is_json_with_key(contents, "\"$schema\"") && strstr(contents->bytes, "speedscope.app");
}

const struct format speedscope_format = {"speedscope", true, recognizes, read_speedscope};
