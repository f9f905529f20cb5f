/* Generated x86-64 code calls malloc, first with no unwind information and junk in the frame
 * pointer, then described through __register_frame, which makes libgcc allocate under its own
 * lock at the next unwind. Nothing may crash or deadlock. */
#include "hazard.h"
#include <sys/mman.h>
#include <unwind.h>

#ifndef __x86_64__
int main(void)
{
    fputs("skipped: x86-64 only\n", stderr);
    return ok();
}
#else
void __register_frame(void *table);
void __deregister_frame(void *table);

typedef void *(*stub_fn)(size_t arg, void *target, uintptr_t junk);

enum { STUBS = 40000, STRIDE = 16 };
static const unsigned char stub[] = {
    0x55,             /* push %rbp */
    0x48, 0x89, 0xd5, /* mov %rdx, %rbp */
    0xff, 0xd6,       /* call *%rsi */
    0x5d,             /* pop %rbp */
    0xc3,             /* ret */
};

struct __attribute__((packed)) cie {
    uint32_t length, id;
    unsigned char body[16];
};
struct __attribute__((packed)) fde {
    uint32_t length, back_to_cie;
    uint64_t first, size;
    unsigned char rules[16];
};
static struct __attribute__((packed, aligned(8))) {
    struct cie cie;
    struct fde fde[STUBS];
    uint32_t end;
} table;

static void describe(unsigned char *code)
{
    /* Version 1, no augmentation, factors 1 and -8, return column 16; CFA = rsp+8; rip at CFA-8. */
    table.cie = (struct cie){sizeof(struct cie) - 4, 0, {1, 0, 1, 0x78, 16, 0x0c, 7, 8, 0x90, 1}};
    for (size_t i = 0; i < STUBS; i++) /* after push: CFA = rsp+16, rbp at CFA-16; after pop: +8 */
        table.fde[i] = (struct fde){sizeof(struct fde) - 4,
                                    sizeof(struct cie) + i * sizeof(struct fde) + 4,
                                    (uintptr_t)(code + i * STRIDE),
                                    sizeof stub,
                                    {0x41, 0x0e, 16, 0x86, 2, 0x46, 0x0e, 8}};
}

static _Unwind_Reason_Code count_frame(struct _Unwind_Context *context, void *frames)
{
    (void)context;
    return ++*(int *)frames < 64 ? _URC_NO_REASON : _URC_END_OF_STACK;
}

static void *stack_depth(size_t unused)
{
    int frames = 0;
    (void)unused;
    _Unwind_Backtrace(count_frame, &frames);
    return (void *)(uintptr_t)frames;
}

static void allocate_through(unsigned char *code, int count, void *unreadable)
{
    uintptr_t junk[] = {0, 1, (uintptr_t)unreadable, (uintptr_t)&count + 64 * MIB, ~(uintptr_t)7};
    for (int i = 0; i < count; i++) {
        void *p = ((stub_fn)(code + i * STRIDE))(256 * KIB, (void *)malloc, junk[i % COUNT(junk)]);
        CHECK(p != NULL);
        free(p);
    }
}

int main(void)
{
    int flags = MAP_PRIVATE | MAP_ANONYMOUS;
    unsigned char *code = mmap(NULL, STUBS * STRIDE, PROT_READ | PROT_WRITE, flags, -1, 0);
    void *unreadable = mmap(NULL, 4096, PROT_NONE, flags, -1, 0);
    CHECK(code != MAP_FAILED && unreadable != MAP_FAILED);
    for (int i = 0; i < STUBS; i++)
        memcpy(code + i * STRIDE, stub, sizeof stub);
    CHECK(mprotect(code, STUBS * STRIDE, PROT_READ | PROT_EXEC) == 0);

    allocate_through(code, 200, unreadable);
    describe(code);
    for (int round = 0; round < 30; round++) {
        __register_frame(&table);
        /* Through the stub to main and beyond; an unwind that stops at the stub sees only two. */
        CHECK((uintptr_t)((stub_fn)code)(0, (void *)stack_depth, 0) > 3);
        allocate_through(code, 10, unreadable);
        __deregister_frame(&table);
    }
    return ok();
}
#endif
