/* libunwind gets a namespace of its own, with its own libc, so the host sees neither its sonames
 * nor its _Unwind_ functions. It is driven as for another process: it reads memory and finds tables
 * only through the functions here, so it takes no loader lock, and has no cache to outlive a
 * library. */
#include "preload/stack/libunwind.h"

#include "preload/base/lock.h"
#include "preload/host/image.h"
#include "preload/host/redirect.h"
#include "preload/stack/cfi_entry.h"
#include "preload/stack/modules.h"

#include <dlfcn.h>
#include <gnu/lib-names.h>
#include <libunwind.h>

#ifdef __x86_64__
#define SONAME "libunwind-x86_64.so.8"
enum { IP = UNW_X86_64_RIP, SP = UNW_X86_64_RSP, FP = UNW_X86_64_RBP };

static inline __attribute__((always_inline)) void take_registers(struct libunwind_place *place)
{
    __asm__ volatile("mov %%rbx, 3*8(%0); mov %%rbp, 6*8(%0); mov %%rsp, 7*8(%0);"
                     "mov %%r12, 12*8(%0); mov %%r13, 13*8(%0); mov %%r14, 14*8(%0);"
                     "mov %%r15, 15*8(%0); lea 0(%%rip), %%rax; mov %%rax, 16*8(%0)"
                     :
                     : "D"(place->values)
                     : "rax", "memory");
    place->known = 1 << 3 | 1 << FP | 1 << SP | 0xf << 12 | 1 << IP;
}
#else
#define SONAME "libunwind-aarch64.so.8"
enum { IP = UNW_AARCH64_PC, SP = UNW_AARCH64_SP, FP = UNW_AARCH64_X29 };

static inline __attribute__((always_inline)) void take_registers(struct libunwind_place *place)
{
    __asm__ volatile("stp x19, x20, [%0, 19*8]; stp x21, x22, [%0, 21*8];"
                     "stp x23, x24, [%0, 23*8]; stp x25, x26, [%0, 25*8];"
                     "stp x27, x28, [%0, 27*8]; stp x29, x30, [%0, 29*8];"
                     "mov x9, sp; adr x10, .; stp x9, x10, [%0, 31*8]"
                     :
                     : "r"(place->values)
                     : "x9", "x10", "memory");
    place->known = (1ULL << (IP + 1)) - (1ULL << 19);
}
#endif

_Static_assert((int)IP < LIBUNWIND_REGISTERS, "the last register fits");

#define QUOTED(name) #name
#define SYMBOL(name) QUOTED(name)

/* The last is exported for libunwind-ptrace, and is in no public header. */
static struct {
    __typeof__(unw_create_addr_space) *create_addr_space;
    __typeof__(unw_init_remote) *init_remote;
    __typeof__(unw_step) *step;
    __typeof__(unw_get_reg) *get_reg;
    int (*search_unwind_table)(unw_addr_space_t, unw_word_t, unw_dyn_info_t *, unw_proc_info_t *,
                               int, void *);
} api;

static unw_addr_space_t space; /* NULL unless it is ready */

/* Its own mutexes would wait for ever on a thread that was stopped, or left behind by fork. */
static struct lock lock;

struct request {
    struct libunwind_place from;
    struct window tables, elsewhere;
};

static int find_proc_info(unw_addr_space_t in, unw_word_t ip, unw_proc_info_t *info, int with_rules,
                          void *request)
{
    const struct module *module = module_numbered(module_holding(ip));
    struct span rows = cfi_index_rows(module->unwind_index);
    unw_dyn_info_t table = {
        .start_ip = module->start,
        .end_ip = module->end,
        .format = UNW_INFO_FORMAT_REMOTE_TABLE,
        .u.rti = {.segbase = (uintptr_t)module->unwind_index,
                  .table_data = (uintptr_t)rows.start,
                  .table_len = rows.size / WORD},
    };
    ((struct request *)request)->tables = module->tables;
    /* After UNW_ENOINFO it would guess, which the caller does better. */
    bool found =
        rows.size && api.search_unwind_table(in, ip, &table, info, with_rules, request) == 0;
    return found ? 0 : -UNW_EINVAL;
}

static void put_unwind_info(unw_addr_space_t in, unw_proc_info_t *info, void *request)
{
    (void)in, (void)info, (void)request;
}

/* NOLINTNEXTLINE(readability-non-const-parameter): the type is libunwind's */
static int get_dyn_info_list_addr(unw_addr_space_t in, unw_word_t *address, void *request)
{
    (void)in, (void)address, (void)request;
    return -UNW_ENOINFO;
}

static int access_mem(unw_addr_space_t in, unw_word_t address, unw_word_t *value, int write,
                      void *argument)
{
    (void)in;
    struct request *request = argument;
    struct window *window =
        window_holds(request->tables, address) ? &request->tables : &request->elsewhere;
    return !write && window_load(window, address, value) ? 0 : -UNW_EINVAL;
}

