/* What kind of object a sample is: its class, or a word for one of V8's own. */
#ifndef PRELOAD_V8_TYPES_H
#define PRELOAD_V8_TYPES_H

#include "format/javascript.h"
#include "preload/runtime/v8/objects.h"

/* The result may be written to `name`. */
const char *type_name(struct reader *reader, tagged object, char *name, size_t size);

/* In bytes, exactly; or 0. */
size_t size_of(struct reader *reader, tagged object);

#endif
