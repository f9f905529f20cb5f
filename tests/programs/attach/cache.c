/* Fills a cache of 64 MiB, and when asked replaces an entry every millisecond for 3 s. With an
 * argument, it keeps the old ones too. */
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

enum { ENTRIES = 8192, ENTRY_SIZE = 8192, STORES = 3000 };

static void *volatile entries[ENTRIES];

__attribute__((noinline)) static void store(size_t index)
{
    entries[index] = memset(malloc(ENTRY_SIZE), 1, ENTRY_SIZE);
}

int main(int count, char **arguments)
{
    (void)arguments;
    for (size_t i = 0; i < ENTRIES; i++)
        store(i);
    fputs("ready\n", stderr);
    getchar();
    for (size_t i = 0; i < STORES && usleep(1000) == 0; i++) {
        if (count == 1)
            free(entries[i]);
        store(i);
    }
    fputs("done\n", stderr);
    return getchar() != EOF;
}
