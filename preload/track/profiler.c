#include "preload/track/profiler.h"

#include "preload/base/floating_point.h"
#include "preload/base/pages.h"
#include "preload/base/sys.h"
#include "preload/host/failure.h"
#include "preload/host/image.h"
#include "preload/host/lineage.h"
#include "preload/host/next.h"
#include "preload/host/sandbox.h"
#include "preload/host/settings.h"
#include "preload/host/signals.h"
#include "preload/record/identity.h"
#include "preload/record/store.h"
#include "preload/stack/modules.h"
#include "preload/stack/unwind.h"
#include "preload/track/allocator.h"
#include "preload/track/extents.h"
#include "preload/track/live.h"
#include "preload/track/mappings.h"
#include "preload/track/monitor.h"
#include "preload/track/pools.h"
#include "preload/track/runtime.h"
#include "preload/track/sampler.h"
#include "preload/track/threads.h"

enum phase {
    PHASE_UNKNOWN, /* a new program, or a child that the fork handlers did not see */
    PHASE_STARTING,
    PHASE_RECORDING,
    PHASE_RELEASED, /* it has stopped, and given its memory back */
};

/* Points into a page that the kernel wipes in every child, however it was made. */
static int first_phase, *phase = &first_phase;

static bool watch_for_forks(void)
{
    size_t size = sys_page_size();
    if (phase != &first_phase)
        return true;
    long page = SYS(SYS_mmap, 0, size, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1);
    long error = sys_failed(page) ? page : SYS(SYS_madvise, page, size, MADV_WIPEONFORK);
    if (error)
        return stop_recording("cannot watch for forks, which needs Linux 4.14", NULL, error);
    *(int *)page = PHASE_STARTING;
    phase = (int *)page;
    return true;
}

static bool start_program(void)
{
    resolved_next();
    /* The variables are a less privileged user's, and must not choose where we write. */
    if (getauxval(AT_SECURE) && !own_image_came_late())
        return stop_recording(NULL, NULL, 0);
    sandbox_start(lineage_forbidden_calls());
    if (!sandbox_can_spare(sandbox_forbidden()))
        return stop_recording(NULL, NULL, 0);
    failure_start();
    lineage_start();
    if (lineage.user_was_told)
        return stop_recording(NULL, NULL, 0);
    struct bad_setting bad = settings_read();
    if (bad.complaint)
        return stop_recording(bad.complaint, bad.value, 0);
    settings.folder_was_given &= !own_image_came_late(); /* the command fetches it from TMPDIR */
    identity_gather(allocator_identify());
    return watch_for_forks();
}

static void leave_parent(void)
{
    lineage_forked();
    store_forget();
    monitor_forget();
    modules_reset_lock();
    stacks_reset();
    runtimes_forget();
    sampler_skip();
}

static bool start_process(bool inherited, bool is_new)
{
    if (is_new)
        pages_start();
    sampler_start();
    live_start(inherited);
    mappings_start();
    pools_start();
    extents_start(inherited);
    threads_start();
    return recorder_start();
}

/* Threads can race to start only in a child, where glibc reuses its parent's thread stacks. */
static bool await_start(void)
{
    enum { NAPS = 2000, NAP_NS = 500 * 1000 };
    static int naps;
    while (LOAD_RELAXED(*phase) == PHASE_STARTING && !is_stopped() && ADD_RELAXED(naps, 1) < NAPS)
        sys_nap(NAP_NS);
    return __atomic_load_n(phase, __ATOMIC_ACQUIRE) == PHASE_RECORDING;
}

static COLD bool start(void)
{
    int before = __atomic_load_n(phase, __ATOMIC_ACQUIRE);
    if (before >= PHASE_STARTING ||
        !__atomic_compare_exchange_n(phase, &before, PHASE_STARTING, false, __ATOMIC_ACQUIRE,
                                     __ATOMIC_ACQUIRE))
        return await_start();

    bool is_child = phase != &first_phase;
    if (is_child) {
        lineage.missed_a_fork = !this_thread.forking;
        leave_parent();
    }
    if (!is_child && !start_program())
        return false;
    bool is_recording = start_process(is_child, true);
    __atomic_store_n(phase, PHASE_RECORDING, __ATOMIC_RELEASE);
    return is_recording;
}

/* Each part is freed under its own lock, and a thread that is still inside finds it empty. */
static COLD void give_memory_back(void)
{
    int recording = PHASE_RECORDING;
    if (!__atomic_compare_exchange_n(phase, &recording, PHASE_RELEASED, false, __ATOMIC_ACQUIRE,
                                     __ATOMIC_RELAXED))
        return;
    recorder_release();
    live_release();
    threads_release();
    mappings_release();
    pools_release();
    extents_release();
    pages_set_reserve(false);
    unwinder_release();
}

bool profiler_start_late(void)
{
    bool has_recorded = phase != &first_phase, is_new = lineage.pid != sys_pid();
    STORE_RELAXED(*phase, PHASE_STARTING);
    this_thread.inside = true;
    if (has_recorded && is_new)
        leave_parent();
    else
        monitor_start_again();
    lineage_forget();
    memset(&settings, 0, sizeof settings);
    failure_forget();
    bool is_recording = start_program() && start_process(has_recorded, is_new);
    __atomic_store_n(phase, PHASE_RECORDING, __ATOMIC_RELEASE);
    if (!is_recording)
        give_memory_back();
    this_thread.inside = false;
    return is_recording;
}

/* Emulators accept MADV_WIPEONFORK and do nothing, so between the handlers the pid is checked. */
static COLD void check_for_fork(void)
{
    if (sys_pid() != lineage.pid)
        STORE_RELAXED(*phase, PHASE_UNKNOWN);
}

bool profiler_enter(struct visit *visit)
{
    if (unlikely(this_thread.inside || is_stopped()))
        return false;
    signals_hold();
    this_thread.inside = true;
    *visit = (struct visit){errno, mask_floating_point()};
    if (unlikely(this_thread.forking))
        check_for_fork();
    if (likely(__atomic_load_n(phase, __ATOMIC_ACQUIRE) == PHASE_RECORDING) || start())
        return true;
    profiler_leave(visit);
    return false;
}

void profiler_leave(const struct visit *visit)
{
    if (unlikely(is_stopped()))
        give_memory_back();
    restore_floating_point(visit->floating_point);
    errno = visit->saved_errno;
    __atomic_signal_fence(__ATOMIC_SEQ_CST);
    this_thread.inside = false;
    signals_release();
}

bool profiler_enter_unless_vforked(struct visit *visit)
{
    return !is_stopped() && (LOAD_RELAXED(*phase) == PHASE_UNKNOWN || sys_pid() == lineage.pid) &&
           profiler_enter(visit);
}

bool profiler_has_started(void)
{
    return LOAD_RELAXED(*phase) == PHASE_RECORDING;
}

void profiler_before_fork(void)
{
    this_thread.forking = true;
    extents_before_fork();
}

void profiler_after_fork_in_parent(void)
{
    this_thread.forking = false;
}

/* The child starts at once, so that it is in the totals even if it never allocates. */
void profiler_after_fork_in_child(void)
{
    /* An earlier handler may have allocated, and so started this process already. */
    if (sandbox_can_spare(sandbox_forbidden()) && !this_thread.inside && sys_pid() != lineage.pid) {
        struct visit visit;
        failure_forget();
        if (profiler_enter(&visit))
            profiler_leave(&visit);
    }
    this_thread.forking = false;
}
