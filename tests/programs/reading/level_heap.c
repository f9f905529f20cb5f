/* Holds exactly 4 MiB while it replaces every block 300 times. */
#include <stdlib.h>

enum { BLOCKS = 4096, SIZE = 1024 };

int main(void)
{
    static void *volatile blocks[BLOCKS];
    for (int i = 0; i < 300 * BLOCKS; i++) {
        free(blocks[i % BLOCKS]);
        blocks[i % BLOCKS] = malloc(SIZE);
    }
    return 0;
}
