/* A small service with something for each part of the page. Usage: storefront [SECONDS [LEAK]]
 *   load_catalog      48 MiB at start-up, through a wrapper
 *   map_index         a 64 MiB mapping
 *   cache_thumbnail   grows to 32 MiB, then evicts; on the thread "images"
 *   render_template   short-lived, by three routes
 *   build_export      96 MiB between the marks "export" and "exported"
 *   remember_session  leaks LEAK times 96 MiB, evenly over the run */
#include <heapprof.h>
#include <pthread.h>
#include <stdlib.h>
#include <sys/mman.h>
#include <time.h>

#define SITE __attribute__((noinline, noclone)) static void
#define NO_TAIL_CALL() __asm__ volatile("")

enum { KIB = 1024, MIB = KIB * KIB, REQUESTS = 768, THUMBNAILS = 512, EXPORT_ROWS = 1536 };

static void *volatile sink;
static struct timespec pause_time;
static int leak_factor = 1;

__attribute__((noinline)) static void *xmalloc(size_t size)
{
    void *block = malloc(size);
    if (!block)
        abort();
    sink = memset(block, 1, size);
    return block;
}

SITE load_catalog(void)
{
    for (int i = 0; i < 768; i++)
        sink = xmalloc(64 * KIB);
}

SITE map_index(void)
{
    sink = mmap(NULL, 64 * MIB, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
}

SITE cache_thumbnail(int number)
{
    static void *cache[THUMBNAILS];
    void **slot = &cache[number % THUMBNAILS];
    free(*slot);
    *slot = xmalloc(64 * KIB);
}

SITE decode_image(int number)
{
    free(sink = malloc(48 * KIB));
    cache_thumbnail(number);
    NO_TAIL_CALL();
}

static void *serve_images(void *unused)
{
    pthread_setname_np(pthread_self(), "images");
    for (int i = 0; i < REQUESTS; i++) {
        decode_image(2 * i);
        decode_image(2 * i + 1);
        nanosleep(&pause_time, NULL);
    }
    return unused;
}

SITE render_template(int fragments)
{
    for (int i = 0; i < fragments; i++)
        free(sink = malloc(8 * KIB));
}

SITE parse_json(int fields)
{
    for (int i = 0; i < fields; i++)
        free(sink = malloc(2 * KIB));
}

SITE remember_session(void)
{
    for (int i = 0; i < 32 * leak_factor; i++) {
        char *session = malloc(4 * KIB);
        if (session)
            sink = memset(session, 1, 4 * KIB);
    }
}

SITE authenticate(void)
{
    parse_json(8);
    remember_session();
    NO_TAIL_CALL();
}

SITE show_product(void)
{
    render_template(48);
    NO_TAIL_CALL();
}

SITE search_products(void)
{
    parse_json(96);
    render_template(32);
    NO_TAIL_CALL();
}

SITE show_cart(void)
{
    parse_json(32);
    render_template(16);
    NO_TAIL_CALL();
}

SITE handle_request(int request)
{
    static void (*const routes[])(void) = {show_product, search_products, show_cart};
    authenticate();
    routes[request % 3]();
    NO_TAIL_CALL();
}

SITE build_export(int request)
{
    enum { FIRST = REQUESTS / 2, STEPS = 96, PER_STEP = EXPORT_ROWS / STEPS };
    static void *rows[EXPORT_ROWS];
    int step = request - FIRST;
    if (step == 0)
        heapprof_mark("export");
    for (int i = 0; step >= 0 && step < STEPS && i < PER_STEP; i++)
        rows[step * PER_STEP + i] = xmalloc(64 * KIB);
    if (step != STEPS)
        return;
    heapprof_mark("exported");
    for (int i = 0; i < EXPORT_ROWS; i++)
        free(rows[i]);
}

int main(int argc, char **argv)
{
    long pause_ns = (long)((argc > 1 ? atof(argv[1]) : 1) * 1e9 / REQUESTS);
    pause_time = (struct timespec){pause_ns / 1000000000, pause_ns % 1000000000};
    leak_factor = argc > 2 ? atoi(argv[2]) : 1;
    load_catalog();
    map_index();
    heapprof_mark("ready");
    pthread_t images;
    pthread_create(&images, NULL, serve_images, NULL);
    for (int request = 0; request < REQUESTS; request++) {
        handle_request(request);
        build_export(request);
        nanosleep(&pause_time, NULL);
    }
    return pthread_join(images, NULL);
}
