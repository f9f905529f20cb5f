#include "preload/stack/code.h"

#ifdef __x86_64__
#include "preload/stack/x86_instruction.h"

enum {
    ADD_TO_RM = 0x01,
    SUB_FROM_RM = 0x29,
    PUSH = 0x50,
    POP = 0x58,
    PUSH_32 = 0x68,
    PUSH_8 = 0x6a,
    BRANCH_8 = 0x70,
    ARITHMETIC_32 = 0x81,
    ARITHMETIC_8 = 0x83,
    MOV_TO_RM = 0x89,
    MOV_TO_REG = 0x8b,
    LEA = 0x8d,
    POP_RM = 0x8f,
    PUSHF = 0x9c,
    POPF = 0x9d,
    RET_AND_POP = 0xc2,
    RET = 0xc3,
    LEAVE = 0xc9,
    CALL = 0xe8,
    JMP_32 = 0xe9,
    JMP_8 = 0xeb,
    INDIRECT = 0xff,
    ENDBR = X86_MAP_0F | 0x1e,
    BRANCH_32 = X86_MAP_0F | 0x80,
};

/* In ModRM's reg field. */
enum { ARITHMETIC_ADD = 0, ARITHMETIC_SUB = 5, ARITHMETIC_CMP = 7 };
enum { INDIRECT_CALL = 2, INDIRECT_JMP = 4, INDIRECT_PUSH = 6 };

enum { DIRECT_CALL_SIZE = 5, SHORTEST_CALL = 2 };

uintptr_t code_call_target(struct window code, uintptr_t return_address)
{
    int32_t distance;
    uintptr_t start = return_address - DIRECT_CALL_SIZE;
    if (!code_holds(code, start, DIRECT_CALL_SIZE) || *(const uint8_t *)start != CALL)
        return 0;
    memcpy(&distance, (const void *)(start + 1), sizeof distance);
    return return_address + distance;
}

bool code_follows_call(struct window code, uintptr_t address)
{
    if (code_call_target(code, address))
        return true;
    for (unsigned size = SHORTEST_CALL; size <= LONGEST_CALL; size++) {
        struct x86_instruction call;
        if (code_holds(code, address - size, size) &&
            *(const uint8_t *)(address - size) == INDIRECT &&
            x86_decode(code, address - size, &call) && call.reg == INDIRECT_CALL &&
            call.size == size)
            return true;
    }
    return false;
}

bool code_is_plt_entry(struct window code, uintptr_t address)
{
    struct x86_instruction first;
    if (!x86_decode(code, address, &first) ||
        (first.opcode == ENDBR && !x86_decode(code, address + first.size, &first)))
        return false;
    return first.opcode == INDIRECT && first.reg == INDIRECT_JMP && first.base == X86_RIP;
}

static void restore_fp(struct path *path, int64_t offset)
{
    if (!path->is_in_other_frame)
        path->fp_slot = (int32_t)(path->sp + offset);
}

static enum flow leave_function(struct path *path, enum flow how)
{
    path->return_slot = path->sp;
    path_move_sp(path, WORD);
    return how;
}

static enum flow restore_sp(struct path *path, unsigned source)
{
    path->sp_is_lost = true;
    return source == X86_RBP ? FLOW_FRAME_POINTER : FLOW_ON;
}

/* V8 leaves a frame with `mov (%rbp), %rbp` and then sets the stack pointer from elsewhere. */
static bool sets_sp(struct window code, uintptr_t address)
{
    struct x86_instruction next;
    return x86_decode(code, address, &next) && next.opcode == LEA && next.reg == X86_RSP &&
           next.base != X86_RSP;
}

static enum flow execute_move(struct window code, struct path *path,
                              const struct x86_instruction *move)
{
    unsigned to = move->opcode == MOV_TO_RM ? move->rm : move->reg;
    unsigned from = move->opcode == MOV_TO_RM ? move->reg : move->rm;
    if (to == X86_RSP && move->opcode == LEA && move->base == X86_RSP)
        path_move_sp(path, move->displacement);
    else if (to == X86_RSP)
        return restore_sp(path, move->opcode == LEA ? move->base : from);
    if (to != X86_RBP || move->opcode != MOV_TO_REG || !move->is_wide)
        return FLOW_ON;
    if (move->base == X86_RSP)
        restore_fp(path, move->displacement);
    bool unlinks_frame = move->base == X86_RBP && move->displacement == 0;
    return unlinks_frame && sets_sp(code, path->ip) ? FLOW_FRAME_POINTER : FLOW_ON;
}

