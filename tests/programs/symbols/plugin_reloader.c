/* Usage: plugin_reloader PATH STEP...
 * The steps are "load", "work", "unload", and the path of a file to move to PATH. */
#include <dlfcn.h>
#include <stdio.h>
#include <string.h>

int main(int count, char **words)
{
    void *library = NULL;
    for (int i = 2; i < count; i++) {
        if (strcmp(words[i], "load") == 0)
            library = dlopen(words[1], RTLD_NOW);
        else if (library && strcmp(words[i], "work") == 0)
            ((void (*)(void))dlsym(library, "work"))();
        else if (library && strcmp(words[i], "unload") == 0)
            dlclose(library);
        else if (rename(words[i], words[1]) != 0)
            return 1;
    }
    return 0;
}
