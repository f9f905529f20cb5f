/* Preloaded, it holds a program before its constructors until a byte comes on its input. */
#include <dlfcn.h>
#include <stdlib.h>
#include <unistd.h>

typedef int starter(void *, int, char **, void *, void *, void *, void *);

starter held_start __asm__("__libc_start_main");

int held_start(void *entry, int count, char **arguments, void *init, void *fini, void *loader_fini,
               void *stack_end)
{
    starter *start = (starter *)dlsym(RTLD_NEXT, "__libc_start_main");
    /* Its descendants find their input at its end, and go on. */
    if (write(2, "ready\n", 6) != 6 || read(0, &(char){0}, 1) < 0)
        abort();
    return start(entry, count, arguments, init, fini, loader_fini, stack_end);
}
