#include "report/analysis/growth/account.h"

#include "report/analysis/growth/mappings.h"
#include "report/analysis/process/limit.h"
#include "report/analysis/process/residency.h"

#include <math.h>
#include <sys/param.h>

/* glibc's header and rounding for each block, and the most that any allocator's size classes add.
 */
static const double BYTES_PER_BLOCK = 16, SIZE_CLASS_WASTE = 0.25;

static const double LARGEST_USUAL_STACK = 1 << 20; /* resident */

/* In seconds. A busy process takes a reading each second. */
static const double LONGEST_GAP = 2;

/* `mapped` is of the mappings, and the rest of the malloc, python and pool heaps, without chunks.
 */
struct holdings {
    struct estimate live, peak;
    double doubt, freed;
    double mapped;
    double pooled, most_pooled;
};

static void add_tick(const struct profile *profile, const struct process *process,
                     const struct tick *tick, struct holdings *heap)
{
    for (size_t i = 0; i < tick->change_count; i++) {
        const struct change *change = &process->changes.items[tick->first_change + i];
        enum heap kind = change->heap;
        double sign = change_sign(change);
        heap->mapped += kind == HEAP_MMAP ? sign * change->amount->bytes : 0;
        if (!(is_like_malloc(kind) || kind == HEAP_POOL) ||
            profile->stacks.items[change->stack].is_chunk)
            continue;
        heap->pooled += kind == HEAP_POOL ? sign * change->amount->bytes : 0;
        heap->live.value +=
            sign * (change->amount->bytes + BYTES_PER_BLOCK * change->amount->objects);
        heap->live.variance += sign * change->amount->bytes_variance;
        heap->freed += sign < 0 ? change->amount->bytes : 0;
    }
    if (heap->live.value > heap->peak.value)
        heap->peak = heap->live;
    heap->most_pooled = fmax(heap->most_pooled, heap->pooled);
}

/* The holdings on either side of the last tick that has begun. */
struct replay {
    size_t ticks;
    struct holdings before, after;
};

/* A reading within a tick goes with the nearer of its ends. */
static struct holdings holdings_at(const struct profile *profile, const struct process *process,
                                   struct replay *replay, double time)
{
    const struct tick *ticks = process->ticks.items;
    time += 1e-6;
    while (replay->ticks < process->ticks.count && ticks[replay->ticks].start <= time) {
        replay->before = replay->after;
        add_tick(profile, process, &ticks[replay->ticks++], &replay->after);
    }
    if (replay->ticks == 0 || ticks[replay->ticks - 1].end <= time)
        return replay->after;
    const struct tick *tick = &ticks[replay->ticks - 1];
    struct holdings nearer = (tick->start + tick->end) / 2 > time ? replay->before : replay->after;
    nearer.doubt = replay->after.peak.value - replay->before.peak.value;
    return nearer;
}

static double counted(const struct account *account, const struct vitals *vitals)
{
    return vital_or(vitals, VITAL_RESIDENT_ANONYMOUS, NAN) +
           vital_or(vitals, VITAL_RESIDENT_SHARED, 0) + vital_or(vitals, VITAL_SWAPPED, 0) -
           account->profiler - account->lazily_freed;
}

