#include "preload/stack/unwind.h"

#include "preload/base/sys.h"
#include "preload/base/valgrind.h"
#include "preload/host/thread.h"
#include "preload/stack/libunwind.h"
#include "preload/stack/modules.h"
#include "preload/stack/recipes.h"
#include "preload/stack/scan.h"
#include "preload/stack/signal_frame.h"

/* How a caller was found, or why none was. */
enum step {
    STEP_BY_RULES,
    STEP_BY_FRAME_POINTER,
    STEP_BY_CODE,
    STEP_OVER_GAP,
    STEP_AT_ROOT,
    STEP_FAILED,
};

struct walk {
    struct stack *stack;
    struct registers at;
    struct window window;
    frame_t *next, *end;
    unsigned module;
    enum step last_step;
    uintptr_t signal_frame; /* if the present frame was interrupted */
    bool owes_gap;          /* at the end of the present run of frames without tables */
    bool has_scanned;       /* and so may have strayed onto another stack */
    struct libunwind_place libunwind;
};

static bool runtime_has_generated_code;

/* One RECIPE_CALL, unless it would read beyond `room` bytes from `start`. */
static inline __attribute__((always_inline, no_sanitize("address", "thread"))) bool
follow_call(struct registers *at, packed_recipe recipe, uintptr_t start, uintptr_t room,
            frame_t *frame)
{
    uintptr_t base = packed_field(recipe, PACKED_CFA_BASE) == BASE_SP ? at->sp : at->fp;
    uintptr_t cfa = base + packed_offset(recipe, PACKED_CFA_WORDS);
    uintptr_t saved_ip = cfa + packed_offset(recipe, PACKED_RETURN_WORDS);
    if (unlikely(saved_ip - start >= room))
        return false;
    if (packed_field(recipe, PACKED_FP_BASE) != BASE_NONE) {
        uintptr_t saved_fp = cfa + packed_offset(recipe, PACKED_FP_WORDS);
        if (unlikely(saved_fp - start >= room))
            return false;
        at->fp = *(const uintptr_t *)saved_fp;
    }
    *frame = (recipe & PACKED_MODULE) | at->ip;
    at->ip = without_signature(*(const uintptr_t *)saved_ip);
    at->sp = cfa;
    return true;
}

/* The hot loop. Follows ordinary calls for as long as their recipes are kept, lead into `module` or
 * a permanent one, and read within the window. Returns the end of the frames that it added. */
static NOINLINE __attribute__((no_sanitize("address", "thread"))) frame_t *
follow_calls(struct registers *from, unsigned module, struct window window, frame_t *next,
             const frame_t *end)
{
    struct registers at = *from;
    uintptr_t room = window.end - window.start;
    room -= LESSER(room, WORD - 1);
    const struct recipe_table table = recipe_table();
    while (likely(next != end)) {
        const uintptr_t ip = at.ip;
        packed_recipe recipe = recipe_recall(table, ip);
        if (unlikely(!(recipe & PACKED_IS_PLAIN)) &&
            (packed_field(recipe, PACKED_KIND) != RECIPE_CALL ||
             packed_field(recipe, PACKED_MODULE) != module))
            break;
        if (unlikely(!follow_call(&at, recipe, window.start, room, next)))
            break;
        next++;
        if (likely(at.ip != ip))
            continue;
        /* A recursion uses one recipe again and again. Without the barrier, gcc would keep every
         * frame's unpacked fields for it, on the stack. */
        __asm__("" : "+r"(recipe));
        while (at.ip == ip && next != end && follow_call(&at, recipe, window.start, room, next))
            next++;
    }
    *from = at;
    return next;
}

/* A thread or a fiber starts with a frame pointer of 0, in a frame that no call made. */
static bool is_root(const struct walk *walk)
{
    const struct module *module = module_numbered(walk->module);
    return walk->module == NO_MODULE || module->bias == _r_debug.r_ldbase ||
           !code_follows_call(module->code, walk->at.ip);
}

