#include "report/base/terminal.h"
#include "report/base/text.h"
#include "report/base/units.h"
#include "report/holders/native/reading.h"
#include "report/symbols/signature.h"

#include <sys/param.h>

/* Below this, memory from no known allocator is the loader's, or too little to matter. */
enum { LEAST_UNKNOWN_HEAP = 4 << 20 };

enum { USUAL_BLOCK_SIZE = 128 };

static bool take_image(struct reading *reading, const struct native_options *options,
                       struct error *error)
{
    modules_find(&reading->modules, reading->target, &options->symbols);
    image_draft(&reading->image, reading->target);
    want_jemalloc(&reading->image, &reading->modules);
    want_thread_descriptors(&reading->image);
    want_samples(reading);
    return image_finish(&reading->image, error);
}

static void add_ranges(struct ranges *to, const struct ranges *from)
{
    array_each(range, from)
        array_push(to, *range);
    ranges_normalize(to);
}

/* The written memory that is no allocator's, no stack and no variable, mapping by mapping. */
static struct ranges other_memory(const struct reading *reading, bool only_anonymous)
{
    struct ranges taken = {0}, parts = {0}, written = {0};
    array_each(module, &reading->modules.all)
        array_push(&taken, (struct range){module->module.start, module->module.end});
    add_ranges(&taken, &reading->heap.claimed);
    add_ranges(&taken, &reading->stacks);
    add_ranges(&taken, &reading->ignored);
    array_each(mapping, &reading->target->mappings) {
        if (!only_anonymous || (!mapping->path[0] && !mapping->is_shared))
            ranges_subtract((struct range){mapping->start, mapping->end}, &taken, &parts);
    }
    array_each(part, &parts) {
        if (image_bytes_within(&reading->image, *part) > 0)
            array_push(&written, *part);
    }
    array_free(&taken);
    array_free(&parts);
    return written;
}

static uint64_t written_bytes(const struct image *image, const struct ranges *ranges)
{
    uint64_t bytes = 0;
    array_each(range, ranges)
        bytes += image_bytes_within(image, *range);
    return bytes;
}

static void guess_if_need_be(struct reading *reading)
{
    struct native_heap *heap = &reading->heap;
    struct ranges unknown = other_memory(reading, true), known = {0};
    uint64_t size = written_bytes(&reading->image, &unknown);
    bool is_most = !reading->exiting_thread && size > LEAST_UNKNOWN_HEAP + heap->damaged_bytes &&
                   size - heap->damaged_bytes > written_bytes(&reading->image, &heap->claimed);
    if (!heap->allocator || is_most) {
        reading->holders->is_rough = true;
        holders_note(reading->holders,
                     "%s does not come from glibc's malloc or jemalloc 5, so its blocks were "
                     "guessed from the addresses that point into it. Their sizes are rough, and "
                     "free memory cannot be told from lost memory there.",
                     format_bytes((double)size).text);
        array_each(sample, &reading->samples) {
            if (known.count == 0 || sample->address >= array_last(&known)->end)
                array_push(&known, (struct range){sample->address,
                                                  sample->address + roundup(sample->size, 8)});
        }
        guess_blocks(heap, &reading->image, &unknown, &reading->ignored, &known);
    } else if (size > LEAST_UNKNOWN_HEAP + heap->damaged_bytes) {
        holders_note(reading->holders,
                     "Another %s was mapped without malloc. Its pointers were followed, but it "
                     "is not counted.",
                     format_bytes((double)(size - heap->damaged_bytes)).text);
    }
    array_free(&unknown);
    array_free(&known);
}

static void find_blocks(struct reading *reading)
{
    struct native_heap *heap = &reading->heap;
    large_reserve(&heap->blocks, reading->image.size / USUAL_BLOCK_SIZE);
    read_samples(reading);
    read_jemalloc(heap, &reading->image, &reading->modules);
    read_glibc(heap, &reading->image, &reading->modules);
    find_stacks(reading);
    guess_if_need_be(reading);

    size_t first = heap->blocks.count;
    struct ranges others = other_memory(reading, false);
    array_each(range, &others)
        array_push(&heap->blocks,
                   (struct block){range->start, range->end - range->start, BLOCK_MAPPING});
    array_free(&others);
    heap_settle(heap, first, NULL);
    heap_index(heap, &reading->image);
}

static void note_python(const struct reading *reading)
{
    struct holders *holders = reading->holders;
    uint64_t kept = 0;
    array_each(holder, &holders->all) {
        if (!strstr(holder->name, PYTHON_ROOT))
            continue;
        kept += holder->parent == NO_HOLDER ? holder->retained : 0;
        holder->shape = NULL;
        holder->elements = (struct share){0};
    }
    if (kept == 0)
        return;
    holders->is_partial = true;
    if (strcmp(holders->heap, "unknown") == 0 && kept > holders->total / 2)
        holders->heap = "Python's own allocator";
    const struct target *target = reading->target;
    const char *input =
        target->proc_id ? strings_format(&holders->strings, "%ld", target->pid) : "RECORDING";
    holders_note(holders,
                 "This cannot tell which Python variable keeps an object, nor whether a small one "
                 "is lost. To find the lines whose "
                 "objects pile up, %s: heapprof leaks %s --heap python",
                 target->proc_id && reading->ignored.count == 0
                     ? strings_format(&holders->strings,
                                      "record it with heapprof attach %s, and then run", input)
                     : "run",
                 input);
}

