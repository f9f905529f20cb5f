/* Three unrelated functions are called grow, and two of them lie in files called util.cpp. */
#include "shared.h"

void *volatile sink;
void use_disk(), use_net();

__attribute__((noinline)) static void grow()
{
    sink = malloc(4000000);
}

int main()
{
    use_disk();
    use_net();
    grow();
    reserve<char>(40000);
    make_buffer(4000 - 1);
}
