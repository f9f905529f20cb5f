/* Its heap grows all the time, by blocks that reach past where the heap ended a moment before. */
#include <stdio.h>
#include <stdlib.h>
#include <unistd.h>

enum { MOST_BLOCKS = 100000, BLOCK_SIZE = 100000 };

void *volatile blocks[MOST_BLOCKS];

int main(void)
{
    puts("ready");
    fflush(stdout);
    for (int i = 0; i < MOST_BLOCKS; i++) {
        blocks[i] = malloc(BLOCK_SIZE);
        usleep(1000);
    }
}
