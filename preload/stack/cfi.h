/* Reads a module's call frame information (.eh_frame; DWARF 5 section 6.4 and the LSB), and boils
 * the rules at one address down to a recipe for finding the caller. It keeps no state.
 *
 * A stack trace needs only three registers: the stack pointer, the frame pointer and the return
 * address. Rules that need another one, which compilers do not emit at a call, give RECIPE_COMPLEX.
 */
#ifndef PRELOAD_CFI_H
#define PRELOAD_CFI_H

#include <stdbool.h>
#include <stdint.h>

enum recipe_kind {
    RECIPE_NONE,      /* there are no rules */
    RECIPE_CALL,      /* the usual shape: all offsets are from the CFA, which is sp or fp + n */
    RECIPE_GENERAL,   /* a realigned stack, or a return address that is still in its register */
    RECIPE_SIGNAL,    /* the caller was interrupted, so its address is not a return address */
    RECIPE_OUTERMOST, /* there is no caller */
    RECIPE_COMPLEX,   /* the rules need more than a recipe can say */

    /* Without rules, from the function's code (code.h). */
    RECIPE_INFERRED,      /* shaped like RECIPE_CALL */
    RECIPE_FRAME_POINTER, /* it keeps one */
};

/* BASE_NONE says that a register was not saved, so the caller has the same. */
enum base { BASE_SP, BASE_FP, BASE_CFA, BASE_NONE };

/* The CFA, the canonical frame address, is the caller's stack pointer. It is base + offset, or
 * the word stored there. The other two are always words stored at base + offset. */
struct recipe {
    int32_t cfa_offset, return_offset, fp_offset;
    uint8_t cfa_base, return_base, fp_base; /* enum base */
    uint8_t kind;                           /* enum recipe_kind */
    bool cfa_is_stored;
};

/* `index` is the module's .eh_frame_hdr, and `address` lies within an instruction. */
struct recipe cfi_recipe(const void *index, uintptr_t address);

#endif
