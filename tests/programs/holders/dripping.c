/* A list that grows by some 16 MB a second. */
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

void *drops;

int main(void)
{
    puts("ready");
    fflush(stdout);
    for (int i = 0; i < 30000; i++) {
        void **drop = memset(malloc(32000), 1, 32000);
        *drop = drops;
        drops = drop;
        usleep(2000);
    }
}
