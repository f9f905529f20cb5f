/* Finds out whether the host is a Node that we know, and arranges to meet each of its isolates.
 *
 * Node's start-up code asks for process.pid in the main thread and in every worker, just before it
 * runs the program's own. So libuv's calls of getpid are wrapped. */
#include "preload/runtime/v8/attach.h"

#include "format/text.h"
#include "preload/host/environment.h"
#include "preload/host/image.h"
#include "preload/host/redirect.h"
#include "preload/host/settings.h"
#include "preload/record/recorder.h"
#include "preload/runtime/late.h"
#include "preload/runtime/v8/api.h"
#include "preload/runtime/v8/isolate.h"
#include "preload/runtime/v8/layout.h"
#include "preload/runtime/v8/thread_pool.h"
#include "preload/stack/unwind.h"
#include "preload/track/allocator.h"
#include "preload/track/profiler.h"
#include "preload/track/sampler.h"

#include <sys/types.h>

enum { SENTENCE_SIZE = 256 };

/* Node allocates about the second before it runs a script. No user can change the part until the
 * first isolate is met, so that is sampled more widely still. */
enum { EXPECTED_AT_START = 24 << 20, START_UP_BYTES = 8 << 20 };

static pid_t (*real_getpid)(void);
static __thread unsigned met_in; /* the recording's number plus one, or 0 */

static bool has_met_isolate(void)
{
    return met_in == recording_number() + 1;
}

/* An interrupt comes between two of V8's operations, with a handle scope open. It must not run
 * JavaScript or allocate on the heap. */
static void meet_isolate(struct v8_isolate *isolate, void *nothing)
{
    (void)nothing;
    if (!runtime_is_attached(&v8_runtime))
        return;
    /* Node runs some scripts of its own before it has an environment. A later call will do. */
    struct node_environment *environment =
        v8.in_context(isolate) ? v8.environment(v8.current_context(isolate)) : NULL;
    met_in = environment ? recording_number() + 1 : 0;
    if (!environment)
        return;
    if (!own_image_came_late())
        sampler_expect(START_UP_BYTES);
    isolate_start(isolate, environment);
}

/* V8's helper threads can have a current isolate too, but they never run generated code. */
static bool is_called_from_javascript(void)
{
    struct visit visit;
    if (!profiler_enter(&visit))
        return false;
    struct stack *stack = stack_borrow(HEAP_JS);
    bool answer = false;
    if (stack) {
        unwind(stack);
        answer = stack->guess_count > 0 && !stack->in_signal_handler;
        stack_return(stack);
    }
    profiler_leave(&visit);
    return answer;
}

static void ask_to_meet(struct v8_isolate *isolate)
{
    met_in = recording_number() + 1;
    v8.request_interrupt(isolate, meet_isolate, NULL);
}

static pid_t discovering_getpid(void)
{
    struct v8_isolate *isolate =
        !has_met_isolate() && runtime_is_attached(&v8_runtime) ? v8.current_isolate() : NULL;
    if (isolate && is_called_from_javascript())
        ask_to_meet(isolate);
    return real_getpid();
}

/* V8 refuses to write a snapshot of a heap that has handles which it does not know. */
static bool builds_a_snapshot(void)
{
    static const char *const options[] = {"--build-snapshot", "--build_snapshot", "--build-sea",
                                          "--experimental-sea-config"};
    for (char *const *argument = host_arguments(); *argument; argument++) {
        for (size_t i = 0; i < COUNT_OF(options); i++) {
            if (after_prefix(*argument, options[i]))
                return true;
        }
    }
    return false;
}

static void note_unknown_version(const char *version)
{
    char sentence[SENTENCE_SIZE];
    struct fixed_text text = fixed_text_in(sentence, sizeof sentence);
    append(&text, "The JavaScript heap was not profiled, because heapprof does not know this build "
                  "of V8, ");
    append(&text, version);
    append(&text, ". It knows those of Node.js 18, 20, 22, 24 and 26. Native memory is complete.");
    recorder_note(NOTE_NO_JAVASCRIPT, sentence);
}

static void state_runtime(const char *version)
{
    char name[SENTENCE_SIZE];
    struct fixed_text text = fixed_text_in(name, sizeof name);
    append(&text, "Node.js ");
    append(&text, offsets.release);
    append(&text, " (V8 ");
    append(&text, version);
    append(&text, ")");
    recorder_fact(FACT_RUNTIME, name);
}

static void attach(const struct link_map *image)
{
    const char *version = v8.version();
    if (!v8_bind(image) || !layout_learn(image, version)) {
        note_unknown_version(version);
        return;
    }
    state_runtime(version);
    if (builds_a_snapshot()) {
        recorder_note(NOTE_NO_JAVASCRIPT, "The JavaScript heap was not profiled, because Node.js "
                                          "was building a start-up snapshot.");
        return;
    }
    runtime_attach(&v8_runtime);
    const struct link_map *libuv = image_defining(NULL, "uv_os_getpid");
    if (own_image_came_late() || !libuv)
        return;
    real_getpid = image_address_of(image_defining(NULL, "getpid"), "getpid");
    redirect_calls(libuv, "getpid", discovering_getpid);
    thread_pool_watch(libuv);
    sampler_expect(EXPECTED_AT_START);
}

__attribute__((constructor)) static void attach_to_node(void)
{
    struct visit visit;
    const struct link_map *image = settings.runtimes ? v8_find() : NULL;
    if (image && profiler_enter(&visit)) {
        attach(image);
        profiler_leave(&visit);
    }
}

/* One that is being made or destroyed is in no context. */
void v8_meet_if_unmet(void)
{
    struct v8_isolate *isolate =
        runtime_is_attached(&v8_runtime) && !has_met_isolate() ? v8.current_isolate() : NULL;
    if (isolate && v8.in_context(isolate))
        ask_to_meet(isolate);
}

/* For JavaScript that never calls malloc. Asking allocates, so not from inside the allocator. */
static void meet_at_mapping(const struct stack *stack)
{
    if (stack->heap == HEAP_MMAP && !stack->in_signal_handler &&
        !allocator_maps_at(stack->frames[0]))
        v8_meet_if_unmet();
}

void v8_start_late(void)
{
    on_unmet_isolate = meet_at_mapping;
    attach_to_node();
    v8_meet_if_unmet();
}

/* Each isolate notices at its next collection. */
void v8_stop_late(void)
{
}
