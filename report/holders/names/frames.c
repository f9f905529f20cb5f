#include "report/holders/names/frames.h"

#include <elfutils/version.h>
#include <unistd.h>

enum { MOST_FRAMES = 1 << 14 };

static int find_no_debug_file(Dwfl_Module *module, void **data, const char *name, Dwarf_Addr base,
                              const char *file, const char *link, GElf_Word checksum, char **path)
{
    (void)module, (void)data, (void)name, (void)base, (void)file, (void)link, (void)checksum;
    (void)path;
    return -1;
}

/* libdwfl calls this only for the modules that a stack passes through. */
static int find_binary(Dwfl_Module *reported, void **data, const char *name, Dwarf_Addr base,
                       char **path, Elf **elf)
{
    (void)reported, (void)name, (void)path, (void)elf;
    struct loaded *module = module_at(*data, base);
    module_open(*data, module);
    return module->files.binary.elf ? dup(module->files.binary.fd) : -1;
}

static pid_t next_thread(Dwfl *dwfl, void *unwinder, void **thread)
{
    (void)dwfl;
    bool is_first = !*thread;
    *thread = unwinder;
    return is_first;
}

static bool read_word(Dwfl *dwfl, Dwarf_Addr address, Dwarf_Word *word, void *context)
{
    (void)dwfl;
    const struct unwinder *unwinder = context;
    *word = image_word(unwinder->image, address);
    return image_page(unwinder->image, address);
}

static bool set_registers(Dwfl_Thread *state, void *context)
{
    const struct thread *thread = ((const struct unwinder *)context)->thread;
    dwfl_thread_state_register_pc(state, thread->pc);
    return dwfl_thread_state_registers(state, 0, REGISTER_COUNT, thread->registers);
}

static void start_unwinder(struct unwinder *unwinder)
{
    static const Dwfl_Callbacks files = {find_binary, find_no_debug_file, NULL, NULL};
    static const Dwfl_Thread_Callbacks threads = {.next_thread = next_thread,
                                                  .memory_read = read_word,
                                                  .set_initial_registers = set_registers};
    struct modules *modules = unwinder->types->modules;
    unwinder->dwfl = or_die(dwfl_begin(&files));
    array_each(module, &modules->all) {
        void **data = NULL;
        dwfl_module_info(dwfl_report_module(unwinder->dwfl, module->name, module->module.start,
                                            module->module.end),
                         &data, NULL, NULL, NULL, NULL, NULL, NULL);
        if (data)
            *data = modules;
    }
    dwfl_report_end(unwinder->dwfl, NULL, NULL);
    dwfl_attach_state(unwinder->dwfl, NULL, 1, &threads, unwinder);
}

static bool frame_register(Dwfl_Frame *state, unsigned number, uint64_t *value)
{
#if _ELFUTILS_PREREQ(0, 188)
    return dwfl_frame_reg(state, number, value) == 0;
#else
    (void)state, (void)number, (void)value;
    return false;
#endif
}

static int take_frame(Dwfl_Frame *state, void *context)
{
    struct call_frames *frames = context;
    struct call_frame frame = {0};
    if (frames->count == MOST_FRAMES || !dwfl_frame_pc(state, &frame.pc, &frame.is_interrupted))
        return DWARF_CB_ABORT;
    frame.pc -= !frame.is_interrupted;
    for (unsigned i = 0; i < REGISTER_COUNT; i++) {
        /* libdw forgets some of the registers that a function leaves alone. */
        if (!frame_register(state, i, &frame.registers[i]) && frames->count > 0 &&
            CALLEE_SAVED_REGISTERS >> i & 1)
            frame.registers[i] = array_last(frames)->registers[i];
    }
    if (!frame.registers[STACK_REGISTER])
        return DWARF_CB_ABORT;
    array_push(frames, frame);
    return DWARF_CB_OK;
}

void unwind_thread(struct unwinder *unwinder, const struct thread *thread,
                   struct call_frames *frames)
{
    if (!unwinder->dwfl)
        start_unwinder(unwinder);
    unwinder->thread = thread;
    frames->count = 0;
    dwfl_getthread_frames(unwinder->dwfl, 1, take_frame, frames);
    if (frames->count == 0) {
        array_push(frames, (struct call_frame){.pc = thread->pc, .is_interrupted = true});
        memcpy(frames->items[0].registers, thread->registers, sizeof thread->registers);
    }
}

void unwinder_free(struct unwinder *unwinder)
{
    dwfl_end(unwinder->dwfl);
    dwarf_names_free(&unwinder->names);
}
