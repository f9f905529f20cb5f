/* Hooks an allocator that is linked into the executable, before the program's own code runs, by the
 * plan that `heapprof run` has made for that file. See format/hooks.h. */
#include "preload/attach/plan.h"

#include "format/hooks.h"
#include "preload/attach/wrappers.h"
#include "preload/base/pages.h"
#include "preload/base/sys.h"
#include "preload/host/environment.h"
#include "preload/host/image.h"
#include "preload/record/recorder.h"
#include "preload/stack/modules.h"
#include "preload/track/allocator.h"
#include "preload/track/profiler.h"

#include <string.h>

static bool take_hex(const char **text, void *bytes, size_t size)
{
    static const char digits[] = "0123456789abcdef";
    if (strspn(*text, digits) < 2 * size)
        return false;
    for (uint8_t *byte = bytes; byte < (uint8_t *)bytes + size; byte++, *text += 2)
        *byte = (strchr(digits, (*text)[0]) - digits) << 4 | (strchr(digits, (*text)[1]) - digits);
    return true;
}

static bool make_area(uintptr_t area, const char *text, size_t size)
{
    long mapped = SYS(SYS_mmap, area, HOOK_AREA_SIZE, PROT_READ | PROT_WRITE,
                      MAP_PRIVATE | MAP_ANONYMOUS, -1);
    if (sys_failed(mapped))
        return false;
    if ((uintptr_t)mapped == area && size <= HOOK_AREA_SIZE &&
        take_hex(&text, (void *)area, size)) {
        *(struct hook_targets *)area = wrappers_targets();
        if (SYS(SYS_mprotect, area, HOOK_AREA_SIZE, PROT_READ | PROT_EXEC) == 0)
            return true;
    }
    SYS(SYS_munmap, mapped, HOOK_AREA_SIZE);
    return false;
}

/* The code stays executable throughout, since an allocator may have started a thread. */
static bool write_jumps(const struct hook *hooks, size_t count, uintptr_t bias)
{
    uintptr_t start = UINTPTR_MAX, end = 0;
    for (const struct hook *hook = hooks; hook < hooks + count; hook++) {
        uintptr_t entry = bias + hook->entry;
        if (!sys_is_readable(entry) || memcmp((void *)entry, hook->original, JUMP_SIZE) != 0)
            return false;
        start = LESSER(start, entry & ~(sys_page_size() - 1));
        end = GREATER(end, entry + JUMP_SIZE);
    }
    if (SYS(SYS_mprotect, start, end - start, PROT_READ | PROT_WRITE | PROT_EXEC) != 0)
        return false;
    for (const struct hook *hook = hooks; hook < hooks + count; hook++)
        hook_jump(hook, (uint8_t *)(bias + hook->entry));
    SYS(SYS_mprotect, start, end - start, PROT_READ | PROT_EXEC);
    return true;
}

static COLD bool follow_plan(const char *text)
{
    static struct hook_plan plan;
    struct stat program;
    if (!take_hex(&text, &plan, sizeof plan) || plan.hook_count > HOOK_LIMIT ||
        !sys_stat(program_path(), &program) ||
        !is_same_file(&program, (struct file_identity){plan.device, plan.inode}))
        return false;
    uintptr_t bias = image_after(NULL)->l_addr;
    size_t size = plan.hook_count * sizeof(struct hook);
    struct hook *hooks = pages_get(size);
    bool is_done = hooks && take_hex(&text, hooks, size) &&
                   make_area(bias + plan.area, text, plan.code_size) &&
                   write_jumps(hooks, plan.hook_count, bias);
    pages_release(hooks, size);
    if (is_done)
        allocator_is_linked_in(&plan.allocator);
    return is_done;
}

void note_own_malloc(void)
{
    if (image_symbol(image_after(NULL), "malloc"))
        recorder_note(
            NOTE_OWN_MALLOC,
            "This program has its own malloc linked into it, and what that allocates was not "
            "seen. If it is jemalloc, tcmalloc or mimalloc and has its symbols, heapprof run "
            "and heapprof attach see it. Otherwise link it as a shared library, or look at "
            "--heap mmap.");
}

/* After the constructor of entry/lifecycle.c. */
__attribute__((constructor(102))) static void hook_linked_allocator(void)
{
    const char *plan = own_image_came_late() ? NULL : host_variable(PLAN_VARIABLE);
    bool has_own_malloc = image_symbol(image_after(NULL), "malloc");
    struct visit visit;
    if ((!plan && !has_own_malloc) || !profiler_enter(&visit))
        return;
    if (!(plan && follow_plan(plan)))
        note_own_malloc();
    profiler_leave(&visit);
}
