#include "report/profile/fold.h"

static const struct {
    fold_sign *is_sign;
    fold_rule *fold;
    enum heap heap;
} RUNTIMES[] = {
    {is_sign_of_node, fold_node, HEAP_JS},
    {is_sign_of_jvm, fold_jvm, HEAP_JAVA},
    {is_sign_of_python, fold_python, HEAP_PYTHON},
};

uint8_t *runtimes_of(const struct profile *profile)
{
    uint8_t *runtimes = xcalloc(profile->frames.count, 1);
    for (size_t i = 0; i < profile->frames.count; i++) {
        const struct function *function =
            &profile->functions.items[profile->frames.items[i].function];
        for (size_t j = 0; j < COUNT_OF(RUNTIMES); j++)
            runtimes[i] |= RUNTIMES[j].is_sign(profile, function) << j;
    }
    return runtimes;
}

void fold_runtimes(struct fold_stack *stack, unsigned runtimes)
{
    for (size_t i = 0; i < COUNT_OF(RUNTIMES); i++)
        if (runtimes >> i & 1 || stack->stack->heap == RUNTIMES[i].heap)
            RUNTIMES[i].fold(stack);
}
