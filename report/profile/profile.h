/* The model: everything that was read, from however many inputs of whatever format.
 *
 *   process -> tick -> change -> stack -> location -> frame -> function
 *                                            `-> module
 *
 * Inputs add to it, symbols give its addresses frames, and the rest only reads it. Modules,
 * locations, functions and stacks are shared by all processes, so each is resolved once. Items
 * refer to each other by index. Every string belongs to `strings`, is never NULL, and is a user's
 * text. */
#ifndef PROFILE_PROFILE_H
#define PROFILE_PROFILE_H

#include "format/layout.h"
#include "format/records.h"
#include "format/shortage.h"
#include "format/vitals.h"
#include "report/base/strings.h"
#include "report/profile/amounts.h"

#include <math.h>

#define NONE UINT32_MAX

struct module {
    const char *path;
    const char *build_id; /* in hex */
    uint64_t file_size;   /* these three identify a file without a build id; 0 if unknown */
    int64_t modified;
    uint64_t fingerprint;
    uint64_t bias, start, end; /* where it was loaded in the first process that had it */
    bool is_program;
    bool addresses_are_file_offsets; /* as in other profilers' files; else they are the ELF's own */
    bool symbolized;
    size_t addresses_sought, addresses_unnamed; /* by symbolize(), so far */
};

/* Vague linkage is that of inline functions and templates, of which any module may have a copy. */
enum linkage { LINKAGE_UNKNOWN, LINKAGE_INTERNAL, LINKAGE_EXTERNAL, LINKAGE_VAGUE, LINKAGE_COUNT };

struct function {
    const char *name; /* plain: "createMemoryHog", "ns::Type::method", "libz.so.1+0x1a2b" */
    const char *file; /* that defines it */
    uint32_t line;    /* tells same-named functions of one file apart (anonymous ones); else 0 */
    uint32_t column;  /* likewise, in minified code; with no line, tells same-named files apart */
    uint32_t module;  /* or NONE */
    enum language language;
    enum linkage linkage;
    bool unnamed; /* no symbol was found, and the name is a module and an offset */
};

struct frame {
    uint32_t function;
    const char *file; /* of the call or allocation */
    uint32_t line, column;
};

/* An address or a name. Inlining gives one address several frames, the innermost first. */
struct location {
    uint32_t module;  /* or NONE */
    uint64_t address; /* within the call instruction, less the load bias; 0 for a name */
    uint32_t process; /* whose address this is, if it lies in no module (generated code); or NONE */
    uint32_t first_frame, frame_count; /* no frames until it is symbolized */
};

struct stack {
    const uint32_t *locations; /* leaf first */
    uint32_t depth;
    enum heap heap;
    unsigned flags; /* STACK_CUT, STACK_OTHER */
    const char *thread;
    const char *labels; /* key=value pairs, with LABEL_SEPARATOR between them */
    const char *type;   /* the allocated class, where a runtime gives it */
    bool is_chunk;      /* see chunks.h; found out later, so it tells no two stacks apart */
};

/* Some of a stack's allocations, or frees, in one tick. Imported differences can be negative. */
struct change {
    uint32_t stack;
    uint8_t heap;       /* an enum heap: the stack's, which is far away in memory */
    uint8_t kind;       /* CHANGE_ALLOCATED, or change_freed() */
    uint8_t size_class; /* these three only if the process has_sizes; see format/sizes.h */
    bool is_temporary : 1, has_mixed_sizes : 1;
    const struct amount *amount;
};

/* Of a stack's frees in one tick, those whose blocks come from an earlier cohort. */
struct birth {
    uint32_t stack;
    uint32_t cohort; /* for change_cohort(), in format/births.h */
    double freed;    /* the start of that tick */
    double bytes;
};

/* A look at a stack's pages; residence.h makes sense of them. The process's own say how many more
 * live bytes have been seen, and are resident. One from outside gives totals, which hold until a
 * sighting whose stack is NONE. */
struct sighting {
    double time;
    uint32_t stack;
    bool from_outside;
    double bytes, resident;
};

/* All times in the model are seconds since its process's start. */
struct tick {
    double start, end; /* its changes happened between these; the heap stood still outside ticks */
    size_t first_change, change_count;
    enum tick_cause cause;
};

struct pair {
    const char *key, *value;
};

/* An ARRAY with a name, so that it can be pointed to. */
struct pairs {
    struct pair *items;
    size_t count, capacity;
};

struct mark {
    double time;
    const char *name;
};

/* A request for memory that failed. format/shortage.h describes the fields. */
struct shortage {
    double time;
    enum shortage_kind kind;
    uint32_t stack; /* or NONE */
    double asked, limit, used, number, allocated;
};

/* How many processes the OOM killer ended after this one's last reading. */
struct oom_kills {
    enum { OOM_KILLS_UNKNOWN, OOM_KILLS_ON_HOST, OOM_KILLS_IN_CGROUP } where;
    uint32_t count;
    bool until_its_end; /* else until now */
};

enum process_state {
    PROCESS_RUNNING,
    PROCESS_ENDED,    /* see `ending`: ENDING_NONE means abruptly */
    PROCESS_SNAPSHOT, /* one moment: it has totals but no history */
};

/* What an input can answer. A recording has both. */
enum { HAS_ALLOC = 1, HAS_LIVE = 2 };

