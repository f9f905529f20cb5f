/* A bump begins an object: the top of the space is moved past it, by adding the object's size to a
 * register. A match could be chance, so the sizes must add up to the room's. */
#include "preload/runtime/v8/slow_path.h"

#include "preload/stack/x86_instruction.h"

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

/* What matters here of one instruction. */
struct instruction {
    size_t size;
    const uint8_t *jump_target; /* or NULL */
    size_t bump;                /* the object's size, or 0 */
    bool is_map_store;
};

#ifdef __x86_64__

/* The store of a bump's sum may come much later, or be left to the next bump. But a pointer to an
 * object is odd, so little else adds whole words to a register. */
static struct instruction decode(const uint8_t *code)
{
    enum { STORE = 0x89, LOAD_ADDRESS = 0x8d, NEAR_JUMP = 0xe9, SHORT_JUMP = 0xeb, ROOTS = 13 };
    uintptr_t address = (uintptr_t)code;
    struct x86_instruction x86;
    if (!x86_decode((struct window){address, address + LONGEST_PATTERN}, address, &x86))
        return (struct instruction){.size = 1};
    bool is_jump = x86.opcode == NEAR_JUMP || x86.opcode == SHORT_JUMP;
    bool is_on_heap = x86.is_wide && x86.base < X86_RIP && x86.base != X86_RSP &&
                      x86.base != X86_RBP && x86.base != ROOTS;
    bool is_bump = is_on_heap && x86.opcode == LOAD_ADDRESS && x86.displacement > 0 &&
                   x86.displacement % WORD_SIZE == 0;
    return (struct instruction){
        .size = x86.size,
        .jump_target = is_jump ? code + x86.size + x86.immediate : NULL,
        .bump = is_bump ? x86.displacement : 0,
        .is_map_store =
            is_on_heap && x86.opcode == STORE && x86.displacement == OBJECT_MAP - OBJECT_TAG,
    };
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

static int32_t operand_at(const uint8_t *code)
{
    int32_t operand;
    memcpy(&operand, code, sizeof operand);
    return operand;
}

static bool matches(const uint8_t *code, struct pattern pattern)
{
    return (operand_at(code) & pattern.mask) == pattern.bits;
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
    const uint8_t *store = code + INSTRUCTION_SIZE;
    if (!matches(store, any_store))
        store += INSTRUCTION_SIZE;
    bool is_of_the_sum = ((operand_at(store) ^ operand_at(code)) & REGISTER_MASK) == 0;
    return matches(store, any_store) && is_of_the_sum ? size : 0;
}

static struct instruction decode(const uint8_t *code)
{
    return (struct instruction){INSTRUCTION_SIZE, jump_target(code), bump_at(code),
                                matches(code, map_store)};
}

#endif

/* Returns false where the code cannot be read. */
static bool read_instruction(struct reader *reader, const uint8_t *code, struct instruction *read)
{
    if (!is_readable(reader, (uintptr_t)code, LONGEST_PATTERN))
        return false;
    *read = decode(code);
    return true;
}

static const uint8_t *sampled_object(struct reader *reader, const uint8_t *start, struct room *room)
{
    const uint8_t *chosen = start, *end = start + FIRST_BUMP_LIMIT;
    size_t filled = 0, chosen_start = 0, chosen_size = 0;
    struct instruction read;
    for (const uint8_t *code = start;
         code < end && filled < room->size && read_instruction(reader, code, &read);
         code += read.size) {
        if (read.bump == 0)
            continue;
        if (filled <= room->sampled_byte) {
            chosen = code;
            chosen_start = filled;
            chosen_size = read.bump;
        }
        filled += read.bump;
        end = start + FILLING_LIMIT;
    }
    if (filled != room->size)
        return start;
    room->object_start = chosen_start;
    room->object_size = chosen_size;
    return chosen;
}

/* The store of an object's map is the first instruction that is sure to have its position. */
static const uint8_t *filling_in(struct reader *reader, const uint8_t *start, struct room *room)
{
    const uint8_t *object = sampled_object(reader, start, room);
    struct instruction read;
    for (const uint8_t *code = object;
         code < object + MAP_STORE_LIMIT && read_instruction(reader, code, &read);
         code += read.size) {
        if (read.is_map_store)
            return code;
    }
    return object;
}

uintptr_t slow_path_origin(struct reader *reader, uintptr_t return_address, struct room *room)
{
    const uint8_t *start = (const uint8_t *)return_address;
    struct instruction read;
    for (const uint8_t *code = start;
         code < start + RESTORING_LIMIT && read_instruction(reader, code, &read);
         code += read.size) {
        const uint8_t *target = read.jump_target;
        if (target && target < start && start - target < JUMP_LIMIT)
            return (uintptr_t)filling_in(reader, target, room);
    }
    return return_address - 1;
}