static void add_reading(struct account *account, const struct run *run, double time,
                        const struct vitals *vitals, const struct holdings *heap)
{
    double last = account->balances.count ? account->clocks.time.to : time;
    if (!vitals_has(vitals, VITAL_RESIDENT_ANONYMOUS) || (account->balances.count && time <= last))
        return;
    if (vitals_has(vitals, VITAL_PROFILER_MEMORY))
        account->profiler = vital_or(vitals, VITAL_PROFILER_MEMORY, NAN);
    if (vitals_has(vitals, VITAL_LAZILY_FREED))
        account->lazily_freed = vital_or(vitals, VITAL_LAZILY_FREED, NAN);
    struct balance balance = {{
        [ENTRY_KERNEL] = counted(account, vitals),
        [ENTRY_HEAP] = heap->live.value,
        [ENTRY_HEAP_PEAK] = heap->peak.value,
        [ENTRY_HEAP_VARIANCE] = heap->peak.variance,
        [ENTRY_HEAP_DOUBT] = heap->doubt,
        [ENTRY_HEAP_FREED] = heap->freed,
        [ENTRY_POOLS_PEAK] = heap->most_pooled,
        [ENTRY_ALLOCATOR_USED] = vital_or(vitals, VITAL_ALLOCATOR_USED, NAN),
        [ENTRY_ALLOCATOR_FREE] = vital_or(vitals, VITAL_ALLOCATOR_FREE, NAN),
        [ENTRY_MAPPINGS] = vital_or(vitals, VITAL_MAPPINGS_RESIDENT, NAN),
        [ENTRY_MAPPED] = heap->mapped,
        [ENTRY_SHARED] = vital_or(vitals, VITAL_RESIDENT_SHARED, NAN),
        [ENTRY_MEMORY_FILES] = vital_or(vitals, VITAL_MEMORY_FILES, NAN),
        [ENTRY_STACKS] =
            vital_or(vitals, VITAL_MAIN_STACK, NAN) + vital_or(vitals, VITAL_THREAD_STACKS, 0),
        [ENTRY_THREADS] = vital_or(vitals, VITAL_THREADS, NAN),
    }};
    if (account->balances.count == 0)
        account->clocks.time.from = time;
    account->clocks.time.to = time;
    array_push(&account->balances, balance);
    array_push(&account->clocks.periods,
               period_between(&run->clocks, (struct stretch){last, time}));
}

/* A child that allocates nothing takes its first reading as it exits. It cannot have gained more
 * than a page with each fault since the fork. */
static void add_birth(struct account *account, const struct run *run, const struct process *process)
{
    enum { PAGE = 4096 };
    if (process->vitals.count == 0)
        return;
    struct vitals birth = process->vitals.items[0];
    if ((double)birth.time_us / 1e6 < SHORTEST_GROWTH || !vitals_has(&birth, VITAL_MINOR_FAULTS))
        return;
    uint64_t *anonymous = &birth.value[VITAL_RESIDENT_ANONYMOUS];
    *anonymous -= MIN(*anonymous / PAGE, birth.value[VITAL_MINOR_FAULTS]) * PAGE;
    add_reading(account, run, run->start, &birth, &(struct holdings){0});
}

static void read_recording(struct account *account, const struct view *view, const struct run *run)
{
    const struct process *process = view_process(view, run->process);
    double end = run->clocks.time.to - run->start, reached = 0;
    struct replay replay = {0};
    const char *parent = process_fact(process, FACT_PARENT_PROGRAM);
    account->is_forked = parent && strcmp(parent, process->program) == 0;
    account->is_late = process_fact(process, FACT_RESIDENT_BEFORE) != NULL;
    account->records_shared = process->has_births;
    if (account->is_forked)
        add_birth(account, run, process);
    array_each(reading, &process->vitals) {
        double time = (double)reading->time_us / 1e6;
        /* The first one after the teardown tells of an idle stretch before it, unless it is low. */
        bool is_last = time > end;
        if (is_last &&
            (!run->over ||
             (account->balances.count > 0 &&
              counted(account, reading) < array_last(&account->balances)->entries[ENTRY_KERNEL]))) {
            reached = end;
            break;
        }
        reached = time = fmin(time, end);
        struct holdings heap = holdings_at(view->profile, process, &replay, time);
        add_reading(account, run, run->start + time, reading, &heap);
        if (is_last)
            break;
    }
    account->has_gap = end - reached > fmax(LONGEST_GAP, WARM_UP * end);
    struct vitals now;
    if (process->state != PROCESS_RUNNING || end < process->duration - 1e-6 ||
        !resident_vitals_at(process, INFINITY, &now))
        return;
    account->has_gap &= end - (double)now.time_us / 1e6 > LONGEST_GAP;
    struct holdings heap = holdings_at(view->profile, process, &replay, INFINITY);
    add_reading(account, run, run->start + fmin((double)now.time_us / 1e6, end), &now, &heap);
}

