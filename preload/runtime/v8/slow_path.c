/* Each processor has four matchers: next_candidate, jump_target, bump_at and is_map_store.
 *
 * A bump begins an object: the top of the space is moved past it, by adding the object's size to a
 * register and storing the sum. A match could be chance, so the sizes must add up to the room's. */
#include "preload/runtime/v8/slow_path.h"

#include <string.h>

/* In bytes of code. */
enum {
    RESTORING_LIMIT = 256, /* from the request to the jump */
    JUMP_LIMIT = 256 * 1024,
    FIRST_BUMP_LIMIT = 24, /* from where it lands */
    FILLING_LIMIT = 4096,
    MAP_STORE_LIMIT = 96, /* from the bump */
    LONGEST_PATTERN = 16,
};

static int32_t operand_at(const uint8_t *code)
{
    int32_t operand;
    memcpy(&operand, code, sizeof operand);
    return operand;
}

#ifdef __x86_64__

/* There is no decoder here: patterns are tried at every byte. */
enum {
    STORE = 0x89,
    LOAD_ADDRESS = 0x8d,
    LOAD_CONSTANT = 0xb8,
    NEAR_JUMP = 0xe9,
    SHORT_JUMP = 0xeb,
    NEEDS_INDEX_BYTE = 4,
    BYTE_DISPLACEMENT = 1,
    LONG_DISPLACEMENT = 2,
};

struct memory_operand {
    size_t size; /* of the whole instruction; 0 if it does not match */
    unsigned value_register;
    int32_t displacement;
};

static bool is_wide_prefix(uint8_t byte)
{
    return (byte & 0xf8) == 0x48;
}

/* Matches an instruction on a 64-bit register and [register + displacement]. */
static struct memory_operand match(const uint8_t *code, uint8_t opcode)
{
    unsigned form = code[2] >> 6;
    if (!is_wide_prefix(code[0]) || code[1] != opcode ||
        (form != BYTE_DISPLACEMENT && form != LONG_DISPLACEMENT))
        return (struct memory_operand){0};
    size_t head = 3 + ((code[2] & 7) == NEEDS_INDEX_BYTE);
    unsigned value_register = (code[0] & 4) << 1 | (code[2] >> 3 & 7);
    if (form == BYTE_DISPLACEMENT)
        return (struct memory_operand){head + 1, value_register, (int8_t)code[head]};
    return (struct memory_operand){head + 4, value_register, operand_at(code + head)};
}

/* A 64-bit constant is stepped over, since it is an address and could look like anything. */
static const uint8_t *next_candidate(const uint8_t *code)
{
    return code + (is_wide_prefix(code[0]) && (code[1] & 0xf8) == LOAD_CONSTANT ? 10 : 1);
}

static const uint8_t *jump_target(const uint8_t *code)
{
    return code[0] == NEAR_JUMP    ? code + 5 + operand_at(code + 1)
           : code[0] == SHORT_JUMP ? code + 2 + (int8_t)code[1]
                                   : NULL;
}

/* lea R, [old + size], and then a store of R. Returns the size, or 0. */
static size_t bump_at(const uint8_t *code)
{
    struct memory_operand sum = match(code, LOAD_ADDRESS);
    if (sum.size == 0 || sum.displacement <= 0 || sum.displacement % WORD_SIZE != 0)
        return 0;
    struct memory_operand store = match(code + sum.size, STORE);
    return store.size && store.value_register == sum.value_register ? sum.displacement : 0;
}

static bool is_map_store(const uint8_t *code)
{
    return match(code, STORE).displacement == OBJECT_MAP - OBJECT_TAG;
}

#else

enum { INSTRUCTION_SIZE = 4, REGISTER_MASK = 31 };

/* The bits that make an instruction one of a kind. All of these are on 64-bit registers. */
struct pattern {
    uint32_t mask, bits;
};

static const struct pattern branch = {0xfc000000, 0x14000000};       /* b LABEL */
static const struct pattern add_constant = {0xffc00000, 0x91000000}; /* add R, S, #N */
static const struct pattern any_store = {0xfec00000, 0xf8000000};    /* str or stur R, [...] */
static const struct pattern map_store = {0xfffffc00, 0xf81ff000};    /* stur R, [S, #-1] */

static bool matches(const uint8_t *code, struct pattern pattern)
{
    return (operand_at(code) & pattern.mask) == pattern.bits;
}

static const uint8_t *next_candidate(const uint8_t *code)
{
    return code + INSTRUCTION_SIZE;
}

static const uint8_t *jump_target(const uint8_t *code)
{
    enum { OPCODE_BITS = 6 };
    int32_t distance = (int32_t)((uint32_t)operand_at(code) << OPCODE_BITS) >> OPCODE_BITS;
    return matches(code, branch) ? code + (ptrdiff_t)distance * INSTRUCTION_SIZE : NULL;
}

/* add R, old, #size, and then a store of R. One instruction between them may form the address.
 * Returns the size, or 0. */
static size_t bump_at(const uint8_t *code)
{
    enum { CONSTANT_SHIFT = 10, CONSTANT_MASK = 0xfff };
    size_t size = operand_at(code) >> CONSTANT_SHIFT & CONSTANT_MASK;
    if (!matches(code, add_constant) || size % WORD_SIZE != 0)
        return 0;
    const uint8_t *store = next_candidate(code);
    if (!matches(store, any_store))
        store = next_candidate(store);
    bool is_of_the_sum = ((operand_at(store) ^ operand_at(code)) & REGISTER_MASK) == 0;
    return matches(store, any_store) && is_of_the_sum ? size : 0;
}

static bool is_map_store(const uint8_t *code)
{
    return matches(code, map_store);
}

#endif

static const uint8_t *sampled_object(struct reader *reader, const uint8_t *start, struct room room)
{
    const uint8_t *chosen = start, *end = start + FIRST_BUMP_LIMIT;
    size_t filled = 0;
    for (const uint8_t *code = start; code < end && filled < room.size;
         code = next_candidate(code)) {
        if (!is_readable(reader, (uintptr_t)code, LONGEST_PATTERN))
            break;
        size_t size = bump_at(code);
        if (size == 0)
            continue;
        chosen = filled <= room.sampled_byte ? code : chosen;
        filled += size;
        end = start + FILLING_LIMIT;
    }
    return filled == room.size ? chosen : start;
}

/* The store of an object's map is the first instruction that is sure to have its position. */
static const uint8_t *filling_in(struct reader *reader, const uint8_t *start, struct room room)
{
    const uint8_t *object = sampled_object(reader, start, room);
    if (!is_readable(reader, (uintptr_t)object, MAP_STORE_LIMIT + LONGEST_PATTERN))
        return object;
    for (const uint8_t *code = object; code < object + MAP_STORE_LIMIT;
         code = next_candidate(code)) {
        if (is_map_store(code))
            return code;
    }
    return object;
}

uintptr_t slow_path_origin(struct reader *reader, uintptr_t return_address, struct room room)
{
    const uint8_t *start = (const uint8_t *)return_address;
    for (const uint8_t *code = start;
         code < start + RESTORING_LIMIT && is_readable(reader, (uintptr_t)code, LONGEST_PATTERN);
         code = next_candidate(code)) {
        const uint8_t *target = jump_target(code);
        if (target && target < start && start - target < JUMP_LIMIT)
            return (uintptr_t)filling_in(reader, target, room);
    }
    return return_address - 1;
}
