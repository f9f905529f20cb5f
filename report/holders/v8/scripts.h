/* Which scripts are code. eval, new Function and node:vm compile text that may have been made from
 * data, under any name that they are given. Neither that name nor their words are ever shown. */
#ifndef HOLDERS_V8_SCRIPTS_H
#define HOLDERS_V8_SCRIPTS_H

#include "report/holders/v8/heap.h"

/* A script's name as a path or a URL, with no query, which may hold data. NULL for none. */
const char *js_script_file(struct js_heap *heap, const char *name);

/* Whether this is an edge from the cache of require(), whose label is the module's path. */
bool is_required_module(struct js_heap *heap, const struct edge *edge);

/* Call it once the graph has its labels, and before the next two. */
void find_required_files(struct js_heap *heap);

/* For a result of js_script_file(). In Node.js, it is code if Node.js loaded it or it is a file. */
bool is_code(struct js_heap *heap, const char *file);

/* Leaves the other scripts and their functions without names, as those of eval are. */
void forget_generated_scripts(struct js_heap *heap);

enum author author_of(const char *file);

/* "server.js", "express/lib/router.js" or "node:events". */
const char *script_title(const char *file);

#endif
