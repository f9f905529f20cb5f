#include "preload/stack/x86_instruction.h"

#include "preload/stack/cfi_entry.h"

enum { LONGEST_INSTRUCTION = 15, REX_B = 1, REX_X = 2, REX_R = 4, REX_W = 8 };

/* What follows each opcode:
 *   .  nothing      m  ModRM           b  8 bits       B  ModRM and 8 bits
 *   w  16 bits      d  32 bits         q  64 bits      z  16 or 32 bits    Z  ModRM and those
 *   v  16 to 64     t  ModRM, and for `test` an immediate
 *   p  a prefix     x  not for programs */
static const char one_byte_forms[] = "mmmmbzxxmmmmbzxx"
                                     "mmmmbzxxmmmmbzxx"
                                     "mmmmbzpxmmmmbzpx"
                                     "mmmmbzpxmmmmbzpx"
                                     "pppppppppppppppp"
                                     "................"
                                     "xxxmppppzZbB...."
                                     "bbbbbbbbbbbbbbbb"
                                     "BZxBmmmmmmmmmmmm"
                                     "..........x....."
                                     "qqqq....bz......"
                                     "bbbbbbbbvvvvvvvv"
                                     "BBw.xxBZx.xxxbxx"
                                     "mmmmxxx.mmmmmmmm"
                                     "bbbbbbbbddxb...."
                                     "pxppx.tt......mm";
static const char two_byte_forms[] = "mmmmx.xxxxxxxm.B"
                                     "mmmmmmmmmmmmmmmm"
                                     "xxxxxxxxmmmmmmmm"
                                     "x.x.xxxxxxxxxxxx"
                                     "mmmmmmmmmmmmmmmm"
                                     "mmmmmmmmmmmmmmmm"
                                     "mmmmmmmmmmmmmmmm"
                                     "BBBBmmm.mmmmmmmm"
                                     "dddddddddddddddd"
                                     "mmmmmmmmmmmmmmmm"
                                     "xx.mBmxxxxxmBmmm"
                                     "mmmmmmmmmxBmmmmm"
                                     "mmBmBBBm........"
                                     "mmmmmmmmmmmmmmmm"
                                     "mmmmmmmmmmmmmmmm"
                                     "mmmmmmmmmmmmmmmx";

static int64_t get_extended(struct decoder *in, unsigned size)
{
    unsigned unused = 64 - 8 * size;
    return size ? (int64_t)(get_fixed(in, size) << unused) >> unused : 0;
}

static unsigned get_opcode(struct decoder *in, unsigned first)
{
    enum { ESCAPE = 0x0f, VEX2 = 0xc5, VEX3 = 0xc4, EVEX = 0x62 };
    if (first == ESCAPE) {
        unsigned second = get_fixed(in, 1);
        if (second != 0x38 && second != 0x3a)
            return X86_MAP_0F | second;
        return (second == 0x38 ? X86_MAP_0F38 : X86_MAP_0F3A) | get_fixed(in, 1);
    }
    if (first != VEX2 && first != VEX3 && first != EVEX)
        return first;
    unsigned payload = get_fixed(in, first == VEX2 ? 1 : first == VEX3 ? 2 : 3);
    unsigned map = first == VEX2 ? 1 : payload & 7;
    in->failed |= map == 0;
    return map << 8 | get_fixed(in, 1);
}

static char form_of(unsigned opcode)
{
    unsigned map = opcode & ~0xffU;
    if (map <= X86_MAP_0F)
        return (map ? two_byte_forms : one_byte_forms)[opcode & 0xff];
    return map == X86_MAP_0F3A ? 'B' : 'm';
}

static void get_operands(struct decoder *in, unsigned rex, struct x86_instruction *instruction)
{
    enum { MOD_REGISTER = 3, RM_SIB = 4, RM_NO_BASE = 5, NO_INDEX = 4 };
    unsigned modrm = get_fixed(in, 1), mod = modrm >> 6, rm = modrm & 7, high = rex & REX_B ? 8 : 0;
    instruction->reg = (modrm >> 3 & 7) | (rex & REX_R ? 8 : 0);
    instruction->rm = mod == MOD_REGISTER ? rm | high : X86_NO_REGISTER;
    if (mod == MOD_REGISTER)
        return;
    bool has_sib = rm == RM_SIB, has_index = false;
    if (has_sib) {
        unsigned sib = get_fixed(in, 1);
        has_index = (sib >> 3 & 7) != NO_INDEX || (rex & REX_X);
        rm = sib & 7;
    }
    bool has_base = mod != 0 || rm != RM_NO_BASE;
    if (!has_index && (has_base || !has_sib))
        instruction->base = has_base ? rm | high : X86_RIP;
    instruction->displacement = get_extended(in, mod == 1 ? 1 : mod == 2 || !has_base ? 4 : 0);
}

static unsigned immediate_size(char form, const struct x86_instruction *instruction, bool is_short)
{
    unsigned usual = is_short && !instruction->is_wide ? 2 : 4;
    switch (form) {
    case 'b':
    case 'B':
        return 1;
    case 'w':
        return 2;
    case 'd':
        return 4;
    case 'q':
        return 8;
    case 'z':
    case 'Z':
        return usual;
    case 'v':
        return instruction->is_wide ? 8 : usual;
    case 't':
        return (instruction->reg & 7) > 1 ? 0 : instruction->opcode & 1 ? usual : 1;
    default:
        return 0;
    }
}

bool x86_decode(struct window code, uintptr_t address, struct x86_instruction *instruction)
{
    enum { OPERAND_SIZE_PREFIX = 0x66, REX = 0x40 };
    if (!window_holds(code, address))
        return false;
    struct decoder in =
        decoder_of((const void *)address, LESSER(code.end - address, LONGEST_INSTRUCTION));
    unsigned byte, rex = 0;
    bool is_short = false;
    while (one_byte_forms[byte = get_fixed(&in, 1)] == 'p') {
        is_short |= byte == OPERAND_SIZE_PREFIX;
        rex = (byte & 0xf0) == REX ? byte : 0;
    }
    *instruction = (struct x86_instruction){
        .opcode = get_opcode(&in, byte),
        .is_wide = rex & REX_W,
        .reg = X86_NO_REGISTER,
        .rm = (byte & 7) | (rex & REX_B ? 8 : 0),
        .base = X86_NO_REGISTER,
    };
    char form = form_of(instruction->opcode);
    if (form == 'm' || form == 'B' || form == 'Z' || form == 't')
        get_operands(&in, rex, instruction);
    instruction->immediate = get_extended(&in, immediate_size(form, instruction, is_short));
    instruction->size = (uintptr_t)in.at - address;
    return form != 'x' && !in.failed;
}
