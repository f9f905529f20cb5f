/* A thread as it stood, in a process or a core. All that differs between processors is here. */
#ifndef HOLDERS_THREAD_H
#define HOLDERS_THREAD_H

#include <elf.h>
#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>
#include <sys/user.h>

/* Registers have their DWARF numbers. The red zone is what a function may use below its stack. The
 * offsets are from the thread pointer, to glibc's `dtv` and to at most this much `struct pthread`.
 */
enum { DESCRIPTOR_SIZE = 2432 };
#if defined(__x86_64__)
enum { REGISTER_COUNT = 17, STACK_REGISTER = 7, RED_ZONE = 128, OWN_MACHINE = EM_X86_64 };
enum { THREAD_VECTOR_OFFSET = 8, DESCRIPTOR_OFFSET = 0 };
#define CALLEE_SAVED_REGISTERS (1U << 3 | 1U << 6 | 0xfU << 12)
#else
enum { REGISTER_COUNT = 32, STACK_REGISTER = 31, RED_ZONE = 0, OWN_MACHINE = EM_AARCH64 };
enum { THREAD_VECTOR_OFFSET = 0, DESCRIPTOR_OFFSET = -DESCRIPTOR_SIZE };
#define CALLEE_SAVED_REGISTERS (0x7ffU << 19)
#endif

enum { NO_SYSTEM_CALL = -1, MOST_VECTOR_WORDS = 256 };

struct thread {
    long id;
    bool is_complete; /* else it could not be stopped, and most of its registers are unknown */
    uint64_t registers[REGISTER_COUNT];
    uint64_t pc;
    uint64_t pointer; /* to its control block and thread-local storage; 0 if unknown */
    long system_call; /* that it is in, or NO_SYSTEM_CALL */
    uint64_t arguments[6];
    uint32_t vector_word_count; /* what might be pointers in the vector registers */
    uint64_t vector_words[MOST_VECTOR_WORDS];
};

/* Takes the contents of an NT_* register set, as ptrace or a core gives it. For NT_PRSTATUS that is
 * a struct user_regs_struct. Passes over the sets that hold no pointers. */
void thread_take_registers(struct thread *thread, unsigned set, const void *bytes, size_t size);

/* The sets that are worth asking for, ending with 0. */
extern const unsigned thread_register_sets[];

/* Some calls, such as epoll_wait, fail with EINTR after any stop. Changes the registers so that
 * such a call is made again, and returns whether it did. `before` is the thread as /proc showed it.
 */
bool restart_interrupted_call(struct user_regs_struct *registers, const struct thread *before);

#endif
