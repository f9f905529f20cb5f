#include "report/attach/moment.h"

#include "report/attach/allocators.h"
#include "report/attach/backtrace.h"
#include "report/attach/gates.h"
#include "report/base/terminal.h"
#include "report/base/text.h"
#include "report/input/proc.h"

#include <linux/futex.h>
#include <sys/syscall.h>
#include <unistd.h>

enum {
    THREAD_START_FRAMES = 3,       /* _start, __libc_start_main and its helper; or clone's two */
    PROLOGUE_SIZE = 4 + JUMP_SIZE, /* with an endbr64 */
    NAP_US = 300,
    GIVE_UP_SECONDS = 10,
};

/* For so long, only a thread that is surely outside libc's locks will do. Then one deeper in libc
 * will, as in a program that is always in qsort, if it is in none of the parts named below. */
static const double CHOOSY_SECONDS = 0.5;

struct judge {
    const struct host *host;
    ARRAY(struct span_of_code) locking; /* in libc, and in a program with its own allocator */
    ARRAY(struct span_of_code) threading;
    ARRAY(const struct host_module *) forbidden;
    bool is_choosy;
};

static bool takes_our_locks(const char *name)
{
    static const char *const prefixes[] = {
        "dl",    "_dl_",  "mall",    "__libc_mall", "__cxa_",    "__libc_fork", "__register_atfork",
        "_Fork", "vfork", "on_exit", "quick_exit",  "__libc_dl", "__nss_",
    };
    for (size_t i = 0; i < COUNT_OF(prefixes); i++) {
        if (starts_with(name, prefixes[i]))
            return true;
    }
    return strcmp(name, "exit") == 0 || strcmp(name, "fork") == 0 || is_allocator_code(name);
}

static bool manages_threads(const char *name)
{
    return starts_with(name, "pthread_") || starts_with(name, "__nptl_");
}

/* A stripped library's own helpers lie between a function and its neighbours that have names. */
static struct span_of_code with_surroundings(const struct host_module *module, size_t index)
{
    const struct symbol *all = module->functions.symbols.items;
    size_t before = index, after = index, count = module->functions.symbols.count;
    while (before > 0 && all[before].start == all[index].start)
        before--;
    while (after + 1 < count && all[after].start == all[index].start)
        after++;
    uint64_t start = all[before].start + all[before].size, end = all[index].start + all[index].size;
    return (struct span_of_code){module->bias +
                                     (start < all[index].start ? start : all[index].start),
                                 module->bias + (all[after].start > end ? all[after].start : end)};
}

static struct judge judge_for(const struct host *host)
{
    struct judge judge = {.host = host};
    array_each(module, &host->modules) {
        bool allocates = module != host->libc && module->has_allocator;
        if (module == host->loader || module == host->library || (allocates && !module->is_program))
            array_push(&judge.forbidden, module);
        if (module != host->libc && !(allocates && module->is_program))
            continue;
        for (size_t i = 0; i < module->functions.symbols.count; i++) {
            const char *name = symbol_name(&module->functions, &module->functions.symbols.items[i]);
            if (module == host->libc ? takes_our_locks(name) : is_allocator_code(name))
                array_push(&judge.locking, with_surroundings(module, i));
            else if (module == host->libc && manages_threads(name))
                array_push(&judge.threading, with_surroundings(module, i));
        }
    }
    /* Not with its surroundings, which are where conditions and semaphores are waited for. */
    const struct symbol *wait = function_named(&host->libc->functions, "__lll_lock_wait_private");
    if (wait)
        array_push(&judge.locking,
                   (struct span_of_code){host->libc->bias + wait->start,
                                         host->libc->bias + wait->start + wait->size});
    return judge;
}

static bool is_among(const struct span_of_code *spans, size_t count, uint64_t address)
{
    for (size_t i = 0; i < count; i++) {
        if (address >= spans[i].start && address < spans[i].end)
            return true;
    }
    return false;
}

/* libc's own locks are waited for with a plain FUTEX_WAIT, and its conditions with a bit set. */
static bool is_waiting(const struct judge *judge, const struct user_regs_struct *registers)
{
    if (!is_in_restartable_call(registers) || (long)registers->rax == -ERESTARTNOINTR)
        return false;
    const struct host_module *libc = judge->host->libc;
    const struct symbol *raw = function_named(&libc->functions, "syscall");
    return registers->orig_rax != SYS_futex || (registers->rsi & FUTEX_CMD_MASK) != FUTEX_WAIT ||
           (raw && registers->rip - (libc->bias + raw->start) < raw->size);
}

