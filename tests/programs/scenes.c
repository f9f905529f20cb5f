/* Small programs whose figures are known. Usage: scenes NAME [NUMBER] */
#include "include/heapprof.h"
#include "tests/hazards/hazard.h"

#include <malloc.h>
#include <sys/mman.h>
#include <sys/prctl.h>

#define SITE NOINLINE static void

static void *volatile sink;
static long number;

#define ALLOCATES(name, call) \
    SITE name(void)           \
    {                         \
        sink = call;          \
        CHECK(sink != NULL);  \
    }

static inline __attribute__((always_inline)) void *aligned_by_posix(size_t size)
{
    void *block;
    return posix_memalign(&block, 64, size) == 0 ? block : NULL;
}

ALLOCATES(by_malloc, malloc(1000))
ALLOCATES(by_calloc, calloc(20, 100))
ALLOCATES(by_realloc, realloc(opaque(malloc(1000)), 3000))
ALLOCATES(by_reallocarray, reallocarray(opaque(NULL), 50, 100))
ALLOCATES(by_aligned_alloc, aligned_alloc(64, 6400))
ALLOCATES(by_memalign, memalign(128, 7000))
ALLOCATES(by_valloc, valloc(8000))
ALLOCATES(by_pvalloc, pvalloc(9000))
ALLOCATES(by_posix_memalign, aligned_by_posix(10000))

SITE fails_to_grow(void)
{
    void *block = opaque(malloc(11000));
    CHECK(opaque(realloc(opaque(block), opaque_size(SIZE_MAX / 4))) == NULL);
}

SITE shrinks_to_nothing(void)
{
    sink = realloc(opaque(malloc(12000)), opaque_size(0));
}

static void family(void)
{
    by_malloc(), by_calloc(), by_realloc(), by_reallocarray(), by_aligned_alloc(), by_memalign();
    by_valloc(), by_pvalloc(), by_posix_memalign(), fails_to_grow(), shrinks_to_nothing();
}

SITE descend(long levels)
{
    if (levels > 1)
        descend(levels - 1);
    else
        sink = malloc(64 * MIB);
    KEEP_FRAME();
}

static void deep(void)
{
    descend(number);
}

/* Over-aligned with a variable-length array: the compiler describes this frame by expressions. */
SITE realigned(void)
{
    _Alignas(256) char aligned[300];
    char variable[opaque_size(100)];
    opaque(aligned), opaque(variable);
    sink = malloc(64 * MIB); /* NOLINT(bugprone-signal-handler): raise interrupts no allocation */
}

static void in_handler(int signo)
{
    (void)signo;
    realigned();
    KEEP_FRAME();
}

SITE interrupted(void)
{
    CHECK(signal(SIGUSR1, in_handler) != SIG_ERR && raise(SIGUSR1) == 0);
}

/* Its offsets are too large for the unwinder's cache. Twice, for a cold walk and a warm one. */
SITE huge_frame(void)
{
    char locals[MIB];
    memset(opaque(locals), 1, sizeof locals);
    for (size_t i = 0; i < opaque_size(2); i++)
        sink = malloc(64 * MIB);
    opaque(locals);
}

ALLOCATES(small_at_thread_start, malloc(16))

static void *allocate_once(void *unused)
{
    small_at_thread_start();
    return unused;
}

static void many_threads(void)
{
    for (long i = 0; i < number; i++)
        join(start(allocate_once, NULL));
}

static void *named_worker(void *unused)
{
    by_malloc();
    CHECK(pthread_setname_np(pthread_self(), "indexer") == 0);
    by_calloc();
    CHECK(prctl(PR_SET_NAME, "flusher") == 0);
    by_valloc();
    return unused;
}

static void api(void)
{
    heapprof_label("tenant", "acme");
    heapprof_label("phase", "load");
    by_memalign();
    heapprof_mark("loaded");
    heapprof_label("tenant", "a=b, c");
    by_pvalloc();
    heapprof_label("tenant", NULL);
    by_aligned_alloc();
    join(start(named_worker, NULL));
    CHECK(dlerror() == NULL);
}

static char *anonymous(void *place, size_t size, int protection)
{
    int flags = MAP_PRIVATE | MAP_ANONYMOUS | (place ? MAP_FIXED : 0);
    char *area = mmap(place, size, protection, flags, -1, 0);
    CHECK(area != MAP_FAILED);
    return area;
}

SITE unmaps_in_part(void)
{
    char *area = anonymous(NULL, 16 * MIB, PROT_READ | PROT_WRITE);
    CHECK(munmap(area, MIB) == 0 && munmap(area + 4 * MIB, 2 * MIB) == 0);
    CHECK(munmap(area + 15 * MIB, MIB) == 0 && munmap(area + 1, MIB) != 0);
}

