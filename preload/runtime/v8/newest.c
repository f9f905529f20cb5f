#include "preload/runtime/v8/newest.h"

#include "preload/runtime/v8/types.h"

#include <string.h>

enum { LARGEST_WAITING = 512 * 1024, TYPE_NAME_SIZE = 128 };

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
    newest->weight = weight;
    newest->flags = stack->flags;
    newest->depth = stack->depth;
    memcpy(newest->frames, stack->frames, stack->depth * sizeof *stack->frames);
}

void newest_record(struct newest *newest, struct survivors *survivors, struct reader *reader)
{
    if (!newest->handle)
        return;
    char name[TYPE_NAME_SIZE];
    struct stack *stack = stack_borrow(HEAP_JS);
    if (stack) {
        stack->type = type_in_room(reader, *newest->handle, newest->room, name, sizeof name);
        stack->flags = newest->flags;
        stack->depth = newest->depth;
        memcpy(stack->frames, newest->frames, newest->depth * sizeof *newest->frames);
    }
    survivor_record(survivors, newest->handle, stack, newest->weight);
    if (stack)
        stack_return(stack);
    newest->handle = NULL;
}
