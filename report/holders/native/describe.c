#include "report/base/text.h"
#include "report/base/units.h"
#include "report/holders/native/typing.h"

/* Blocks without a type go by their size: exactly up to this, and then by powers of two. */
enum { LARGEST_NAMED_SIZE = 1040 };

struct describer {
    struct reading *reading;
    struct typing typing;
    uint16_t *pinned;
    struct pair_map name_index;
    ARRAY(const char *) names;
};

/* `inside` is the name of a struct that is only a part of the block, or NULL. */
static const char *name_by_size(struct describer *describer, uint64_t size, const char *inside)
{
    if (size > LARGEST_NAMED_SIZE)
        size = 2ULL << (63 - __builtin_clzll(size));
    bool added;
    uint32_t index = pair_map_intern(&describer->name_index, size, (uintptr_t)inside, &added);
    if (added) {
        const char *with = inside ? " with a " : "";
        struct strings *strings = &describer->reading->holders->strings;
        array_push(&describer->names,
                   size > LARGEST_NAMED_SIZE
                       ? strings_format(strings, "blocks of %s to %s%s%s",
                                        format_bytes(size / 2.0).text, format_bytes(size).text,
                                        with, inside ?: "")
                       : strings_format(strings, "blocks of %lu B%s%s", size, with, inside ?: ""));
    }
    return describer->names.items[index];
}

static void describe(void *context, struct arrival arrival, struct description *description)
{
    struct describer *describer = context;
    struct reading *reading = describer->reading;
    struct typing *typing = &describer->typing;
    struct block block = reading->heap.blocks.items[arrival.node];
    if (block.kind == BLOCK_MAPPING)
        return;
    if (arrival.from < reading->heap.blocks.count) {
        struct member member = typing_member(typing, arrival.from, arrival.label);
        description->field = member.path;
        description->container = member.container;
    } else if (arrival.from != NO_NODE) {
        description->container = reading->root_pointers.items[arrival.label].member.container;
    }
    const struct layout *layout = &typing->layouts.items[typing->blocks[arrival.node].layout];
    description->is_untyped = !layout->name || layout->is_part;
    description->type =
        description->is_untyped
            ? name_by_size(describer, reading->graph.sizes.items[arrival.node], layout->name)
            : layout->name;
    /* A node of Rust's BTreeMap has room for eleven entries. */
    description->is_storage =
        layout->is_array || (layout->name && starts_with(layout->name, "LeafNode<"));
    description->pinned = describer->pinned[arrival.node];
}

void describe_and_find_holders(struct reading *reading, struct sampled_nodes samples)
{
    struct describer describer = {reading, .pinned = find_pinned(&reading->heap, &reading->image,
                                                                 &reading->holders->releasable)};
    typing_find(&describer.typing, reading);
    holders_find(reading->holders, &reading->graph,
                 &(struct heap_reader){describe, &describer, samples.items, samples.count});
    typing_free(&describer.typing);
    free(describer.pinned);
    pair_map_free(&describer.name_index);
    array_free(&describer.names);
}