/* Its collector may hide pointers, by tags or by compression. */
static void note_unseen_runtime(struct reading *reading)
{
    struct holders *holders = reading->holders;
    array_each(module, &reading->modules.all) {
        module_open(&reading->modules, module);
        const struct unseen *unseen = unseen_in_file(&module->files.binary);
        if (!unseen)
            continue;
        holders->is_partial = holders->lost_is_unknown = true;
        holders->unseen_runtime = unseen->runtime;
        holders_note(holders,
                     UNSEEN_HEAP ": this is only its native memory, and its objects may "
                                 "hold blocks that seem to have no holder. %s",
                     unseen->runtime, unseen->remedy);
        return;
    }
}

static void note_gaps(const struct reading *reading)
{
    struct holders *holders = reading->holders;
    const struct target *target = reading->target;
    if (target->missing > 0 || target->threads.count == 0) {
        holders->is_partial = holders->lost_is_unknown = true;
        holders_note(holders,
                     "The core is cut short: %s is missing%s. The answer is partial, and blocks "
                     "with no holder may be held from the missing part.",
                     format_bytes((double)target->missing).text,
                     target->threads.count ? "" : ", with its threads and the names of its files");
    }
    if (reading->heap.damaged_bytes > 0 && target->missing == 0) {
        holders->is_partial = true;
        holders_note(holders,
                     "%s of the heap is damaged, or was just being changed, so the answer is "
                     "partial. Its pointers were followed, but its blocks are not counted.",
                     format_bytes((double)reading->heap.damaged_bytes).text);
    }
    array_each(thread, &target->threads) {
        if (thread->is_complete)
            continue;
        holders->is_partial = holders->lost_is_unknown = true;
        holders_note(holders,
                     "Thread %ld is in the middle of input or output that a pause would have cut "
                     "short, so it was left alone. Its registers may hold blocks that seem to "
                     "have no holder.",
                     thread->id);
    }
    array_each(module, &reading->modules.all) {
        if (module->is_open && !module->files.binary.elf && !module->is_libc)
            holders_note(holders,
                         "%s was not found, or is another build, so its variables have no names. "
                         "Give it with --debug-dir or --sysroot.",
                         module->module.path);
    }
}

/* A core leaves out shared mappings of files, and the program may keep pointers in one. The
 * system's own files, such as locales, are only read. */
static bool is_left_out(const struct reading *reading, const struct mapping *mapping)
{
    bool may_be_written =
        mapping->is_writable || (mapping->is_only_named && !starts_with(mapping->path, "/usr/"));
    return may_be_written && mapping->path[0] && mapping->core_size == 0 &&
           !module_at(&reading->modules, mapping->start) && may_hold_pointers(mapping) &&
           !ranges_have(&reading->ignored, mapping->start);
}

static void note_what_a_core_omits(const struct reading *reading)
{
    struct holders *holders = reading->holders;
    if (reading->target->proc_id || holders->lost_is_unknown ||
        holders->all.items[LOST_HOLDER].retained == 0)
        return;
    uint64_t left_out = 0;
    array_each(mapping, &reading->target->mappings)
        left_out += is_left_out(reading, mapping) ? mapping->end - mapping->start : 0;
    if (left_out > 0) {
        holders->is_partial = holders->lost_is_unknown = true;
        holders_note(holders,
                     "The core leaves out %s of mapped files, which may hold the blocks that seem "
                     "to have no holder. Give the running process, or write 0x3f to "
                     "/proc/PID/coredump_filter before taking the core.",
                     format_bytes((double)left_out).text);
    } else {
        holders_note(holders,
                     "A core can leave out memory without saying so, as after MADV_DONTDUMP. A "
                     "block that is held only from there looks lost. To be sure, give the running "
                     "process.");
    }
}

/* Whether a large holder goes by an address in this module. */
static bool names_by_address(const struct holders *holders, const struct loaded *module)
{
    enum { LARGE_PART = 20 };
    char *address = xasprintf("%s+0x", module->name);
    bool found = false;
    array_each(holder, &holders->all)
        found |= holder->retained > holders->total / LARGE_PART && strstr(holder->name, address);
    free(address);
    return found;
}

