/* How runtimes join a process that was already running, and leave it again. */
#ifndef PRELOAD_RUNTIME_LATE_H
#define PRELOAD_RUNTIME_LATE_H

/* Each has NAME_start_late and NAME_stop_late, which do nothing if the host is not of its kind.
 *
 * They are called outside the profiler, once the recording has started and once it has stopped. The
 * thread is one of the host's, borrowed with its signals blocked, and may have been anywhere in the
 * runtime's own code. So they only arrange for the work to be done later, on a safe thread. A
 * process may be attached to many times: see recording_number() in track/runtime.h. */
#define EACH_LATE_RUNTIME(X) X(v8) X(jvm) X(python) X(unseen)

#define DECLARE_LATE(name)        \
    void name##_start_late(void); \
    void name##_stop_late(void);
EACH_LATE_RUNTIME(DECLARE_LATE)

#endif
