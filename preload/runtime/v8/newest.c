#include "preload/runtime/v8/newest.h"

#include "preload/base/sys.h"
#include "preload/runtime/v8/types.h"

#include <string.h>

enum { LARGEST_WAITING = 512 * 1024, TYPE_NAME_SIZE = 128 };

/* V8 makes several objects in a room only if it fits a regular page. Until it is filled in, a room
 * is filler, of which only the head means anything. */
enum { LARGEST_SHARED_ROOM = 128 * 1024, FILLER_HEAD = 2 * WORD_SIZE };

/* The code may use only a part of its room. Dead objects would lie in the rest, and a handle to one
 * would crash the collector once that place is used again. Once it is cleared, whatever lies behind
 * an object is a newer one, or 0. */
static bool clear_room(tagged first, struct room room)
{
    char *start = (char *)(first - OBJECT_TAG);
    size_t end = room.sampled_byte - room.sampled_byte % WORD_SIZE + WORD_SIZE;
    if (!room.is_for_code || room.size > LARGEST_SHARED_ROOM || end <= FILLER_HEAD ||
        !sys_is_writable((uintptr_t)start))
        return false;
    memset(start + FILLER_HEAD, 0, end - FILLER_HEAD);
    return true;
}

static bool is_filler(struct reader *reader, tagged value)
{
    return type_of(reader, value) != NO_TYPE && filler_size(value) > 0;
}

/* Or the last one before it that can be found. */
static tagged object_with_byte(struct reader *reader, tagged first, size_t offset)
{
    for (tagged object = first;;) {
        size_t size = filler_size(object) ?: size_of(reader, object);
        if (size == 0 || object + size > first + offset ||
            type_of(reader, object + size) == NO_TYPE)
            return object;
        object += size;
    }
}

/* Whether the code has branched, and left that part of its room to other code. One of its own
 * objects may have been cut since, at either end. */
static bool is_anothers(struct reader *reader, const struct room *room, tagged first, tagged object)
{
    size_t start = object - first, end = start + size_of(reader, object);
    size_t own_end = room->object_start + room->object_size;
    if (room->object_size == 0 || room->object_size == room->size || end <= room->sampled_byte ||
        is_filler(reader, object))
        return false;
    return start < room->object_start || end > own_end ||
           (end < own_end && !is_filler(reader, first + end));
}

/* The objects of one room can have very different lives. Returns how many of the innermost frames
 * prove wrong. */
static size_t follow_sampled_byte(struct newest *newest, struct survivors *survivors,
                                  struct reader *reader)
{
    const struct room *room = &newest->room;
    tagged first = *newest->handle;
    if (first != newest->cleared)
        return 0;
    tagged object = object_with_byte(reader, first, room->sampled_byte);
    if (object != first)
        survivor_move(survivors, newest->handle, object, size_of(reader, object));
    return room->inlined_frames < newest->depth && is_anothers(reader, room, first, object)
               ? room->inlined_frames
               : 0;
}

void newest_take(struct newest *newest, struct survivors *survivors, uintptr_t *handle,
                 struct stack *stack, struct room room, struct weight weight)
{
    if (room.size > LARGEST_WAITING) {
        stack->type = JS_TYPE_LARGE;
        survivor_record(survivors, handle, stack, weight);
        return;
    }
    newest->handle = handle;
    newest->room = room;
    newest->cleared = clear_room(*handle, room) ? *handle : 0;
    newest->weight = weight;
    newest->flags = stack->flags;
    newest->depth = stack->depth;
    memcpy(newest->frames, stack->frames, stack->depth * sizeof *stack->frames);
}

void newest_record(struct newest *newest, struct survivors *survivors, struct reader *reader)
{
    if (!newest->handle)
        return;
    size_t wrong = follow_sampled_byte(newest, survivors, reader);
    char name[TYPE_NAME_SIZE];
    struct stack *stack = stack_borrow(HEAP_JS);
    if (stack) {
        stack->type = type_name(reader, *newest->handle, name, sizeof name);
        stack->flags = newest->flags;
        stack->depth = newest->depth - wrong;
        memcpy(stack->frames, newest->frames + wrong, stack->depth * sizeof *newest->frames);
    }
    survivor_record(survivors, newest->handle, stack, newest->weight);
    if (stack)
        stack_return(stack);
    newest->handle = NULL;
}
