#include "../shared.h"

#ifndef NET_SIZE
#define NET_SIZE 2000000
#endif

__attribute__((noinline)) static void grow()
{
    sink = malloc(NET_SIZE);
}

void use_net()
{
    grow();
    reserve<char>(20000);
    make_buffer(2000 - 1);
}
