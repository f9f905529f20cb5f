/* Lives on in a second thread, until its input ends. */
#include <pthread.h>
#include <stdio.h>
#include <stdlib.h>

void *volatile kept;
static pthread_t main_thread;

static void *outlive(void *unused)
{
    pthread_join(main_thread, NULL);
    kept = malloc(1000003);
    puts("ready");
    fflush(stdout);
    getchar();
    return unused;
}

int main(void)
{
    pthread_t other;
    main_thread = pthread_self();
    pthread_create(&other, NULL, outlive, NULL);
    pthread_exit(NULL);
}
