/* Allocates in a thread's key destructors, round after round, and in the last of the program's
 * destructors. */
#include "hazard.h"

static pthread_key_t key;
static int rounds;

static void drop(void *value)
{
    churn(8 * MIB);
    if (BUMP(rounds) < 4)
        CHECK(pthread_setspecific(key, value) == 0);
}

static void *worker(void *arg)
{
    CHECK(pthread_setspecific(key, &key) == 0);
    return arg;
}

__attribute__((destructor(101))) static void last_destructor(void)
{
    churn(32 * MIB);
    ok();
}

int main(void)
{
    CHECK(pthread_key_create(&key, drop) == 0 && key == 0);
    join(start(worker, NULL));
    CHECK(rounds == 4);
    return 0;
}
