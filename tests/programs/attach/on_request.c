/* For each line of input, allocates and frees many blocks, in heap that it has mapped already. For
 * one that begins with "exec", it executes itself again. */
#include "tests/hazards/hazard.h"

int main(int count, char **arguments)
{
    (void)count;
    free(opaque(malloc(4 * KIB)));
    fputs("ready\n", stderr);
    for (char line[16]; read(STDIN_FILENO, line, sizeof line) > 0;) {
        if (line[0] == 'e')
            execv(arguments[0], arguments);
        for (int i = 0; i < 200000; i++)
            free(opaque(malloc(4 * KIB)));
        fputs("done\n", stderr);
    }
    return ok();
}
