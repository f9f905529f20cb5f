/* Two functions lose blocks through one helper: serve() with each request, and greet() once. */
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#define SITE __attribute__((noinline)) static

static void *volatile sink;

SITE void make(size_t size)
{
    sink = memset(malloc(size), 1, size);
    sink = NULL;
}

SITE void greet(void)
{
    make(40);
    sink = NULL;
}

SITE void log_request(void)
{
    free(sink = malloc(100));
}

SITE void serve(void)
{
    make(5000);
    log_request();
}

int main(void)
{
    greet();
    for (int i = 0; i < 1000; i++) {
        serve();
        usleep(4000);
    }
    return 0;
}