static int access_reg(unw_addr_space_t in, unw_regnum_t reg, unw_word_t *value, int write,
                      void *request)
{
    (void)in;
    const struct libunwind_place *from = &((struct request *)request)->from;
    if (write || (unsigned)reg > IP || !(from->known >> reg & 1))
        return -UNW_EBADREG;
    /* It takes a first frame's address as it is, and a call can be the last of its function. */
    *value = from->values[reg] - (reg == IP);
    return 0;
}

static bool step(struct libunwind_place *place, struct request *request)
{
    static unw_cursor_t cursor;
    request->from = *place;
    if (api.init_remote(&cursor, space, request) != 0 || api.step(&cursor) <= 0)
        return false;
    place->known = 0;
    for (int reg = 0; reg <= IP; reg++) {
        if (api.get_reg(&cursor, reg == IP ? UNW_REG_IP : reg, &place->values[reg]) == 0)
            place->known |= 1ULL << reg;
    }
    place->values[IP] = without_signature(place->values[IP]);
    return true;
}

/* An interrupted frame's address is one more in `at`. */
static bool is_at(const struct libunwind_place *place, const struct registers *at)
{
    return place->values[SP] == at->sp && at->ip - place->values[IP] <= 1;
}

/* The frame's other registers are wherever its callees saved them, so libunwind follows those too.
 * If it cannot, the rules may still need no more than our three. */
static NOINLINE void catch_up(struct libunwind_place *place, const struct registers *at,
                              struct request *request)
{
    if (!place->known)
        take_registers(place);
    for (int steps = 0; !is_at(place, at); steps++) {
        if (steps == 2 * STACK_DEPTH_LIMIT || !step(place, request)) {
            place->known = 0;
            break;
        }
    }
    place->known |= 1ULL << IP | 1ULL << SP | 1ULL << FP;
    place->values[IP] = at->ip;
    place->values[SP] = at->sp;
    place->values[FP] = at->fp;
}

COLD bool step_by_libunwind(struct registers *at, struct libunwind_place *place)
{
    if (!__atomic_load_n(&space, __ATOMIC_ACQUIRE) || !lock_acquire(&lock))
        return false;
    struct request request = {0};
    catch_up(place, at, &request);
    bool stepped = step(place, &request);
    lock_release(&lock);
    if (stepped)
        *at = (struct registers){place->values[IP], place->values[SP], place->values[FP]};
    return stepped;
}

void libunwind_forked(void)
{
    if (lock.state != LOCK_FREE)
        space = NULL;
}

static int refuse(void)
{
    return -1;
}

/* Its start-up opens a pipe and calls mincore, to check reads that it does not make here. Its
 * signal masks guard against a re-entry that the profiler already rules out. */
static const struct link_map *load_apart(void)
{
    static void *unused;
    static const struct redirection refused[] = {
        {"pipe2", refuse, &unused}, {"mincore", refuse, &unused}, {"sigprocmask", refuse, &unused}};
    struct link_map *image;
    Lmid_t namespace;
    void *libc = dlmopen(LM_ID_NEWLM, LIBC_SO, RTLD_NOW);
    if (!libc || dlinfo(libc, RTLD_DI_LMID, &namespace) || dlinfo(libc, RTLD_DI_LINKMAP, &image))
        return NULL;
    redirect(image, refused, COUNT_OF(refused));
    bool is_tamed = image_address_of(image, "pipe2") == (void *)refuse;
    void *library = is_tamed ? dlmopen(namespace, SONAME, RTLD_NOW) : NULL;
    if (library && dlinfo(library, RTLD_DI_LINKMAP, &image) == 0)
        return image;
    dlclose(libc);
    return NULL;
}

bool libunwind_load(void)
{
    static unw_accessors_t accessors = {
        .find_proc_info = find_proc_info,
        .put_unwind_info = put_unwind_info,
        .get_dyn_info_list_addr = get_dyn_info_list_addr,
        .access_mem = access_mem,
        .access_reg = access_reg,
    };
    const struct link_map *image = load_apart();
    dlerror(); /* so that the host does not find ours */
    api.create_addr_space = image_address_of(image, SYMBOL(unw_create_addr_space));
    api.init_remote = image_address_of(image, SYMBOL(unw_init_remote));
    api.step = image_address_of(image, SYMBOL(unw_step));
    api.get_reg = image_address_of(image, SYMBOL(unw_get_reg));
    api.search_unwind_table = image_address_of(image, SYMBOL(UNW_OBJ(dwarf_search_unwind_table)));
    if (!api.create_addr_space || !api.init_remote || !api.step || !api.get_reg ||
        !api.search_unwind_table)
        return false;
    __atomic_store_n(&space, api.create_addr_space(&accessors, 0), __ATOMIC_RELEASE);
    return space != NULL;
}
