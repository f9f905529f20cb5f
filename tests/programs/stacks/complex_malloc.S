/* With --wrap=malloc, puts a frame that only libunwind can follow under each call of malloc. */
    .text
    .globl __wrap_malloc
    .hidden __wrap_malloc
    .type __wrap_malloc, %function
__wrap_malloc:
    .cfi_startproc
#ifdef __x86_64__
    push %rbx
    .cfi_def_cfa_offset 16
    .cfi_offset %rbx, -16
    mov %rsp, %rbx
    .cfi_def_cfa_register %rbx
    call __real_malloc@PLT
    pop %rbx
    .cfi_def_cfa %rsp, 8
#else
    stp x19, x30, [sp, -16]!
    .cfi_def_cfa_offset 16
    .cfi_offset 19, -16
    .cfi_offset 30, -8
    mov x19, sp
    .cfi_def_cfa_register 19
    bl __real_malloc
    ldp x19, x30, [sp], 16
    .cfi_def_cfa 31, 0
#endif
    ret
    .cfi_endproc
    .size __wrap_malloc, .-__wrap_malloc
    .section .note.GNU-stack, "", %progbits
