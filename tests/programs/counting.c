/* Allocates 1,000 bytes again and again through many stacks, and keeps every eighth block.
 * Usage: counting STACK_BITS ALLOCATIONS [FILE]
 * FILE always holds, as a 64-bit word, the number of allocations that have returned. */
#include "tests/programs/branching.h"

#include <sys/mman.h>

int main(int argc, char **argv)
{
    static uint64_t unshared;
    uint64_t *done = &unshared;
    CHECK(argc > 2);
    if (argc > 3)
        done = mmap(NULL, sizeof *done, PROT_WRITE, MAP_SHARED, open(argv[3], O_RDWR), 0);
    CHECK(done != MAP_FAILED);
    int bits = atoi(argv[1]);
    for (uint64_t i = 0, count = strtoull(argv[2], NULL, 10); i < count; i++) {
        void *block = branch((uint32_t)i, bits, 1000);
        STORE(*done, i + 1);
        if (i % 8)
            free(block);
    }
    return ok();
}
