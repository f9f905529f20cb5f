/* On each line of its input, makes ten million malloc/free pairs and prints the processor time that
 * they took. With a number, it first starts that many idle threads. */
#include <pthread.h>
#include <stdio.h>
#include <stdlib.h>
#include <time.h>
#include <unistd.h>

static void *idle(void *unused)
{
    pause();
    return unused;
}

int main(int count, char **arguments)
{
    for (long threads = count > 1 ? strtol(arguments[1], NULL, 10) : 0; threads > 0; threads--)
        pthread_create(&(pthread_t){0}, NULL, idle, NULL);
    puts("ready");
    for (char line[16]; fflush(stdout) == 0 && fgets(line, sizeof line, stdin); puts("done")) {
        clock_t start = clock();
        for (int i = 0; i < 10 * 1000 * 1000; i++) {
            void *volatile block = malloc(16 + i % 256);
            free(block);
        }
        printf("%f\n", (double)(clock() - start) / CLOCKS_PER_SEC);
    }
    return 0;
}
