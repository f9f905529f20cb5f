/* jemalloc, tcmalloc and mimalloc have ways in that bypass malloc: their own operator new, and
 * jemalloc's mallocx family. */
#ifndef PRELOAD_EXTENSIONS_H
#define PRELOAD_EXTENSIONS_H

/* Routes those that the allocator behind us defines through the profiler. From the constructor. */
void cover_allocator_extensions(void);

#endif
