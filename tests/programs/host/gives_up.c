/* Holds a million blocks, makes its recording fail, and prints by how many KiB its address space
 * shrank. */
#include "tests/hazards/hazard.h"

#include <sys/resource.h>

static long address_space(void)
{
    char text[100] = "";
    int file = open("/proc/self/statm", O_RDONLY);
    CHECK(read(file, text, sizeof text - 1) > 0 && close(file) == 0);
    return atol(text) * (sysconf(_SC_PAGESIZE) / 1024);
}

int main(void)
{
    for (int i = 0; i < 1000000; i++)
        opaque(malloc(16));
    long before = address_space();
    CHECK(setrlimit(RLIMIT_FSIZE, &(struct rlimit){0, 0}) == 0);
    for (int i = 0; i < 100000; i++)
        free(opaque(malloc(16)));
    printf("%ld\n", before - address_space());
    return 0;
}