static void read_snapshots(struct account *account, const struct view *view,
                           const struct run_members *members, const struct run *run)
{
    struct holdings heap = {0};
    for (size_t i = 0; i < run->times.count; i++) {
        const struct process *process = view_process(view, members->processes.items[i]);
        struct holdings own = {0};
        array_each(tick, &process->ticks)
            add_tick(view->profile, process, tick, &own);
        own.peak = own.peak.value > heap.peak.value ? own.peak : heap.peak;
        own.most_pooled = fmax(own.most_pooled, heap.most_pooled);
        heap = own;
        if (process->vitals.count > 0)
            add_reading(account, run, run->times.items[i], array_last(&process->vitals), &heap);
    }
}

bool account_open(struct account *account, const struct view *view,
                  const struct run_members *members, const struct run *run)
{
    *account = (struct account){0};
    if (run->of_snapshots)
        read_snapshots(account, view, members, run);
    else
        read_recording(account, view, run);
    clocks_close(&account->clocks);
    return account->balances.count >= 2;
}

void account_free(struct account *account)
{
    clocks_free(&account->clocks);
    array_free(&account->balances);
    array_free(&account->claims);
}

double account_at(const struct account *account, enum entry entry, double time)
{
    const struct clocks *clocks = &account->clocks;
    const struct balance *balances = account->balances.items;
    size_t count = account->balances.count;
    size_t after = period_at(clocks, BY_TIME, place_of_time(clocks, time)), before = after - 1;
    while (before > 0 && isnan(balances[before].entries[entry]))
        before--;
    while (after < count && isnan(balances[after].entries[entry]))
        after++;
    double from = balances[before].entries[entry];
    if (after == count)
        return from;
    if (isnan(from))
        return balances[after].entries[entry];
    struct stretch between = {clocks->periods.items[before].time.to,
                              clocks->periods.items[after].time.to};
    return from + share_before(between, time) * (balances[after].entries[entry] - from);
}

struct stretch account_covers(const struct account *account, struct stretch time)
{
    return (struct stretch){fmax(time.from, account->clocks.time.from),
                            fmin(time.to, account->clocks.time.to)};
}

double account_mapped_growth(const struct account *account, struct stretch time)
{
    /* Heap blocks that were never written make the first too low, and the second is an estimate. */
    double beside_heap =
        account_change(account, ENTRY_KERNEL, time) - account_change(account, ENTRY_HEAP, time);
    double measured = fmax(account_change(account, ENTRY_MAPPINGS, time),
                           account_change(account, ENTRY_SHARED, time));
    return fmax(beside_heap, measured);
}

static struct estimate claimed(const struct account *account, enum heap heap, struct stretch time)
{
    struct estimate bytes = {0};
    array_each(claim, &account->claims) {
        double share = share_before(claim->time, time.to) - share_before(claim->time, time.from);
        if (claim->heap == heap) {
            bytes.value += share * claim->bytes.value;
            bytes.variance += share * claim->bytes.variance;
        }
    }
    return bytes;
}

double account_pools_growth(const struct account *account, struct stretch time)
{
    return fmax(account_change(account, ENTRY_POOLS_PEAK, time),
                claimed(account, HEAP_POOL, time).value);
}

/* The kernel's count, less an entry unless that is ENTRY_COUNT. */
static double net_at(const struct account *account, enum entry less, double time)
{
    return account_at(account, ENTRY_KERNEL, time) -
           (less == ENTRY_COUNT ? 0 : account_at(account, less, time));
}

static double trough_in(const struct account *account, enum entry less, enum clock clock,
                        struct stretch place)
{
    struct stretch time = {time_of_place(&account->clocks, clock, place.from),
                           time_of_place(&account->clocks, clock, place.to)};
    double lowest = time.from;
    array_each(period, &account->clocks.periods)
        if (period->time.to > time.from && period->time.to <= time.to &&
            net_at(account, less, period->time.to) <= net_at(account, less, lowest))
            lowest = period->time.to;
    return lowest;
}

