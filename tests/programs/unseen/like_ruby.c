/* Exports what Ruby does, says "ready", and waits until stdin ends. Link with -rdynamic. */
#include <stdio.h>
#include <stdlib.h>

void *volatile kept;

void ruby_init(void)
{
    kept = malloc(8 << 20);
}

int main(void)
{
    ruby_init();
    puts("ready");
    fflush(stdout);
    while (getchar() != EOF)
        continue;
    return 0;
}
