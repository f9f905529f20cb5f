/* A program's own allocators, which report their blocks through include/heapprof.h. */
#ifndef FORMAT_POOLS_H
#define FORMAT_POOLS_H

/* A chunk is a block or a mapping that a pool's blocks are carved from. A row with this change says
 * that its stack makes chunks, before and after. It adds nothing to any total. */
enum { CHANGE_CHUNK = 4092 };

#endif
