/* Splits one x86-64 instruction into its fields (Intel's manual, volume 2, chapter 2). */
#ifndef PRELOAD_X86_INSTRUCTION_H
#define PRELOAD_X86_INSTRUCTION_H

#include "preload/stack/window.h"

enum { X86_RSP = 4, X86_RBP = 5, X86_RIP = 16, X86_NO_REGISTER = 17 };

/* An opcode is its map above its last byte. Map 0 has those of one byte. */
enum { X86_MAP_0F = 0x100, X86_MAP_0F38 = 0x200, X86_MAP_0F3A = 0x300 };

struct x86_instruction {
    unsigned size, opcode;
    bool is_wide;  /* REX.W */
    unsigned reg;  /* of ModRM: a register, or more of the opcode */
    unsigned rm;   /* a register operand, also one that is part of the opcode */
    unsigned base; /* of a memory operand without an index */
    int64_t displacement, immediate;
};

/* Returns false for bytes that are no instruction, or that leave the window. */
bool x86_decode(struct window code, uintptr_t address, struct x86_instruction *instruction);

#endif
