/* Reads from a script which keys it gives to what: see spelling.h. It follows names and brackets,
 * and knows nothing of scopes. What it misses is only a step that is not shown. */
#ifndef HOLDERS_V8_SOURCE_H
#define HOLDERS_V8_SOURCE_H

#include "report/holders/v8/heap.h"

#define GLOBAL_OBJECT "globalThis"

/* Only the names that the heap has by now count. The source is UTF-8. */
void read_source(struct js_heap *heap, const char *file, struct span source);

/* The code has this key on the owner. `is_set` says that it does more than read it. */
void note_key(struct js_heap *heap, owner_id owner, struct span key, bool is_set,
              enum author author);

/* Whether a method of this name puts its argument into its object. */
bool adds_element(struct span method);

#endif
