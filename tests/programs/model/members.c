/* Usage: members session | helper | grace
 * Leaks two members of an object, or through one helper from two callers, or keeps blocks that it
 * frees a while before it exits. */
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#define SITE __attribute__((noipa)) static void *

enum { ROUNDS = 150, SIZE = 128 << 10 };

SITE copy_text(void)
{
    return memset(malloc(SIZE), 1, SIZE);
}

SITE add_user(void)
{
    return copy_text();
}

SITE add_order(void)
{
    return copy_text();
}

SITE make_name(void)
{
    return memset(malloc(SIZE), 2, SIZE);
}

SITE make_buffer(void)
{
    return memset(malloc(SIZE), 3, SIZE);
}

SITE session_open(void)
{
    make_name();
    return make_buffer();
}

int main(int argc, char **argv)
{
    static void *kept[ROUNDS];
    char mode = *argv[argc - 1];
    for (int i = 0; i < ROUNDS; i++, usleep(10000)) {
        kept[i] = mode == 's' ? session_open() : add_user();
        if (mode == 'h')
            add_order();
    }
    if (mode != 'g')
        return 0;
    for (int i = 0; i < ROUNDS; i++)
        free(kept[i]);
    sleep(1);
    return 0;
}
