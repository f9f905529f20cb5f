/* Allocates 16 MiB under each of a scene's functions, through frames that are hard to follow.
 * Usage: awkward_frames SCENE */
#include "tests/hazards/hazard.h"

#include <signal.h>
#include <sys/mman.h>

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

/* None of these has rules.
 * with_frame_pointer calls with `record` as its frame pointer, and does not return.
 * past_fatal_call has a way out through a call that does not return, and leaves its arguments.
 * The stub keeps a frame pointer and calls `callee`, from wherever it is copied to. */
typedef void *stub(size_t size, void *(*allocate)(size_t), caller *callee);
__attribute__((visibility("hidden"))) caller past_fatal_call;
__attribute__((visibility("hidden"))) void with_frame_pointer(void (*call)(void), void *record);
__attribute__((visibility("hidden"))) extern const char stub_start[], stub_return[], stub_end[];
#ifdef __x86_64__
__asm__(".text\n.type with_frame_pointer, @function\nwith_frame_pointer:\npush %rbp\n"
        "mov %rsi, %rbp\ncall *%rdi\nud2\n.size with_frame_pointer, .-with_frame_pointer\n"
        ".type past_fatal_call, @function\npast_fatal_call:\nsub $40, %rsp\ncall *%rsi\n"
        "test %rax, %rax\njnz 1f\npush %rax\npush %rax\ncall abort@PLT\n"
        "1: test %rax, %rax\njz 2f\n2: add $40, %rsp\nret\n"
        ".size past_fatal_call, .-past_fatal_call\n"
        "stub_start: push %rbp\nmov %rsp, %rbp\ncall *%rdx\n"
        "stub_return: pop %rbp\nret\nstub_end:\n");
#else
__asm__(".text\n.type with_frame_pointer, %function\nwith_frame_pointer:\n"
        "stp x29, x30, [sp, -16]!\nmov x29, x1\nblr x0\nudf 0\n"
        ".size with_frame_pointer, .-with_frame_pointer\n"
        ".type past_fatal_call, %function\npast_fatal_call:\nstp x29, x30, [sp, -48]!\nblr x1\n"
        "cbnz x0, 1f\nbl abort\n1: ldp x29, x30, [sp], 48\nret\n"
        ".size past_fatal_call, .-past_fatal_call\n"
        "stub_start: stp x29, x30, [sp, -16]!\nmov x29, sp\nblr x2\n"
        "stub_return: ldp x29, x30, [sp], 16\nret\nstub_end:\n");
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

static char *copy_of_stub(int protection)
{
    size_t size = stub_end - stub_start;
    char *copy = mmap(NULL, size, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
    CHECK(copy != MAP_FAILED);
    memcpy(copy, stub_start, size);
    CHECK(mprotect(copy, size, protection) == 0);
    __builtin___clear_cache(copy, copy + size);
    return copy;
}

static void allocate_and_exit(void)
{
    allocate(SIZE);
    _exit(0);
}

/* The record points into data that would pass for a call. */
static NOINLINE void beside_data(void)
{
    void *record[] = {NULL, copy_of_stub(PROT_READ) + (stub_return - stub_start)};
    with_frame_pointer(allocate_and_exit, record);
    KEEP_FRAME();
}

static NOINLINE void run_generated(void)
{
    kept = ((stub *)copy_of_stub(PROT_READ | PROT_EXEC))(SIZE, allocate, past_fatal_call);
}

/* Where a frame that is two words too small would end, there is a stale return address. */
static NOINLINE void *leave_stale_address(void)
{
    void *volatile stale[32];
    for (int i = 0; i < COUNT(stale); i++)
        stale[i] = __builtin_return_address(0);
    return stale[0];
}

static NOINLINE void checked_call(void)
{
    kept = past_fatal_call(SIZE, allocate);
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
    if (strcmp(arguments[1], "data") == 0)
        beside_data();
    if (strcmp(arguments[1], "generated") == 0)
        run_generated();
    if (strcmp(arguments[1], "fatal") == 0) {
        kept = leave_stale_address();
        checked_call();
    }
    if (strcmp(arguments[1], "signal") == 0)
        interrupted();
    return 0;
}
