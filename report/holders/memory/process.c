/* A running process. Reading must not make it larger:
 * - A page that it never touched would get a page table, or in shared memory a whole page. So
 *   /proc/PID/pagemap says first which pages are there.
 * - process_vm_readv pins pages, and that copies one that is still shared after a fork. Those are
 *   read through /proc/PID/mem, which is slower. */
#include "report/base/file.h"
#include "report/base/text.h"
#include "report/holders/memory/tracer.h"
#include "report/input/memory_map.h"
#include "report/input/proc.h"
#include "report/input/running.h"

#include <errno.h>
#include <fcntl.h>
#include <sys/ioctl.h>
#include <sys/param.h>
#include <sys/stat.h>
#include <sys/uio.h>
#include <unistd.h>

#define PAGEMAP_PRESENT (1ULL << 63)
#define PAGEMAP_SWAPPED (1ULL << 62)
#define PAGEMAP_FILE (1ULL << 61)
#define PAGEMAP_EXCLUSIVE (1ULL << 56)

/* Linux 6.7's PAGEMAP_SCAN, which older headers lack. */
struct pagemap_scan {
    uint64_t size, flags, start, end, walk_end, regions, region_count, max_pages;
    uint64_t inverted, all_of, any_of, returned;
};
#define PAGEMAP_SCAN_REQUEST _IOWR('f', 16, struct pagemap_scan)
enum { SCAN_PRESENT = 1 << 3, SCAN_SWAPPED = 1 << 4 };

/* The tracer lets go after this, which is some twenty times what a pause takes. */
#define MOST_PAUSE_SECONDS 3.0
#define MOST_PAUSE_SECONDS_PER_GIB 2.0

struct live_process {
    int memory, pagemap;
    struct tracer tracer;
};

static int open_in_proc(long id, const char *name)
{
    return open(proc_path(id, name).text, O_RDONLY | O_CLOEXEC);
}

static bool refuse(const struct target *target, int cause, struct error *error)
{
    if (cause == ENOENT && getpgid((pid_t)target->pid) < 0)
        return fail_with_hint(error, "Give the id of a running process, or a core file.",
                              "%ld: no such file or process", target->pid);
    explain_refusal(target->proc_id, target->name, cause, "read its memory", error);
    size_t size = strlen(error->hint);
    if (size > 0)
        snprintf(error->hint + size, sizeof error->hint - size, " Or give a core file.");
    return false;
}

static bool read_mappings(struct target *target, struct error *error)
{
    struct memory_map map;
    if (!memory_map_open(&map, target->proc_id))
        return refuse(target, errno, error);
    target->mappings.count = 0;
    for (struct region region; memory_map_next(&map, &region) && region.end <= ADDRESS_LIMIT;) {
        /* A running process may change its mappings between two lines. */
        if (target->mappings.count > 0)
            region.start = MAX(region.start, array_last(&target->mappings)->end);
        if (region.start >= region.end || starts_with(region.path, "[v"))
            continue;
        const char *path = region.path[0] == '[' ? "" : region.path;
        array_push(&target->mappings,
                   (struct mapping){region.start, region.end, strings_add(&target->strings, path),
                                    region.offset, region.is_readable, region.is_writable,
                                    .is_shared = region.is_shared});
    }
    memory_map_close(&map);
    return target->mappings.count > 0 || refuse(target, ESRCH, error);
}

static void survey(const struct target *target, const struct mapping *mapping, uint64_t address,
                   size_t pages, uint8_t *states)
{
    const struct live_process *process = target->private;
    uint64_t entries[PAGE_WORDS], system_page = getpagesize(), first = address / system_page;
    size_t count = MIN(howmany(pages * PAGE_BYTES, system_page), COUNT_OF(entries));
    ssize_t size = pread(process->pagemap, entries, count * sizeof *entries, first * 8);
    for (size_t i = 0; i < pages; i++) {
        size_t at = (address + i * PAGE_BYTES) / system_page - first;
        /* Where a sandbox gives no page map, every page must be read. */
        uint64_t entry = size > 0 && at < size / sizeof *entries ? entries[at] : PAGEMAP_PRESENT;
        if (!(entry & (PAGEMAP_PRESENT | PAGEMAP_SWAPPED)) ||
            (entry & PAGEMAP_FILE && !mapping->is_shared))
            states[i] = PAGE_ABSENT;
        else
            states[i] = entry & PAGEMAP_EXCLUSIVE && mapping->is_readable ? PAGE_OWN : PAGE_SHARED;
    }
}

