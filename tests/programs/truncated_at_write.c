/* Empties its own recording after the library has checked the file, just before a write. With
 * "race", another thread's sample fails on the empty file, and it asks why just after that write.
 * Needs the library of failing_sys.c. Usage: truncated_at_write WRITE_NUMBER [race] */
#include "tests/hazards/hazard.h"

#include <stdbool.h>

enum phase { WHOLE, RIVAL_WAITS, EMPTIED, RIVAL_ASKS, WRITTEN, RIVAL_COMPLAINS };

static char recording[PATH_MAX];
static int writes_left;
static enum phase phase;
static bool has_rival;
static __thread volatile bool is_rival;

static void await(enum phase wanted)
{
    while (LOAD(phase) < wanted)
        nap_us(100);
}

static void give_turn(enum phase next)
{
    STORE(phase, next);
    if (has_rival && next != RIVAL_COMPLAINS)
        await(next + 1);
}

void before_system_call(long number);

void before_system_call(long number)
{
    enum phase reached = LOAD(phase);
    if (is_rival) {
        if ((reached == EMPTIED && number == SYS_openat) ||
            (reached == WRITTEN && number == SYS_write))
            give_turn(reached + 1);
    } else if (number == SYS_pwrite64 && LOAD(writes_left) > 0) {
        if (__atomic_sub_fetch(&writes_left, 1, __ATOMIC_SEQ_CST) == 0) {
            CHECK(truncate(recording, 0) == 0);
            give_turn(EMPTIED);
        }
    } else if (reached == RIVAL_ASKS) {
        give_turn(WRITTEN);
    }
}

static void *rival(void *unused)
{
    is_rival = true;
    give_turn(RIVAL_WAITS);
    free(opaque(malloc(1)));
    return unused;
}

int main(int argc, char **argv)
{
    CHECK(argc > 1);
    snprintf(recording, sizeof recording, "%s/truncated_at_write.%d.heapprof",
             getenv("HEAPPROF_OUT"), getpid());
    has_rival = argc > 2;
    if (has_rival) {
        start(rival, NULL);
        await(RIVAL_WAITS);
    }
    churn(64 * MIB);
    STORE(writes_left, atoi(argv[1]));
    while (LOAD(writes_left) > 0)
        churn(64 * MIB);
    churn(64 * MIB);
    return 0;
}
