/* Array.shift and its like cut the front off an array in place, and leave filler where it began.
 * V8 corrects only the references that it knows of, and a handle to filler would dangle after a
 * collection. So until an object proves not to be such an array, its handle is checked before each
 * collection, the only time when V8 looks at it, and moved past any filler.
 *
 *   when sampled   | map    | length | a      | b | c |
 *   after a shift  | filler | map    | length | b | c |
 *                  ^ handle ^ where it must be moved to
 */
#include "preload/runtime/v8/survivors.h"

#include "preload/runtime/v8/objects.h"

enum { WITH_PARAMETER = 0 }; /* V8's WeakCallbackType::kParameter */

/* A gap up to this size is a Filler, whose map gives its size. A larger one is a FreeSpace, which
 * holds its own. */
enum { LARGEST_PLAIN_FILLER = 2 * WORD_SIZE };

struct survivor {
    struct object_entry entry;
    struct sample sample;
    size_t trimmable; /* the bytes from its present start to its end; 0 if it cannot be trimmed */
};

static __attribute__((used)) struct object_beacon beacon = {OBJECT_BEACON_MAGIC,
                                                            sizeof(struct survivor), NULL};
_Static_assert(offsetof(struct survivors, next) == offsetof(struct object_table, next), "a table");

/* Not among the exported types, so it is learned from the first sample. FreeSpace's is the next. */
static int filler_type;

/* These take only objects that are known to be there, and so need no reader. */
static const char *start_of(tagged object)
{
    return (const char *)(object - OBJECT_TAG);
}

static const char *map_of(tagged object)
{
    return start_of(*(const tagged *)start_of(object));
}

static int type_at(tagged object)
{
    return *(const uint16_t *)(map_of(object) + MAP_INSTANCE_TYPE);
}

size_t filler_size(tagged object)
{
    int type = type_at(object), filler = LOAD_RELAXED(filler_type);
    if (type == filler)
        return (size_t)(uint8_t)map_of(object)[MAP_INSTANCE_WORDS] * WORD_SIZE;
    if (type != filler + 1)
        return 0;
    tagged size = *(const tagged *)(start_of(object) + FREE_SPACE_SIZE);
    return (size_t)integer_of(size) * (offsets.free_space_is_in_words ? WORD_SIZE : 1);
}

static void list_in_beacon(struct survivors *survivors)
{
    survivors->is_listed = true;
    survivors->next = LOAD_RELAXED(beacon.first);
    while (!__atomic_compare_exchange_n(&beacon.first, &survivors->next,
                                        (struct object_table *)survivors, false, __ATOMIC_RELEASE,
                                        __ATOMIC_RELAXED)) {
    }
}

uintptr_t *survivor_add(struct survivors *survivors, struct v8_isolate *isolate, uintptr_t address,
                        size_t size, v8_weak_callback *died)
{
    if (unlikely(!survivors->is_listed))
        list_in_beacon(survivors);

    /* V8 keeps an object's room as filler until its observers have seen it. */
    tagged object = address + OBJECT_TAG;
    if (unlikely(!LOAD_RELAXED(filler_type)))
        STORE_RELAXED(filler_type, type_at(object) - (size > LARGEST_PLAIN_FILLER));

    uintptr_t *handle = v8.handle_from_value ? v8.handle_from_value(isolate, object)
                                             : v8.handle_from_slot(isolate, &object);
    struct survivor *survivor =
        table_insert(&survivors->by_handle, sizeof *survivor, (uintptr_t)handle, NULL);
    if (!survivor) {
        v8.dispose_handle(handle);
        return NULL;
    }
    survivor->trimmable = size;
    v8.make_weak(handle, handle, died, WITH_PARAMETER);
    return handle;
}

void survivor_move(struct survivors *survivors, uintptr_t *handle, uintptr_t object, size_t size)
{
    struct survivor *survivor =
        table_find(&survivors->by_handle, sizeof *survivor, (uintptr_t)handle);
    if (!survivor)
        return;
    *handle = object;
    survivor->trimmable = GREATER(size, WORD_SIZE); /* so that filler is still noticed */
}

void survivor_record(struct survivors *survivors, uintptr_t *handle, const struct stack *stack,
                     struct weight weight)
{
    struct survivor *survivor =
        table_find(&survivors->by_handle, sizeof *survivor, (uintptr_t)handle);
    if (!survivor)
        return;
    if (stack && recorder_allocated(stack, weight, &survivor->sample)) {
        survivor->entry.stack = survivor->sample.stack;
        survivor->entry.bytes = weight.bytes;
    } else {
        v8.dispose_handle(handle);
        table_remove(&survivors->by_handle, sizeof *survivor, survivor);
    }
}

static void forget(struct survivors *survivors, struct survivor *survivor)
{
    recorder_freed(&survivor->sample, false);
    table_remove(&survivors->by_handle, sizeof *survivor, survivor);
}

void survivor_died(struct survivors *survivors, const uintptr_t *handle)
{
    struct survivor *survivor =
        table_find(&survivors->by_handle, sizeof *survivor, (uintptr_t)handle);
    if (survivor)
        forget(survivors, survivor);
}

/* Returns false if nothing but filler is left. */
static bool follow(struct survivor *survivor)
{
    tagged *object = (tagged *)survivor->entry.handle;
    for (size_t gap; (gap = filler_size(*object)) > 0; *object += gap) {
        if (gap >= survivor->trimmable)
            return false;
        survivor->trimmable -= gap;
    }
    int type = type_at(*object);
    if (type != types.array && type != types.double_array)
        survivor->trimmable = 0;
    return true;
}

void survivors_follow_trimmed(struct survivors *survivors)
{
    for (size_t place = 0; place < survivors->by_handle.capacity;) {
        struct survivor *survivor = table_at(&survivors->by_handle, sizeof *survivor, place);
        if (survivor && survivor->trimmable > 0 && !follow(survivor)) {
            /* Another entry may move into this place. */
            v8.dispose_handle((uintptr_t *)survivor->entry.handle);
            forget(survivors, survivor);
        } else {
            place++;
        }
    }
}

void survivor_forget(struct survivors *survivors, const uintptr_t *handle)
{
    struct survivor *survivor =
        table_find(&survivors->by_handle, sizeof *survivor, (uintptr_t)handle);
    if (survivor)
        table_remove(&survivors->by_handle, sizeof *survivor, survivor);
}

void survivors_release(struct survivors *survivors, bool are_freed)
{
    for (size_t place = 0; place < survivors->by_handle.capacity; place++) {
        const struct survivor *survivor = table_at(&survivors->by_handle, sizeof *survivor, place);
        if (!survivor)
            continue;
        v8.dispose_handle((uintptr_t *)survivor->entry.handle);
        if (are_freed)
            recorder_freed(&survivor->sample, false);
    }
    table_clear(&survivors->by_handle, sizeof(struct survivor));
}
