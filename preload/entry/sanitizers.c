/* AddressSanitizer, as a shared library, refuses to run unless it was loaded first, for fear of
 * missing calls. It misses none behind this library, which passes them all on. */
#include "format/text.h"
#include "preload/host/image.h"
#include "preload/host/next.h"

#define DEFAULT_OPTIONS "__asan_default_options"

EXPORT const char *asan_default_options(void) __asm__(DEFAULT_OPTIONS);

/* Adds to the options of the definition that it displaces. */
const char *asan_default_options(void)
{
    static char buffer[1024];
    struct fixed_text options = fixed_text_in(buffer, sizeof buffer);
    append(&options, "verify_asan_link_order=0:");
    resolved_next();
    const char *(*displaced)(void) =
        image_address_of(image_defining(own_image(), DEFAULT_OPTIONS), DEFAULT_OPTIONS);
    append(&options, displaced ? displaced() : "");
    return buffer;
}
