/* A process with libjvm.so may still die of SIGQUIT, or print its threads into its output: it may
 * be starting, be a forked child, or run with -Xrs or -XX:+DisableAttachMechanism. */
#include "report/base/text.h"
#include "report/holders/jvm/attach.h"
#include "report/holders/names/modules.h"
#include "report/input/memory_map.h"
#include "report/input/proc.h"

#include <fcntl.h>
#include <signal.h>
#include <unistd.h>

enum { MOST_ENTRIES = 10000, LONGEST_NAME = 64 };

#define WAY_OUT                                                                                \
    "Give a dump instead, as -XX:+HeapDumpOnOutOfMemoryError writes. --native reads malloc's " \
    "heap."

static bool handles_quit(long pid)
{
    struct contents status = proc_read(pid, "status");
    const char *line = status.bytes ? strstr(status.bytes, "\nSigCgt:") : NULL;
    bool catches = line && strtoull(strchr(line, ':') + 1, NULL, 16) >> (SIGQUIT - 1) & 1;
    free(status.bytes);

    bool dispatches = false;
    id_list threads = proc_threads(pid);
    array_each(thread, &threads) {
        struct contents name = proc_read(*thread, "comm");
        dispatches |= name.bytes && strcmp(name.bytes, "Signal Dispatch\n") == 0;
        free(name.bytes);
    }
    array_free(&threads);
    return catches && dispatches;
}

/* HotSpot's tables for debuggers, in another process. What cannot be read is 0. */
struct tables {
    const struct target *target;
    const struct loaded *module;
};

static uint64_t word_at(const struct tables *tables, uint64_t address)
{
    uint64_t word;
    return address && target_read(tables->target, address, &word, sizeof word) ? word : 0;
}

static uint64_t exported(const struct tables *tables, const char *name)
{
    array_each(symbol, &tables->module->symbols[SYMBOL_OBJECT]) {
        if (strcmp(symbol->name, name) == 0)
            return word_at(tables, symbol->start + tables->module->module.bias);
    }
    return 0;
}

static bool points_at(const struct tables *tables, uint64_t pointer, const char *name)
{
    char text[LONGEST_NAME];
    return target_read(tables->target, word_at(tables, pointer), text, strlen(name) + 1) &&
           memcmp(text, name, strlen(name) + 1) == 0;
}

/* A column of the entry for one of JVMFlag's members. */
static uint64_t flag_member(const struct tables *tables, const char *member, const char *column)
{
    uint64_t entry = exported(tables, "gHotSpotVMStructs");
    uint64_t stride = exported(tables, "gHotSpotVMStructEntryArrayStride");
    uint64_t type = exported(tables, "gHotSpotVMStructEntryTypeNameOffset");
    uint64_t name = exported(tables, "gHotSpotVMStructEntryFieldNameOffset");
    for (int i = 0; i < MOST_ENTRIES && word_at(tables, entry + type); i++, entry += stride) {
        if (points_at(tables, entry + type, "JVMFlag") && points_at(tables, entry + name, member))
            return word_at(tables, entry + exported(tables, column));
    }
    return 0;
}

static uint64_t flag_size(const struct tables *tables)
{
    uint64_t entry = exported(tables, "gHotSpotVMTypes");
    uint64_t stride = exported(tables, "gHotSpotVMTypeEntryArrayStride");
    uint64_t type = exported(tables, "gHotSpotVMTypeEntryTypeNameOffset");
    for (int i = 0; i < MOST_ENTRIES && word_at(tables, entry + type); i++, entry += stride) {
        if (points_at(tables, entry + type, "JVMFlag"))
            return word_at(tables, entry + exported(tables, "gHotSpotVMTypeEntrySizeOffset"));
    }
    return 0;
}

static bool read_flag(const struct tables *tables, const char *wanted, uint8_t *value)
{
    const char *offset = "gHotSpotVMStructEntryOffsetOffset";
    uint64_t flag =
        word_at(tables, flag_member(tables, "flags", "gHotSpotVMStructEntryAddressOffset"));
    uint64_t name = flag_member(tables, "_name", offset), size = flag_size(tables);
    for (int i = 0; i < MOST_ENTRIES && word_at(tables, flag + name); i++, flag += size) {
        if (points_at(tables, flag + name, wanted))
            return target_read(tables->target,
                               word_at(tables, flag + flag_member(tables, "_addr", offset)), value,
                               1);
    }
    return false;
}

/* A flag can come from the command line, three variables or a file. Only the JVM's memory is sure.
 */
static bool read_from_memory(long pid, const struct symbol_options *symbols, uint8_t *is_disabled)
{
    struct target target = {0};
    struct modules modules = {0};
    bool is_known = false;
    if (target_open_process(&target, pid, &(struct error){0})) {
        modules_find(&modules, &target, symbols);
        array_each(module, &modules.all) {
            if (is_known || !starts_with(module->name, "libjvm.so"))
                continue;
            module_open(&modules, module);
            is_known =
                read_flag(&(struct tables){&target, module}, "DisableAttachMechanism", is_disabled);
        }
        modules_free(&modules);
    }
    target_close(&target);
    return is_known;
}

/* This takes no debugger's permission. The counters are a file that the JVM has mapped. Each has a
 * header, its name, and then its value; this one's is a string of digits. */
static bool read_from_counters(const struct attachment *jvm, uint8_t *is_disabled)
{
    static const char name[] = "sun.rt.jvmCapabilities";
    struct memory_map map;
    struct contents counters = {0};
    if (!memory_map_open(&map, jvm->pid))
        return false;
    for (struct region region; !counters.bytes && memory_map_next(&map, &region);) {
        /* Tools such as jstat map other JVMs' counters, but not for writing. */
        int file = region.is_writable && !region.is_deleted && strstr(region.path, "/hsperfdata_")
                       ? proc_open_in_root(jvm->pid, region.path, O_RDONLY | O_NONBLOCK)
                       : -1;
        if (file >= 0) {
            read_descriptor(file, "", region.end - region.start, &counters, &(struct error){0});
            close(file);
        }
    }
    memory_map_close(&map);
    const char *found =
        counters.bytes ? memmem(counters.bytes, counters.size, name, sizeof name) : NULL;
    bool is_known = found && (found[sizeof name] == '0' || found[sizeof name] == '1');
    *is_disabled = is_known && found[sizeof name] == '0';
    free(counters.bytes);
    return is_known;
}

bool accepts_attaching(const struct attachment *jvm, const struct symbol_options *symbols,
                       struct error *error)
{
    uint8_t is_disabled = false;
    bool is_known =
        read_from_counters(jvm, &is_disabled) || read_from_memory(jvm->pid, symbols, &is_disabled);
    if (is_disabled)
        return fail_with_hint(error, WAY_OUT, "process %ld runs with -XX:+DisableAttachMechanism",
                              jvm->pid);
    if (!handles_quit(jvm->pid))
        return fail_with_hint(error, "If it is still starting, try again. " WAY_OUT,
                              "process %ld has loaded a JVM, but none that can be asked to open "
                              "its attach socket",
                              jvm->pid);
    if (!is_known)
        return fail_with_hint(error,
                              "Run with a debugger's permission, which sudo gives. Or have 'jcmd "
                              "PID VM.version' open the socket first.",
                              "process %ld: cannot tell whether this JVM accepts attaching, so it "
                              "was left alone",
                              jvm->pid);
    return true;
}
