/* Keeps some small blocks, churns a little, locks all its memory as a user without privileges, and
 * prints how many KiB that is. Usage: locks_memory BLOCKS */
#include "tests/hazards/hazard.h"

#include <sys/mman.h>
#include <sys/resource.h>

int main(int argc, char **argv)
{
    CHECK(argc > 1 && setrlimit(RLIMIT_MEMLOCK, &(struct rlimit){8 * MIB, 8 * MIB}) == 0);
    CHECK(geteuid() != 0 || setuid(65534) == 0);
    for (int blocks = atoi(argv[1]); blocks > 0; blocks--) {
        opaque(malloc(100));
        free(opaque(malloc(1000)));
    }
    CHECK(mlockall(MCL_CURRENT | MCL_FUTURE) == 0);
    FILE *status = fopen("/proc/self/status", "r");
    for (char line[200]; status && fgets(line, sizeof line, status);) {
        if (strncmp(line, "VmLck:", 6) == 0)
            printf("%d\n", atoi(line + 6));
    }
    return 0;
}
