#include "report/analysis/rules/advice.h"

#include "report/base/text.h"
#include "report/profile/fold.h"
#include "report/profile/residence.h"

/* How the code at fault manages its memory. */
enum idiom {
    IDIOM_C,
    IDIOM_CPP,       /* new and delete, or containers that were inlined without a trace */
    IDIOM_CONTAINER, /* of the C++ library, or one of its smart pointers */
    IDIOM_RUST,
    IDIOM_JS,
    IDIOM_JAVA,
    IDIOM_SCRIPT,
    IDIOM_PYTHON,
};

uint32_t heaviest_path(const struct inquiry *inquiry, const struct suspect *suspect,
                       const double *weights)
{
    uint32_t heaviest = NONE;
    for (uint32_t path = 0; path < inquiry->view->paths.count; path++)
        if (&inquiry->suspects.items[inquiry->suspect_of[path]] == suspect &&
            (heaviest == NONE || weights[path] > weights[heaviest]))
            heaviest = path;
    return heaviest;
}

static bool is_rust(const struct function *function)
{
    static const char *const PREFIXES[] = {"alloc::", "<alloc::",  "core::",   "__rust_",
                                           "__rdl_",  "std::rt::", "std::sys", NULL};
    return ends_with(function->file, ".rs") || (starts_with_any(function->name, PREFIXES) &&
                                                !starts_with(function->name, "std::system"));
}

static bool is_cpp(const struct function *function)
{
    return starts_with(function->name, "operator new") || strstr(function->name, "::");
}

/* Goes by the stack as it was recorded, since the view drops the allocator's doors. Rust's stripped
 * frames say nothing, so its start-up code at the root counts too. */
static enum idiom native_idiom(const struct profile *profile, const struct stack *stack,
                               const struct function *owner)
{
    enum idiom idiom = IDIOM_C;
    bool is_inside = true;
    for (uint32_t i = 0; i < stack->depth; i++) {
        const struct location *location = &profile->locations.items[stack->locations[i]];
        for (uint32_t j = 0; j < location->frame_count; j++) {
            const struct function *function =
                &profile->functions
                     .items[profile->frames.items[location->first_frame + j].function];
            if (is_rust(function) && (is_inside || !owner || !*owner->file))
                return IDIOM_RUST;
            if (is_inside && starts_with(function->name, "std::"))
                idiom = IDIOM_CONTAINER;
            else if (is_inside && idiom == IDIOM_C && function != owner && is_cpp(function))
                idiom = IDIOM_CPP;
            is_inside &= function != owner;
        }
    }
    return idiom;
}

static enum idiom idiom_of(const struct view *view, uint32_t path)
{
    const struct function *owner = step_function(view, owner_step(view, path));
    if (path_heap(view, path) == HEAP_JS || (owner && owner->language == LANGUAGE_JS))
        return IDIOM_JS;
    if (path_heap(view, path) == HEAP_JAVA || (owner && owner->language == LANGUAGE_JAVA))
        return IDIOM_JAVA;
    if (path_heap(view, path) == HEAP_PYTHON || (owner && owner->language == LANGUAGE_PYTHON))
        return IDIOM_PYTHON;
    if (owner && owner->language != LANGUAGE_NATIVE)
        return IDIOM_SCRIPT;
    for (uint32_t i = 0; i < view->paths.items[path].depth; i++)
        if (is_interpreter(step_module(view, &view->paths.items[path].steps[i])))
            return IDIOM_SCRIPT;
    return native_idiom(view->profile, path_stack(view, path), owner);
}

/* Whether the owner, or anything that it calls, has one of these in its name. */
static bool calls_any(const struct view *view, uint32_t path, const char *const *parts)
{
    const struct path *own = &view->paths.items[path];
    for (uint32_t i = path_owner(view, path); i < own->depth; i++)
        for (const char *const *part = parts; *part; part++)
            if (strcasestr(step_name(view, &own->steps[i]), *part))
                return true;
    return false;
}

#define PARTS(...) ((const char *const[]){__VA_ARGS__, NULL})

static bool uses_executor(const struct view *view, uint32_t path)
{
    return calls_any(view, path, PARTS("ThreadPool", "thread_pool", "Executor", "ForkJoinPool"));
}

bool fills_a_pool(const struct view *view, uint32_t path)
{
    if (path_heap(view, path) == HEAP_POOL)
        return idiom_of(view, path) != IDIOM_RUST;
    return !is_collected(path_heap(view, path)) && !uses_executor(view, path) &&
           idiom_of(view, path) < IDIOM_SCRIPT && !calls_any(view, path, PARTS("spool")) &&
           calls_any(view, path,
                     PARTS("pool", "arena", "slab", "obstack", "palloc", "AllocSet", "bumpalo",
                           "monotonic_buffer"));
}

