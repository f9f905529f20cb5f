/* Optimized code has a table from its offsets to source positions, which Node asks V8 to fill in
 * for every instruction. A position names an inlining, and an inlining names a function and the
 * position of the call that it replaced. */
#include "preload/runtime/v8/inlining.h"

#include "format/codec.h"
#include "preload/runtime/v8/deopt_exits.h"

enum { SITE_LIMIT = 1 << 16, LARGE_ARRAY = 512, CODE_SIZE_LIMIT = 256 * 1024 };

/* V8's InliningPosition. */
struct inlining {
    uint64_t position; /* of the call */
    int32_t function;  /* among the literals */
};

static bool is_instructions_header(struct reader *reader, struct call_sites *sites, uintptr_t at)
{
    tagged map = *(const tagged *)at;
    if (!sites->instructions_map && is_object(map) &&
        type_of(reader, at + OBJECT_TAG) == types.instructions)
        sites->instructions_map = map;
    return map != 0 && map == sites->instructions_map;
}

/* Searches back from the address for the map that begins its object. The function's own pointer
 * will not do: it may have been given other code since it was called. */
static struct code code_holding(struct reader *reader, struct call_sites *sites, uintptr_t address)
{
    uintptr_t first = address & ~(uintptr_t)(WORD_SIZE - 1);
    for (uintptr_t at = first; first - at < CODE_SIZE_LIMIT; at -= WORD_SIZE) {
        if ((at == first || (at + WORD_SIZE) % PROBED_SIZE == 0) &&
            !is_readable(reader, at, WORD_SIZE))
            break;
        if (!is_instructions_header(reader, sites, at))
            continue;
        tagged stream = at + OBJECT_TAG;
        if (offsets.code_holds_instructions)
            return (struct code){stream, stream, at + offsets.code_start};
        tagged code = read_field(reader, stream, STREAM_CODE);
        return (struct code){code, stream, read_field(reader, code, offsets.code_start)};
    }
    return (struct code){0};
}

static int64_t unzigzag(uint64_t number)
{
    return (int64_t)(number >> 1 ^ -(number & 1));
}

/* The table is a list of differences, in offset and then in position. Flags share the first. */
static uint64_t position_at(struct bytes table, int64_t offset)
{
    struct decoder in = decoder_of(table.start, table.size);
    uint64_t position = 0;
    for (int64_t reached = -1; has_more(&in);) {
        reached += get_number(&in) >> (offsets.positions_have_flags ? 2 : 1);
        if (reached > offset)
            break;
        position += unzigzag(get_number(&in));
    }
    return position;
}

/* From its lowest bit, a position has a flag, 30 bits of offset in the script, and 16 bits of the
 * inlining's index plus 1. So it gives NOT_INLINED for the outer function's own code. */
static int inlining_of(uint64_t position)
{
    enum { INLINING_SHIFT = 31 };
    return (uint16_t)(position >> INLINING_SHIFT) - 1;
}

static bool is_optimized_from(struct reader *reader, tagged deoptimization, tagged outer)
{
    tagged function = read_item(reader, deoptimization, offsets.outer_function_index);
    return function == outer || read_field(reader, function, WRAPPER_SHARED) == outer;
}

/* How far on to look for a call, in code without positions, where only calls have a known inlining.
 * A large array is mostly handed straight to a call in the same function, such as fill, and the
 * code that clears it first is no longer than the array. */
static size_t reach_of(struct point point)
{
    return point.room_size >= LARGE_ARRAY ? point.room_size + LARGE_ARRAY / 2 : 0;
}

static int innermost_inlining(struct reader *reader, struct code code, struct point point)
{
    struct bytes table =
        read_bytes(reader, read_field(reader, code.object, offsets.code_positions));
    if (table.size == 0 && offsets.exits_name_inlinings)
        return inlining_by_exit(reader, code, point.address, reach_of(point));
    return inlining_of(position_at(table, (int64_t)(point.address - code.start)));
}

static void learn(struct reader *reader, struct code code, struct point point, tagged outer,
                  struct call_site *site)
{
    tagged data = read_field(reader, code.object, offsets.code_deoptimization);
    if (!is_optimized_from(reader, data, outer))
        return;
    site->outer = outer;
    struct bytes inlinings = read_bytes(reader, read_item(reader, data, offsets.inlinings_index));
    if (inlinings.size == 0)
        return;
    tagged literals = read_item(reader, data, offsets.literals_index);
    int index = innermost_inlining(reader, code, point);
    for (size_t depth = 0; depth < INLINING_LIMIT; depth++) {
        struct inlining inlining;
        if (index < 0 || (size_t)index >= inlinings.size / sizeof inlining)
            break;
        memcpy(&inlining, inlinings.start + index * sizeof inlining, sizeof inlining);
        index = inlining_of(inlining.position);
        /* A function that was inlined into itself is not among the literals. */
        site->inlined[depth] = inlining.function == NOT_INLINED
                                   ? outer
                                   : read_item(reader, literals, inlining.function);
    }
}

const struct call_site *call_site_at(struct reader *reader, struct call_sites *sites,
                                     struct point point, tagged outer)
{
    if (sites->by_address.count > SITE_LIMIT)
        call_sites_clear(sites);
    bool added;
    struct call_site *site = table_insert(&sites->by_address, sizeof *site, point.address, &added);
    if (site && added)
        learn(reader, code_holding(reader, sites, point.address), point, outer, site);
    return site;
}

const struct call_site *call_site_known(const struct call_sites *sites, uintptr_t address)
{
    return table_find(&sites->by_address, sizeof(struct call_site), address);
}

void call_sites_clear(struct call_sites *sites)
{
    table_clear(&sites->by_address, sizeof(struct call_site));
    sites->instructions_map = 0;
}
