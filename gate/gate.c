/* libheapprof-gate.so: preloaded in place of libheapprof.so on machines that may be too old for it.
 *
 * The loader skips a preloaded library that is missing, but refuses to start the program if the
 * library needs a newer glibc. This one needs next to nothing. Before main(), it starts the program
 * again with the library from its own folder, or else lets it run unprofiled.
 *
 * Call only functions that glibc 2.17 had in the same version; a test checks that. */
#include <gnu/libc-version.h>
#include <limits.h>
#include <stdbool.h>
#include <stdio.h>
#include <string.h>
#include <sys/auxv.h>
#include <unistd.h>

#define PRELOAD "LD_PRELOAD="
#define GATE_NAME "libheapprof-gate.so"
#define LIBRARY_NAME "libheapprof.so"
#define OLDEST_GLIBC "2.35"

static char *preload_list(char **envp)
{
    for (; *envp; envp++) {
        if (strncmp(*envp, PRELOAD, strlen(PRELOAD)) == 0)
            return *envp + strlen(PRELOAD);
    }
    return NULL;
}

static void remove_between(char *start, const char *end)
{
    memmove(start, end, strlen(end) + 1);
}

__attribute__((constructor)) static void pass_gate(int argc, char **argv, char **envp)
{
    (void)argc;
    char *list = preload_list(envp), *name = list ? strstr(list, GATE_NAME) : NULL;
    if (!name)
        return;

    /* The list is changed in place, so no descendant comes here again. */
    if (strverscmp(gnu_get_libc_version(), OLDEST_GLIBC) < 0) {
        dprintf(STDERR_FILENO,
                "heapprof: %s is not profiled: this machine has glibc %s, and " LIBRARY_NAME
                " needs " OLDEST_GLIBC "\n",
                argv[0], gnu_get_libc_version());
        char *path = name;
        while (path > list && !strchr(": ", path[-1]))
            path--;
        remove_between(path, name + strlen(GATE_NAME));
        return;
    }
    remove_between(stpcpy(name, LIBRARY_NAME), name + strlen(GATE_NAME));

    /* A program that was started as `ld.so PROGRAM` has lost the arguments to repeat that. */
    bool is_own_executable = getauxval(AT_BASE) != 0;
    char program[PATH_MAX] = "";
    if (is_own_executable && readlink("/proc/self/exe", program, sizeof program - 1) > 0)
        execve(program, argv, envp);
}
