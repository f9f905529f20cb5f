/* The thread's own stack is not touched, since it may be small, or a coroutine's. rt_sigreturn
 * would restore the registers too, but makes an interrupted sleep fail with EINTR. */
#include "report/attach/stub.h"

#include <stddef.h>
#include <sys/mman.h>
#include <sys/syscall.h>

#define SAVED(name) [name] "i"(offsetof(struct stub_data, registers.name))
#define FIELD(name) [name] "i"(offsetof(struct stub_data, name))
#define AT(name) "stub_data+%c[" #name "](%%rip)"

enum { VECTOR_ROOM = 64 * 1024 };

/* A function only so that the assembly can have operands. */
__attribute__((used)) static void define_stub(void)
{
    /* clang-format off */
    __asm__(
        ".pushsection .rodata\n"
        ".globl stub_start, stub_ready, stub_system_call, stub_done, stub_data\n"
        ".balign 16\n"
        "stub_start:\n"
        "   lea " AT(blocked_signals) ", %%rsi; mov %[mask], %%eax; mov $2, %%edi\n"
        "   xor %%edx, %%edx; mov $8, %%r10d; syscall\n"
        "   mov " AT(kept_stack) ", %%rax; test %%rax, %%rax; jnz 4f\n"
        "   mov %[mmap], %%eax; xor %%edi, %%edi; mov %[size], %%esi; mov %[access], %%edx\n"
        "   mov %[kind], %%r10d; or $-1, %%r8; xor %%r9d, %%r9d; syscall\n"
        "   test %%rax, %%rax; js 3f\n"
        "4: mov %%rax, %%rbx; lea %c[top](%%rbx), %%rsp\n"

        /* The vector and x87 registers, and then the state that a function expects. */
        "   or $-1, %%eax; or $-1, %%edx; xsave64 (%%rsp)\n"
        "   cld; fninit; push $0x1f80; ldmxcsr (%%rsp); pop %%rax\n"
        "   call *" AT(errno_location) "; mov %%rax, %%r12; mov (%%rax), %%r13d\n"
        "   add " AT(dlerror_offset) ", %%rax; push %%rax; push (%%rax); andq $0, (%%rax)\n"
        "   xor %%ebp, %%ebp\n"

        "1: xor %%r15d, %%r15d; mov %[getpid], %%eax; syscall\n"
        "stub_ready:\n"
        "   test %%r15, %%r15; jz 2f\n"
        "   mov %%r10, %%rcx; call *%%r15; mov %%rax, %%r14; jmp 1b\n"
        "stub_system_call:\n"
        "   mov %%r14, %%rax; syscall; ret\n"

        "2: pop %%rcx; pop %%rax; mov %%rcx, (%%rax); mov %%r13d, (%%r12)\n"
        "   or $-1, %%eax; or $-1, %%edx; xrstor64 (%%rsp)\n"
        "   cmpq $0, " AT(kept_stack) "; jne 3f\n"
        "   mov %[munmap], %%eax; mov %%rbx, %%rdi; mov %[size], %%esi; syscall\n"

        /* From here on nothing changes the flags. */
        "3: lea " AT(eflags) ", %%rsp; popfq; mov " AT(rsp) ", %%rsp\n"
        "   lea " AT(signal_mask) ", %%rsi; mov %[mask], %%eax; mov $2, %%edi\n"
        "   mov $0, %%edx; mov $8, %%r10d; syscall\n"
        "stub_done:\n"
        "   lea stub_data(%%rip), %%rax\n"
        ".popsection\n"
        :
        : [mask] "i"(SYS_rt_sigprocmask), [mmap] "i"(SYS_mmap), [munmap] "i"(SYS_munmap),
          [getpid] "i"(SYS_getpid), [size] "i"(STUB_STACK_SIZE),
          [top] "i"(STUB_STACK_SIZE - VECTOR_ROOM), [access] "i"(PROT_READ | PROT_WRITE),
          [kind] "i"(MAP_PRIVATE | MAP_ANONYMOUS), FIELD(signal_mask), FIELD(blocked_signals),
          FIELD(errno_location), FIELD(dlerror_offset), FIELD(kept_stack), SAVED(eflags),
          SAVED(rsp));
#define LOAD(name) "   mov %c[" #name "](%%rax), %%" #name "\n"
    __asm__(
        ".pushsection .rodata\n"
        LOAD(rbx) LOAD(rcx) LOAD(rdx) LOAD(rsi) LOAD(rdi) LOAD(rbp) LOAD(r8) LOAD(r9) LOAD(r10)
        LOAD(r11) LOAD(r12) LOAD(r13) LOAD(r14) LOAD(r15) LOAD(rax)
        "   jmp *" AT(rip) "\n"
        ".balign 8\n"
        "stub_data:\n"
        ".popsection\n"
        :
        : SAVED(rax), SAVED(rbx), SAVED(rcx), SAVED(rdx), SAVED(rsi), SAVED(rdi), SAVED(rbp),
          SAVED(r8), SAVED(r9), SAVED(r10), SAVED(r11), SAVED(r12), SAVED(r13), SAVED(r14),
          SAVED(r15), SAVED(rip));
    /* clang-format on */
}
