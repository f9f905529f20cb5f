#include "report/attach/patching.h"

#include "report/attach/gates.h"

#include <stddef.h>
#include <sys/mman.h>
#include <sys/ptrace.h>
#include <sys/syscall.h>
#include <ucontext.h>

enum {
    MAP_ATTEMPTS = 4,
    HANDLER_STACK_PAGES = 8, /* how far above a thread's top of stack a signal's frame is sought */
    USER_CODE_SEGMENT = 0x33,
};

static bool read_code(const void *host, uint64_t address, void *bytes, size_t size)
{
    return host_read(host, address, bytes, size);
}

static bool hook_module(const struct host *host, const struct host_module *module,
                        struct area *area, struct error *error)
{
    struct error cause;
    return hook_allocator(area,
                          (struct module_code){&module->functions, module->bias, read_code, host},
                          &cause) ||
           fail_with_hint(error, "It was left as it was. Start it with heapprof run instead.",
                          "%s: in %s, %s", host->name,
                          module->is_program ? "the executable" : module->soname, cause.message);
}

bool check_allocators(const struct host *host, struct error *error)
{
    bool ok = true;
    array_each(module, &host->modules) {
        struct area area = area_at(module->start, &(struct hook_targets){0});
        ok = ok && (!module->is_to_hook || hook_module(host, module, &area, error));
        area_free(&area);
    }
    return ok;
}

static bool map_area(struct borrowing *borrowing, const struct host_module *module,
                     uint64_t *address, struct error *error)
{
    const struct host *host = borrowing->threads->host;
    for (int attempt = 0; attempt < MAP_ATTEMPTS; attempt++) {
        long mapped;
        if (!(*address = host_room_near(host, module, HOOK_AREA_SIZE)))
            break;
        if (!borrowed_system_call(borrowing, SYS_mmap,
                                  ARGUMENTS(*address, HOOK_AREA_SIZE, PROT_READ | PROT_EXEC,
                                            MAP_PRIVATE | MAP_ANONYMOUS | MAP_FIXED_NOREPLACE, -1),
                                  &mapped, error))
            return false;
        if ((uint64_t)mapped == *address)
            return true;
    }
    return fail(error, "%s cannot map code near its allocator", host->name);
}

static const struct hook *hook_of(const struct area *area, const struct wrapped_function *function)
{
    array_each(hook, &area->hooks) {
        if (hook->entry - function->entry < function->size)
            return hook;
    }
    return NULL;
}

static bool hook_imports(const struct host *host, const struct host_module *module,
                         const struct attachment *attachment, struct area *area,
                         struct error *error)
{
    for (size_t i = 0; i < attachment->wrapped_count && i < WRAPPED_LIMIT; i++) {
        const struct wrapped_function *function = &attachment->wrapped[i];
        if (!hook_of(area, function) && host_module_at(host, function->entry) == module &&
            function->size < module->end - function->entry) {
            uint8_t *bytes = xcalloc(function->size + FUNCTION_PADDING, 1);
            host_read(host, function->entry, bytes, function->size + FUNCTION_PADDING);
            const char *obstacle = area_hook_import(
                area, (struct function_code){function->entry, function->size, bytes},
                function->wrapper, host->libc->start, host->libc->end);
            free(bytes);
            if (obstacle)
                return fail(error, "%s: the function at %#lx cannot be hooked: %s", host->name,
                            function->entry, obstacle);
        }
    }
    return true;
}

/* Only once the code that they lead to is there. */
static void point_wrappers_at_moved_code(const struct host *host,
                                         const struct attachment *attachment,
                                         const struct area *area)
{
    for (size_t i = 0; i < attachment->wrapped_count && i < WRAPPED_LIMIT; i++) {
        const struct hook *hook = hook_of(area, &attachment->wrapped[i]);
        if (hook && attachment->wrapped[i].real)
            host_write(host, attachment->wrapped[i].real, &hook->moved, sizeof hook->moved);
    }
}

static bool build_area(struct borrowing *borrowing, const struct host_module *module,
                       struct attachment *attachment, struct error *error)
{
    const struct host *host = borrowing->threads->host;
    uint64_t address;
    if (!map_area(borrowing, module, &address, error))
        return false;
    struct area area = area_at(address, &attachment->targets);
    bool ok = hook_module(host, module, &area, error) &&
              hook_imports(host, module, attachment, &area, error) &&
              (host_write(host, address, area.code.items, area.code.count) ||
               host_is_gone(host, error)) &&
              (attachment->hook_count + area.hooks.count <= HOOK_LIMIT ||
               fail(error, "%s has too many allocators", host->name));
    if (ok) {
        point_wrappers_at_moved_code(host, attachment, &area);
        array_each(hook, &area.hooks)
            attachment->hooks[attachment->hook_count++] = *hook;
    }
    area_free(&area);
    return ok;
}

