#include "preload/attach/pool_links.h"

#include "preload/base/sys.h"
#include "preload/entry/api.h"
#include "preload/host/image.h"
#include "preload/host/next.h"

#include <string.h>

static const char SIGNATURE[sizeof((struct pool_link *)0)->signature] = POOL_LINK_SIGNATURE;

/* Only the link has the signature and then either no calls or ours. */
static void set_within(uintptr_t start, uintptr_t end, const struct pool_calls *calls)
{
    uintptr_t page = sys_page_size(), readable_until = 0;
    for (uintptr_t at = (start + 7) & ~7UL; at + sizeof(struct pool_link) <= end; at += 8) {
        uintptr_t last = at + sizeof(struct pool_link) - 8;
        if (last >= readable_until) {
            readable_until = (last & -page) + page;
            if (!sys_is_readable(at) || !sys_is_readable(last)) {
                at = (at & -page) + page - 8;
                readable_until = 0;
                continue;
            }
        }
        struct pool_link *link = (struct pool_link *)at;
        if (link->signature[0] == SIGNATURE[0] &&
            memcmp(link->signature, SIGNATURE, sizeof SIGNATURE) == 0 &&
            link->calls == (calls ? NULL : &heapprof_api_pool_calls))
            STORE_RELAXED(link->calls, calls);
    }
}

/* The initialized data that stays writable, which lies behind the part that is relocated. */
static int set_in_module(struct dl_phdr_info *module, size_t size, void *calls)
{
    (void)size;
    const Elf64_Phdr *first = module->dlpi_phdr, *end = first + module->dlpi_phnum;
    uintptr_t relocated_end = 0;
    for (const Elf64_Phdr *segment = first; segment < end; segment++) {
        if (segment->p_type == PT_GNU_RELRO)
            relocated_end = segment->p_vaddr + segment->p_memsz;
    }
    for (const Elf64_Phdr *segment = first; segment < end; segment++) {
        if (segment->p_type == PT_LOAD && segment->p_flags & PF_W)
            set_within(module->dlpi_addr + GREATER(segment->p_vaddr, relocated_end),
                       module->dlpi_addr + segment->p_vaddr + segment->p_filesz, calls);
    }
    return 0;
}

void pool_links_set(bool is_linked)
{
    /* Not by its name, which every program would have to look up as it starts. */
    __typeof__(dl_iterate_phdr) *each_module = image_address_of(next.libc, "dl_iterate_phdr");
    each_module(set_in_module, is_linked ? (void *)&heapprof_api_pool_calls : NULL);
}
