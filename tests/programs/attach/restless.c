/* Allocates, forks, starts threads, takes signals and opens a library, on many threads, checking
 * each result, until its input ends. Usage: restless PLUGIN */
#include "tests/hazards/hazard.h"

#include <sys/time.h>

static int is_over, forking;
static const char *plugin;

static void on_timer(int number)
{
    (void)number;
}

static void *allocate(void *unused)
{
    unsigned char *block = filled(100, 7);
    CHECK((block = realloc(block, 70000)) && holds(block, 100, 7));
    churn(256 * KIB);
    free(block);
    return unused;
}

static void open_library(void)
{
    void *library = dlopen(plugin, RTLD_NOW);
    CHECK(library);
    ((void (*)(void *))dlsym(library, "release"))(filled(3000, 1));
    CHECK(dlclose(library) == 0);
}

static void fork_child(void)
{
    int status;
    pid_t child = fork();
    if (child == 0) {
        allocate(NULL);
        _exit(7);
    }
    CHECK(waitpid(child, &status, 0) == child && WIFEXITED(status) && WEXITSTATUS(status) == 7);
    BUMP(forking);
}

static void start_thread(void)
{
    pthread_t thread;
    CHECK(pthread_create(&thread, NULL, allocate, NULL) == 0 && pthread_join(thread, NULL) == 0);
}

/* The naps leave the processors to whatever attaches. */
static void *repeat(void *job)
{
    while (!LOAD(is_over)) {
        allocate(NULL);
        if (job)
            ((void (*)(void))job)();
        usleep(job ? 2000 : 100);
    }
    return NULL;
}

int main(int count, char **arguments)
{
    void *jobs[] = {NULL, NULL, NULL, NULL, open_library, open_library, fork_child, start_thread};
    pthread_t threads[COUNT(jobs)];
    CHECK(count == 2);
    plugin = arguments[1];
    signal(SIGALRM, on_timer);
    setitimer(ITIMER_REAL, &(struct itimerval){{0, 1000}, {0, 1000}}, NULL);
    for (int i = 0; i < COUNT(jobs); i++)
        CHECK(pthread_create(&threads[i], NULL, repeat, jobs[i]) == 0);
    fputs("ready\n", stderr);
    CHECK(read(0, &(char){0}, 1) == 0);
    STORE(is_over, 1);
    for (int i = 0; i < COUNT(jobs); i++)
        pthread_join(threads[i], NULL);
    CHECK(LOAD(forking) > 0);
    return ok();
}
