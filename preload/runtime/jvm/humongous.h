/* Follows the sampled objects that G1 calls humongous, those of half a region or more, without a
 * reference to them.
 *
 * G1 frees a dead one at its next young collection, but not if a weak reference leads to it. Nearly
 * all of them are sampled, so weak references would fill the heap with dead arrays and bring on
 * full collections. Safe from any thread. */
#ifndef PRELOAD_JVM_HUMONGOUS_H
#define PRELOAD_JVM_HUMONGOUS_H

#include "preload/record/recorder.h"
#include "preload/runtime/jvm/jvm.h"

/* Does nothing under another collector, or if G1 is not laid out as we expect. */
void humongous_start(void);

/* Between profiler_enter and profiler_leave. `object` is a local reference. Returns false if the
 * object must be followed in some other way. */
bool humongous_follow(jobject object, size_t size, const struct sample *sample);

/* Under a lock, so `visit` must not call the JVM. */
void humongous_each(void (*visit)(uintptr_t address, const struct sample *sample));

/* At the two ends of each pause, inside it. They enter the profiler, and record the deaths. */
void humongous_before_pause(void);
void humongous_after_pause(void);

/* Stops following them, and records nothing. */
void humongous_forget(void);

#endif
