/* A year in the life of a service, on a clock of its own. Each of 64 call paths opens sessions that
 * last up to a week, so that nearly every free has a birth. With "leak", one session in a thousand
 * is never closed, which is far less than the rise and fall of the rest.
 * Usage: year SECONDS_PER_STEP [leak] */
#include "tests/programs/branching.h"
#include "tests/programs/fake_clock.h"

enum { DAY = 24 * 60 * 60, WEEK = 7 * DAY, YEAR = 365 * DAY, SLOTS = 1 << 16, SESSION_SIZE = 5000 };

/* Sessions are chained by the step at which they end. */
static void *closing[SLOTS];

int main(int argc, char **argv)
{
    unsigned seed = 1, opened = 0;
    CHECK(argc > 1);
    long step = atol(argv[1]);
    CHECK(step > WEEK / SLOTS);
    for (long now = 0; (fake_seconds = now * step) < YEAR; now++) {
        while (closing[now % SLOTS]) {
            void **session = closing[now % SLOTS];
            closing[now % SLOTS] = *session;
            free(session);
        }
        for (int visitors = fake_seconds / WEEK % 5 == 3 ? 20 : 5; visitors > 0; visitors--) {
            void **session = branch(rand_r(&seed), 6, SESSION_SIZE);
            void **slot = &closing[(now + 1 + rand_r(&seed) % (WEEK / step)) % SLOTS];
            if (++opened % 1000 == 0 && argc > 2)
                continue;
            *session = *slot;
            *slot = session;
        }
    }
    return ok();
}