const char *advice_on_leak(const struct view *view, uint32_t path, enum keeping keeping)
{
    static const char *const BY_IDIOM[] = {
        [IDIOM_CPP] = "Find the container or pointer that keeps these objects. Erase them when "
                      "their work ends, or bound it by size or age. Give what a bare `new` made to "
                      "a std::unique_ptr.",
        [IDIOM_CONTAINER] =
            "A container or smart pointer owns this memory. Erase its elements when their work "
            "ends, or bound it by size or age. If it is itself never destroyed, look for a bare "
            "`new`, or a cycle of std::shared_ptr.",
        [IDIOM_RUST] =
            "Find the Vec, map or channel that keeps these values. Remove them when "
            "their work ends, or bound it by size or age. Else look for a cycle of Rc or "
            "Arc, or for Box::leak, Box::into_raw or mem::forget.",
        [IDIOM_JS] =
            "Find the array, Map, closure or event listener that keeps these objects "
            "reachable. Remove them when the request ends, or bound the collection by size "
            "or age.",
        [IDIOM_JAVA] =
            "Find the collection, static field, listener or ThreadLocal that keeps these "
            "objects reachable. Remove them when their work ends, or bound it by size or "
            "age.",
        [IDIOM_SCRIPT] =
            "This runs for a script. Find the list, dictionary or cache in the script that "
            "keeps growing, and bound it. If there is none, look for an extension "
            "module that does not free what it allocates.",
        [IDIOM_PYTHON] =
            "Find the list, dict or cache that keeps these objects: a global, a class attribute, a "
            "default argument, or a functools.cache. Remove them when their work ends, or bound it "
            "by size or age. gc.get_referrers() shows what refers to one. If only they refer to "
            "each other, they are cycles that wait for gc.collect(): look for a gc.disable(), or "
            "break them with weakref.",
    };
    enum idiom idiom = idiom_of(view, path);
    if (fills_a_pool(view, path))
        return "This memory goes to a pool or an arena, which grows because what is taken from it "
               "does not come back. Release each item when its work ends, or reset the whole when "
               "the request does.";
    if (idiom < IDIOM_JS && path_heap(view, path) == HEAP_MMAP)
        return *path_stack(view, path)->type
                   ? "Unmap each when its owner is done with it (munmap, or shmdt), on error paths "
                     "too. Closing the descriptor or removing the segment does not."
                   : "Unmap each mapping when its owner is done with it, on error paths too. If "
                     "they make up an allocator's heap, find what keeps filling that.";
    if (idiom == IDIOM_PYTHON && path_heap(view, path) != HEAP_PYTHON)
        return "This memory belongs to Python objects, such as arrays, images or connections. Find "
               "the list, dict or cache that keeps them, and bound it, or close each when its work "
               "ends. If none is kept, the extension module does not free what it allocates.";
    if (idiom != IDIOM_C)
        return BY_IDIOM[idiom];
    if (keeping == KEPT_IN_ONE_BUFFER)
        return "Drop what has been used from the buffer, or empty it when it reaches a limit.";
    return keeping == KEPT_UNTIL_EXIT
               ? "Give the list, table or cache that keeps these blocks a size limit, and free its "
                 "old entries as the program runs."
               : "Free each block when its owner is done with it, on error paths too. If the "
                 "blocks are kept on purpose, in a cache or a list, give that a size limit and "
                 "evict old entries.";
}

const char *advice_on_threads(const struct leaked_threads *threads)
{
    enum idiom idiom = idiom_of(threads->view, threads->path);
    if (threads->fate == THREADS_AWAIT_JOIN)
        return idiom == IDIOM_RUST ? "Join each thread, or drop its JoinHandle."
               : idiom == IDIOM_CONTAINER
                   ? "Call join() or detach() on each std::thread, and get() on each future."
                   : "Call pthread_join on each thread, or make it detached.";
    if (uses_executor(threads->view, threads->path))
        return "These threads belong to executors. Create one and share it, with a bound on its "
               "threads, or shut each down when its work is done.";
    if (threads->fate == THREADS_DO_EITHER && idiom < IDIOM_JS)
        return "Let each thread end when its work is done, and join or detach it.";
    return idiom == IDIOM_JS ? "Call terminate() on each Worker when its work is done, or keep a "
                               "fixed number and reuse them."
                             : "Let each thread end when its work is done: find what they all wait "
                               "for. Or hand the work to a fixed number of threads.";
}

const char *advice_on_holding(const struct view *view, uint32_t path)
{
    if (is_thread_stack(path_stack(view, path)))
        return "These are the stacks of the threads that it starts. Start fewer, or keep large "
               "arrays and deep recursion off their stacks.";
    if (fills_a_pool(view, path))
        return "This memory is a pool's or an arena's, which keeps it for reuse. Lower its size or "
               "its limit, or have less taken from it at once.";
    if (idiom_of(view, path) == IDIOM_PYTHON)
        return "Keep less: read the data through a generator or in chunks, and del it once it is "
               "used. Many small objects shrink with __slots__, or as rows of an array.";
    return "Keep less: load on demand, use a more compact form, map the data from a file, or "
           "release it as soon as it has been used.";
}

