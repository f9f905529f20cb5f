#include "report/profile/fold.h"

static fold_rule *const rules[] = {fold_node, fold_jvm, fold_python};

void fold_runtimes(struct fold_stack *stack)
{
    for (size_t i = 0; i < COUNT_OF(rules); i++)
        rules[i](stack);
}
