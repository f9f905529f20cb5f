/* Where the gates of an allocator's hooked entry points lead. See format/hooks.h. */
#ifndef PRELOAD_ATTACH_WRAPPERS_H
#define PRELOAD_ATTACH_WRAPPERS_H

#include "format/hooks.h"

struct hook_targets wrappers_targets(void);

/* While a recording is about to start, threads keep asking, as they do not once it has stopped. */
void wrappers_await_start(bool is_awaited);

#endif
