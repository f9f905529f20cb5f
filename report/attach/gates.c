/* A gate may change r11 and the flags, which hold nothing at a function's entry; and an allocator's
 * may change rax and r9, since none is variadic or has six arguments. */
#include "report/attach/gates.h"

#include <Zydis/Zydis.h>
#include <stddef.h>

static const uint8_t ENDBR64[] = {0xf3, 0x0f, 0x1e, 0xfa};

static void put(struct area *area, const void *bytes, size_t size)
{
    for (size_t i = 0; i < size; i++)
        array_push(&area->code, ((const uint8_t *)bytes)[i]);
}

#define PUT(area, ...) \
    put(area, (const uint8_t[]){__VA_ARGS__}, sizeof(const uint8_t[]){__VA_ARGS__})

static uint64_t here(const struct area *area)
{
    return area->address + area->code.count;
}

/* Ends an instruction with the 32-bit distance to an address. */
static void put_distance(struct area *area, uint64_t target)
{
    uint32_t distance = (uint32_t)(target - (here(area) + sizeof distance));
    put(area, &distance, sizeof distance);
}

static void put_jump(struct area *area, uint64_t target)
{
    PUT(area, JUMP_OPCODE);
    put_distance(area, target);
}

static uint64_t put_word(struct area *area, uint64_t word)
{
    put(area, &word, sizeof word);
    return here(area) - sizeof word;
}

static void align(struct area *area, size_t alignment)
{
    while (area->code.count % alignment)
        PUT(area, 0xcc);
}

struct area area_at(uint64_t address, const struct hook_targets *targets)
{
    struct area area = {.address = address};
    put(&area, targets, sizeof *targets);
    return area;
}

void area_free(struct area *area)
{
    array_free(&area->code);
    array_free(&area->hooks);
}

static bool decode(struct function_code function, size_t offset, ZydisDecodedInstruction *decoded)
{
    ZydisDecoder decoder;
    ZydisDecoderInit(&decoder, ZYDIS_MACHINE_MODE_LONG_64, ZYDIS_STACK_WIDTH_64);
    return ZYAN_SUCCESS(ZydisDecoderDecodeInstruction(&decoder, NULL, function.bytes + offset,
                                                      function.size + FUNCTION_PADDING - offset,
                                                      decoded));
}

static bool is_branch(const ZydisDecodedInstruction *instruction)
{
    return instruction->raw.imm[0].is_relative;
}

static uint64_t branch_target(const ZydisDecodedInstruction *instruction, uint64_t address)
{
    return address + instruction->length + instruction->raw.imm[0].value.s;
}

/* Nothing may jump to the bytes that are replaced, but for the first. */
static bool has_branch_into_jump(struct function_code function)
{
    ZydisDecodedInstruction instruction;
    for (size_t at = 0; at < function.size && decode(function, at, &instruction);
         at += instruction.length) {
        uint64_t target = branch_target(&instruction, function.address + at);
        if (is_branch(&instruction) && target - function.address - 1 < JUMP_SIZE - 1)
            return true;
    }
    return false;
}

static bool move_branch(struct area *area, const ZydisDecodedInstruction *instruction,
                        uint64_t address)
{
    uint64_t target = branch_target(instruction, address);
    if (instruction->mnemonic == ZYDIS_MNEMONIC_CALL) {
        /* It returns to the function itself, where there are unwind tables. */
        PUT(area, 0xff, 0x35, JUMP_SIZE, 0, 0, 0); /* push the word behind the jump */
        put_jump(area, target);
        put_word(area, address + instruction->length);
    } else if (instruction->mnemonic == ZYDIS_MNEMONIC_JMP) {
        put_jump(area, target);
    } else if (instruction->opcode >> 4 == 0x7 || instruction->opcode >> 4 == 0x8) {
        PUT(area, 0x0f, 0x80 | (instruction->opcode & 0xf)); /* the same condition */
        put_distance(area, target);
    } else {
        return false;
    }
    return true;
}

static bool move_instruction(struct area *area, const ZydisDecodedInstruction *instruction,
                             const uint8_t *bytes, uint64_t address)
{
    if (is_branch(instruction))
        return move_branch(area, instruction, address);
    /* A thread may be inside these, and come back to the bytes that were replaced. */
    ZydisInstructionCategory category = instruction->meta.category;
    if (category == ZYDIS_CATEGORY_CALL || category == ZYDIS_CATEGORY_SYSCALL ||
        category == ZYDIS_CATEGORY_INTERRUPT)
        return false;
    uint64_t moved = here(area);
    put(area, bytes, instruction->length);
    if (instruction->attributes & ZYDIS_ATTRIB_IS_RELATIVE) {
        uint32_t distance = (uint32_t)(address + instruction->raw.disp.value - moved);
        memcpy(area->code.items + (moved - area->address) + instruction->raw.disp.offset, &distance,
               sizeof distance);
    }
    return true;
}

static const char *move_prologue(struct area *area, struct function_code function,
                                 struct hook *hook)
{
    hook->moved = here(area);
    size_t at = 0;
    for (ZydisDecodedInstruction instruction; at < JUMP_SIZE; at += instruction.length) {
        if (!decode(function, at, &instruction))
            return "its first bytes are not instructions";
        bool is_padding = instruction.mnemonic == ZYDIS_MNEMONIC_NOP ||
                          instruction.mnemonic == ZYDIS_MNEMONIC_INT3;
        if (at >= function.size && !is_padding)
            return "it is shorter than a jump";
        if (at >= function.size)
            continue;
        hook->moved_offsets[at] = (uint8_t)(here(area) - hook->moved);
        if (!move_instruction(area, &instruction, function.bytes + at, function.address + at))
            return "its first instructions cannot be moved";
    }
    put_jump(area, function.address + at);
    return NULL;
}