static uint64_t skip_absent(const struct target *target, const struct mapping *mapping,
                            uint64_t address)
{
    const struct live_process *process = target->private;
    uint64_t found[3];
    struct pagemap_scan scan = {.size = sizeof scan,
                                .start = address,
                                .end = mapping->end,
                                .regions = (uintptr_t)found,
                                .region_count = 1,
                                .max_pages = 1,
                                .any_of = SCAN_PRESENT | SCAN_SWAPPED};
    int count = ioctl(process->pagemap, PAGEMAP_SCAN_REQUEST, &scan);
    if (count < 0)
        return mapping->is_readable ? address : mapping->end;
    return count == 0 ? mapping->end : found[0];
}

static size_t read_memory(const struct target *target, uint64_t address, void *buffer, size_t size,
                          enum page_state state)
{
    const struct live_process *process = target->private;
    ssize_t got = -1;
    if (state == PAGE_OWN)
        got = process_vm_readv((pid_t)target->proc_id, &(struct iovec){buffer, size}, 1,
                               &(struct iovec){(void *)address, size}, 1, 0);
    if (got <= 0)
        got = pread(process->memory, buffer, size, (off_t)address);
    return got < 0 ? 0 : got;
}

static bool pause_process(struct target *target, struct error *error)
{
    struct live_process *process = target->private;
    double gib = (proc_status_number(target->proc_id, "VmRSS") +
                  proc_status_number(target->proc_id, "VmSwap")) /
                 1048576.0;
    if (!tracer_pause(&process->tracer, target,
                      MOST_PAUSE_SECONDS + gib * MOST_PAUSE_SECONDS_PER_GIB))
        return refuse(target, errno, error);
    return read_mappings(target, error);
}

static bool resume_process(struct target *target, struct error *error)
{
    struct live_process *process = target->private;
    /* The descriptor stays with the old memory if the process ends or calls exec. */
    bool is_there = target_read(target, target->first_stack, &(char){0}, 1);
    bool in_time = tracer_resume(&process->tracer, &target->pause);
    tracer_end(&process->tracer);
    if (!is_there)
        return fail(error, "%s ended while it was being read", target->name);
    return in_time ||
           fail_with_hint(error, "Try again when the machine is less busy, or give a core file.",
                          "%s was let go, because reading it took too long", target->name);
}

static void close_process(struct target *target)
{
    struct live_process *process = target->private;
    tracer_end(&process->tracer);
    if (process->memory >= 0)
        close(process->memory);
    if (process->pagemap >= 0)
        close(process->pagemap);
    free(process);
}

static bool read_identity(struct target *target, struct error *error)
{
    char program[PATH_MAX];
    proc_program_as_run(target->proc_id, program);
    target->program = strings_add(&target->strings, file_name_of(program));

    struct contents vector = proc_read(target->proc_id, "auxv");
    target_take_auxiliary_vector(target, vector.bytes, vector.size);
    free(vector.bytes);

    Elf64_Ehdr header = {.e_machine = OWN_MACHINE};
    int file = open_in_proc(target->proc_id, "exe");
    bool is_foreign = file >= 0 && read(file, &header, sizeof header) == sizeof header &&
                      header.e_machine != OWN_MACHINE;
    if (file >= 0)
        close(file);
    return !is_foreign ||
           fail(error, "%s is a 32-bit program, or one for another processor", target->name);
}

bool target_open_process(struct target *target, long pid, struct error *error)
{
    static const struct target_kind kind = {survey,        skip_absent,    read_memory,
                                            pause_process, resume_process, close_process};
    long group = proc_status_number(pid, "Tgid");
    pid = group > 0 ? group : pid;
    struct live_process *process = xcalloc(1, sizeof *process);
    *target = (struct target){&kind, process, .pid = pid, .proc_id = living_thread(pid)};
    target->name = strings_format(&target->strings, "process %ld", pid);

    process->pagemap = open_in_proc(target->proc_id, "pagemap");
    process->memory = open_in_proc(target->proc_id, "mem");
    if (process->memory < 0)
        return refuse(target, errno, error);
    if (pid == getpid())
        return fail(error, "%s is this command itself", target->name);
    if (!read_mappings(target, error) || !read_identity(target, error))
        return false;
    return tracer_start(&process->tracer, pid) ||
           fail(error, "cannot start a process to pause %s: %s", target->name, strerror(errno));
}
