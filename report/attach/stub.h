/* The code that a borrowed thread runs. It is copied, with its data behind it, into the unused end
 * of a page of the process's code. */
#ifndef ATTACH_STUB_H
#define ATTACH_STUB_H

#include <stdint.h>
#include <sys/user.h>

enum { STUB_STACK_SIZE = 512 * 1024, STUB_TEXT_ROOM = 4096 /* at the bottom of that stack */ };

struct stub_data {
    struct user_regs_struct registers; /* to go on with, after any system call was wound back */
    uint64_t signal_mask, blocked_signals;
    uint64_t errno_location; /* libc's function */
    int64_t dlerror_offset;  /* from errno to the thread's pending dlerror */
    int64_t thread;
    uint64_t kept_stack; /* if 0, one is mapped at the start, and unmapped at the end */
};

extern const uint8_t stub_start[], stub_data[];

/* It makes a system call that ends here when it is ready for a call: of the function in r15, with
 * the usual arguments, but for the fourth in r10. The last result is in r14, and its stack in rbx.
 * If r15 is left at 0, it returns. */
extern const uint8_t stub_ready[];

/* A function that makes the system call whose number is in r14. */
extern const uint8_t stub_system_call[];

/* The end of its last system call. Only the general registers are left to restore. */
extern const uint8_t stub_done[];

#endif
