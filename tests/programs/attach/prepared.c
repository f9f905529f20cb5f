/* Allocates a large buffer at the start, and when asked writes it for 4 s, as a database fills its
 * cache. */
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

enum { SIZE = 1 << 30, PAGE = 16 * 1024, PAGES = 4000, REQUEST = 100 * 1000 };

static char *volatile buffer;

int main(void)
{
    buffer = malloc(SIZE);
    fputs("ready\n", stderr);
    getchar();
    for (size_t i = 0; i < PAGES && usleep(1000) == 0; i++) {
        memset(buffer + i * PAGE, 1, PAGE);
        void *volatile request = malloc(REQUEST);
        free(request);
    }
    fputs("done\n", stderr);
    return getchar() != EOF;
}
