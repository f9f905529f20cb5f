/* The encodings are those of Arm's Architecture Reference Manual, chapter C4. */
#include "preload/stack/code.h"

#ifdef __aarch64__
enum { INSTRUCTION_SIZE = 4, FP = 29, LR = 30, SP = 31 };

struct pattern {
    uint32_t mask, bits;
};

static const struct pattern B = {0xfc000000, 0x14000000}, BL = {0xfc000000, 0x94000000},
                            B_COND = {0xff000000, 0x54000000}, CBZ = {0x7e000000, 0x34000000},
                            TBZ = {0x7e000000, 0x36000000}, BLR = {0xfefff000, 0xd63f0000},
                            BR_OR_RET = {0xfebff000, 0xd61f0000}, BRK = {0xffe0001f, 0xd4200000},
                            UDF = {0xffff0000, 0x00000000}, BTI = {0xffffff3f, 0xd503241f},
                            ADRP_X16 = {0x9f00001f, 0x90000010},
                            ADD_IMMEDIATE_TO_SP = {0xbf80001f, 0x9100001f},
                            ADD_REGISTER_TO_SP = {0xbfe0001f, 0x8b20001f},
                            AND_TO_SP = {0xff80001f, 0x9200001f},
                            ADDVL_TO_SP = {0xffa0f81f, 0x0420501f},
                            PAIR_AT_SP = {0x3a0003e0, 0x280003e0},
                            INDEXED_AT_SP = {0x3b2007e0, 0x380007e0},
                            WORD_AT_SP = {0xff8003e0, 0xf90003e0};

static bool is(uint32_t instruction, struct pattern pattern)
{
    return (instruction & pattern.mask) == pattern.bits;
}

static unsigned field(uint32_t instruction, unsigned low, unsigned size)
{
    return instruction >> low & ((1U << size) - 1);
}

static int64_t signed_field(uint32_t instruction, unsigned low, unsigned size)
{
    return (int32_t)(instruction << (32 - low - size)) >> (32 - size);
}

/* Outside the code it is a `udf`. */
static uint32_t instruction_at(struct window code, uintptr_t address)
{
    bool is_there = address % INSTRUCTION_SIZE == 0 && code_holds(code, address, INSTRUCTION_SIZE);
    return is_there ? *(const uint32_t *)address : 0;
}

uintptr_t code_call_target(struct window code, uintptr_t return_address)
{
    uintptr_t start = return_address - INSTRUCTION_SIZE;
    uint32_t call = instruction_at(code, start);
    return is(call, BL) ? start + signed_field(call, 0, 26) * INSTRUCTION_SIZE : 0;
}

bool code_follows_call(struct window code, uintptr_t address)
{
    uint32_t call = instruction_at(code, address - INSTRUCTION_SIZE);
    return is(call, BL) || is(call, BLR);
}

bool code_is_plt_entry(struct window code, uintptr_t address)
{
    address += is(instruction_at(code, address), BTI) ? INSTRUCTION_SIZE : 0;
    return is(instruction_at(code, address), ADRP_X16);
}

bool code_is_sigreturn(struct window code, uintptr_t address)
{
    const uint32_t mov_x8_rt_sigreturn = 0xd2801168, svc_0 = 0xd4000001;
    return instruction_at(code, address) == mov_x8_rt_sigreturn &&
           instruction_at(code, address + INSTRUCTION_SIZE) == svc_0;
}

static void transfer(struct path *path, bool is_load, unsigned reg, int64_t offset)
{
    if (path->is_in_other_frame)
        return;
    if (reg == LR && !is_load)
        path->is_in_other_frame = true;
    else if (reg == LR)
        path->return_slot = (int32_t)(path->sp + offset);
    else if (reg == FP && is_load)
        path->fp_slot = (int32_t)(path->sp + offset);
}

static void execute_pair(struct path *path, uint32_t instruction)
{
    enum { POST_INDEX = 1, PRE_INDEX = 3, OPC_64_BITS = 2 };
    unsigned opc = field(instruction, 30, 2), mode = field(instruction, 23, 2);
    bool is_vector = field(instruction, 26, 1), is_load = field(instruction, 22, 1);
    int64_t offset = signed_field(instruction, 15, 7) * (4 << (is_vector ? opc : opc / 2));
    if (!is_vector && opc == OPC_64_BITS) {
        int64_t first = mode == POST_INDEX ? 0 : offset;
        transfer(path, is_load, field(instruction, 0, 5), first);
        transfer(path, is_load, field(instruction, 10, 5), first + WORD);
    }
    if (mode == POST_INDEX || mode == PRE_INDEX)
        path_move_sp(path, offset);
}

static void execute_indexed(struct path *path, uint32_t instruction)
{
    enum { OF_64_BITS = 0xf8 };
    int64_t offset = signed_field(instruction, 12, 9);
    bool is_pre_index = field(instruction, 11, 1);
    if (field(instruction, 24, 8) == OF_64_BITS)
        transfer(path, field(instruction, 22, 1), field(instruction, 0, 5),
                 is_pre_index ? offset : 0);
    path_move_sp(path, offset);
}

static enum flow execute_on_stack(struct path *path, uint32_t instruction)
{
    if (is(instruction, ADD_IMMEDIATE_TO_SP)) {
        unsigned source = field(instruction, 5, 5);
        int64_t amount = (int64_t)field(instruction, 10, 12) << 12 * field(instruction, 22, 1);
        path_move_sp(path, field(instruction, 30, 1) ? -amount : amount);
        path->sp_is_lost |= source != SP;
        return source == FP ? FLOW_FRAME_POINTER : FLOW_ON;
    }
    if (is(instruction, PAIR_AT_SP))
        execute_pair(path, instruction);
    else if (is(instruction, INDEXED_AT_SP))
        execute_indexed(path, instruction);
    else if (is(instruction, WORD_AT_SP))
        transfer(path, field(instruction, 22, 1), field(instruction, 0, 5),
                 (int64_t)field(instruction, 10, 12) * WORD);
    path->sp_is_lost |= is(instruction, ADD_REGISTER_TO_SP) || is(instruction, AND_TO_SP) ||
                        is(instruction, ADDVL_TO_SP);
    return FLOW_ON;
}

enum flow code_execute(struct window code, struct path *path, uintptr_t *target)
{
    uintptr_t address = path->ip;
    uint32_t instruction = instruction_at(code, address);
    path->ip += INSTRUCTION_SIZE;
    if (is(instruction, UDF) || is(instruction, BRK))
        return FLOW_DEAD_END;
    if (is(instruction, B)) {
        *target = address + signed_field(instruction, 0, 26) * INSTRUCTION_SIZE;
        return FLOW_JUMP;
    }
    if (is(instruction, B_COND) || is(instruction, CBZ) || is(instruction, TBZ)) {
        unsigned size = is(instruction, TBZ) ? 14 : 19;
        *target = address + signed_field(instruction, 5, size) * INSTRUCTION_SIZE;
        return FLOW_BRANCH;
    }
    if (is(instruction, BR_OR_RET)) {
        bool restored_record =
            path->fp_slot != NO_SLOT && path->return_slot == path->fp_slot + WORD;
        if (path->sp_is_lost && restored_record)
            return FLOW_FRAME_POINTER;
        bool is_ret = field(instruction, 22, 1);
        return is_ret ? FLOW_RETURN : FLOW_INDIRECT_JUMP;
    }
    if ((is(instruction, BL) || is(instruction, BLR)) && !path->is_in_other_frame)
        path->return_slot = NO_SLOT;
    return execute_on_stack(path, instruction);
}
#endif
