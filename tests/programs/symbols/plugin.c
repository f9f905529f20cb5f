/* -DNAME and -DSIZE make different libraries of one layout. */
#include <stdlib.h>

#ifndef NAME
#define NAME in_plugin
#define SIZE 1000003
#endif

void *volatile kept;

static __attribute__((noinline)) void NAME(void)
{
    kept = malloc(SIZE);
}

void work(void)
{
    NAME();
    kept = NULL;
}
