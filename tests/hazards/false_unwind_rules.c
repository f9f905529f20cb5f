/* Hand-written code has unwind rules that are simply wrong: they point far outside the stack, at
 * address zero, or back at the same frame. */
#include "hazard.h"

#ifdef __x86_64__
#define LIAR(name, rules)                                                                      \
    __asm__(".text\n.type " #name ", @function\n" #name ":\n.cfi_startproc\npush %rbp\n" rules \
            "\nxor %ebp, %ebp\ncall *%rsi\npop %rbp\nret\n.cfi_endproc\n")
LIAR(far_away, ".cfi_def_cfa_offset 0x7ff00000");
LIAR(at_zero, ".cfi_def_cfa %rbp, 16");
LIAR(in_a_loop, ".cfi_def_cfa_offset 0");
#else
#define LIAR(name, rules)                                                     \
    __asm__(".text\n.type " #name ", %function\n" #name ":\n.cfi_startproc\n" \
            "stp x29, x30, [sp, -16]!\n.cfi_offset 30, -8\n" rules            \
            "\nmov x29, 0\nblr x1\nldp x29, x30, [sp], 16\nret\n.cfi_endproc\n")
LIAR(far_away, ".cfi_def_cfa_offset 0x7ff00000");
LIAR(at_zero, ".cfi_def_cfa 29, 16");
LIAR(in_a_loop, ".cfi_def_cfa_offset 0");
#endif

typedef void *liar(size_t size, void *(*allocate)(size_t));
__attribute__((visibility("hidden"))) liar far_away, at_zero, in_a_loop;

int main(void)
{
    liar *liars[] = {far_away, at_zero, in_a_loop};
    for (int i = 0; i < 90; i++) {
        void *block = liars[i % COUNT(liars)](MIB, malloc);
        CHECK(block != NULL);
        free(block);
    }
    return ok();
}
