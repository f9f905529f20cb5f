/* Native memory behind small objects that must be closed: the collector does not see its size. */
#include "report/analysis/findings/inquiry.h"
#include "report/analysis/rules/advice.h"

static const double LEAST_HELD = 32 * MIB, LEAST_SHARE = 0.1;

#define UNSEEN_BY_THE_COLLECTOR                                                                \
    "The garbage collector does not count that memory, so the Java heap looks fine while the " \
    "process grows."

static const struct resource RESOURCES[] = {
    {"unclosed-deflaters",
     {"zip.Deflater", "zip_Deflater", "Deflater.init", "zip.GZIPOutputStream"},
     "Deflaters or compressing streams",
     "Each keeps about 256 KiB of native memory until it is ended or "
     "closed. " UNSEEN_BY_THE_COLLECTOR,
     "Call end() on each Deflater in a finally block, and close GZIPOutputStream and "
     "ZipOutputStream with try-with-resources. A stream does not end a Deflater that you gave it."},
    {"unclosed-inflaters",
     {"zip.Inflater", "zip_Inflater", "Inflater.init", "zip.GZIPInputStream"},
     "Inflaters or decompressing streams",
     "Each keeps native memory until it is ended or closed. " UNSEEN_BY_THE_COLLECTOR,
     "Call end() on each Inflater in a finally block, and close GZIPInputStream, ZipFile and the "
     "streams from getResourceAsStream with try-with-resources."},
    {"direct-buffers",
     {"DirectByteBuffer", "ByteBuffer.allocateDirect"},
     "direct buffers",
     "A direct buffer's native memory is freed only after the buffer is unreachable and "
     "collected. " UNSEEN_BY_THE_COLLECTOR,
     "Reuse direct buffers from a bounded pool, and drop references to those that are done. "
     "-XX:MaxDirectMemorySize caps them, and forces a collection at the cap."},
    {"unsafe-memory",
     {"Unsafe.allocateMemory", "Unsafe_AllocateMemory"},
     "blocks from Unsafe.allocateMemory",
     "Only freeMemory gives them back. " UNSEEN_BY_THE_COLLECTOR,
     "Pair each allocateMemory with a freeMemory in a finally block, or release the buffer or "
     "close the Arena that owns it."},
    {"unclosed-zlib",
     {"deflateInit", "inflateInit"},
     "zlib streams",
     "Each keeps its window and tables until it is ended.",
     "End every stream, on error paths too: deflateEnd or inflateEnd in C, and end(), destroy() "
     "or stream.pipeline in Node."},
    {"unclosed-files",
     {"_IO_file_doallocate", "__fopen_internal", "_IO_new_fopen", "__alloc_dir"},
     "open files or folders",
     "Each keeps a buffer, and a file descriptor, until it is closed.",
     "Call fclose or closedir on every path, errors too."},
};

/* Metaspace is mapped, so this is only ever a leak's. */
static const struct resource CLASS_LOADERS = {
    .things = "class loaders and their classes, which stay reachable",
    .cause = "A class's metadata lies in Metaspace, outside the Java heap, and is freed only with "
             "its loader, when no class or object of that loader is left.",
    .fix = "Find what keeps the old loaders reachable: a static collection, a thread or its "
           "ThreadLocal, a registered driver or listener. Or load each class once, and reuse it."};

static bool stack_names(const struct profile *profile, const struct stack *stack, const char *part)
{
    for (uint32_t i = 0; i < stack->depth; i++) {
        const struct location *location = &profile->locations.items[stack->locations[i]];
        for (uint32_t j = 0; j < location->frame_count; j++) {
            const struct frame *frame = &profile->frames.items[location->first_frame + j];
            if (strstr(profile->functions.items[frame->function].name, part))
                return true;
        }
    }
    return false;
}

/* Goes by the stack as it was recorded, since the view folds a runtime's frames away. */
const struct resource *resource_of(const struct view *view, uint32_t path)
{
    const struct stack *stack = path_stack(view, path);
    if (stack->heap == HEAP_MMAP && stack_names(view->profile, stack, "ClassLoader.defineClass"))
        return &CLASS_LOADERS;
    for (size_t i = 0; i < COUNT_OF(RESOURCES) && stack->heap == HEAP_MALLOC; i++)
        for (size_t j = 0; j < COUNT_OF(RESOURCES[i].frames) && RESOURCES[i].frames[j]; j++)
            if (stack_names(view->profile, stack, RESOURCES[i].frames[j]))
                return &RESOURCES[i];
    return NULL;
}

static void report(struct inquiry *inquiry, struct suspect *suspect, enum figure figure)
{
    const double *held = inquiry->paths[figure];
    uint32_t heaviest = heaviest_path(inquiry, suspect, held);
    const struct resource *resource = resource_of(inquiry->view, heaviest);
    /* A pool keeps its chunks on purpose. */
    if (!resource || fills_a_pool(inquiry->view, heaviest))
        return;

    double bytes = suspect->figures[figure];
    struct finding *finding =
        finding_add(inquiry->findings, resource->rule, SEVERITY_WARNING, bytes);
    finding->metric = figure == FIGURE_LIVE ? METRIC_LIVE : METRIC_PEAK;
    finding_blame(inquiry, finding, suspect, held);
    finding->bottleneck = xasprintf("%s holds %s of native memory in %s.", suspect->name,
                                    BYTES(bytes), resource->things);
    finding->cause = xasprintf("They have not been released. %s", resource->cause);
    finding->fix = xstrdup(resource->fix);
    finding_add_evidence(finding, "That is %s of what malloc holds %s.",
                         PERCENT(bytes, inquiry->heap_totals[HEAP_MALLOC][figure]),
                         figure == FIGURE_LIVE ? inquiry_end(inquiry) : "at the peak");
    finding_add_evidence(finding, "Of the %s that it allocated, %s is still live.",
                         BYTES(suspect->figures[FIGURE_ALLOCATED]),
                         BYTES(suspect->figures[FIGURE_LIVE]));
}

void find_unclosed(struct inquiry *inquiry)
{
    array_each(suspect, &inquiry->suspects) {
        enum figure figure = held_figure(suspect);
        double held = suspect->figures[figure];
        if (suspect->heap == HEAP_MALLOC && suspect->findings == 0 && held >= LEAST_HELD &&
            held >= LEAST_SHARE * inquiry->heap_totals[HEAP_MALLOC][figure])
            report(inquiry, suspect, figure);
    }
}
