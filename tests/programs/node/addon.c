/* The least that Node.js takes as an addon. It keeps 16 MiB when it is loaded. */
#include <stdlib.h>

void *volatile table;

__attribute__((noinline)) void make_table(void)
{
    table = malloc(16 << 20);
}

void *napi_register_module_v1(void *environment, void *exports)
{
    (void)environment;
    make_table();
    return exports;
}
