/* Stands in for the rest of this folder when the build has no JDK headers. */
#include "preload/record/recorder.h"
#include "preload/runtime/jvm/attach.h"
#include "preload/runtime/jvm/note.h"
#include "preload/track/profiler.h"

bool jvm_attach(const struct JNINativeInterface_ **jni)
{
    (void)jni;
    recorder_note(NOTE_JVM,
                  "This libheapprof.so was built without the JDK's headers, so it records "
                  "a JVM's native memory only, without Java frames. Install a JDK and "
                  "run make again.");
    return true;
}

void jvm_follow_recording(const struct link_map *libjvm)
{
    (void)libjvm;
    struct visit visit;
    if (profiler_enter(&visit)) {
        jvm_attach(NULL);
        profiler_leave(&visit);
    }
}

void jvm_constructs_throwable(const struct JNINativeInterface_ **jni, void *throwable)
{
    (void)jni, (void)throwable;
}
