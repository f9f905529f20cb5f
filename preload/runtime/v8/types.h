/* What kind of object a sample is: its class, or a word for one of V8's own. */
#ifndef PRELOAD_V8_TYPES_H
#define PRELOAD_V8_TYPES_H

#include "format/javascript.h"
#include "preload/runtime/v8/slow_path.h"

/* Optimized code makes several objects in one room, of which `first` is the first. Returns the type
 * of the one that has the sampled byte, which may be written to `name`. */
const char *type_in_room(struct reader *reader, tagged first, struct room room, char *name,
                         size_t size);

#endif
