/* Poses as a program with a version of V8 that does not exist yet. */
#include <stdlib.h>

const char *version(void) __asm__("_ZN2v82V810GetVersionEv");

const char *version(void)
{
    return "99.1.2";
}

void *volatile kept;

int main(void)
{
    kept = malloc(16 << 20);
    return 0;
}
