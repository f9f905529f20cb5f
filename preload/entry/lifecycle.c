/* The constructor, and the ways in which a process ends. Nothing depends on the ending being seen:
 * it only adds the status and the last vital signs. */
#include "preload/entry/lifecycle.h"

#include "preload/entry/extensions.h"
#include "preload/host/environment.h"
#include "preload/host/failure.h"
#include "preload/host/image.h"
#include "preload/host/lineage.h"
#include "preload/host/next.h"
#include "preload/host/settings.h"
#include "preload/record/recorder.h"
#include "preload/stack/libunwind.h"
#include "preload/track/allocator.h"
#include "preload/track/lost.h"
#include "preload/track/monitor.h"
#include "preload/track/profiler.h"
#include "preload/track/threads.h"

#include <errno.h>
#include <sys/auxv.h>

static void note_exit(int status, enum occasion occasion)
{
    struct visit visit;
    if (!profiler_has_started() || !profiler_enter_unless_vforked(&visit))
        return;
    profiler_leave(&visit);
    monitor_record(occasion);
    if (!profiler_enter(&visit))
        return;
    lost_check();
    recorder_end(ENDING_EXITED, status);
    profiler_leave(&visit);
}

static void at_exit(int status, void *unused)
{
    (void)unused;
    note_exit(status, AT_EXIT);
}

EXPORT void _exit(int status)
{
    note_exit(status, AT_QUICK_EXIT);
    resolved_next()->_exit(status);
    __builtin_unreachable();
}

EXPORT void _Exit(int status) __attribute__((alias("_exit")));

void watch_for_exit(void)
{
    on_exit(at_exit, NULL);
}

static void start_libunwind(void)
{
    if (libunwind_load())
        return;
    settings.libunwind = false;
    recorder_fact(FACT_UNWINDER, "builtin");
    recorder_note(NOTE_NO_LIBUNWIND,
                  "libunwind could not be loaded, so the built-in unwinder took every stack. "
                  "Install libunwind 1.x (libunwind8 on Debian).");
}

/* After most libraries' constructors, and before the program's. */
__attribute__((constructor(101))) static void start_with_the_program(void)
{
    resolved_next();
    if (own_image_came_late()) {
        stop_recording(NULL, NULL, 0); /* until attach/attachment.c starts it */
        return;
    }
    int saved_errno = errno;
    struct visit visit;
    if (profiler_enter(&visit)) {
        if (settings.libunwind)
            start_libunwind();
        cover_allocator_extensions();
        threads_follow();
        pthread_atfork(profiler_before_fork, profiler_after_fork_in_parent,
                       profiler_after_fork_in_child);
        watch_for_exit();
        allocator_has_started();
        profiler_leave(&visit);
        monitor_poll(recorder_clock());
    }
    if (!getauxval(AT_SECURE)) {
        lineage_hand_down(is_stopped());
        environment_publish();
    }
    errno = saved_errno;
}