static enum step step_by_search(struct walk *walk, struct recipe recipe)
{
    if (recipe.kind == RECIPE_NONE && walk->at.fp == 0 && !walk->signal_frame && is_root(walk))
        return STEP_AT_ROOT;
    if (walk->module == NO_MODULE && LOAD_RELAXED(runtime_has_generated_code))
        return STEP_FAILED;
    /* The frame pointer may be that of a caller further up, unless the code on either side keeps
     * one too. Then it only shows how far to scan. */
    struct registers caller = walk->at;
    bool has_record = step_by_frame_pointer(&caller, &walk->window) && is_return_address(&caller);
    bool is_own =
        has_record && (walk->last_step == STEP_BY_FRAME_POINTER || !is_in_a_module(caller.ip - 1));
    if (!is_own && step_by_scan(&walk->at, has_record ? walk->at.fp : UINTPTR_MAX, &walk->window,
                                &walk->stack->in_signal_handler))
        return STEP_OVER_GAP;
    if (!has_record)
        return STEP_FAILED;
    walk->at = caller;
    walk->owes_gap |= !is_own;
    return STEP_BY_FRAME_POINTER;
}

static enum step step_by_inferred_recipe(struct walk *walk, struct recipe recipe)
{
    struct registers caller = walk->at;
    uintptr_t saved_fp = walk->at.sp + recipe.cfa_offset + recipe.fp_offset;
    bool keeps_frame_pointer = recipe.fp_base == BASE_CFA && saved_fp == walk->at.fp;
    if (!step_by_recipe(&caller, recipe, &walk->window) ||
        !(keeps_frame_pointer || is_return_address(&caller)))
        return step_by_search(walk, recipe);
    walk->at = caller;
    return keeps_frame_pointer ? STEP_BY_FRAME_POINTER : STEP_BY_CODE;
}

static enum step step_to_caller(struct walk *walk, struct recipe recipe)
{
    struct registers *at = &walk->at;
    switch (recipe.kind) {
    case RECIPE_OUTERMOST:
        return STEP_AT_ROOT;
    case RECIPE_INFERRED:
        return step_by_inferred_recipe(walk, recipe);
    case RECIPE_NONE:
    case RECIPE_FRAME_POINTER:
        if ((recipe.kind == RECIPE_FRAME_POINTER || walk->module == NO_MODULE) &&
            step_by_frame_pointer(at, &walk->window))
            return STEP_BY_FRAME_POINTER;
        break;
    case RECIPE_COMPLEX:
        if (step_by_libunwind(at, &walk->libunwind))
            return STEP_BY_RULES;
        break;
    default:
        if (step_by_recipe(at, recipe, &walk->window) ||
            step_by_link_register(at, recipe, walk->signal_frame, &walk->window))
            return STEP_BY_RULES;
    }
    return step_by_search(walk, recipe);
}

static bool has_rules(struct recipe recipe)
{
    return recipe.kind != RECIPE_NONE && recipe.kind < RECIPE_INFERRED;
}

static unsigned reason_for_cut(struct recipe recipe)
{
    return !has_rules(recipe)              ? STACK_NO_TABLES
           : recipe.kind == RECIPE_COMPLEX ? STACK_COMPLEX_RULES
                                           : STACK_WRONG_RULES;
}

/* The mark needs a frame on each side. */
static void mark_gap(struct walk *walk)
{
    if (walk->next > walk->stack->frames && walk->end - walk->next > 1)
        *walk->next++ = GAP_FRAME;
    walk->owes_gap = false;
}

/* Adds the present frame, unless it is the profiler's, and moves to its caller. */
static void take_frame(struct walk *walk, struct recipe recipe)
{
    struct stack *stack = walk->stack;
    const struct registers here = walk->at;
    walk->last_step = step_to_caller(walk, recipe);
    walk->owes_gap |= walk->last_step == STEP_BY_CODE;
    walk->has_scanned |= walk->last_step == STEP_OVER_GAP;
    if (!module_numbered(walk->module)->is_profiler) {
        bool is_generated = walk->module == NO_MODULE && recipe.kind == RECIPE_NONE;
        if (is_generated || walk->last_step == STEP_BY_FRAME_POINTER)
            stack->guesses[stack->guess_count++] =
                (struct guess){walk->next - stack->frames, here.fp};
        *walk->next++ = frame_of(walk->module, here.ip);
    }
    /* An interrupted address is that of an instruction, not of the one after. */
    bool is_signal = recipe.kind == RECIPE_SIGNAL;
    walk->signal_frame = is_signal ? here.sp : 0;
    walk->at.ip += is_signal && walk->last_step == STEP_BY_RULES;
    stack->in_signal_handler |= is_signal;
}

