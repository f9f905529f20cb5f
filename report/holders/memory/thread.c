#include "report/holders/memory/thread.h"

#include <errno.h>
#include <string.h>
#include <sys/syscall.h>

static void take_vector_words(struct thread *thread, const char *bytes, size_t size)
{
    thread->vector_word_count = 0;
    for (size_t at = 0; at + sizeof(uint64_t) <= size; at += sizeof(uint64_t)) {
        uint64_t word;
        memcpy(&word, bytes + at, sizeof word);
        if (word > UINT16_MAX && word >> 48 == 0 && thread->vector_word_count < MOST_VECTOR_WORDS)
            thread->vector_words[thread->vector_word_count++] = word;
    }
}

#if defined(__x86_64__)

const unsigned thread_register_sets[] = {NT_PRSTATUS, NT_PRFPREG, NT_X86_XSTATE, 0};

void thread_take_registers(struct thread *thread, unsigned set, const void *bytes, size_t size)
{
    struct user_regs_struct r;
    if (set == NT_PRFPREG || set == NT_X86_XSTATE)
        take_vector_words(thread, bytes, size);
    if (set != NT_PRSTATUS || size < sizeof r)
        return;
    memcpy(&r, bytes, sizeof r);
    uint64_t numbered[REGISTER_COUNT] = {r.rax, r.rdx, r.rcx, r.rbx, r.rsi, r.rdi,
                                         r.rbp, r.rsp, r.r8,  r.r9,  r.r10, r.r11,
                                         r.r12, r.r13, r.r14, r.r15, r.rip};
    uint64_t arguments[] = {r.rdi, r.rsi, r.rdx, r.r10, r.r8, r.r9};
    memcpy(thread->registers, numbered, sizeof numbered);
    memcpy(thread->arguments, arguments, sizeof arguments);
    thread->pc = r.rip;
    thread->pointer = r.fs_base;
    thread->system_call = (long)r.orig_rax < 0 ? NO_SYSTEM_CALL : (long)r.orig_rax;
    thread->is_complete = true;
}

bool restart_interrupted_call(struct user_regs_struct *registers, const struct thread *before)
{
    /* The kernel turns this back into EINTR if a handler runs first, just as it should. */
    enum { ERESTARTNOHAND = 514 };
    (void)before;
    long call = (long)registers->orig_rax;
    if (call < 0 || call == SYS_close || (long)registers->rax != -EINTR)
        return false;
    registers->rax = -ERESTARTNOHAND;
    return true;
}

#else

const unsigned thread_register_sets[] = {NT_PRSTATUS, NT_PRFPREG, NT_ARM_TLS, 0};

void thread_take_registers(struct thread *thread, unsigned set, const void *bytes, size_t size)
{
    struct user_regs_struct r;
    if (set == NT_PRFPREG)
        take_vector_words(thread, bytes, size);
    if (set == NT_ARM_TLS && size >= sizeof thread->pointer)
        memcpy(&thread->pointer, bytes, sizeof thread->pointer);
    if (set != NT_PRSTATUS || size < sizeof r)
        return;
    memcpy(&r, bytes, sizeof r);
    memcpy(thread->registers, r.regs, sizeof r.regs);
    thread->registers[STACK_REGISTER] = r.sp;
    thread->pc = r.pc;
    /* The kernel has wound the call back by now, so it cannot be told from running code. */
    thread->system_call = NO_SYSTEM_CALL;
    thread->is_complete = true;
}

bool restart_interrupted_call(struct user_regs_struct *registers, const struct thread *before)
{
    enum { INSTRUCTION_SIZE = 4 };
    if (before->system_call == NO_SYSTEM_CALL || before->system_call == SYS_close ||
        registers->pc != before->pc || (long)registers->regs[0] != -EINTR)
        return false;
    registers->regs[0] = before->arguments[0];
    registers->pc -= INSTRUCTION_SIZE;
    return true;
}

#endif
