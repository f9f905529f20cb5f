/* Where a function of a script was written. V8's own table of lines is made only on demand, on its
 * heap, so we count them in the source, and go through its inline source map in step. */
#ifndef PRELOAD_V8_SCRIPTS_H
#define PRELOAD_V8_SCRIPTS_H

#include "preload/base/table.h"
#include "preload/runtime/v8/objects.h"

struct origin {
    char name[256];  /* given as V8 has it; "" for none */
    char file[1024]; /* a path, a name such as "node:fs", "(eval)"; "" for a compiler's helper */
    uint32_t line, column; /* both from 1, or 0 if the source cannot be read */
    bool is_top_level;
    char scratch[1024];
};

/* What is kept along one isolate's large scripts. All zeros is an empty one. It outlives
 * collections. */
struct scripts {
    struct table milestones, bookmarks;
};

/* For the function between these positions. */
void script_origin(struct reader *reader, struct scripts *scripts, tagged script, uint32_t start,
                   uint32_t end, struct origin *origin);
void scripts_clear(struct scripts *scripts);

#endif
