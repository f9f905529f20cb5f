/* On each line of its input, allocates and frees in every way that a profiler could miss, and
 * answers "done". Usage: ledger [PLUGIN] */
#include <dlfcn.h>
#include <malloc.h>
#include <pthread.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/wait.h>
#include <unistd.h>

#define SITE __attribute__((noinline, noclone)) static void

enum { ROUNDS = 100 };

static void *volatile sink;
static void (*volatile stored_free)(void *);

SITE keeps(void)
{
    sink = malloc(1000);
    sink = memset(sink, 1, 1000);
}

SITE frees_through_pointer(void)
{
    stored_free(sink = malloc(2000));
    sink = NULL;
}

SITE resizes(void)
{
    sink = realloc(NULL, 100);
    sink = realloc(sink, 2900);
    free(sink);
}

SITE aligns(void)
{
    void *block = NULL;
    free(sink = memalign(8, 1000));
    free(sink = aligned_alloc(256, 1024));
    free(sink = calloc(2, 488));
    if (posix_memalign(&block, 16, 1000) == 0)
        free(sink = block);
    sink = NULL;
}

/* getline reallocates the block, and fclose frees the stream's. */
SITE leaves_it_to_libc(void)
{
    static char text[] = "a line that is longer than its first buffer\n";
    size_t size = 2;
    char *line = malloc(size);
    FILE *stream = fmemopen(text, strlen(text), "r");
    if (!stream || getline(&line, &size, stream) < 0 || fclose(stream) != 0)
        abort();
    free(line);
    sink = NULL;
}

SITE hands_to_plugin(void (*release)(void *))
{
    release(malloc(5000));
    sink = NULL;
}

SITE maps(void)
{
    sink = mmap(NULL, 1 << 20, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
    munmap(sink, 1 << 19);
    sink = NULL;
}

SITE child_keeps(void)
{
    sink = malloc(16 << 20);
    sink = NULL;
}

static void *work(void *plugin)
{
    void *library = plugin ? dlopen(plugin, RTLD_NOW | RTLD_DEEPBIND * !!getenv("DEEP")) : NULL;
    void (*release)(void *) = library ? (void (*)(void *))dlsym(library, "release") : free;
    for (int i = 0; i < ROUNDS; i++) {
        keeps();
        frees_through_pointer();
        resizes();
        aligns();
        leaves_it_to_libc();
        hands_to_plugin(release);
    }
    maps();
    if (library)
        dlclose(library);
    return NULL;
}

/* It lives until the input ends. */
static void start_child(void)
{
    int alive[2], ready[2];
    char byte;
    if (pipe(alive) != 0 || pipe(ready) != 0)
        abort();
    pid_t child = fork();
    if (child == 0) {
        close(alive[1]);
        child_keeps();
        _exit(write(ready[1], "", 1) != 1 || read(alive[0], &byte, 1) != 0);
    }
    if (read(ready[0], &byte, 1) != 1)
        abort();
    printf("child %d\n", child);
}

int main(int count, char **arguments)
{
    stored_free = free;
    puts("ready");
    for (char line[64]; fflush(stdout) == 0 && fgets(line, sizeof line, stdin); puts("done")) {
        pthread_t thread;
        if (strcmp(line, "fork\n") == 0)
            start_child();
        else if (pthread_create(&thread, NULL, work, count > 1 ? arguments[1] : NULL) == 0)
            pthread_join(thread, NULL);
    }
    return 0;
}
