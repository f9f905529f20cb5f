/* Loses 75 bytes in three blocks, and keeps one. With an argument, a thread that has ended loses
 * 100 more, and a child that lives for a moment 1,000. */
#include <pthread.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/wait.h>
#include <unistd.h>

#define SITE __attribute__((noinline))

char *config;
void *volatile last;

SITE void parse(void)
{
    last = malloc(24);
}

SITE void count(void)
{
    last = calloc(1, 40);
}

SITE void name(void)
{
    last = strdup("0123456789");
}

SITE void *in_thread(void *unused)
{
    void *volatile local = malloc(100);
    (void)local;
    return unused;
}

SITE void in_child(void)
{
    last = malloc(1000);
    last = NULL;
}

int main(int argc, char **argv)
{
    (void)argv;
    config = malloc(5000);
    for (int i = 0; i < 20000; i++) {
        last = malloc(1000);
        free(last);
    }
    parse();
    count();
    name();
    last = NULL;
    if (argc > 1) {
        if (fork() == 0) {
            in_child();
            _exit(0);
        }
        wait(NULL);
        pthread_t thread;
        pthread_create(&thread, NULL, in_thread, NULL);
        pthread_join(thread, NULL);
    }
    puts("done");
    return 3;
}
