/* Allocates a large buffer at the start, and writes it slowly, as a database fills its cache. */
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

enum { SIZE = 1 << 30, PAGE = 16 * 1024, REQUEST = 100 * 1000 };

static char *volatile buffer;

int main(void)
{
    buffer = malloc(SIZE);
    fputs("ready\n", stderr);
    for (size_t at = 0; at < SIZE && usleep(1000) == 0; at += PAGE) {
        memset(buffer + at, 1, PAGE);
        void *volatile request = malloc(REQUEST);
        free(request);
    }
    return 1;
}
