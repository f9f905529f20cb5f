#include "preload/track/runtime.h"

#include "preload/base/compiler.h"

static const struct runtime *attached[4];
static unsigned recordings_ended;

void runtime_attach(const struct runtime *runtime)
{
    for (size_t i = 0; i < COUNT_OF(attached); i++) {
        const struct runtime *held = NULL;
        if (__atomic_compare_exchange_n(&attached[i], &held, runtime, false, __ATOMIC_RELEASE,
                                        __ATOMIC_RELAXED) ||
            held == runtime)
            return;
    }
}

bool runtime_is_attached(const struct runtime *runtime)
{
    for (size_t i = 0; i < COUNT_OF(attached); i++) {
        if (LOAD_RELAXED(attached[i]) == runtime)
            return true;
    }
    return false;
}

void runtimes_amend_stack(struct stack *stack)
{
    for (size_t i = 0; i < COUNT_OF(attached); i++) {
        const struct runtime *runtime = __atomic_load_n(&attached[i], __ATOMIC_ACQUIRE);
        if (likely(!runtime))
            return;
        runtime->amend_stack(stack);
    }
}

void runtimes_forget(void)
{
    for (size_t i = 0; i < COUNT_OF(attached); i++) {
        const struct runtime *runtime = __atomic_exchange_n(&attached[i], NULL, __ATOMIC_RELAXED);
        if (runtime && runtime->begin_anew) {
            runtime->begin_anew();
            runtime_attach(runtime);
        }
    }
    ADD_RELAXED(recordings_ended, 1);
}

unsigned recording_number(void)
{
    return LOAD_RELAXED(recordings_ended);
}