/* From a trough soon after the growth's warm-up to one near its end. On any other clock than the
 * growth's own, none of it need lie between them. */
static struct stretch troughs_of(const struct account *account, enum entry less,
                                 const struct growth *growth)
{
    enum clock clock = growth->clock;
    double until = place_on_clock(&account->clocks, clock, growth->until);
    double length =
        (until - place_on_clock(&account->clocks, clock, growth->since)) * (1 - WARM_UP);
    return (struct stretch){
        trough_in(account, less, clock, (struct stretch){until - length, until - length * 3 / 4}),
        trough_in(account, less, clock, (struct stretch){until - length / 4, until})};
}

/* What the count gained in a stretch, beyond all that can be put down to something. */
static double unexplained_in(const struct account *account, const struct criteria *criteria,
                             struct stretch time)
{
    static const enum heap SAMPLED[] = {HEAP_MALLOC, HEAP_PYTHON, HEAP_POOL};
    struct estimate sites = {0};
    for (size_t i = 0; i < COUNT_OF(SAMPLED); i++) {
        struct estimate part = claimed(account, SAMPLED[i], time);
        sites.value += part.value;
        sites.variance += part.variance;
    }
    /* Below an earlier peak, only the sites show the heap's growth, and only they its noise. */
    double heap = fmax(account_change(account, ENTRY_HEAP_PEAK, time), sites.value);
    double noise = criteria->z *
                   sqrt(fmax(sites.variance, account_change(account, ENTRY_HEAP_VARIANCE, time)));
    noise += account_at(account, ENTRY_HEAP_DOUBT, time.from) +
             account_at(account, ENTRY_HEAP_DOUBT, time.to);
    double mapped = claimed(account, HEAP_MMAP, time).value;
    double left = account_change(account, ENTRY_KERNEL, time) - heap - mapped;
    return left > noise + SIZE_CLASS_WASTE * (heap + mapped) ? left : 0;
}

/* Whether less is still unwritten, of the heap's blocks or else of the mappings, than has grown. */
static bool is_half_full(const struct account *account, const struct growth *growth, bool of_heap)
{
    double obtained = account_at(account, of_heap ? ENTRY_HEAP : ENTRY_MAPPED, growth->until);
    double written = account_at(account, of_heap ? ENTRY_KERNEL : ENTRY_MAPPINGS, growth->until);
    return obtained - written < growth->amount.value;
}

static void name_cause(const struct account *account, struct stretch time, double bytes,
                       struct remainder *remainder)
{
    static const struct remainder THREADS = {
        .name = "[thread stacks]",
        .cause = "The number of threads keeps rising, and each has a stack.",
        .next_step = "Join or detach each thread that is started, or use one pool for all the "
                     "work. `heapprof top --by thread` shows their names."};
    static const struct remainder STACK = {
        .name = "[stack]",
        .cause = "A stack keeps growing, by recursion or by alloca in a loop.",
        .next_step = "Look at the backtrace of the running process in a debugger."};
    static const struct remainder SHARED = {
        .name = "[shared memory]",
        .cause = "Ever more shared memory is being touched: a segment that is filling, or files on "
                 "a tmpfs that stay mapped.",
        .next_step = "pmap -x PID shows which mappings are resident. A segment of a fixed size "
                     "stops growing when all of it has been touched."};
    static const struct remainder FREE = {
        .name = "[free memory in the allocator]",
        .cause = "The allocator holds ever more memory that was freed, most likely because live "
                 "blocks lie scattered through it (fragmentation).",
        .next_step = "Keep long-lived blocks apart from temporary ones, or compare with another "
                     "allocator: `heapprof run --allocator`."};
    static const struct remainder PADDING = {
        .name = "[block headers and padding]",
        .cause = "Blocks pile up that take far more than was asked for, as when realloc cuts a "
                 "large one down and it keeps a whole page, or a small one is aligned to a page.",
        .next_step = "Record with a smaller --interval, such as 4K, at which the small blocks "
                     "themselves show."};
    static const struct remainder MAPPED = {
        .name = "[pages of earlier mappings]",
        .cause = "Mappings that were made earlier are being written for the first time, as by an "
                 "arena or an allocator of the program's own.",
        .next_step = "`heapprof top --heap mmap --metric live` shows who made them."};
    static const struct remainder BLOCKS = {
        .name = "[pages of earlier blocks]",
        .cause = "Large blocks that were allocated earlier are being written for the first time, "
                 "as by a pool or a table that is filling. This ends when they are full.",
        .next_step = "`heapprof top --metric live` shows who allocated them."};
    static const struct remainder EARLIER = {
        .name = "[memory from before]",
        .cause = "No call that was recorded explains it.",
        .next_step = "Run pmap -x PID twice, some time apart. A mapping whose RSS grows while its "
                     "size stays is filling, and stops at that size."};
    static const struct remainder OUTSIDE = {
        .name = "[unexplained]",
        .cause = "It comes from no call that is recorded: most likely from raw system calls, as in "
                 "Go or a static allocator, from static data, or from writing to private mappings "
                 "of files.",
        .next_step = "Run pmap -x PID twice, some time apart, to see which mapping grows."};