/* One input. Another profiler's file is a PROCESS_SNAPSHOT with one tick. */
struct process {
    const char *path;
    const char *format; /* "heapprof", "pprof", "folded", ... */
    const char *program;
    long pid;
    double start;    /* seconds since 1970; 0 if unknown */
    double duration; /* to its end, or to now while it runs */
    enum process_state state;
    struct ending ending;
    struct left_out_count left_out[LEFT_OUT_REASONS]; /* descendants that have no recording */
    unsigned has;
    bool unitless;       /* its values are counts of something, not bytes */
    bool without_counts; /* it gives bytes, but not how many objects they are */
    bool cut_short;
    bool has_sizes;     /* and knows which blocks were temporary */
    bool has_births;    /* a free that `births` does not list was born in its own cohort */
    double interval;    /* the largest mean distance between samples; 1 if exact, 0 if unknown */
    struct pairs facts; /* FACT_*; the command is one line, quoted as for a shell */
    struct pairs tags;
    struct pairs notes;
    ARRAY(struct tick) ticks; /* in order of time */
    ARRAY(struct change) changes;
    struct amounts amounts;      /* of the changes, and of `lost` */
    ARRAY(struct birth) births;  /* in order of `freed` */
    ARRAY(struct vitals) vitals; /* in order of time */
    ARRAY(struct mark) marks;
    ARRAY(struct sighting) sightings; /* in order of time */
    ARRAY(struct change) lost;        /* live blocks that nothing pointed to as it exited */
    ARRAY(uint32_t) numbered_stacks;  /* by the recording's own numbers; NONE for 0 */
    ARRAY(struct shortage) shortages; /* in order of time */
    struct oom_kills oom_kills;       /* only if it was killed, or ended abruptly */
};

struct warning {
    const char *message, *hint;
};

/* All zeros is an empty one. */
struct profile {
    struct strings strings;
    ARRAY(struct process) processes;
    ARRAY(struct module) modules;
    ARRAY(struct function) functions;
    ARRAY(struct frame) frames;
    ARRAY(struct location) locations;
    ARRAY(struct stack) stacks;
    ARRAY(struct warning) warnings;
    struct map module_index, function_index, location_index, warning_index;
    struct index stack_index;
    struct arena stack_locations;
};

/* These copy what they are given, take NULL for "", and return the index of an equal item if there
 * is one. A function is told by its name, file, line and column. */
uint32_t profile_add_module(struct profile *profile, struct module module);
uint32_t profile_add_function(struct profile *profile, struct function function);
uint32_t profile_add_stack(struct profile *profile, struct stack stack);
uint32_t profile_add_address(struct profile *profile, uint32_t module, uint64_t address,
                             uint32_t process);
uint32_t profile_add_named_location(struct profile *profile, const struct frame *frames,
                                    size_t count);

/* The same for a stack whose texts are the profile's already. */
uint32_t profile_add_owned_stack(struct profile *profile, struct stack stack);

/* Whether two of a profile's stacks agree in their heap, thread, labels and type. */
static inline bool is_same_context(const struct stack *a, const struct stack *b)
{
    return a->heap == b->heap && a->thread == b->thread && a->labels == b->labels &&
           a->type == b->type;
}

uint64_t hash_context(const struct stack *stack);

/* Gives a location its frames, in place of any that it had. */
void profile_set_frames(struct profile *profile, uint32_t location, const struct frame *frames,
                        size_t count);

/* The result moves when the next process is added. */
struct process *profile_add_process(struct profile *profile, const char *path, const char *format);

/* Appends a change, whose heap and amount it fills in. The caller counts it in a tick. */
static inline void process_add_change(const struct profile *profile, struct process *process,
                                      struct change change, struct amount amount)
{
    change.heap = profile->stacks.items[change.stack].heap;
    change.amount = amounts_share(&process->amounts, amount);
    array_push(&process->changes, change);
}

/* The copy has arrays of its own, but borrows the amounts. */
struct process process_copy(const struct process *process);

/* Frees what a process holds. Its stacks stay in the profile. */
void process_free(struct process *process);

/* Keeps a warning for the user, unless it has it already. `hint` may be NULL. */
void profile_warn(struct profile *profile, const char *hint, const char *format, ...)
    __attribute__((format(printf, 3, 4)));

/* These return NULL if there is no such key. */
const char *process_fact(const struct process *process, const char *key);
const char *process_tag(const struct process *process, const char *key);

/* Takes the next of a stack's labels from *labels. Returns false when there are no more. */
bool take_label(const char **labels, struct span *key, struct span *value);

void profile_free(struct profile *profile);

static inline bool is_collected(enum heap heap)
{
    return heap == HEAP_JS || heap == HEAP_JAVA;
}

/* Whether its blocks are freed one by one, and lie in memory that no mapping accounts for. */
static inline bool is_like_malloc(enum heap heap)
{
    return heap == HEAP_MALLOC || heap == HEAP_PYTHON;
}

/* What a change adds to the live figures: 1 times its amount for an allocation, -1 for a free. */
static inline double change_sign(const struct change *change)
{
    return change->kind == CHANGE_ALLOCATED ? 1 : -1;
}

/* The mean, in whole bytes. It is every block's size, unless the sizes are mixed. */
static inline double amount_block_size(const struct amount *amount)
{
    return amount->objects > 0 ? floor(amount->bytes / amount->objects + 0.5) : 0;
}

/* Whether `next` frees just what `change` allocates, as it does for most short-lived blocks. */
static inline bool change_is_undone_by(const struct change *change, const struct change *next)
{
    return next->stack == change->stack && next->amount == change->amount &&
           change->kind == CHANGE_ALLOCATED && next->kind != CHANGE_ALLOCATED;
}

/* For a loop over changes. The processor's own read-ahead falls behind on millions of them. */
static inline void prefetch_changes(const struct change *change)
{
    __builtin_prefetch(change + 64);
}

#endif
