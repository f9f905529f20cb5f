/* JVMTI's tags would report deaths unasked, but since JDK 21 a tag gives its object an identity
 * hash, which changes the hashes of the program's own objects from run to run. */
#include "preload/runtime/jvm/objects.h"

#include "preload/base/lock.h"
#include "preload/base/pages.h"

/* Looking at a reference takes some tens of nanoseconds, so sweeps get about 1% of a processor. */
enum { REST_US_PER_SURVIVOR = 4 };

struct object {
    jweak reference;
    struct sample sample;
};

struct objects {
    struct object *items;
    size_t count, capacity;
};

/* A sweep can be held up by a collection at any JNI call, so it works on a list of its own, and
 * nobody waits for it. */
static struct lock lock;
static struct objects newcomers; /* under the lock */
static struct objects followed;  /* for the thread that has set `sweeping` */
static bool sweeping, needs_sweep;
static uint64_t rest_until;

static bool add(struct objects *list, const struct object *items, size_t count)
{
    if (!pages_reserve(&list->items, &list->capacity, list->count + count, sizeof *items))
        return false;
    memcpy(list->items + list->count, items, count * sizeof *items);
    list->count += count;
    return true;
}

static void forget(JNIEnv *jni, const struct object *object)
{
    recorder_freed(&object->sample, false);
    if (object->reference)
        (*jni)->DeleteWeakGlobalRef(jni, object->reference);
}

void objects_follow(JNIEnv *jni, jobject object, const struct sample *sample)
{
    struct object newcomer = {(*jni)->NewWeakGlobalRef(jni, object), *sample};
    bool added = false;
    if (!newcomer.reference) {
        jvm_threw(jni);
    } else if (lock_acquire(&lock)) {
        added = add(&newcomers, &newcomer, 1);
        lock_release(&lock);
    }
    if (!added)
        forget(jni, &newcomer);
}

static void take_newcomers(void)
{
    if (!lock_acquire(&lock))
        return;
    if (newcomers.count > 0 && add(&followed, newcomers.items, newcomers.count))
        newcomers.count = 0;
    lock_release(&lock);
}

void objects_may_have_died(void)
{
    STORE_RELAXED(needs_sweep, true);
}

void objects_sweep(JNIEnv *jni)
{
    if (__atomic_exchange_n(&sweeping, true, __ATOMIC_ACQUIRE))
        return;
    STORE_RELAXED(needs_sweep, false);
    take_newcomers();
    size_t survivors = 0;
    for (size_t i = 0; i < followed.count; i++) {
        if ((*jni)->IsSameObject(jni, followed.items[i].reference, NULL))
            forget(jni, &followed.items[i]);
        else
            followed.items[survivors++] = followed.items[i];
    }
    followed.count = survivors;
    STORE_RELAXED(rest_until, recorder_clock() + survivors * REST_US_PER_SURVIVOR);
    __atomic_store_n(&sweeping, false, __ATOMIC_RELEASE);
}

bool objects_sweep_if_due(JNIEnv *jni)
{
    if (LOAD_RELAXED(needs_sweep) && recorder_clock() >= LOAD_RELAXED(rest_until))
        objects_sweep(jni);
    return !LOAD_RELAXED(needs_sweep);
}

void objects_forget(JNIEnv *jni)
{
    if (__atomic_exchange_n(&sweeping, true, __ATOMIC_ACQUIRE))
        return; /* only while the old recording stops, and this is called again before a new one */
    take_newcomers();
    for (; followed.count > 0; followed.count--)
        (*jni)->DeleteWeakGlobalRef(jni, followed.items[followed.count - 1].reference);
    STORE_RELAXED(rest_until, 0);
    __atomic_store_n(&sweeping, false, __ATOMIC_RELEASE);
}
