#include "preload/host/next.h"

#include "preload/base/sys.h"
#include "preload/host/image.h"

#ifdef __x86_64__
#define VDSO_CLOCK "__vdso_clock_gettime"
#else
#define VDSO_CLOCK "__kernel_clock_gettime"
#endif

static void first_free(void *block)
{
    resolved_next()->free(block);
}

struct next next = {.free = first_free};

/* libc precedes us if the program was linked with this library instead of preloading it. */
static const struct link_map *provider(const char *name)
{
    const struct link_map *image = image_defining(own_image(), name);
    return image ? image : image_defining(NULL, name);
}

/* There is only one thread yet, since starting another allocates. */
COLD void next_resolve(void)
{
    images_start();
#define RESOLVE(name) next.name = image_address_of(provider(#name), #name);
    NEXT_FUNCTIONS(RESOLVE)
    sys_fast_clock = image_address_of(image_defining(NULL, VDSO_CLOCK), VDSO_CLOCK);
    next.libc = provider("gnu_get_libc_version");
    next.allocator = provider("malloc");
}
