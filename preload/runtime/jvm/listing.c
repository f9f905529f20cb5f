#include "preload/runtime/jvm/listing.h"

#include "format/java_samples.h"
#include "preload/base/pages.h"
#include "preload/base/sys.h"
#include "preload/runtime/jvm/humongous.h"
#include "preload/runtime/jvm/objects.h"
#include "preload/track/live.h"

enum { LIFE_US = 10000000, RETRY_NS = 5000000, MOST_RETRIES = 200 };

/* Failing to allocate the list could end the program, under -XX:+ExitOnOutOfMemoryError. */
enum { ROOM_PER_BYTE = 8, LEAST_ROOM = 8 << 20, MOST_SAMPLES = 1 << 22 };

/* For the thread that has set `is_busy`. It may wait for a collection, so nobody waits for it. */
static struct {
    JNIEnv *jni;
    struct java_sample *items;
    size_t count, capacity, limit;
    bool is_partial;
    jobject array;
    uint64_t made_at;
} list;

static bool is_busy;

static bool begin(void)
{
    return !__atomic_exchange_n(&is_busy, true, __ATOMIC_ACQUIRE);
}

static void end(void)
{
    __atomic_store_n(&is_busy, false, __ATOMIC_RELEASE);
}

static struct java_sample *add(const struct sample *sample)
{
    if (list.count == list.limit ||
        !pages_reserve(&list.items, &list.capacity, list.count + 1, sizeof *list.items)) {
        list.is_partial = true;
        return NULL;
    }
    struct weight weight = sample->weight;
    list.items[list.count] = (struct java_sample){
        .stack = sample->stack,
        .bytes = weight.bytes,
        .is_exact = weight.objects == OBJECT_UNIT && weight.bytes_variance == 0,
    };
    return &list.items[list.count++];
}

static void add_at_address(uintptr_t address, const struct sample *sample)
{
    struct java_sample *item = add(sample);
    if (item)
        item->address = address;
}

static void add_object(jweak reference, const struct sample *sample)
{
    struct java_sample *item = add(sample);
    if (item)
        item->handle = (uintptr_t)(*list.jni)->NewGlobalRef(list.jni, reference);
}

static void drop(JNIEnv *jni)
{
    /* First, so that no dump has the list without its references. */
    if (list.array)
        (*jni)->DeleteGlobalRef(jni, list.array);
    for (size_t i = 0; i < list.count; i++) {
        if (list.items[i].handle)
            (*jni)->DeleteGlobalRef(jni, (jobject)list.items[i].handle);
    }
    pages_release(list.items, list.capacity * sizeof *list.items);
    memset(&list, 0, sizeof list);
}

/* The collection before the request has just set off a sweep. */
static bool add_objects(void)
{
    for (int i = 0; i < MOST_RETRIES; i++) {
        if (objects_each(add_object))
            return true;
        sys_nap(RETRY_NS);
    }
    return false;
}

static void put_in_heap(JNIEnv *jni)
{
    static const jlong magic = JAVA_SAMPLES_MAGIC;
    jsize words = (jsize)(list.count * JAVA_SAMPLE_WORDS);
    jlongArray array = (*jni)->NewLongArray(jni, 1 + words);
    if (jvm_threw(jni))
        return;
    (*jni)->SetLongArrayRegion(jni, array, 0, 1, &magic);
    if (!jvm_threw(jni))
        (*jni)->SetLongArrayRegion(jni, array, 1, words, (const jlong *)list.items);
    if (!jvm_threw(jni))
        list.array = (*jni)->NewGlobalRef(jni, array);
    (*jni)->DeleteLocalRef(jni, array);
}

void listing_make(JNIEnv *jni, uint64_t room)
{
    if (!begin())
        return;
    drop(jni);
    list.jni = jni;
    list.limit = LESSER((room - LESSER(room, LEAST_ROOM)) / ROOM_PER_BYTE / sizeof *list.items,
                        MOST_SAMPLES);
    bool has_objects = add_objects();
    humongous_each(add_at_address);
    /* A part of the samples would give the wrong shares. */
    if (has_objects && !list.is_partial && list.limit > 0) {
        size_t objects = list.count;
        live_each(add_at_address);
        list.count = list.is_partial ? objects : list.count;
        put_in_heap(jni);
    }
    list.made_at = recorder_clock();
    if (!list.array)
        drop(jni);
    end();
}

void listing_drop_if_due(JNIEnv *jni)
{
    if (LOAD_RELAXED(list.array) && recorder_clock() > LOAD_RELAXED(list.made_at) + LIFE_US)
        listing_drop(jni);
}

void listing_drop(JNIEnv *jni)
{
    if (!begin())
        return;
    drop(jni);
    end();
}
