/* The roots of a JavaScript heap, and how firmly each edge holds.
 *
 * The variables of a module are roots, as C's globals are: see scopes.h. So are the properties of
 * the global object.
 *
 * An object that such a variable points at belongs to it, whatever else does. Without that, all
 * that a module exports would be shared with its importers and the module loader. */
#ifndef HOLDERS_V8_VARIABLES_H
#define HOLDERS_V8_VARIABLES_H

#include "report/holders/v8/heap.h"

/* The edge from a variable's root has its name, and the root's class has its script. */
void add_js_roots(struct js_heap *heap);

#endif
