/* resident LIVE FREE MAPPED UNTOUCHED: holds that many MiB of each kind of memory, says "ready",
 * and keeps them until its input ends. */
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>

enum { MIB = 1 << 20, BLOCK = 32 * 1024, BLOCKS_PER_MIB = MIB / BLOCK, MOST_BLOCKS = 1 << 14 };

void *volatile blocks[MOST_BLOCKS];
void *volatile untouched;

static __attribute__((noinline)) void *touched_block(void)
{
    return memset(malloc(BLOCK), 1, BLOCK);
}

int main(int count, char **arguments)
{
    if (count != 5)
        return 2;
    size_t live = atoi(arguments[1]) * BLOCKS_PER_MIB, freed = atoi(arguments[2]) * BLOCKS_PER_MIB;
    size_t mapped = (size_t)atoi(arguments[3]) * MIB;

    /* The freed blocks lie below the live ones, so the allocator cannot give them back. */
    for (size_t i = 0; i < freed + live; i++)
        blocks[i] = touched_block();
    for (size_t i = 0; i < freed; i++)
        free(blocks[i]);
    if (mapped > 0)
        memset(mmap(NULL, mapped, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0), 1,
               mapped);
    untouched = malloc((size_t)atoi(arguments[4]) * MIB + 1);

    puts("ready");
    fflush(stdout);
    while (getchar() != EOF)
        continue;
    return 0;
}
