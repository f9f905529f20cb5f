/* Loads, calls and unloads each library in turn, and prints where its function was. It keeps the
 * last one until its input ends. */
#include <dlfcn.h>
#include <stdio.h>

int main(int count, char **paths)
{
    for (int i = 1; i < count; i++) {
        void *library = dlopen(paths[i], RTLD_NOW);
        if (!library)
            return 1;
        void (*work)(void) = dlsym(library, "work");
        work();
        printf("%p\n", (void *)work);
        fflush(stdout);
        while (i == count - 1 && getchar() != EOF)
            continue;
        dlclose(library);
    }
    return 0;
}
