/* Writes a MiB to a memfd 80 times, and never maps it. argv[1] says what becomes of the files:
 * `one` grows, `many` are kept, `closed` ones are not, and `mapped` ones are written by a mapping.
 */
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <unistd.h>

enum { SIZE = 1 << 20 };

int main(int count, char **arguments)
{
    const char *way = count > 1 ? arguments[1] : "";
    int file = -1;
    for (int round = 0; round < 80; round++) {
        if (strcmp(way, "closed") == 0)
            close(file);
        if (round == 0 || strcmp(way, "one") != 0)
            file = memfd_create("frame", 0);
        if (strcmp(way, "one") == 0 && round == 0 && dup(file) < 0)
            return 3;
        char *volatile frame = calloc(1, SIZE);
        if (write(file, frame, SIZE) != SIZE)
            return 3;
        free(frame);
        if (strcmp(way, "mapped") == 0)
            memset(mmap(NULL, SIZE, PROT_READ | PROT_WRITE, MAP_SHARED, file, 0), 1, SIZE);
        usleep(50000);
    }
}
