/* JVMTI's tags would report deaths unasked, but since JDK 21 a tag gives its object an identity
 * hash, which changes the hashes of the program's own objects from run to run. */
#include "preload/runtime/jvm/objects.h"

#include "preload/base/lock.h"
#include "preload/base/pages.h"
#include "preload/base/table.h"
#include "preload/runtime/jvm/generations.h"

/* Looking at a reference takes some tens of nanoseconds, so sweeps get about 1% of a processor. */
enum { REST_US_PER_SURVIVOR = 4, OBJECTS_PER_RESTING_US = 4 };

struct object {
    jweak reference;
    struct sample sample;
    bool is_presumed_dead; /* its free has been recorded */
    bool is_veteran;       /* it has been through a collection of the whole heap */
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
static uint64_t rest_until, fit_again_at;

/* What became of one stack's new objects at the last collection of the whole heap that met any. */
struct fate {
    uint64_t stack;
    uint32_t collection, died, survived;
};

/* For the thread that has set `sweeping`, and only where young deaths are hidden. */
static struct table fates;
static uint32_t collections;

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
    if (!object->is_presumed_dead)
        recorder_freed(&object->sample, false);
    if (object->reference)
        (*jni)->DeleteWeakGlobalRef(jni, object->reference);
}

void objects_follow(JNIEnv *jni, jobject object, const struct sample *sample)
{
    struct object newcomer = {.reference = (*jni)->NewWeakGlobalRef(jni, object),
                              .sample = *sample};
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

static bool begin_sweeping(void)
{
    if (__atomic_exchange_n(&sweeping, true, __ATOMIC_ACQUIRE))
        return false;
    take_newcomers();
    return true;
}

static void end_sweeping(void)
{
    __atomic_store_n(&sweeping, false, __ATOMIC_RELEASE);
}

static void learn_fate(struct object *object, bool has_died)
{
    struct fate *fate =
        object->is_veteran ? NULL : table_insert(&fates, sizeof *fate, object->sample.stack, NULL);
    if (fate && fate->collection != collections)
        *fate = (struct fate){object->sample.stack, collections, 0, 0};
    if (fate)
        (*(has_died ? &fate->died : &fate->survived))++;
    object->is_veteran = true;
    if (!has_died && object->is_presumed_dead) {
        recorder_allocated_again(&object->sample);
        object->is_presumed_dead = false;
    }
}

/* Returns false if another thread is at it. `judged_us` is 0 unless all objects born before then
 * have just been through a collection of the whole heap. */
static bool sweep(JNIEnv *jni, uint64_t judged_us)
{
    if (!begin_sweeping())
        return false;
    STORE_RELAXED(needs_sweep, false);
    collections += judged_us != 0;
    size_t survivors = 0;
    for (size_t i = 0; i < followed.count; i++) {
        struct object *object = &followed.items[i];
        bool has_died = (*jni)->IsSameObject(jni, object->reference, NULL);
        if (judged_us && (has_died || object->sample.time_us < judged_us))
            learn_fate(object, has_died);
        if (has_died)
            forget(jni, object);
        else
            followed.items[survivors++] = *object;
    }
    followed.count = survivors;
    STORE_RELAXED(rest_until, recorder_clock() + survivors * REST_US_PER_SURVIVOR);
    end_sweeping();
    return true;
}

bool objects_sweep(JNIEnv *jni, uint64_t judged_us)
{
    return sweep(jni, generations_hide_young_deaths() ? judged_us : 0);
}

bool objects_sweep_if_due(JNIEnv *jni)
{
    if (generations_hide_young_deaths())
        return true;
    if (LOAD_RELAXED(needs_sweep) && recorder_clock() >= LOAD_RELAXED(rest_until))
        sweep(jni, 0);
    return !LOAD_RELAXED(needs_sweep);
}

/* In tenths. A stack that is not known yet stands in the middle. */
static unsigned mortality_of(const struct object *object)
{
    const struct fate *fate = table_find(&fates, sizeof *fate, object->sample.stack);
    return fate ? 10 * fate->died / (fate->died + fate->survived) : 5;
}

static uint64_t live_bytes(void)
{
    return recorder_totals(HEAP_JAVA).live_bytes;
}

void objects_fit_into(uint64_t used)
{
    static const unsigned least_mortalities[] = {8, 5, 1};
    uint64_t live = live_bytes();
    if (live <= used || recorder_clock() < LOAD_RELAXED(fit_again_at) || !begin_sweeping())
        return;
    for (size_t pass = 0; pass < COUNT_OF(least_mortalities); pass++) {
        for (size_t i = 0; i < followed.count && live > used; i++) {
            struct object *object = &followed.items[i];
            if (object->is_presumed_dead || mortality_of(object) < least_mortalities[pass])
                continue;
            recorder_freed(&object->sample, false);
            object->is_presumed_dead = true;
            live -= LESSER(live, object->sample.weight.bytes);
        }
    }
    STORE_RELAXED(fit_again_at, recorder_clock() + followed.count / OBJECTS_PER_RESTING_US);
    end_sweeping();
}

bool objects_each(void (*visit)(jweak reference, const struct sample *sample))
{
    if (!begin_sweeping())
        return false;
    for (size_t i = 0; i < followed.count; i++)
        visit(followed.items[i].reference, &followed.items[i].sample);
    end_sweeping();
    return true;
}

void objects_forget(JNIEnv *jni)
{
    if (!begin_sweeping())
        return; /* only while the old recording stops, and this is called again before a new one */
    for (; followed.count > 0; followed.count--)
        (*jni)->DeleteWeakGlobalRef(jni, followed.items[followed.count - 1].reference);
    table_clear(&fates, sizeof(struct fate));
    STORE_RELAXED(rest_until, 0);
    STORE_RELAXED(fit_again_at, 0);
    end_sweeping();
}
