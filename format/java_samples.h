/* How the library tells `heapprof holders` which objects it has sampled. Asked for a data dump, it
 * makes a JNI global reference to each, and one to a long[] that lists them. A heap dump has both.
 *
 *   magic  { handle  address  stack  bytes  is_exact }...
 *
 * An object that is followed without a reference has an address instead of a handle. So has a
 * block from malloc, which may be a direct buffer's memory.  */
#ifndef FORMAT_JAVA_SAMPLES_H
#define FORMAT_JAVA_SAMPLES_H

#include <stdint.h>

#define JAVA_SAMPLES_MAGIC 0x6870726f66c0de01ULL

struct java_sample {
    uint64_t handle, address, stack, bytes, is_exact;
};

enum { JAVA_SAMPLE_WORDS = sizeof(struct java_sample) / sizeof(uint64_t) };

#endif
