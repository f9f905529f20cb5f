/* Every way out of a function undoes the same frame, so a search for any one of them gives its
 * size. The trap is a call that never returns, after which the path runs into other code. */
#include "preload/base/hash.h"
#include "preload/base/inherited.h"
#include "preload/stack/code.h"

/* Enough for an interpreter's main loop. Most searches end within a hundred instructions. */
enum { INSTRUCTION_LIMIT = 1 << 16, PENDING_LIMIT = 2048, SEEN_BITS = 17 };

struct search {
    struct path pending[PENDING_LIMIT]; /* a queue, so that near branches are tried first */
    unsigned taken, added;
    uintptr_t start;
    uint8_t seen[(1 << SEEN_BITS) / 8]; /* jumps and branches, by hash */
};

/* A path that has strayed has another stack pointer, and must not use up a true one's visit. */
static bool is_first_visit(struct search *search, const struct path *path)
{
    uint64_t sp = path->sp_is_lost ? 1 : (uint64_t)path->sp << 32;
    uint64_t key = hash_add(path->ip - search->start, sp);
    uint64_t bit = fibonacci_hash(key, SEEN_BITS);
    bool is_first = !(search->seen[bit / 8] & 1 << bit % 8);
    search->seen[bit / 8] |= 1 << bit % 8;
    return is_first;
}

static void postpone(struct search *search, struct path path, uintptr_t target)
{
    path.ip = target;
    if (search->added - search->taken < PENDING_LIMIT)
        search->pending[search->added++ % PENDING_LIMIT] = path;
}

static bool resume(struct search *search, struct path *path)
{
    if (search->taken == search->added)
        return false;
    *path = search->pending[search->taken++ % PENDING_LIMIT];
    return true;
}

/* On x86-64 the alignment rules out a switch's jump, and the return of the next function. */
static bool has_left_frame(const struct path *path)
{
    return !path->sp_is_lost && path->sp % STACK_ALIGNMENT == 0 && path->return_slot >= 0 &&
           path->return_slot < path->sp;
}

/* It is above the start once the first call's arguments have been popped. */
static bool is_within_frame(const struct path *path)
{
    return path->sp >= 0 && path->sp % STACK_ALIGNMENT == 0;
}

static struct recipe recipe_of(const struct path *path)
{
    bool restores_fp = path->fp_slot >= 0 && path->fp_slot < path->sp;
    return (struct recipe){
        .kind = RECIPE_INFERRED,
        .cfa_base = BASE_SP,
        .cfa_offset = path->sp,
        .return_base = BASE_CFA,
        .return_offset = path->return_slot - path->sp,
        .fp_base = restores_fp ? BASE_CFA : BASE_NONE,
        .fp_offset = restores_fp ? path->fp_slot - path->sp : 0,
    };
}

static struct recipe find_return(struct search *search, struct window code)
{
    struct path path = {.ip = search->start, .return_slot = NO_SLOT, .fp_slot = NO_SLOT};
    for (int count = 0; count < INSTRUCTION_LIMIT; count++) {
        const struct path before = path;
        uintptr_t target = 0;
        enum flow flow = code_execute(code, &path, &target);
        if (flow == FLOW_ON)
            continue;
        if ((flow == FLOW_RETURN || flow == FLOW_INDIRECT_JUMP) && has_left_frame(&path))
            return recipe_of(&path);
        if (flow == FLOW_FRAME_POINTER && !path.is_in_other_frame)
            return (struct recipe){.kind = RECIPE_FRAME_POINTER};
        /* What follows a switch's jump is mostly one of its cases. */
        if (flow == FLOW_INDIRECT_JUMP && is_within_frame(&before) && is_first_visit(search, &path))
            postpone(search, before, path.ip);
        if ((flow == FLOW_JUMP || flow == FLOW_BRANCH) && is_first_visit(search, &path)) {
            if (flow == FLOW_JUMP)
                path.ip = target;
            else
                postpone(search, path, target);
        } else if (!resume(search, &path)) {
            break;
        }
    }
    return (struct recipe){.kind = RECIPE_NONE};
}

COLD struct recipe code_infer_recipe(struct window code, uintptr_t return_address)
{
    struct search *search = map_inherited(sizeof *search);
    if (!search)
        return (struct recipe){.kind = RECIPE_NONE};
    search->start = return_address;
    struct recipe recipe = find_return(search, code);
    unmap_inherited(search, sizeof *search);
    return recipe;
}
