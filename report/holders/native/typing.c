#include "report/holders/native/typing.h"

#include "report/base/text.h"
#include "report/holders/names/members.h"
#include "report/holders/names/vtables.h"

#include <sys/param.h>

/* What an allocator may add to a small block. */
enum { PADDING = 24 };

struct visit {
    uint32_t block;
    uint32_t start, end; /* the offsets between which it is in use */
};

/* A pointer to plain numbers, whose block has pointers in it. Either those are stale or it is, so
 * it gives its type only if nothing else does. */
struct text_pointer {
    uint32_t block, pointee, origin;
};

struct flow {
    struct typing *typing;
    ARRAY(struct visit) queue;
    ARRAY(struct text_pointer) texts;
    bool is_rootless; /* the variables are done, and vtables lead now */
};

struct member typing_member(struct typing *typing, uint32_t block, uint32_t offset)
{
    struct types *types = &typing->reading->types;
    const struct layout *layout = &typing->layouts.items[typing->blocks[block].layout];
    if (layout->type == UNKNOWN_TYPE || offset == NO_OFFSET)
        return (struct member){0};
    const struct type *type = type_at(types, layout->type);
    int64_t inside = (int64_t)offset - typing->blocks[block].origin, size = (int64_t)type->size;
    if (layout->is_array)
        inside = (inside % size + size) % size;
    /* An inner node of Rust's BTreeMap is a leaf, and then its children. */
    if (inside >= size && starts_with(type->name, "LeafNode<"))
        return (struct member){.pointee = layout->type, .is_pointer = true, .is_link = true};
    if (inside < 0 || (inside >= size && !type->is_open_ended))
        return (struct member){.is_data = !layout->is_part && size > 0 && inside > 0};
    return member_at(types, layout->type, inside);
}

static uint32_t vtable_at(struct reading *reading, uint64_t address)
{
    return type_by_vtable(&reading->types, &reading->image, image_word(&reading->image, address));
}

/* Sets the layout's name where the vtable settles it. */
static void apply_vtable(struct flow *flow, struct block block, struct layout *layout,
                         uint32_t *origin)
{
    struct reading *reading = flow->typing->reading;
    struct types *types = &reading->types;
    if (layout->type && (type_at(types, layout->type)->form != FORM_PLAIN ||
                         type_at(types, layout->type)->is_scalar))
        return;
    uint32_t at = *origin, actual = vtable_at(reading, block.start + at);
    if (!actual && at > 0) {
        actual = vtable_at(reading, block.start);
        at = 0;
    }
    if (!actual)
        return;
    const struct type *class = type_at(types, actual);
    const struct type *declared = layout->type ? type_at(types, layout->type) : NULL;
    if (declared && class->form == FORM_NODE && *origin > 0) {
        layout->name = flow->is_rootless ? class->name : declared->name;
    } else if (declared && class->form == FORM_NAME_ONLY) {
        layout->name = class->name;
    } else if (!declared || class->size >= declared->size) { /* else it is only the first member */
        *layout = (struct layout){actual, .name = at > 0 ? class->name : NULL};
        *origin = at;
    }
}

static struct layout layout_of(struct flow *flow, struct block block, struct member member,
                               uint32_t *origin)
{
    struct layout layout = {.type = member.pointee};
    apply_vtable(flow, block, &layout, origin);
    if (layout.type == UNKNOWN_TYPE)
        return layout;
    const struct type *type = type_at(&flow->typing->reading->types, layout.type);
    uint64_t room = block.size - *origin;
    bool is_plain = type->form == FORM_PLAIN && type->size > 0;
    bool has_more = room >= 2 * type->size && room >= type->size + PADDING && !type->is_open_ended;
    layout.is_array = type->size > 0 &&
                      (type->form == FORM_ARRAY || type->form == FORM_BUCKETS || type->is_scalar ||
                       (is_plain && has_more && !member.is_link && *origin < PADDING));
    if (layout.is_array)
        layout.name = type->array_name;
    else if (type->size > room && !type->is_open_ended)
        return (struct layout){0};
    layout.is_part = !layout.name && is_plain &&
                     (room >= type->size * 5 / 4 + PADDING || *origin) && !type->is_open_ended;
    layout.name = layout.name ?: type->name;
    return layout;
}

/* After a vector's pointer to its elements comes their end in C++, and their count in Rust. After
 * the pointer to a deque's map come two iterators, each of which ends with its place in the map. */
static struct visit visit_to(const struct reading *reading, uint32_t index, struct member member,
                             uint64_t address)
{
    enum { DEQUE_FIRST = 40, DEQUE_LAST = 72 };
    const struct image *image = &reading->image;
    struct block block = reading->heap.blocks.items[index];
    uint64_t start = 0, end = UINT64_MAX;
    if (member.is_vector) {
        uint64_t next = image_word(image, address + 8);
        end = starts_with(member.container, "std::")
                  ? next - block.start
                  : MIN(next, UINT32_MAX) * type_at(&reading->types, member.pointee)->size;
    } else if (member.container && strcmp(member.container, "std::deque") == 0) {
        start = image_word(image, address + DEQUE_FIRST) - block.start;
        end = image_word(image, address + DEQUE_LAST) + 8 - block.start;
    }
    bool is_sound = start <= end && end <= MIN(block.size, NO_OFFSET);
    return (struct visit){index, is_sound ? start : 0, is_sound ? end : NO_OFFSET};
}

