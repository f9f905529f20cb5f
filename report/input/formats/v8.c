/* V8's sampling heap profile (.heapprofile): a tree of calls, each with the live bytes that it
 * allocated itself. V8 has scaled those up already. */
#include "format/javascript.h"
#include "report/input/formats/format.h"
#include "report/input/formats/json.h"

#include <math.h>

enum { SAMPLES_TO_SHOW_INTERVAL = 32 };

/* A frame's position is that of its function's start, counted from 0. */
static uint32_t location_of(struct builder *builder, const json_t *node)
{
    const json_t *frame = json_object_get(node, "callFrame");
    bool is_old = !frame; /* before 2016 a node was its own frame, and counted from 1 */
    frame = is_old ? node : frame;
    const char *name = text_member(frame, "functionName");
    struct function function = {
        .name = name[0] ? name : JS_ANONYMOUS,
        .file = text_member(frame, "url"),
        .line = as_position(number_member(frame, "lineNumber", -1) + !is_old),
        .column = as_position(number_member(frame, "columnNumber", -1) + !is_old),
        .language = LANGUAGE_JS,
    };
    return builder_named(builder, function, function.line);
}

/* The JSON parser's limit on nesting bounds this recursion. */
static void add_node(struct builder *builder, const json_t *node)
{
    const json_t *children = json_object_get(node, "children");
    double bytes = number_member(node, "selfSize", NAN);
    if (isnan(bytes) || (children && !json_is_array(children))) {
        builder_fail(builder, "damaged V8 heap profile: a node lacks its selfSize or children");
        return;
    }
    builder_add_stack(
        builder, ROOT_FIRST, (struct stack){.heap = HEAP_JS},
        (struct figures){.live = sampled_amount(bytes, 0, builder->process->interval)});
    for (size_t i = 0; i < json_array_size(children) && !builder->failed; i++) {
        const json_t *child = json_array_get(children, i);
        builder_push(builder, location_of(builder, child));
        add_node(builder, child);
        if (!builder->failed)
            builder->stack.count--;
    }
}

/* The file does not give the interval, but a small block's sample stands for just about one. */
static double guess_interval(const json_t *samples)
{
    if (json_array_size(samples) < SAMPLES_TO_SHOW_INTERVAL)
        return 0;
    double smallest = UINT32_MAX;
    for (size_t i = 0; i < json_array_size(samples); i++)
        smallest = fmin(smallest, number_member(json_array_get(samples, i), "size", 0));
    return fmax(smallest, 0);
}

static void read_v8(struct builder *builder, struct contents *contents)
{
    json_t *root = parse_json(builder, contents);
    if (!root)
        return;
    /* The inspector's answer is often saved as it came. */
    const json_t *profile = root;
    if (json_object_get(profile, "result"))
        profile = json_object_get(profile, "result");
    if (json_object_get(profile, "profile"))
        profile = json_object_get(profile, "profile");

    builder->process->has = HAS_LIVE;
    builder->process->without_counts = true;
    builder->process->interval = guess_interval(json_object_get(profile, "samples"));
    add_node(builder, json_object_get(profile, "head"));
    json_decref(root);
}

static bool recognizes(const struct contents *contents)
{
    return is_json_with_key(contents, "\"selfSize\"");
}

const struct format v8_format = {"V8", true, recognizes, read_v8};
