/* Waits for its input to end, while a second thread writes a dot each millisecond. */
#include "tests/hazards/hazard.h"

static void *tick(void *unused)
{
    fputs("ready\n", stderr);
    while (write(STDOUT_FILENO, ".", 1) == 1)
        usleep(1000);
    return unused;
}

int main(void)
{
    pthread_t thread;
    CHECK(pthread_create(&thread, NULL, tick, NULL) == 0);
    CHECK(read(STDIN_FILENO, &(char){0}, 1) == 0);
    return ok();
}