static void walk_to_the_end(struct walk *walk)
{
    struct recipe recipe = {.kind = RECIPE_CALL};
    for (int steps = 0; steps < 2 * STACK_DEPTH_LIMIT && walk->last_step < STEP_AT_ROOT &&
                        walk->next < walk->end && is_code_address(walk->at.ip);
         steps++) {
        recipe = recipe_for(walk->at.ip, &walk->module);
        if (walk->module == NO_MODULE)
            recognize_stray_sigreturn(&walk->at, &recipe);
        if (walk->last_step == STEP_BY_FRAME_POINTER)
            recover_sp(&walk->at, recipe);
        if (walk->last_step == STEP_OVER_GAP ||
            (walk->owes_gap && (has_rules(recipe) || walk->module == NO_MODULE)))
            mark_gap(walk);
        const frame_t *first = walk->next;
        if (recipe.kind == RECIPE_CALL && !module_numbered(walk->module)->is_profiler)
            walk->next = follow_calls(&walk->at, walk->module, walk->window, walk->next, walk->end);
        if (walk->next == first) {
            take_frame(walk, recipe);
        } else {
            walk->last_step = STEP_BY_RULES;
            walk->signal_frame = 0;
        }
    }
    if (walk->last_step == STEP_AT_ROOT && recipe.kind == RECIPE_OUTERMOST && !walk->has_scanned) {
        /* So this is the thread's own stack, which stays mapped. A fiber's may not. */
        this_thread.readable_start = walk->window.start;
        this_thread.readable_end = walk->window.end;
    } else if (walk->last_step != STEP_AT_ROOT && walk->at.ip != 0) {
        walk->stack->flags |= STACK_CUT | (walk->next < walk->end ? reason_for_cut(recipe) : 0);
    }
}

/* Without rules, a walk looks at words that the program never set. */
static NOINLINE frame_t *walk_carefully(struct stack *stack, struct registers at,
                                        struct window window, frame_t *next)
{
    struct walk walk; /* not cleared as a whole, for libunwind's many registers */
    memset(&walk, 0, offsetof(struct walk, libunwind.values));
    walk.stack = stack;
    walk.at = at;
    walk.window = window;
    walk.next = next;
    walk.end = stack->frames + STACK_DEPTH_LIMIT;
    valgrind_pause_reports();
    walk_to_the_end(&walk);
    valgrind_mark_defined(stack, sizeof *stack);
    valgrind_resume_reports();
    return walk.next;
}

NOINLINE void unwind_from(struct stack *stack, struct registers at)
{
    at.ip = without_signature(at.ip);
    struct window window = {this_thread.readable_start, this_thread.readable_end};
    if (!window_holds(window, at.sp))
        window.start = window.end = at.sp & ~(uintptr_t)(SMALLEST_PAGE - 1);

    /* An ordinary stack is calls alone, up to a first frame that says so. */
    frame_t *end = stack->frames + STACK_DEPTH_LIMIT;
    frame_t *next = follow_calls(&at, NO_MODULE, window, stack->frames, end);
    packed_recipe last = recipe_recall(recipe_table(), at.ip);
    if (packed_field(last, PACKED_KIND) == RECIPE_OUTERMOST &&
        module_numbered(packed_field(last, PACKED_MODULE))->permanent && next < end)
        *next++ = frame_of(packed_field(last, PACKED_MODULE), at.ip);
    else
        next = walk_carefully(stack, at, window, next);
    stack->depth = next - stack->frames;
}

void unwinder_leave_generated_code(void)
{
    STORE_RELAXED(runtime_has_generated_code, true);
}

void unwinder_release(void)
{
    recipes_release();
    stacks_release();
}
