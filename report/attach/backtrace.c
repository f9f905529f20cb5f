/* libunwind-ptrace reads a word at a time, and looks for each frame's tables by parsing
 * /proc/PID/maps and opening the file. That is slow, and fails for a deleted library, so those two
 * of its methods are replaced. */
#include "report/attach/backtrace.h"

#include <libunwind-ptrace.h>

enum { CACHED_PAGES = 16 };

/* Exported for this use, but in no header. */
int UNW_OBJ(dwarf_search_unwind_table)(unw_addr_space_t space, unw_word_t address,
                                       unw_dyn_info_t *table, unw_proc_info_t *info,
                                       int needs_unwind_info, void *argument);

/* The methods' one argument is libunwind-ptrace's own. */
static struct {
    const struct host *host;
    uint64_t starts[CACHED_PAGES];
    uint8_t pages[CACHED_PAGES][PAGE + sizeof(unw_word_t)];
} reading;

static int access_memory(unw_addr_space_t space, unw_word_t address, unw_word_t *word, int writes,
                         void *argument)
{
    (void)space, (void)argument;
    size_t place = address / PAGE % CACHED_PAGES, offset = address % PAGE;
    if (writes || address < PAGE)
        return -UNW_EINVAL;
    if (offset > PAGE - sizeof *word)
        return host_read(reading.host, address, word, sizeof *word) ? 0 : -UNW_EINVAL;
    if (reading.starts[place] != address - offset) {
        reading.starts[place] = 0;
        if (!host_read(reading.host, address - offset, reading.pages[place], PAGE))
            return -UNW_EINVAL;
        reading.starts[place] = address - offset;
    }
    memcpy(word, reading.pages[place] + offset, sizeof *word);
    return 0;
}

static int find_procedure(unw_addr_space_t space, unw_word_t address, unw_proc_info_t *info,
                          int needs_unwind_info, void *argument)
{
    /* Version 1, and the encodings that every linker uses for .eh_frame_hdr. */
    static const uint8_t usual[] = {1, 0x1b, 0x03, 0x3b};
    struct {
        uint8_t form[sizeof usual];
        uint32_t frames, count;
    } header;
    const struct host_module *module = host_module_at(reading.host, address);
    if (!module || !host_read(reading.host, module->unwind_index, &header, sizeof header) ||
        memcmp(header.form, usual, sizeof usual) != 0)
        return -UNW_ENOINFO;
    unw_dyn_info_t table = {.start_ip = module->start,
                            .end_ip = module->end,
                            .format = UNW_INFO_FORMAT_REMOTE_TABLE,
                            .u.rti = {.segbase = module->unwind_index,
                                      .table_len = header.count,
                                      .table_data = module->unwind_index + sizeof header}};
    return UNW_OBJ(dwarf_search_unwind_table)(space, address, &table, info, needs_unwind_info,
                                              argument);
}

/* The return address of a signal's handler: mov $SYS_rt_sigreturn, %rax; syscall. */
static bool is_sigreturn(const struct host *host, uint64_t address)
{
    static const uint8_t code[] = {0x48, 0xc7, 0xc0, 0x0f, 0, 0, 0, 0x0f, 0x05};
    uint8_t found[sizeof code];
    return host_read(host, address, found, sizeof found) && memcmp(found, code, sizeof code) == 0;
}

static void walk(const struct host *host, unw_cursor_t *cursor, struct backtrace *trace)
{
    bool was_interrupted = true;
    for (unw_word_t address;
         trace->depth < BACKTRACE_LIMIT && unw_get_reg(cursor, UNW_REG_IP, &address) == 0;) {
        bool returns_from_signal = is_sigreturn(host, address);
        if (!returns_from_signal) {
            trace->frames[trace->depth].address = address - !was_interrupted;
            trace->frames[trace->depth++].was_interrupted = was_interrupted;
        }
        was_interrupted = returns_from_signal;
        int result = unw_step(cursor);
        if (result <= 0) {
            trace->is_whole = result == 0;
            return;
        }
    }
}

bool take_backtrace(const struct host *host, pid_t thread, struct backtrace *trace)
{
    *trace = (struct backtrace){0};
    reading.host = host;
    memset(reading.starts, 0, sizeof reading.starts);
    unw_accessors_t methods = _UPT_accessors;
    methods.access_mem = access_memory;
    methods.find_proc_info = find_procedure;
    unw_addr_space_t space = or_die(unw_create_addr_space(&methods, 0));
    void *tracee = or_die(_UPT_create(thread));
    unw_cursor_t cursor;
    bool has_start = unw_init_remote(&cursor, space, tracee) == 0;
    if (has_start)
        walk(host, &cursor, trace);
    _UPT_destroy(tracee);
    unw_destroy_addr_space(space);
    return has_start;
}
