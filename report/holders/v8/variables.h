/* The roots of a JavaScript heap, and how firmly each edge holds.
 *
 * To V8, a module's variables are fields of a context, which every function of the module points
 * at, so their dominator says nothing. Here each is a root, as a C global is. So is a variable of
 * any function that has only one context, and a property of the global object.
 *
 * An object that such a variable points at belongs to it, whatever else does. Without that, all
 * that a module exports would be shared with its importers and the module loader. */
#ifndef HOLDERS_V8_VARIABLES_H
#define HOLDERS_V8_VARIABLES_H

#include "report/holders/v8/heap.h"

void add_js_roots(struct js_heap *heap);

/* "server.js", "express/lib/router.js" or "node:events". */
const char *script_title(const char *file);

#endif
