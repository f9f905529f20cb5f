/* Allocates through many stacks, and prints the longest that one malloc or free took, in
 * microseconds. Usage: pauses STACK_BITS SECONDS */
#include "tests/programs/branching.h"

int main(int argc, char **argv)
{
    CHECK(argc == 3);
    int bits = atoi(argv[1]);
    unsigned seed = 1;
    double worst = 0, before = now();
    for (double end = before + atof(argv[2]); before < end;) {
        free(branch(rand_r(&seed), bits, 32 * KIB));
        double after = now();
        worst = after - before > worst ? after - before : worst;
        before = after;
    }
    printf("%.0f\n", worst * 1e6);
    return 0;
}
