#include "preload/stack/window.h"

#include "preload/base/sys.h"

enum { PAGE = SMALLEST_PAGE, PROBED_GAP_LIMIT = 64 * PAGE };

NOINLINE struct window window_widened(struct window window, uintptr_t address)
{
    uintptr_t page = address & ~(uintptr_t)(PAGE - 1);
    if (page >= window.end && page - window.end < PROBED_GAP_LIMIT) {
        while (window.end <= page && sys_is_readable(window.end))
            window.end += PAGE;
        if (page < window.end)
            return window;
    }
    return sys_is_readable(page) ? (struct window){page, page + PAGE} : (struct window){0, 0};
}