static void note_stripped_files(const struct reading *reading)
{
    struct holders *holders = reading->holders;
    size_t earlier_notes = holders->notes.count;
    array_each(module, &reading->modules.all) {
        if (module->is_stripped && names_by_address(holders, module))
            holders_note(holders,
                         "%s is stripped, so some of its variables are shown as addresses, and "
                         "what they hold has no types or members. Build with -g and do not strip, "
                         "install the debug package, pass --debug-dir DIR, or set DEBUGINFOD_URLS.",
                         module->name);
    }
    if (holders->notes.count > earlier_notes && reading->target->proc_id &&
        reading->samples.count == 0)
        holders_note(holders,
                     "To see which functions allocate from now on, run: heapprof attach %ld",
                     reading->target->pid);
}

static bool build_graph(struct reading *reading, struct error *error)
{
    if (reading->heap.blocks.count < GRAPH_MAX_NODES / 2) {
        add_blocks_to_graph(reading);
        add_global_roots(reading);
        add_thread_roots(reading);
        add_other_roots(reading);
    }
    if (reading->heap.blocks.count >= GRAPH_MAX_NODES / 2 ||
        reading->graph.edges.count + reading->root_pointers.count > GRAPH_MAX_EDGES)
        return fail(error, "%s has more than the limit of %s blocks or %s pointers",
                    reading->target->name, format_count(GRAPH_MAX_NODES >> 1).text,
                    format_count(GRAPH_MAX_EDGES).text);
    add_roots_to_graph(reading);
    return true;
}

static void reading_free(struct reading *reading)
{
    graph_free(&reading->graph);
    heap_free(&reading->heap);
    types_free(&reading->types);
    declarations_free(&reading->modules);
    modules_free(&reading->modules);
    image_free(&reading->image);
    pair_map_free(&reading->root_index);
    array_free(&reading->root_pointers);
    array_free(&reading->samples);
    array_free(&reading->ignored);
    array_free(&reading->stacks);
    array_free(&reading->ended_threads);
    free(reading);
}

static struct reading *reading_new(struct holders *holders, struct target *target)
{
    struct reading *reading = xcalloc(1, sizeof *reading);
    reading->holders = holders;
    reading->target = target;
    reading->types.modules = &reading->modules;
    reading->types.strings = &holders->strings;
    return reading;
}

static bool read_graph(struct reading *reading, const struct native_options *options,
                       struct error *error)
{
    if (!take_image(reading, options, error))
        return false;
    find_blocks(reading);
    return build_graph(reading, error);
}

/* Where the library saw a block's allocation for certain, its padding need not be counted. */
static void take_exact_sizes(struct reading *reading)
{
    array_each(sample, &reading->samples) {
        uint32_t block = sample->is_exact ? block_of_sample(reading, sample) : NO_BLOCK;
        if (block != NO_BLOCK && sample->size > 0 &&
            sample->size < reading->graph.sizes.items[block])
            reading->graph.sizes.items[block] = sample->size;
    }
}

bool find_native_holders(struct holders *holders, struct target *target,
                         const struct native_options *options, struct error *error)
{
    struct reading *reading = reading_new(holders, target);
    bool done = read_graph(reading, options, error);
    if (done) {
        struct sampled_nodes samples = name_samples(reading, options);
        take_exact_sizes(reading);
        describe_and_find_holders(reading, samples);
        array_free(&samples);
        holders->heap = reading->heap.allocator;
        note_python(reading);
        note_unseen_runtime(reading);
        note_gaps(reading);
        note_what_a_core_omits(reading);
        note_stripped_files(reading);
        holders->program = strings_add(&holders->strings, target->program);
        holders->pid = target->pid;
        holders->pause = target->pause;
    }
    reading_free(reading);
    return done;
}

static void list_lost_samples(struct reading *reading, struct lost_samples *lost)
{
    note_unseen_runtime(reading);
    note_gaps(reading);
    const struct holders *holders = reading->holders;
    lost->doubt = holders->unseen_runtime    ? "its runtime's own heap is not seen"
                  : holders->lost_is_unknown ? "one of its threads could not be paused"
                  : holders->is_partial      ? "a part of its heap is damaged"
                  : holders->is_rough        ? "its allocator is neither glibc's nor jemalloc"
                                             : NULL;
    struct reach reach;
    reach_find(&reading->graph, &reach);
    array_each(sample, &reading->samples) {
        uint32_t block = block_of_sample(reading, sample);
        if (block != NO_BLOCK && reach.grips[block] == GRIP_NONE && !holders->lost_is_unknown)
            array_push(&lost->addresses, sample->address);
    }
    reach_free(&reach);
}

bool find_lost_samples(struct lost_samples *lost, struct target *target, uint64_t exiting_thread,
                       struct error *error)
{
    struct holders unused = {0};
    struct reading *reading = reading_new(&unused, target);
    reading->exiting_thread = exiting_thread;
    bool done = read_graph(reading, &(struct native_options){.symbols.skip_names = true}, error);
    if (done)
        list_lost_samples(reading, lost);
    reading_free(reading);
    holders_free(&unused);
    return done;
}
