/* Legal places for the only pointer to a block. Each keeps 1 MiB, and nothing is lost.
 * With an argument, a buffer overrun then damages the heap. */
#include <malloc.h>
#include <pthread.h>
#include <stdint.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <ucontext.h>
#include <unistd.h>

#define APART static __attribute__((noinline))

enum { MIB = 1 << 20, LINKS = 4096 };

struct __attribute__((packed)) packed {
    char kind;
    struct packed *next;
    char rest[MIB / LINKS - 9];
};

struct packed *packed_list;
uintptr_t tagged;
char *past_the_end, *aligned, *victims[64];
__thread void *per_thread;
struct {
    int count;
    struct {
        void *by_name;
    } index;
} registry;

static ucontext_t outside, inside;
static pthread_barrier_t settled;

APART void *block(void)
{
    return memset(malloc(MIB), 1, MIB);
}

APART void coroutine(void)
{
    void *volatile suspended = block();
    swapcontext(&inside, &outside);
    free(suspended);
}

APART void *in_register(void *unused)
{
    void *kept = block();
    per_thread = block();
    pthread_barrier_wait(&settled);
    pause();
    free(kept);
    return unused;
}

APART void hide_in_mapping(int flags, int protection)
{
    void **page = mmap(NULL, 4096, PROT_READ | PROT_WRITE, MAP_ANONYMOUS | flags, -1, 0);
    page[100] = block();
    mprotect(page, 4096, protection);
}

APART void hide(void)
{
    for (int i = 0; i < LINKS; i++) {
        struct packed *link = calloc(1, sizeof *link);
        link->kind = 7;
        link->next = packed_list;
        packed_list = link;
    }
    tagged = (uintptr_t)block() | 0xfff9ULL << 48;
    past_the_end = (char *)block() + MIB;
    aligned = memset(memalign(1 << 16, MIB), 1, MIB);
    registry.index.by_name = block();
    pthread_key_t key;
    pthread_key_create(&key, NULL);
    pthread_setspecific(key, block());
    hide_in_mapping(MAP_PRIVATE, PROT_NONE);
    hide_in_mapping(MAP_SHARED, PROT_READ | PROT_WRITE);
    *(void **)sbrk(4096) = block();
    for (size_t i = 0; i < sizeof victims / sizeof *victims; i++)
        victims[i] = malloc(10000);

    getcontext(&inside);
    inside.uc_stack = (stack_t){.ss_sp = malloc(1 << 16), .ss_size = 1 << 16};
    makecontext(&inside, coroutine, 0);
    swapcontext(&outside, &inside);
}

APART void wipe_stack(void)
{
    char dead[1 << 14];
    explicit_bzero(dead, sizeof dead);
}

int main(int argc, char **argv)
{
    (void)argv;
    pthread_t thread;
    pthread_barrier_init(&settled, NULL, 2);
    pthread_create(&thread, NULL, in_register, NULL);
    pthread_barrier_wait(&settled);
    hide();
    wipe_stack();
    puts("ready");
    if (argc > 1)
        memset(victims[30], 'A', 10100);
    fflush(stdout);
    pause();
}
