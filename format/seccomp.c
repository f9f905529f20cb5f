#include "format/seccomp.h"

#include <linux/audit.h>
#include <stddef.h>

#ifdef __x86_64__
#define OUR_ARCHITECTURE AUDIT_ARCH_X86_64
#else
#define OUR_ARCHITECTURE AUDIT_ARCH_AARCH64
#endif

enum { BRANCH_LIMIT = 32, STEP_LIMIT = 1 << 16 };

static bool is_survivable(uint32_t verdict)
{
    uint32_t action = verdict & SECCOMP_RET_ACTION_FULL;
    return action == SECCOMP_RET_ALLOW || action == SECCOMP_RET_LOG || action == SECCOMP_RET_ERRNO;
}

/* A place in the filter, and its accumulator there. */
struct path {
    uint32_t at, value;
    bool is_known;
};

static bool is_taken(const struct sock_filter *jump, uint32_t value)
{
    return BPF_OP(jump->code) == BPF_JEQ   ? value == jump->k
           : BPF_OP(jump->code) == BPF_JGT ? value > jump->k
           : BPF_OP(jump->code) == BPF_JGE ? value >= jump->k
                                           : (value & jump->k) != 0;
}

/* Runs the filter, and follows both ways wherever it tests what is not known beforehand. */
bool filter_spares_call(const struct sock_fprog *filter, uint32_t call)
{
    struct path paths[BRANCH_LIMIT] = {{.is_known = true}};
    size_t count = 1;
    for (int steps = 0; count > 0; steps++) {
        struct path *path = &paths[count - 1];
        if (path->at >= filter->len || steps == STEP_LIMIT)
            return false;
        const struct sock_filter *step = &filter->filter[path->at++];
        if (BPF_CLASS(step->code) == BPF_RET) {
            if (BPF_RVAL(step->code) != BPF_K || !is_survivable(step->k))
                return false;
            count--;
        } else if (BPF_CLASS(step->code) != BPF_JMP) {
            path->is_known = step->code == (BPF_LD | BPF_W | BPF_ABS) &&
                             step->k <= offsetof(struct seccomp_data, arch);
            path->value = step->k == offsetof(struct seccomp_data, nr) ? call : OUR_ARCHITECTURE;
        } else if (BPF_OP(step->code) == BPF_JA) {
            path->at += step->k;
        } else if (path->is_known && BPF_SRC(step->code) == BPF_K) {
            path->at += is_taken(step, path->value) ? step->jt : step->jf;
        } else if (count < BRANCH_LIMIT) {
            paths[count] = *path;
            paths[count++].at += step->jt;
            path->at += step->jf;
        } else {
            return false;
        }
    }
    return true;
}
