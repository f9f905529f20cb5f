#include "preload/runtime/v8/deopt_exits.h"

#include <string.h>

/* The offset in V8 13's Code. */
enum { CODE_INSTRUCTION_SIZE = 56 };

/* A relocation record steps on through the instructions, in one of three forms:
 *
 *   short   step above a tag of 0 to 2
 *   long    kind above the tag LONG, step, then four bytes, one or none, by kind
 *   far     KIND_FAR_STEP above LONG, then the step's high bits, seven to a byte
 */
enum { TAG_BITS = 2, LONG = 3, FAR_STEP_SHIFT = 6 };

/* The end of V8 13's RelocInfo::Mode. The kinds before these have no data. */
enum {
    KIND_CONSTANT_POOL = 15,
    KIND_VENEER_POOL,
    KIND_SCRIPT_OFFSET,
    KIND_INLINING,
    KIND_REASON,
    KIND_EXIT_NUMBER,
    KIND_NODE,
    KIND_FAR_STEP,
};

/* The head of Maglev's table of safepoints, which follows the instructions. The sizes are those of
 * an entry's parts: offset, [exit's number, exit's offset + 1], one byte, registers. */
struct safepoints {
    uint32_t stack_slots, count;
    uint32_t has_exits : 1, registers_size : 3, offset_size : 3, number_size : 3;
    uint32_t tagged_slots;
};

static uint32_t little_endian(const uint8_t *bytes, size_t size)
{
    uint32_t number = 0;
    memcpy(&number, bytes, LESSER(size, sizeof number));
    return number;
}

/* The offset of the exit of the first call that returns in this range, or -1. */
static int64_t exit_of(struct reader *reader, struct code code, uint32_t offset, size_t reach)
{
    uintptr_t at = code.start + (uint32_t)read_field(reader, code.object, CODE_INSTRUCTION_SIZE);
    struct safepoints table;
    if (!is_readable(reader, at, sizeof table))
        return -1;
    memcpy(&table, (const void *)at, sizeof table);
    size_t exit_at = table.offset_size + table.number_size;
    size_t size = exit_at + table.offset_size + 1 + table.registers_size;
    const uint8_t *entry = (const uint8_t *)at + sizeof table;
    if (!table.has_exits || !is_readable(reader, (uintptr_t)entry, table.count * size))
        return -1;
    for (uint32_t i = 0; i < table.count; i++, entry += size) {
        if (little_endian(entry, table.offset_size) - offset <= reach)
            return (int64_t)little_endian(entry + exit_at, table.offset_size) - 1;
    }
    return -1;
}

/* Relocation records are written from the end backwards. */
static uint32_t take_last(struct bytes *records, size_t size)
{
    uint32_t number = 0;
    for (size_t i = 0; i < size && records->size > 0; i++)
        number |= (uint32_t)records->start[--records->size] << 8 * i;
    return number;
}

static int64_t take_far_step(struct bytes *records)
{
    int64_t step = 0;
    for (unsigned shift = 0, byte = 0x80; byte >= 0x80 && shift < 32; shift += 7) {
        byte = take_last(records, 1);
        step |= (int64_t)(byte & 0x7f) << shift;
    }
    return step << FAR_STEP_SHIFT;
}

static size_t data_size(unsigned kind)
{
    return kind == KIND_REASON ? 1 : kind >= KIND_CONSTANT_POOL ? sizeof(int32_t) : 0;
}

int inlining_by_exit(struct reader *reader, struct code code, uintptr_t address, size_t reach)
{
    int64_t exit = exit_of(reader, code, address + 1 - code.start, reach);
    struct bytes records = read_bytes(reader, read_field(reader, code.stream, STREAM_RELOCATIONS));
    for (int64_t offset = 0; records.size > 0 && offset <= exit;) {
        unsigned first = take_last(&records, 1), kind = first >> TAG_BITS;
        if ((first & LONG) != LONG) {
            offset += first >> TAG_BITS;
        } else if (kind == KIND_FAR_STEP) {
            offset += take_far_step(&records);
        } else {
            offset += take_last(&records, 1);
            uint32_t data = take_last(&records, data_size(kind));
            if (kind == KIND_INLINING && offset == exit)
                return (int32_t)data;
        }
    }
    return NOT_INLINED;
}
