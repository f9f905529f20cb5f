/* Allocators have ways in that bypass our malloc: their own operator new, jemalloc's mallocx
 * family, and glibc's own names under RTLD_DEEPBIND. */
#ifndef PRELOAD_EXTENSIONS_H
#define PRELOAD_EXTENSIONS_H

/* Routes those that the allocator behind us defines through the profiler. From the constructor. */
void cover_allocator_extensions(void);

#endif