    double half = bytes / 2, threads = account_change(account, ENTRY_THREADS, time);
    double unwritten =
        account_at(account, ENTRY_HEAP, time.from) - account_at(account, ENTRY_KERNEL, time.from);
    double allocator_free = account_change(account, ENTRY_ALLOCATOR_FREE, time);
    double padding = account_change(account, ENTRY_ALLOCATOR_USED, time) -
                     account_change(account, ENTRY_HEAP, time);
    const struct remainder *likeliest =
        account_change(account, ENTRY_STACKS, time) > half     ? (threads > 0 ? &THREADS : &STACK)
        : account_change(account, ENTRY_SHARED, time) > half   ? &SHARED
        : account_change(account, ENTRY_MAPPINGS, time) > half ? &MAPPED
        : allocator_free > half                                ? &FREE
        : padding > half && !account->is_late                  ? &PADDING
        : unwritten > half                                     ? &BLOCKS
        : threads * LARGEST_USUAL_STACK > bytes                ? &THREADS
        : account->is_late                                     ? &EARLIER
        : isnan(allocator_free) && account_change(account, ENTRY_HEAP_FREED, time) > bytes
            ? &FREE
            : &OUTSIDE;
    *remainder = (struct remainder){remainder->growth, likeliest->name, likeliest->cause,
                                    .next_step = likeliest->next_step};
    if (likeliest == &EARLIER)
        remainder->growth = undecided(
            remainder->growth, "It may be filling a buffer or a heap that it obtained before "
                               "the recording began. `heapprof run` would tell.");
    if ((likeliest == &BLOCKS || likeliest == &MAPPED) &&
        is_half_full(account, &remainder->growth, likeliest == &BLOCKS))
        remainder->growth =
            undecided(remainder->growth, "It is filling memory that was obtained "
                                         "before, of which less is left than it has filled. A "
                                         "longer run would tell if it then takes more.");
}

/* A worker that reads its parent's segment adds it to its own count, and so does a process that set
 * one up before an attach, or before its only gap between readings. New mappings have sites of
 * their own. */
static double shared_room(const struct account *account, struct stretch time)
{
    const struct clocks *clocks = &account->clocks;
    bool is_one_gap =
        period_at(clocks, BY_TIME, place_of_time(clocks, time.from)) + 1 >= clocks->periods.count;
    return account->records_shared && (account->is_forked || account->is_late || is_one_gap)
               ? fmax(0, account_change(account, ENTRY_SHARED, time))
               : 0;
}

