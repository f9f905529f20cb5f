/* Finds out whether the host is a CPython that we know, and joins it. */
#include "format/text.h"
#include "preload/host/image.h"
#include "preload/host/settings.h"
#include "preload/record/recorder.h"
#include "preload/runtime/late.h"
#include "preload/runtime/python/frames.h"
#include "preload/runtime/python/interpreter.h"
#include "preload/runtime/python/objects.h"
#include "preload/track/profiler.h"
#include "preload/track/runtime.h"

enum { VERSION_SIZE = 32, SENTENCE_SIZE = 320 };

static char version[VERSION_SIZE];
static bool is_stated; /* in this process's recording */

static void state_runtime(void)
{
    char name[SENTENCE_SIZE];
    struct fixed_text text = fixed_text_in(name, sizeof name);
    append(&text, "CPython ");
    append(&text, version);
    recorder_fact(FACT_RUNTIME, name);
    STORE_RELAXED(is_stated, true);
}

static void amend_stack(struct stack *stack)
{
    if (unlikely(!LOAD_RELAXED(is_stated)))
        state_runtime();
    python_amend_stack(stack);
}

static void begin_anew(void)
{
    STORE_RELAXED(is_stated, false);
    python_frames_forget();
}

static const struct runtime python_runtime = {amend_stack, begin_anew};

static void note_unknown_build(void)
{
    char sentence[SENTENCE_SIZE];
    struct fixed_text text = fixed_text_in(sentence, sizeof sentence);
    append(&text,
           "Python's objects and functions were not profiled, because heapprof does not know "
           "this build of ");
    append(&text, version);
    append(&text, ". It knows CPython 3.10 to 3.14 with the GIL. Native memory is complete.");
    recorder_note(NOTE_NO_PYTHON, sentence);
}

static void attach(void)
{
    struct visit visit;
    const struct link_map *image = settings.runtimes ? python_find() : NULL;
    if (!image || runtime_is_attached(&python_runtime) || !profiler_enter(&visit))
        return;
    python_version(image, version, sizeof version);
    if (python_bind(image, version)) {
        state_runtime();
        python_objects_start();
        runtime_attach(&python_runtime);
    } else {
        note_unknown_build();
    }
    profiler_leave(&visit);
}

__attribute__((constructor)) static void attach_to_python(void)
{
    if (!own_image_came_late())
        attach();
}

void python_start_late(void)
{
    attach();
    if (runtime_is_attached(&python_runtime))
        python_objects_resume();
}

void python_stop_late(void)
{
    if (runtime_is_attached(&python_runtime))
        python_objects_suspend();
}
