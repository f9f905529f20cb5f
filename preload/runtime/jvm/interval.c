/* Before JDK 25, HotSpot keeps its count badly where objects inside and outside a thread's buffer
 * (TLAB) alternate: at 512 KiB, a maker of 256 KiB arrays can lose 60% of its bytes to the small
 * objects around it. The error shrinks with the interval, and it is the stack that makes a sample
 * dear. So those JVMs pick at a short interval r, and a pick is kept with probability p(R)/p(r),
 * which gives each object the chance p(R) of the interval that is wanted.
 *
 * Not JDK 11, though. It also picks objects of about half the interval a fifth too often, and a
 * short interval would move that error to commoner sizes. */
#include "preload/runtime/jvm/interval.h"

#include "preload/base/hash.h"
#include "preload/host/settings.h"
#include "preload/track/sampler.h"

enum {
    FIRST_VERSION_TO_THIN = 17,
    FIRST_VERSION_THAT_COUNTS_WELL = 25,
    SHORT_INTERVAL = 64 * 1024,
    JVM_DEFAULT_INTERVAL = 512 * 1024,
    FIRST_AUTO_INTERVAL = 32 * 1024,
};

static uint64_t wanted_interval; /* R */
static uint32_t jvm_interval;    /* r */
static uint64_t bytes_so_far, picks;

/* The JVM has one interval, but draws a thread's countdown when the thread starts and just before
 * each of its picks. 0 in a thread that is older than our interval. */
static __thread uint32_t drawn_with;

static void set_interval(uint64_t bytes)
{
    bool thins =
        jvm.version >= FIRST_VERSION_TO_THIN && jvm.version < FIRST_VERSION_THAT_COUNTS_WELL;
    uint64_t longest = thins ? SHORT_INTERVAL : INT32_MAX;
    jint asked = (jint)LESSER(bytes, longest);
    STORE_RELAXED(wanted_interval, bytes);
    STORE_RELAXED(jvm_interval, asked);
    /* To the JVM, it is 0 that means every object. */
    (*jvm.jvmti)->SetHeapSamplingInterval(jvm.jvmti, asked == 1 ? 0 : asked);
}

void interval_start(void)
{
    bytes_so_far = 0;
    set_interval(settings.interval == INTERVAL_AUTO ? FIRST_AUTO_INTERVAL : settings.interval);
    jvm_listen(JVMTI_EVENT_THREAD_START);
}

void JNICALL interval_on_thread_start(jvmtiEnv *jvmti, JNIEnv *jni, jthread thread)
{
    (void)jvmti, (void)jni, (void)thread;
    drawn_with = LOAD_RELAXED(jvm_interval);
}

/* The automatic interval doubles as the program allocates. One thread at a time changes it. */
static void widen_interval(uint64_t bytes)
{
    static bool widening;
    uint64_t share = ADD_RELAXED(bytes_so_far, bytes) / AUTO_INTERVAL_SHARE;
    if (__atomic_exchange_n(&widening, true, __ATOMIC_ACQUIRE))
        return;
    if (share >= 2 * wanted_interval && wanted_interval < AUTO_INTERVAL_LIMIT)
        set_interval(2 * wanted_interval);
    __atomic_store_n(&widening, false, __ATOMIC_RELEASE);
}

static uint64_t random_below(uint64_t limit)
{
    return hash_add(hash_add(0, ADD_RELAXED(picks, 1)), settings.seed) % limit;
}

bool interval_take(uint64_t size, struct weight *weight)
{
    uint64_t picked_with = drawn_with ? drawn_with : JVM_DEFAULT_INTERVAL;
    uint64_t interval = LOAD_RELAXED(wanted_interval);
    drawn_with = LOAD_RELAXED(jvm_interval);
    *weight = sampler_weigh(size, GREATER(interval, picked_with));
    /* A weight is size/p, so the weights' ratio is that of the chances. */
    if (picked_with < interval &&
        random_below(weight->bytes) >= sampler_weigh(size, picked_with).bytes)
        return false;
    if (settings.interval == INTERVAL_AUTO && interval < AUTO_INTERVAL_LIMIT)
        widen_interval(weight->bytes);
    return true;
}
