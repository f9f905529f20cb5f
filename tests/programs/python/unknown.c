/* Looks like a CPython from the future. Link with -rdynamic. */
#include <stdlib.h>

char PyCode_Type[512];
void *volatile kept;

const char *Py_GetVersion(void)
{
    return "3.99.0 (main)";
}

int main(void)
{
    kept = malloc(16 << 20);
    return 0;
}
