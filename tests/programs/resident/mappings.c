/* Maps and writes a MiB for each of argv[2] frames, by the means in argv[1], and keeps them all.
 * Beside each it makes another in the same way, and releases it. */
#include <fcntl.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/shm.h>
#include <unistd.h>

enum { SIZE = 1 << 20, ACCESS = PROT_READ | PROT_WRITE };

static const char *means;

static int by(const char *name)
{
    return strcmp(means, name) == 0;
}

__attribute__((noipa)) static void *new_frame(void)
{
    void *memory;
    if (by("sysv")) {
        int id = shmget(IPC_PRIVATE, SIZE, 0600);
        memory = shmat(id, NULL, 0);
        shmctl(id, IPC_RMID, NULL);
    } else if (by("anon")) {
        memory = mmap(NULL, SIZE, ACCESS, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
    } else {
        int file = by("zero")    ? open("/dev/zero", O_RDWR)
                   : by("memfd") ? memfd_create("frame", 0)
                                 : open(means, O_RDWR | O_TMPFILE, 0600);
        if (!by("zero") && ftruncate(file, SIZE) != 0)
            exit(3);
        memory = mmap(NULL, SIZE, ACCESS, by("zero") ? MAP_PRIVATE : MAP_SHARED, file, 0);
        close(file);
    }
    if (memory == MAP_FAILED)
        exit(3);
    return memset(memory, 1, SIZE);
}

__attribute__((noipa)) static void scratch_frame(void)
{
    void *memory = new_frame();
    if (by("sysv"))
        shmdt(memory);
    else
        munmap(memory, SIZE);
}

int main(int count, char **arguments)
{
    if (count < 3)
        return 2;
    means = arguments[1];
    for (long frames = strtol(arguments[2], NULL, 10); frames > 0; frames--) {
        new_frame();
        scratch_frame();
        usleep(18000);
    }
}
