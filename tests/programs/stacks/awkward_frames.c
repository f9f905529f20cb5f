/* Allocates 16 MiB under each of a scene's functions, through frames that are hard to follow.
 * Usage: awkward_frames SCENE */
#include "tests/hazards/hazard.h"

#include <signal.h>

enum { SIZE = 16 * MIB };

void *image_open(size_t size);
void image_serve_for_ever(size_t size, void (*finish)(void));

typedef void *caller(size_t size, void *(*allocate)(size_t));
__attribute__((visibility("hidden"))) caller frame_in_register, on_bare_stack;
__attribute__((visibility("hidden"))) void trapping_leaf(void);

/* frame_in_register has rules that need a register which its callee saves and overwrites.
 * on_bare_stack has no rules, and calls from a stack that holds nothing else. */
#ifdef __x86_64__
__asm__(
    ".text\n.type frame_in_register, @function\nframe_in_register:\n.cfi_startproc\n"
    "push %rbx\n.cfi_def_cfa_offset 16\n.cfi_offset %rbx, -16\n"
    "mov %rsp, %rbx\n.cfi_def_cfa_register %rbx\nsub $0x30000, %rsp\n"
    "call *%rsi\nmov %rbx, %rsp\npop %rbx\nret\n.cfi_endproc\n"
    ".size frame_in_register, .-frame_in_register\n"
    ".type on_bare_stack, @function\non_bare_stack:\npush %rbx\npush %rbp\n"
    "mov %rsp, %rbx\nmov $1, %ebp\nlea bare_stack+0x10000(%rip), %rsp\n"
    "call *%rsi\nmov %rbx, %rsp\npop %rbp\npop %rbx\nret\n.size on_bare_stack, .-on_bare_stack\n"
    ".type trapping_leaf, @function\ntrapping_leaf:\n.cfi_startproc\nud2\n.cfi_endproc\n"
    ".size trapping_leaf, .-trapping_leaf\n.local bare_stack\n.comm bare_stack, 0x40000, 16\n");
#define OVERWRITE_REGISTER() __asm__ volatile("mov $1, %%ebx" ::: "rbx")
#else
__asm__(".text\n.type frame_in_register, %function\nframe_in_register:\n.cfi_startproc\n"
        "stp x19, x30, [sp, -16]!\n.cfi_def_cfa_offset 16\n.cfi_offset 19, -16\n"
        ".cfi_offset 30, -8\nmov x19, sp\n.cfi_def_cfa_register 19\nsub sp, sp, 0x30000\n"
        "blr x1\nmov sp, x19\nldp x19, x30, [sp], 16\nret\n.cfi_endproc\n"
        ".size frame_in_register, .-frame_in_register\n"
        ".type on_bare_stack, %function\non_bare_stack:\nstp x19, x30, [sp, -32]!\n"
        "str x29, [sp, 16]\nmov x19, sp\nmov x29, 1\nadrp x2, bare_stack+0x10000\nmov sp, x2\n"
        "blr x1\nmov sp, x19\nldr x29, [sp, 16]\nldp x19, x30, [sp], 32\nbr x30\n"
        ".size on_bare_stack, .-on_bare_stack\n"
        ".type trapping_leaf, %function\ntrapping_leaf:\n.cfi_startproc\nudf 0\n.cfi_endproc\n"
        ".size trapping_leaf, .-trapping_leaf\n.local bare_stack\n.comm bare_stack, 0x40000, 16\n");
#define OVERWRITE_REGISTER() __asm__ volatile("mov x19, 1" ::: "x19")
#endif

static void *volatile kept;

static NOINLINE void *allocate(size_t size)
{
    OVERWRITE_REGISTER();
    return kept = malloc(size);
}

static NOINLINE void make_thumbnail(void)
{
    kept = image_open(SIZE);
}

static NOINLINE void make_preview(void)
{
    free(image_open(SIZE));
    KEEP_FRAME();
}

/* NOLINTNEXTLINE(misc-no-recursion) */
static NOINLINE void earlier_call(int depth)
{
    if (depth > 0)
        earlier_call(depth - 1);
    KEEP_FRAME();
}

static void finish(void)
{
    _exit(0);
}

static NOINLINE void serve(void)
{
    earlier_call(200);
    image_serve_for_ever(SIZE, finish);
    KEEP_FRAME();
}

static NOINLINE void *inner(size_t size)
{
    return kept = frame_in_register(size, allocate);
}

static NOINLINE void outer(void)
{
    kept = frame_in_register(SIZE, inner);
}

static void on_trap(int signal)
{
    (void)signal;
    allocate(SIZE);
    _exit(0);
}

static NOINLINE void interrupted(void)
{
    sigaction(SIGILL, &(struct sigaction){.sa_handler = on_trap}, NULL);
    trapping_leaf();
    KEEP_FRAME();
}

int main(int count, char **arguments)
{
    CHECK(count == 2);
    if (strcmp(arguments[1], "library") == 0) {
        make_thumbnail();
        make_preview();
    }
    if (strcmp(arguments[1], "stale") == 0)
        serve();
    if (strcmp(arguments[1], "register") == 0)
        outer();
    if (strcmp(arguments[1], "bare") == 0)
        kept = on_bare_stack(SIZE, allocate);
    if (strcmp(arguments[1], "signal") == 0)
        interrupted();
    return 0;
}
