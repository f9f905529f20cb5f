#include "../shared.h"

#ifndef DISK_SIZE
#define DISK_SIZE 1000000
#endif

__attribute__((noinline)) static void grow()
{
    sink = malloc(DISK_SIZE);
}

void use_disk()
{
    grow();
    reserve<char>(10000);
    make_buffer(1000 - 1);
}
