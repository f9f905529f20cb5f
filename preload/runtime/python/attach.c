/* Finds out whether the host is a CPython that we know, or loads one later, and joins it. */
#include "format/text.h"
#include "preload/host/image.h"
#include "preload/host/settings.h"
#include "preload/record/recorder.h"
#include "preload/runtime/late.h"
#include "preload/runtime/python/frames.h"
#include "preload/runtime/python/interpreter.h"
#include "preload/runtime/python/objects.h"
#include "preload/runtime/unseen.h"
#include "preload/stack/modules.h"
#include "preload/track/profiler.h"
#include "preload/track/runtime.h"
#include "preload/track/sampler.h"

enum { VERSION_SIZE = 32, SENTENCE_SIZE = 320 };

static char version[VERSION_SIZE];
static bool is_stated; /* in this process's recording */

static COLD void state_runtime(void)
{
    char sentence[SENTENCE_SIZE];
    struct fixed_text text = fixed_text_in(sentence, sizeof sentence);
    STORE_RELAXED(is_stated, true);
    if (python.module != NO_MODULE) {
        append(&text, "CPython ");
        append(&text, version);
        recorder_fact(FACT_RUNTIME, sentence);
        return;
    }
    append(&text, "heapprof does not know this build of Python ");
    append(&text, version);
    append(
        &text,
        ". It knows CPython 3.10 to 3.14, unless it is free-threaded. Native memory is complete.");
    recorder_note(NOTE_NO_PYTHON, sentence);
}

/* Without it, a fork could catch this thread inside the mutex of Python's allocators. */
static bool holds_gil(void)
{
    const char *running = python.running_thread();
    return running && running == python.this_thread();
}

static void amend_stack(struct stack *stack)
{
    if (unlikely(!LOAD_RELAXED(is_stated)))
        state_runtime();
    /* A mapping may be an arena, of an interpreter that has started, or started again, without us.
     * And wrappers that came late may lie over tracemalloc's, and go when those do. */
    if (python_amend_stack(stack) && stack->heap != HEAP_PYTHON &&
        (stack->heap == HEAP_MMAP || own_image_came_late()) && holds_gil())
        python_objects_resume();
}

static void begin_anew(void)
{
    STORE_RELAXED(is_stated, false);
    python_frames_forget();
}

static const struct runtime python_runtime = {amend_stack, begin_anew};

/* Of two that are loaded at once, the first stays. */
static void join_if_python(const struct link_map *image)
{
    if (!is_python(image) || python_is_loaded())
        return;
    python_version(image, version, sizeof version);
    if (python_bind(image, version))
        python_objects_start();
    else
        unseen_declare("Python");
    STORE_RELAXED(is_stated, false);
    runtime_attach(&python_runtime);
}

static void attach(void)
{
    struct visit visit;
    if (!profiler_enter(&visit))
        return;
    const struct link_map *image = image_defining(NULL, PYTHON_MARK);
    if (image && settings.runtimes)
        join_if_python(image);
    else if (image)
        unseen_declare("Python");
    if (runtime_is_attached(&python_runtime))
        state_runtime();
    if (settings.runtimes)
        modules_watch(join_if_python);
    profiler_leave(&visit);
}

__attribute__((constructor)) static void attach_to_python(void)
{
    enum { START_UP_BYTES = 2 << 20 }; /* it allocates about so much before it runs a script */
    if (own_image_came_late())
        return;
    attach();
    /* Another program may never start its interpreter. */
    if (python_is_loaded() && strstr(file_name_of(program_path()), "python"))
        sampler_expect(START_UP_BYTES);
}

void python_start_late(void)
{
    attach();
    if (python_is_loaded())
        python_objects_resume();
}

void python_stop_late(void)
{
    if (python_is_loaded())
        python_objects_suspend();
}
