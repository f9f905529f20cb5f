/* Reads a method's names and lines straight from HotSpot's memory, for use inside malloc, where the
 * JVM may hold any of its locks and so cannot be asked. Nothing here takes a lock, allocates or can
 * fault. */
#ifndef PRELOAD_JVM_METADATA_H
#define PRELOAD_JVM_METADATA_H

#include "format/java_names.h"
#include "preload/runtime/jvm/jvm.h"

/* Returns false if vm_structs.h lacks something that is needed. */
bool metadata_start(void);

/* For a method that is on the calling thread's stack, which keeps its class loaded. */
bool metadata_describe(jmethodID method, jlocation bytecode_index, struct java_place *place);

#endif