SITE remaps(void)
{
    char *area = anonymous(NULL, 2 * MIB, PROT_READ | PROT_WRITE);
    CHECK((area = mremap(area, 2 * MIB, 32 * MIB, MREMAP_MAYMOVE)) != MAP_FAILED);
    CHECK(mremap(area + 1, MIB, 2 * MIB, 0) == MAP_FAILED && errno == EINVAL);
}

SITE commits_in_part(void)
{
    char *area = anonymous(NULL, 1024 * MIB, PROT_NONE);
    CHECK(mprotect(area, 8 * MIB, PROT_READ | PROT_WRITE) == 0);
    CHECK(mprotect(area, 9 * MIB, PROT_READ) == 0 && mprotect(area + MIB, MIB, PROT_NONE) == 0);
    anonymous(area + 100 * MIB, 4 * MIB, PROT_READ | PROT_WRITE);
    anonymous(area + 100 * MIB, 2 * MIB, PROT_NONE);
}

SITE maps_a_file(void)
{
    char *area = anonymous(NULL, 4 * MIB, PROT_READ);
    CHECK(mmap(area, MIB, PROT_READ, MAP_SHARED | MAP_FIXED, scratch_file(), 0) == area);
}

SITE moves_the_break(void)
{
    char *old = sbrk(5 * MIB);
    CHECK(old != (void *)-1 && brk(old + 3 * MIB) == 0);
}

/* Maps and unmaps at random within a reserved area, and prints what a page map says is left. */
SITE maps_at_random(void)
{
    enum { PAGES = 2048 };
    static char is_mapped[PAGES];
    size_t page = (size_t)sysconf(_SC_PAGESIZE), left = 0;
    char *area = anonymous(NULL, PAGES * page, PROT_NONE);
    unsigned seed = 7;
    for (int i = 0; i < 5000; i++) {
        size_t count = 1 + rand_r(&seed) % 12, first = rand_r(&seed) % (PAGES - count);
        int protection = rand_r(&seed) % 2 ? PROT_READ : PROT_NONE;
        if (rand_r(&seed) % 2)
            anonymous(area + first * page, count * page, protection);
        else
            CHECK(mprotect(area + first * page, count * page, protection) == 0);
        memset(is_mapped + first, protection != PROT_NONE, count);
    }
    for (size_t i = 0; i < PAGES; i++)
        left += is_mapped[i] * page;
    printf("%zu\n", left);
}

static void mappings(void)
{
    moves_the_break(), unmaps_in_part(), remaps(), commits_in_part(), maps_a_file(),
        maps_at_random();
}

ALLOCATES(in_parent, malloc(20 * MIB))
ALLOCATES(in_child, malloc(30 * MIB))

static void forks(void)
{
    in_parent();
    void *inherited = sink;
    pid_t pid = fork();
    if (pid == 0) {
        free(inherited);
        in_child();
        _exit(0);
    }
    expect_exit(pid, 0);
}

/* Ends in the way that the number says. */
static void ends(void)
{
    in_parent();
    if (number == 0)
        exit(3);
    if (number == 1)
        _exit(4);
    if (number == 2)
        execlp("true", "true", (char *)NULL);
    raise(number == 3 ? SIGKILL : SIGSEGV);
}

static void idles(void)
{
    in_parent();
    ok();
    pause();
}

/* Once the main thread has gone, calls a library that it names by a relative path, and grows. */
static void *outlive(void *main_thread)
{
    join(*(pthread_t *)main_thread);
    void *library = dlopen("./plugin.so", RTLD_NOW);
    CHECK(library != NULL);
    ((int (*)(void))dlsym(library, "plugin_work"))();
    sink = memset(opaque(malloc(64 * MIB)), 1, 64 * MIB);
    return NULL;
}

static void main_leaves(void)
{
    static pthread_t main_thread;
    main_thread = pthread_self();
    start(outlive, &main_thread);
    pthread_exit(NULL);
}

#define SCENE(name) \
    {               \
#name, name \
    }

int main(int argc, char **argv)
{
    static const struct {
        const char *name;
        void (*play)(void);
    } scenes[] = {SCENE(family), SCENE(deep),        SCENE(interrupted), SCENE(many_threads),
                  SCENE(api),    SCENE(forks),       SCENE(mappings),    SCENE(ends),
                  SCENE(idles),  SCENE(main_leaves), SCENE(huge_frame)};
    number = argc > 2 ? atol(argv[2]) : 0;
    for (int i = 0; argc > 1 && i < COUNT(scenes); i++) {
        if (strcmp(argv[1], scenes[i].name) == 0) {
            scenes[i].play();
            return 0;
        }
    }
    FAIL("no such scene");
}