/* The bytes there may be replaced while the thread is borrowed. */
static bool is_in_prologue(const struct host_module *libc, uint64_t address)
{
    array_each(symbol, &libc->functions.symbols) {
        if (address - (libc->bias + symbol->start) < PROLOGUE_SIZE)
            return true;
    }
    return false;
}

static bool is_safe(const struct judge *judge, const struct held_thread *thread,
                    const struct backtrace *trace)
{
    const struct host *host = judge->host;
    bool waits = is_waiting(judge, &thread->registers);
    if (trace->depth == 0 || thread->registers.fs_base == 0 ||
        (!waits && is_in_prologue(host->libc, thread->registers.rip)))
        return false;
    size_t in_libc = 0; /* frames since the last that was interrupted, while all are libc's */
    size_t interruptions = 0;
    bool is_innermost = false;
    for (size_t i = 0; i < trace->depth; i++) {
        uint64_t address = trace->frames[i].address;
        const struct host_module *module = host_module_at(host, address);
        if (trace->frames[i].was_interrupted) {
            interruptions++;
            is_innermost = true;
            in_libc = 0;
        }
        array_each(forbidden, &judge->forbidden) {
            if (module == *forbidden)
                return false;
        }
        bool is_vdso = module && starts_with(module->soname, "linux-vdso");
        is_innermost &= module == host->libc || is_vdso;
        in_libc += is_innermost && !is_vdso;
        bool starts_thread = !is_innermost && module == host->libc && trace->is_whole &&
                             i + THREAD_START_FRAMES >= trace->depth;
        if (!starts_thread && is_among(judge->locking.items, judge->locking.count, address))
            return false;
        /* One that a signal interrupted stays where it is for as long as the handler runs. */
        bool is_running = interruptions == 1;
        if (!is_innermost || (is_running && waits) || (!is_running && !judge->is_choosy))
            continue;
        if (is_among(judge->threading.items, judge->threading.count, address) ||
            (judge->is_choosy && in_libc > 1))
            return false;
    }
    return !is_innermost;
}

static pid_t try_each_thread(struct threads *threads, const struct judge *judge, double *stopped_at,
                             struct error *error)
{
    id_list ids = proc_threads(threads->host->pid);
    pid_t found = 0;
    for (size_t i = 0; i < ids.count && !found && !error->message[0]; i++) {
        if (proc_state(ids.items[i]) == 'D')
            continue;
        *stopped_at = monotonic_seconds();
        const struct held_thread *thread = threads_stop_one(threads, ids.items[i], error);
        struct backtrace trace;
        if (thread && take_backtrace(threads->host, thread->id, &trace) &&
            is_safe(judge, thread, &trace))
            found = thread->id;
        else
            threads_release(threads);
    }
    if (!found && !error->message[0] &&
        !host_read(threads->host, threads->host->libc->start, &(char){0}, 1))
        host_is_gone(threads->host, error);
    array_free(&ids);
    return found;
}

pid_t stop_safe_thread(struct threads *threads, const struct attachment *attachment,
                       double *stopped_at, struct error *error)
{
    struct judge judge = judge_for(threads->host);
    /* One entry point may be on its way to another. */
    for (size_t i = 0; i < attachment->hook_count; i++)
        array_push(&judge.locking, (struct span_of_code){attachment->hooks[i].gate,
                                                         attachment->hooks[i].gate + GATE_LIMIT});
    double start = monotonic_seconds();
    pid_t found = 0;
    for (error->message[0] = '\0'; !error->message[0];) {
        double passed = monotonic_seconds() - start;
        judge.is_choosy = passed < CHOOSY_SECONDS;
        if ((found = try_each_thread(threads, &judge, stopped_at, error)) || error->message[0])
            break;
        if (passed > GIVE_UP_SECONDS) {
            error_set(error,
                      "%s: for %d s, every thread was inside the allocator, the loader or a "
                      "lock, so none could be borrowed",
                      threads->host->name, GIVE_UP_SECONDS);
            error_hint(error, "It was left as it was. If it is not deadlocked, try again.");
        } else if (threads_run(threads, error)) {
            usleep(NAP_US);
            threads_release(threads);
        }
    }
    array_free(&judge.locking);
    array_free(&judge.threading);
    array_free(&judge.forbidden);
    return found;
}