static bool has_pointers(const struct graph *graph, uint32_t block)
{
    return graph->first_edges.items[block] < graph_edges_end(graph, block);
}

/* `address` is the pointer's own. */
static void offer(struct flow *flow, uint32_t index, struct member member, uint64_t origin,
                  uint64_t address)
{
    struct typing *typing = flow->typing;
    struct block block = typing->reading->heap.blocks.items[index];
    if (typing->blocks[index].layout || block.kind == BLOCK_MAPPING || origin >= block.size ||
        origin >= NO_OFFSET)
        return;
    uint32_t at = (uint32_t)origin;
    struct layout layout = layout_of(flow, block, member, &at);
    if (layout.type == UNKNOWN_TYPE)
        return;
    bool added;
    uint64_t key = (uint64_t)layout.type << 2 | layout.is_array << 1 | layout.is_part;
    uint32_t number = pair_map_intern(&typing->layout_index, key, (uintptr_t)layout.name, &added);
    if (added)
        array_push(&typing->layouts, layout);
    typing->blocks[index] = (struct block_type){number + 1, at};
    if (has_pointers(&typing->reading->graph, index))
        array_push(&flow->queue, visit_to(typing->reading, index, member, address));
}

static enum grip follow_member(struct flow *flow, uint32_t target, struct member member,
                               uint64_t address)
{
    const struct reading *reading = flow->typing->reading;
    if (member.pointee == UNKNOWN_TYPE)
        return GRIP_FIRM;
    bool is_suspect = type_at(&reading->types, member.pointee)->is_scalar &&
                      has_pointers(&reading->graph, target);
    if (!flow->typing->blocks[target].layout) {
        /* An unaligned pointer is seen only if it leads to a block's start. */
        uint64_t origin = address % 8 ? 0
                                      : image_word(&reading->image, address) -
                                            reading->heap.blocks.items[target].start;
        if (is_suspect)
            array_push(&flow->texts, (struct text_pointer){target, member.pointee, origin});
        else
            offer(flow, target, member, origin, address);
    }
    return is_suspect ? GRIP_LOOSE : GRIP_FIRM;
}

static void visit_block(struct flow *flow, struct visit visit)
{
    struct reading *reading = flow->typing->reading;
    const struct block *blocks = reading->heap.blocks.items;
    graph_each_edge(edge, &reading->graph, visit.block) {
        bool is_unaligned = edge->grip == GRIP_DOUBTFUL && edge->label != NO_OFFSET;
        if (edge->grip > GRIP_LOOSE && !is_unaligned)
            continue;
        struct member member = typing_member(flow->typing, visit.block, edge->label);
        uint64_t address = blocks[visit.block].start + edge->label;
        if (member.is_data || edge->label < visit.start || edge->label >= visit.end) {
            edge->grip = MAX(edge->grip, GRIP_TEMPORARY);
        } else if (member.is_pointer) {
            enum grip grip = follow_member(flow, edge->target, member, address);
            edge->grip = member.is_weak ? GRIP_TEMPORARY : grip;
        }
    }
}

/* Breadth first, a generation at a time, so that a long list needs no long queue. */
static void drain(struct flow *flow)
{
    while (flow->queue.count > 0) {
        size_t count = flow->queue.count;
        for (size_t i = 0; i < count; i++)
            visit_block(flow, flow->queue.items[i]);
        flow->queue.count -= count;
        memmove(flow->queue.items, flow->queue.items + count,
                flow->queue.count * sizeof *flow->queue.items);
    }
}

void typing_find(struct typing *typing, struct reading *reading)
{
    typing->reading = reading;
    typing->blocks = large_calloc(reading->heap.blocks.count, sizeof *typing->blocks);
    array_push(&typing->layouts, (struct layout){0});
    array_reserve(&reading->graph.edges, 1);
    struct flow flow = {.typing = typing};
    for (enum grip grip = GRIP_FIRM; grip < GRIP_NONE; grip++) {
        array_each(pointer, &reading->root_pointers) {
            if (pointer->member.pointee && reading->graph.roots.items[pointer->root].grip == grip)
                offer(&flow, pointer->at.block, pointer->member, pointer->at.offset,
                      pointer->at.address);
        }
        drain(&flow);
    }
    flow.is_rootless = true;
    for (uint32_t i = 0; i < reading->heap.blocks.count; i++) {
        offer(&flow, i, (struct member){0}, 0, 0);
        drain(&flow);
    }
    array_each(text, &flow.texts)
        offer(&flow, text->block, (struct member){.pointee = text->pointee}, text->origin, 0);
    drain(&flow);
    array_free(&flow.texts);
    array_free(&flow.queue);
}

void typing_free(struct typing *typing)
{
    free(typing->blocks);
    array_free(&typing->layouts);
    pair_map_free(&typing->layout_index);
}
