/* Allocates 16 MiB under functions without unwind tables whose way out is easy to misread.
 * Their frames hold a stale return address, so a scan in place of the reading adds a frame. */
#include "tests/hazards/hazard.h"

typedef void *caller(size_t size, void *(*allocate)(size_t));
__attribute__((visibility("hidden"))) caller before_switch, with_alloca;

#define FUNCTION(name, code) \
    __asm__(".text\n.type " #name ", @function\n" #name ":\n" code ".size " #name ", .-" #name)

/* It pops the call's arguments, and then returns only through a switch. */
FUNCTION(before_switch, "sub $40, %rsp\nlea 1f(%rip), %rax\nmov %rax, 8(%rsp)\n"
                        "push $0\npush $0\ncall *%rsi\n"
                        "1: add $16, %rsp\nlea 2f(%rip), %rcx\njmp *%rcx\n"
                        "2: add $40, %rsp\nret\n");

FUNCTION(tail_caller, "push %rbp\nmov $1, %ebp\ncall *%rsi\npop %rbp\njmp tail_callee\n");
FUNCTION(tail_callee, "push %rbx\npush %rbp\npop %rbp\npop %rbx\nret\n");

/* It needs the frame pointer that tail_caller restores, and that tail_callee saves again. */
FUNCTION(with_alloca, "push %rbp\nmov %rsp, %rbp\nsub $32, %rsp\n"
                      "lea 1f(%rip), %rax\nmov %rax, 8(%rsp)\ncall tail_caller\n1: leave\nret\n");

static void *volatile kept;

static NOINLINE void *allocate(size_t size)
{
    return kept = malloc(size);
}

int main(void)
{
    kept = before_switch(16 * MIB, allocate);
    kept = with_alloca(16 * MIB, allocate);
    return 0;
}
