/* HotSpot logs each ResourceExhausted event that it sends, as an error, and by default to the
 * program's standard output. */
#ifndef PRELOAD_JVM_LOGGING_H
#define PRELOAD_JVM_LOGGING_H

#include "preload/runtime/jvm/jvm.h"

/* Does what `jcmd PID VM.log what=jvmti=off` would, for stdout and stderr. Returns false if the
 * event would still be printed. */
bool logging_mute_jvmti(JNIEnv *jni);

#endif