/* With the gate's own test already written. */
static const char *finish_hook(struct area *area, struct function_code function, uint64_t gate)
{
    if (function.size > sizeof ENDBR64 && memcmp(function.bytes, ENDBR64, sizeof ENDBR64) == 0)
        function =
            (struct function_code){function.address + sizeof ENDBR64,
                                   function.size - sizeof ENDBR64, function.bytes + sizeof ENDBR64};
    struct hook hook = {.entry = function.address, .gate = gate};
    memcpy(hook.original, function.bytes, JUMP_SIZE);
    const char *obstacle = move_prologue(area, function, &hook);
    if (!obstacle && has_branch_into_jump(function))
        obstacle = "it jumps back into its first bytes";
    if (!obstacle && area->code.count + GATE_LIMIT > HOOK_AREA_SIZE)
        obstacle = "there are too many functions to hook";
    if (!obstacle)
        array_push(&area->hooks, hook);
    return obstacle;
}

static void put_way_to_wrapper(struct area *area, enum hook_kind kind, uint64_t moved)
{
    PUT(area, 0x4c, 0x8d, 0x0d); /* lea moved, %r9 */
    put_distance(area, moved);
    PUT(area, 0xff, 0x25); /* jmp *wrapper */
    put_distance(area, area->address + offsetof(struct hook_targets, wrappers) + kind * 8);
}

static const char *area_hook_allocator(struct area *area, struct function_code function,
                                       enum hook_kind kind)
{
    enum { WAY_SIZE = 13 };
    align(area, 32);
    uint64_t gate = here(area);
    if (kind == HOOK_PLAIN_MALLOC) {
        PUT(area, 0x4c, 0x8b, 0x1d); /* mov countdown, %r11 */
        put_distance(area, area->address + offsetof(struct hook_targets, countdown));
        PUT(area, 0x64, 0x49, 0x29, 0x3b); /* sub %rdi, %fs:(%r11) */
        PUT(area, 0x76, 0);                /* jbe */
    } else if (kind == HOOK_FREE) {
        PUT(area, 0x6b, 0xc7, FILTER_MULTIPLIER); /* imul $multiplier, %edi, %eax */
        PUT(area, 0xc1, 0xe8, FILTER_SHIFT);      /* shr $shift, %eax */
        PUT(area, 0x48, 0x03, 0x05);              /* add filter, %rax */
        put_distance(area, area->address + offsetof(struct hook_targets, filter));
        PUT(area, 0x80, 0x38, 0); /* cmpb $0, (%rax) */
        PUT(area, 0x75, 0);       /* jne */
    } else {
        put_way_to_wrapper(area, kind, here(area) + WAY_SIZE);
        return finish_hook(area, function, gate);
    }
    size_t after_test = area->code.count;
    uint64_t moved = here(area);
    const char *obstacle = finish_hook(area, function, gate);
    area->code.items[after_test - 1] = (uint8_t)(area->code.count - after_test);
    put_way_to_wrapper(area, kind, moved);
    return obstacle;
}

const char *area_hook_import(struct area *area, struct function_code function, uint64_t wrapper,
                             uint64_t start, uint64_t end)
{
    align(area, 8);
    uint64_t start_at = put_word(area, start), size_at = put_word(area, end - start);
    uint64_t wrapper_at = put_word(area, wrapper), gate = here(area);
    PUT(area, 0x4c, 0x8b, 0x1c, 0x24); /* mov (%rsp), %r11 */
    PUT(area, 0x4c, 0x2b, 0x1d);       /* sub start, %r11 */
    put_distance(area, start_at);
    PUT(area, 0x4c, 0x3b, 0x1d); /* cmp size, %r11 */
    put_distance(area, size_at);
    PUT(area, 0x72, 6, 0xff, 0x25); /* jb moved; jmp *wrapper */
    put_distance(area, wrapper_at);
    return finish_hook(area, function, gate);
}

static const char *hook_entry_point(struct area *area, struct module_code module,
                                    const struct entry_point *entry)
{
    uint64_t address = module.bias + entry->symbol->start, size = entry->symbol->size;
    uint8_t *bytes = xcalloc(size + FUNCTION_PADDING, 1);
    const char *obstacle = "it cannot be read";
    if (module.read(module.source, address, bytes, size + FUNCTION_PADDING) ||
        module.read(module.source, address, bytes, size))
        obstacle =
            area_hook_allocator(area, (struct function_code){address, size, bytes}, entry->kind);
    free(bytes);
    return obstacle;
}

bool hook_allocator(struct area *area, struct module_code module, struct error *error)
{
    entry_points list = find_entry_points(module.functions);
    bool ok = true;
    for (int frees = 1; frees >= 0; frees--) {
        array_each(entry, &list) {
            const char *obstacle = ok && (entry->kind == HOOK_FREE) == frees
                                       ? hook_entry_point(area, module, entry)
                                       : NULL;
            if (obstacle)
                ok = fail(error, "%s cannot be hooked: %s",
                          symbol_name(module.functions, entry->symbol), obstacle);
        }
    }
    array_free(&list);
    return ok;
}
