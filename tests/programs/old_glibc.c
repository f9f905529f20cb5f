/* Preloaded, it makes this machine's glibc pass for an old one. */
#include <gnu/libc-version.h>

const char *gnu_get_libc_version(void)
{
    return "2.9";
}
