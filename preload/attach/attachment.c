/* The steps that `heapprof attach` and `detach` make a borrowed thread take. It holds no lock, and
 * its signals are blocked. The command may vanish between any two. See format/hooks.h. */
#include "format/hooks.h"
#include "format/records.h"
#include "format/text.h"
#include "preload/attach/plan.h"
#include "preload/attach/pool_links.h"
#include "preload/attach/wrapped.h"
#include "preload/attach/wrappers.h"
#include "preload/base/inherited.h"
#include "preload/entry/lifecycle.h"
#include "preload/host/environment.h"
#include "preload/host/failure.h"
#include "preload/host/image.h"
#include "preload/host/lineage.h"
#include "preload/host/next.h"
#include "preload/host/settings.h"
#include "preload/host/signals.h"
#include "preload/record/file.h"
#include "preload/record/recorder.h"
#include "preload/record/tally.h"
#include "preload/runtime/late.h"
#include "preload/track/allocator.h"
#include "preload/track/monitor.h"
#include "preload/track/profiler.h"
#include "preload/track/runtime.h"
#include "preload/track/threads.h"

EXPORT struct attachment *heapprof_api_attachment;
EXPORT bool heapprof_api_attach(enum attach_step step);

static struct {
    struct attachment shared;
    char *words[GIVEN_WORD_LIMIT + 2];
} * state;

static void share_path(void)
{
    memcpy(state->shared.path, file_path(), strlen(file_path()) + 1);
}

/* The handlers cannot be taken away again, and a child of a detached process records nothing. */
static void after_fork_in_child(void)
{
    wrappers_await_start(false);
    if (state->shared.is_started) {
        profiler_after_fork_in_child();
        share_path();
    } else {
        stop_recording(NULL, NULL, 0);
        profiler_after_fork_in_parent();
    }
}

static bool prepare(void)
{
    if (!state) {
        if (!(state = map_inherited(sizeof *state)))
            return false;
        struct attachment *shared = &state->shared;
        shared->size = sizeof *shared;
        shared->targets = wrappers_targets();
        shared->is_inside = (char *)&this_thread.inside - (char *)__builtin_thread_pointer();
        shared->wrapped_count = list_wrapped_functions(shared->wrapped);
        pthread_atfork(profiler_before_fork, profiler_after_fork_in_parent, after_fork_in_child);
        watch_for_exit();
        __atomic_store_n(&heapprof_api_attachment, shared, __ATOMIC_RELEASE);
    }
    wrappers_await_start(true);
    return true;
}

static void take_environment(char *text)
{
    char **word = state->words, **lists[2];
    for (size_t i = 0; i < COUNT_OF(lists); i++, text++) {
        for (lists[i] = word; *text; text += strlen(text) + 1) {
            if (word < state->words + GIVEN_WORD_LIMIT)
                *word++ = text;
        }
        *word++ = NULL;
    }
    environment_stand_in(lists[0], lists[1]);
}

static void record_lateness(const struct attach_request *request)
{
    char digits[24];
    struct fixed_text resident = fixed_text_in(digits, sizeof digits);
    append_number(&resident, request->resident_bytes);
    recorder_fact(FACT_RESIDENT_BEFORE, digits);
    recorder_note(NOTE_ATTACHED, request->note);
}

static bool start(void)
{
    struct attachment *shared = &state->shared;
    for (size_t call = 0; call < 64 * COUNT_OF(shared->request.forbidden_calls); call++) {
        if (shared->request.forbidden_calls[call / 64] >> call % 64 & 1)
            sys_forbid((long)call);
    }
    take_environment(shared->request.words);
    runtimes_forget();
    struct visit visit;
    if (!profiler_start_late() || !profiler_enter(&visit)) {
        shared->failure = failure_code();
        wrappers_await_start(false);
        return false;
    }
    record_lateness(&shared->request);
    allocator_is_linked_in(&shared->request.allocator);
    if (!shared->request.allocator.name[0])
        note_own_malloc();
    allocator_has_started();
    signals_adopt_handlers();
    threads_follow();
    share_path();
    shared->began_us = lineage.start_us;
    shared->is_started = true;
    profiler_leave(&visit);
    wrappers_await_start(false);
    monitor_record(AT_OTHER_CALL);
    pool_links_set(true);
#define START_LATE(name) name##_start_late();
    if (settings.runtimes) {
        EACH_LATE_RUNTIME(START_LATE)
    }
    return true;
}

static bool stop(void)
{
    bool had_runtimes = settings.runtimes && lineage.pid == sys_pid() && !lineage.was_forked;
    state->shared.is_started = false;
    pool_links_set(false);
    wrappers_await_start(false);
    struct visit visit;
    if (profiler_has_started() && profiler_enter(&visit)) {
        profiler_leave(&visit);
        monitor_record(AT_OTHER_CALL);
    }
    if (profiler_has_started() && profiler_enter(&visit)) {
        recorder_fact(FACT_DETACHED, "1");
        recorder_end(ENDING_STOPPED, 0);
        stop_recording(NULL, NULL, 0);
        profiler_leave(&visit);
    }
    stop_recording(NULL, NULL, 0);
    runtimes_forget();
    tally_leave();
    signals_return_handlers();
#define STOP_LATE(name) name##_stop_late();
    if (had_runtimes) {
        EACH_LATE_RUNTIME(STOP_LATE)
    }
    return true;
}

bool heapprof_api_attach(enum attach_step step)
{
    if (!own_image_came_late() || (step != ATTACH_PREPARE && !state))
        return false;
    return step == ATTACH_PREPARE ? prepare() : step == ATTACH_START ? start() : stop();
}
