/* Charges what libuv's thread pool allocates to the JavaScript that asked for the work: that of
 * zlib, Brotli, crypto and addons. */
#ifndef PRELOAD_V8_THREAD_POOL_H
#define PRELOAD_V8_THREAD_POOL_H

#include "preload/stack/stack.h"

#include <link.h>

/* Before the pool has any work. */
void thread_pool_watch(const struct link_map *libuv);

/* On a thread of the pool, adds the frames of whoever asked for its present work. */
void thread_pool_amend_stack(struct stack *stack);

#endif