const char *advice_on_churn(const struct view *view, uint32_t path)
{
    if (is_thread_stack(path_stack(view, path)))
        return "Keep a few threads, and hand them the work through a queue.";
    if (fills_a_pool(view, path))
        return "These are the chunks of a pool or an arena. Reset it between uses, keeping its "
               "chunks, where it is now destroyed and made again.";
    switch (idiom_of(view, path)) {
    case IDIOM_C:
        return "Allocate once, outside the loop, and reuse the buffer. Small temporaries can live "
               "on the stack, or in an arena for each request.";
    case IDIOM_CPP:
    case IDIOM_CONTAINER:
        return "Declare the container or object outside the loop, and clear() it, which keeps its "
               "capacity. Pass references or views where it is now copied.";
    case IDIOM_RUST:
        return "Create the Vec or String outside the loop, and clear() it, which keeps its "
               "capacity. Borrow where it is now cloned or collected.";
    case IDIOM_PYTHON:
        return path_heap(view, path) == HEAP_PYTHON
                   ? "Move what does not change out of the loop. If it adds to a string or a list "
                     "by copying it (s = s + x), collect the pieces and join them once. Slice "
                     "bytes through a memoryview."
                   : "Move what does not change out of the loop, and let the extension work in "
                     "place, as with out= or += for numpy's arrays.";
    case IDIOM_SCRIPT:
        return "This runs for a script. Find its loop that builds large temporaries, and work in "
               "place or reuse one buffer.";
    default:
        return "Make fewer and larger calls, or reuse one compressor, parser or buffer between "
               "them. `heapprof top --heap malloc --all-frames` names the native code.";
    }
}

const char *advice_on_regrowth(const struct view *view, uint32_t path)
{
    enum idiom idiom = idiom_of(view, path);
    if (idiom == IDIOM_RUST)
        return "A Vec or String doubles by itself: drop the reserve_exact or shrink_to_fit in the "
               "loop, or start it with with_capacity.";
    if (idiom >= IDIOM_JS)
        return "Collect the pieces in a list and join them once, where each is now appended to the "
               "whole.";
    return "Keep a capacity beside the length and double it when it is full, or reserve the final "
           "size at the start.";
}

static bool runs_on(const struct process *process, const char *allocator)
{
    return strcmp(process_fact(process, FACT_ALLOCATOR) ?: "", allocator) == 0;
}

static bool is_interpreted(const struct process *process)
{
    static const char *const PROGRAMS[] = {"python", "ruby", "php", "perl", NULL};
    return process_fact(process, FACT_RUNTIME) || starts_with_any(process->program, PROGRAMS);
}

char *advice_on_free_pages(const struct process *process)
{
    const char *how =
        runs_on(process, "jemalloc")
            ? "Set MALLOC_CONF=background_thread:true,dirty_decay_ms:100, so that they go back "
              "soon, even while the program is idle."
        : runs_on(process, "tcmalloc")
            ? "Set TCMALLOC_AGGRESSIVE_DECOMMIT=true, so that they go back at once."
        : runs_on(process, "mimalloc") ? "Call mi_collect(true) after a large release."
        : !runs_on(process, "glibc")   ? "See whether the allocator can be told to give them back."
        : is_interpreted(process)
            ? "Try another allocator: heapprof run --allocator jemalloc."
            : "Call malloc_trim(0) after a large release, or try another allocator: heapprof run "
              "--allocator jemalloc.";
    return xasprintf("Pages that are wholly free can be given back. %s If that changes little, "
                     "small blocks pin them.",
                     how);
}

char *advice_on_pinning(const struct view *view, uint32_t path)
{
    const char *name = step_label(view, owner_step(view, path));
    const char *useless = "Trimming cannot free a pinned page.";
    if (fills_a_pool(view, path))
        return xasprintf(
            "The lasting blocks of %s are a pool's chunks already. Make them larger, or "
            "allocate them before the temporary blocks. %s",
            name, useless);
    if (idiom_of(view, path) > IDIOM_RUST)
        return xasprintf("Work in smaller batches, so that what %s keeps is spread over fewer "
                         "pages. %s",
                         name, useless);
    return xasprintf(
        "Take the lasting blocks of %s from a pool of their own, or copy them once the "
        "temporary ones are freed. %s",
        name, useless);
}

char *advice_on_arenas(const struct process *process)
{
    const char *setter = process_fact(process, FACT_ARENA_LIMIT) ?: "";
    const char *change = strcmp(setter, "mallopt") == 0
                             ? "Lower the program's own mallopt(M_ARENA_MAX) to 2"
                         : strcmp(setter, "GLIBC_TUNABLES") == 0
                             ? "Lower glibc.malloc.arena_max to 2 in GLIBC_TUNABLES"
                         : *setter ? "Lower the limit in the environment to MALLOC_ARENA_MAX=2"
                                   : "Set MALLOC_ARENA_MAX=2 in the environment";
    return xasprintf("%s, use fewer threads, or try another allocator: heapprof run --allocator "
                     "jemalloc.",
                     change);
}
