/* Gives a JavaScript function its frame in the recording. */
#ifndef PRELOAD_V8_FUNCTIONS_H
#define PRELOAD_V8_FUNCTIONS_H

#include "preload/base/table.h"
#include "preload/runtime/v8/scripts.h"
#include "preload/stack/stack.h"

/* One isolate's. All zeros is an empty one. */
struct functions {
    struct table by_address, remembered;
    struct scripts scripts;
    struct origin origin; /* here, since malloc may be called on a small stack */
};

struct naming {
    frame_t frame;
    frame_t as_callback; /* for a nameless one, when the function that it is written in calls it */
    bool has_name, has_file;
    bool is_programs; /* and not Node's, V8's or a compiler's */
};

struct function {
    uint64_t key; /* its SharedFunctionInfo */
    struct naming naming;
    tagged script;       /* 0 for a built-in function */
    uint32_t start, end; /* in the script */
};

/* `shared` is V8's SharedFunctionInfo. Returns false if it is not one, or there is no memory. */
bool function_describe(struct reader *reader, struct functions *functions, tagged shared,
                       struct function *function);

/* At a full collection, the only kind that moves or frees functions. */
void functions_moved(struct functions *functions);

/* Before they are used for another isolate. */
void functions_clear(struct functions *functions);

/* A string, or something else if it has no name. */
tagged function_name(struct reader *reader, tagged shared);

#endif
