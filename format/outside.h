/* The readings that `heapprof run` takes from outside. The file is its writer's alone, so while the
 * process lives they are kept beside it, in a hidden one. Then they are appended, as a trailer.
 *
 * Both hold records: the fact FACT_START, which must be the recording's, and then these. */
#ifndef FORMAT_OUTSIDE_H
#define FORMAT_OUTSIDE_H

#include <stdint.h>

/* Time, a count, that many pairs of enum vital and value, and then to the end: a stack, bytes of it
 * that were probed, and how many of those were resident. A stack is listed only if that share is
 * not what the process itself last found. */
enum { RECORD_OUTSIDE_READING = 14 };

#define READINGS_SUFFIX ".readings" /* after a dot and the recording's name */
#define TRAILER_MAGIC "READINGS"

enum { READINGS_LIMIT = 256 * 1024 };

/* It follows the records, and ends where the header says that the file does. */
struct trailer_end {
    uint32_t size, checksum; /* of the records; CRC-32 */
    char magic[8];
};

#endif
