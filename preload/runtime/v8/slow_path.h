/* Finds the instruction to blame when optimized code has asked the runtime for room.
 *
 * The request lies out of line, at the end of the code, and may have no source position. It jumps
 * back to the instructions that fill the room in, and those have one. The room may be for several
 * objects, of different inlined functions.
 *
 *             if there is no room, go to request
 *   fill:     move the top past object 1, store its map, store its fields
 *             move the top past object 2, store its map, ...
 *             ...
 *   request:  call the runtime             <- the return address in the stack
 *             restore registers, go to fill
 */
#ifndef PRELOAD_V8_SLOW_PATH_H
#define PRELOAD_V8_SLOW_PATH_H

#include "preload/runtime/v8/objects.h"

struct room {
    size_t size;
    size_t sampled_byte; /* below the size */
    bool is_for_code;    /* generated code has asked for it, and may make several objects in it */

    /* Where that code would put the object with the sampled byte, and how many of the stack's
     * frames are inlined there. All 0 until the stack is named, or if that is not known. */
    size_t object_start, object_size, inlined_frames;
};

/* An address in the code that makes the object with the sampled byte. When the instructions are not
 * recognized, it is in the code for the first object, or else in the request. */
uintptr_t slow_path_origin(struct reader *reader, uintptr_t return_address, struct room *room);

#endif
