/* Has by chance what jemalloc's radix tree has: a large variable that points to a table, whose
 * entries lead to records with the address that each entry stands for. */
#include <stdint.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/mman.h>
#include <unistd.h>

enum { TABLE_ENTRIES = 1 << 18, BLOCK_SIZE = 1 << 20 };

uintptr_t *tables[1 << 16];

int main(void)
{
    uintptr_t *table = tables[0] = mmap(NULL, 2 * TABLE_ENTRIES * sizeof *table,
                                        PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
    for (uintptr_t tag = 0; tag < 2; tag++) {
        uintptr_t *record = &table[TABLE_ENTRIES + 8 * tag];
        record[1] = (uintptr_t)malloc(BLOCK_SIZE);
        table[(record[1] >> 12) % TABLE_ENTRIES] = (uintptr_t)record | tag;
    }
    puts("ready");
    fflush(stdout);
    pause();
}