bool build_hooks(struct borrowing *borrowing, struct attachment *attachment, uint64_t address,
                 struct error *error)
{
    const struct host *host = borrowing->threads->host;
    array_each(module, &host->modules) {
        if (module->is_to_hook && !build_area(borrowing, module, attachment, error))
            return false;
    }
    return (host_write(host, address + offsetof(struct attachment, hooks), attachment->hooks,
                       attachment->hook_count * sizeof *attachment->hooks) &&
            host_write(host, address + offsetof(struct attachment, hook_count),
                       &attachment->hook_count, sizeof attachment->hook_count)) ||
           host_is_gone(host, error);
}

/* Where an instruction that a jump is about to overwrite has its copy, or 0. */
static uint64_t moved_address(const struct attachment *attachment, uint64_t address)
{
    for (const struct hook *hook = attachment->hooks;
         hook < attachment->hooks + attachment->hook_count; hook++) {
        uint64_t offset = address - hook->entry;
        if (offset < JUMP_SIZE && hook->moved_offsets[offset])
            return hook->moved + hook->moved_offsets[offset];
    }
    return 0;
}

/* A handler returns to the place that its signal's frame names. Changing a dead frame is harmless.
 */
static void move_signal_frames(const struct host *host, const struct attachment *attachment,
                               uint64_t top)
{
    enum { SEGMENT_AFTER_ADDRESS = REG_CSGSFS - REG_RIP };
    static uint64_t words[HANDLER_STACK_PAGES * PAGE / sizeof(uint64_t)];
    top &= -sizeof *words;
    ssize_t size = host_read_some(host, top, words, sizeof words);
    for (ssize_t i = 0; i + SEGMENT_AFTER_ADDRESS < size / (ssize_t)sizeof *words; i++) {
        uint64_t moved = (uint16_t)words[i + SEGMENT_AFTER_ADDRESS] == USER_CODE_SEGMENT
                             ? moved_address(attachment, words[i])
                             : 0;
        if (moved)
            host_write(host, top + i * sizeof *words, &moved, sizeof moved);
    }
}

static void move_thread(const struct host *host, const struct attachment *attachment,
                        struct held_thread *thread)
{
    uint64_t moved = moved_address(attachment, thread->registers.rip);
    if (moved) {
        thread->registers.rip = moved;
        ptrace(PTRACE_SETREGS, thread->id, 0, &thread->registers);
    }
    move_signal_frames(host, attachment, thread->registers.rsp);
}

/* An earlier recording may have left it with a countdown that never ends. Its interval follows. */
static void reset_countdown(const struct host *host, const struct attachment *attachment,
                            const struct held_thread *thread)
{
    static const uint64_t zeros[2];
    uint64_t pointer = thread->registers.fs_base, self = 0;
    if (host_read(host, pointer, &self, sizeof self) && self == pointer)
        host_write(host, pointer + attachment->targets.countdown, zeros, sizeof zeros);
}

static bool entry_holds(const struct host *host, const struct hook *hook, const uint8_t *bytes)
{
    uint8_t found[JUMP_SIZE];
    return host_read(host, hook->entry, found, sizeof found) &&
           memcmp(found, bytes, sizeof found) == 0;
}

static bool is_installed(const struct host *host, const struct hook *hook)
{
    uint8_t jump[JUMP_SIZE];
    hook_jump(hook, jump);
    return entry_holds(host, hook, jump);
}

bool install_hooks(struct threads *threads, const struct attachment *attachment,
                   struct error *error)
{
    const struct host *host = threads->host;
    array_each(thread, &threads->held) {
        move_thread(host, attachment, thread);
        reset_countdown(host, attachment, thread);
    }
    for (const struct hook *hook = attachment->hooks;
         hook < attachment->hooks + attachment->hook_count; hook++) {
        uint8_t jump[JUMP_SIZE];
        hook_jump(hook, jump);
        bool ok = entry_holds(host, hook, hook->original)
                      ? host_write(host, hook->entry, jump, sizeof jump)
                      : is_installed(host, hook) || !host_module_at(host, hook->entry);
        if (!ok) {
            remove_hooks(host, attachment);
            return fail_with_hint(error, "A uprobe or another profiler may have hooked it.",
                                  "%s: the function at %#lx has changed", host->name, hook->entry);
        }
    }
    return true;
}

/* A thread is at a jump or past it, never inside it, and the gates stay. */
void remove_hooks(const struct host *host, const struct attachment *attachment)
{
    for (size_t i = attachment->hook_count; i-- > 0;) {
        const struct hook *hook = &attachment->hooks[i];
        if (is_installed(host, hook))
            host_write(host, hook->entry, hook->original, JUMP_SIZE);
    }
}

bool has_hooks(const struct host *host, const struct attachment *attachment)
{
    for (size_t i = 0; i < attachment->hook_count; i++) {
        if (is_installed(host, &attachment->hooks[i]))
            return true;
    }
    return false;
}