static void execute_arithmetic(struct path *path, const struct x86_instruction *instruction)
{
    if (instruction->reg == ARITHMETIC_ADD)
        path_move_sp(path, instruction->immediate);
    else if (instruction->reg == ARITHMETIC_SUB)
        path_move_sp(path, -instruction->immediate);
    else if (instruction->reg != ARITHMETIC_CMP)
        path->sp_is_lost = true;
}

/* Pushes that begin out of alignment are those of a function that was jumped to. */
static bool is_in_prologue(const struct path *path)
{
    return path->resting_sp % STACK_ALIGNMENT != 0;
}

/* A prologue saves %rbp, but a call with many arguments may push it too. */
static void execute_push(struct path *path, unsigned source)
{
    path->is_in_other_frame |= source == X86_RBP && is_in_prologue(path);
    path_move_sp(path, -WORD);
}

static enum flow execute_call(struct path *path)
{
    if (is_in_prologue(path))
        path->resting_sp = path->sp;
    path->owes_arguments = path->sp < path->resting_sp;
    /* A path that has run on into the next function is out by that one's return address. */
    return path->sp % STACK_ALIGNMENT == 0 || path->sp_is_lost ? FLOW_ON : FLOW_DEAD_END;
}

/* Without the register or condition that is part of it. */
static unsigned plain_opcode(unsigned opcode)
{
    if ((opcode & ~0xfU) == PUSH)
        return opcode & ~7U;
    return (opcode & ~0xfU) == BRANCH_8 || (opcode & ~0xfU) == BRANCH_32 ? BRANCH_8 : opcode;
}

enum flow code_execute(struct window code, struct path *path, uintptr_t *target)
{
    struct x86_instruction instruction;
    if (!x86_decode(code, path->ip, &instruction))
        return FLOW_DEAD_END;
    path->ip += instruction.size;
    *target = path->ip + instruction.immediate;
    if (path->sp >= path->resting_sp) {
        path->resting_sp = path->sp;
        path->owes_arguments = false;
    }
    switch (plain_opcode(instruction.opcode)) {
    case BRANCH_8:
        /* Compilers pop a call's arguments before they branch, unless the call never returns. */
        path->sp_is_lost |= path->owes_arguments;
        return FLOW_BRANCH;
    case JMP_8:
    case JMP_32:
        return FLOW_JUMP;
    case RET:
    case RET_AND_POP:
        return leave_function(path, FLOW_RETURN);
    case LEAVE:
        return restore_sp(path, X86_RBP);
    case CALL:
        return execute_call(path);
    case INDIRECT:
        if (instruction.reg == INDIRECT_PUSH)
            path_move_sp(path, -WORD);
        return instruction.reg == INDIRECT_JMP ? leave_function(path, FLOW_INDIRECT_JUMP) : FLOW_ON;
    case PUSH:
        execute_push(path, instruction.rm);
        break;
    case PUSH_8:
    case PUSH_32:
    case PUSHF:
        path_move_sp(path, -WORD);
        break;
    case POP:
        if (instruction.rm == X86_RBP)
            restore_fp(path, 0);
        path->sp_is_lost |= instruction.rm == X86_RSP;
        __attribute__((fallthrough));
    case POP_RM:
    case POPF:
        path_move_sp(path, WORD);
        break;
    case ARITHMETIC_8:
    case ARITHMETIC_32:
        if (instruction.rm == X86_RSP)
            execute_arithmetic(path, &instruction);
        break;
    case ADD_TO_RM:
    case SUB_FROM_RM:
        path->sp_is_lost |= instruction.rm == X86_RSP;
        break;
    case MOV_TO_RM:
        /* The prologue of the function after a call that does not return. */
        if (instruction.rm == X86_RBP && instruction.reg == X86_RSP && path->sp == -WORD)
            return FLOW_DEAD_END;
        __attribute__((fallthrough));
    case MOV_TO_REG:
    case LEA:
        return execute_move(code, path, &instruction);
    default:
        break;
    }
    return FLOW_ON;
}
#endif