static struct remainder remainder_in(const struct account *account, const struct criteria *criteria,
                                     const struct view *view, const struct run *collector,
                                     enum entry less)
{
    struct estimate *levels = xcalloc(account->balances.count, sizeof *levels);
    for (size_t i = 0; i < account->balances.count; i++)
        levels[i].value = net_at(account, less, account->clocks.periods.items[i].time.to);
    struct ledger floor = ledger_of_floor(&account->clocks, levels);
    struct remainder remainder = {.growth = growth_of(&floor, criteria)};
    ledger_free(&floor);
    free(levels);
    if (remainder.growth.course == COURSE_STEADY)
        return (struct remainder){0};

    struct stretch time = troughs_of(account, less, &remainder.growth);
    double left = unexplained_in(account, criteria, time);
    double whole = fmax(left, net_at(account, less, time.to) - net_at(account, less, time.from));
    /* The troughs span this much of the growth at least. What little they show is not blown up. */
    double least_span = (1 - WARM_UP) / 2;
    double scale = left > 0 ? fmin(remainder.growth.amount.value / whole, 1 / least_span) : 0;
    double collected = fmin(left, collector_room(view, collector, time));
    double shared = fmin(left - collected, shared_room(account, time));
    left -= collected + shared;
    remainder.growth.amount.value = scale * left;
    if (remainder.growth.amount.value < criteria->least_growth)
        return (struct remainder){.touched = scale * (collected + shared),
                                  .touched_name = collected > shared ? "[the collector's heap]"
                                                                     : "[shared memory]"};
    name_cause(account, time, left, &remainder);
    return remainder;
}

/* What is written to memory files, beyond what the shared mappings may have counted of that. */
static struct remainder remainder_in_files(const struct account *account,
                                           const struct criteria *criteria)
{
    size_t count = account->balances.count;
    struct estimate *levels = xcalloc(count, sizeof *levels);
    for (size_t i = 0; i < count; i++) {
        double time = account->clocks.periods.items[i].time.to;
        levels[i].value = fmax(0, account_at(account, ENTRY_MEMORY_FILES, time));
    }
    struct ledger floor = ledger_of_floor(&account->clocks, levels);
    struct growth growth = growth_of(&floor, criteria);
    ledger_free(&floor);
    free(levels);
    if (growth.course == COURSE_STEADY)
        return (struct remainder){0};
    struct stretch time = {growth.since, growth.until};
    double written = fmax(growth.amount.value, account_change(account, ENTRY_MEMORY_FILES, time));
    double mapped = fmax(0, account_change(account, ENTRY_SHARED, time));
    growth.amount.value *= 1 - mapped / written;
    if (growth.amount.value < criteria->least_growth)
        return (struct remainder){0};
    return (struct remainder){
        growth, "[memory files]",
        "Ever more is written to files that exist only in memory, from memfd_create or shm_open, "
        "and they stay open. The resident size leaves them out, but a memory limit does not.",
        .next_step = "Close or truncate each when it has been used. ls -l /proc/PID/fd lists them "
                     "as deleted, under the names that the program gave them."};
}

struct remainder account_remainder(const struct account *account, const struct criteria *criteria,
                                   const struct view *view, const struct run *collector)
{
    /* The heap's ups and downs can hide a rise. The allocator gives back what falls, or keeps it.
     */
    static const enum entry LESS[] = {ENTRY_COUNT, ENTRY_HEAP, ENTRY_HEAP_PEAK};
    struct remainder gravest = {0};
    for (size_t i = 0; i < COUNT_OF(LESS); i++) {
        struct remainder remainder = remainder_in(account, criteria, view, collector, LESS[i]);
        if (remainder.growth.course > gravest.growth.course ||
            (gravest.growth.course == COURSE_STEADY && remainder.touched > gravest.touched))
            gravest = remainder;
    }
    struct remainder files = remainder_in_files(account, criteria);
    bool is_graver = files.growth.course != gravest.growth.course
                         ? files.growth.course > gravest.growth.course
                         : files.growth.amount.value > gravest.growth.amount.value;
    return is_graver ? files : gravest;
}
