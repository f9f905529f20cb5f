/* There are two reasons to merge.
 *
 * A busy tick overflows the journal many times, and each of those blocks repeats the same stacks.
 * They are summed whenever they outweigh what was summed before, which loses nothing. So is a run
 * of small blocks, whatever their ticks: each is largely header and padding, and packs badly.
 *
 * When the file nears its cap, a pass goes over all of it and joins old ticks. It is made of jobs,
 * each over a few blocks, so that the old and the new blocks need little room side by side. If a
 * pass frees too little, the next one is twice as coarse. */
#include "preload/record/compaction.h"

#include "format/births.h"
#include "preload/base/compiler.h"
#include "preload/host/failure.h"
#include "preload/record/merger.h"
#include "preload/record/space.h"
#include "preload/record/store.h"
#include "preload/record/ticks.h"

enum {
    BLOCKS_BEFORE_SUMMING = 8,
    SMALL_BLOCKS_BEFORE_SUMMING = 16,
    SMALL_BLOCK_SHARE = 32, /* of the journal that it was made from */
    JOB_BYTES = 64 * 1024,
    RESERVED_ROWS = 1024,

    /* Percent of the capacity. */
    PASS_ABOVE = 60,
    COARSER_ABOVE = 45,
    FINER_BELOW = 20,

    /* At coarseness 0, a tick may span 1/4096 of the run or 1/256 of its own age. */
    SPAN_BITS = 12,
    AGE_BITS = 8,
    KEEPS_DETAIL_BELOW = 9,
    COARSEST = SPAN_BITS + 1,
    SHARP_US = 3 * 60 * 1000 * 1000,
};

static struct job {
    struct merger *merger;     /* NULL when there is no job */
    size_t first, next, limit; /* it has read the blocks from `first` up to `next` */
    uint64_t bytes_read;
    size_t ticks_before_block;
    struct decoder records;
    bool finishing;
    struct blocks written;
} job;

static struct state {
    size_t block_size;
    uint32_t stack_count;
    uint64_t last_step;
    bool in_pass;
    uint64_t pass_time;
    unsigned coarseness;
    uint64_t hopeless_below; /* the coarsest pass left this much in use */
} state;

void compaction_start(size_t block_size)
{
    job = (struct job){0};
    state = (struct state){.block_size = block_size};
}

/* Aligned powers of two, so that each pass joins whole ticks of the one before. */
static unsigned joined_bits(uint64_t time)
{
    if (state.coarseness == COARSEST)
        return log2_of(state.pass_time) + 1;
    uint64_t age = state.pass_time - LESSER(time, state.pass_time);
    if (state.coarseness < KEEPS_DETAIL_BELOW && age < SHARP_US)
        return 0;
    return log2_of(LESSER(state.pass_time << state.coarseness >> SPAN_BITS,
                          age << state.coarseness >> AGE_BITS));
}

static bool joins_old_ticks(uint64_t start, uint64_t next, enum tick_cause cause)
{
    if (tick_follows_peak(next))
        return false;
    if (cause == TICK_AFTER_PEAK || state.coarseness == COARSEST)
        return true;
    if (state.coarseness < KEEPS_DETAIL_BELOW && cause == TICK_AT_MARK)
        return false;
    return (start ^ next) >> joined_bits(next) == 0;
}

static void begin_job(size_t first, size_t limit)
{
    job = (struct job){.first = first, .next = first, .limit = limit, .written = job.written};
    job.merger = merger_new(2 * (size_t)state.stack_count, RESERVED_ROWS, state.block_size,
                            state.in_pass ? joins_old_ticks : joins_passed_peaks);
    if (!job.merger) {
        state.in_pass = false;
        return;
    }
    job.merger->joined_bits = state.in_pass ? joined_bits : NULL;
    job.merger->tick_start = chain_blocks()->items[first].tick_start;
    merger_begin_block(job.merger);
}

static void end_job(void)
{
    chain_discard(&job.written);
    merger_release(job.merger);
    job.merger = NULL;
}

static unsigned percent_used(void)
{
    return space_used() * 100 / store_capacity();
}

static void begin_pass(uint64_t now)
{
    state.in_pass = true;
    state.pass_time = now;
    begin_job(0, chain_blocks()->count);
}

static void end_pass(uint64_t now)
{
    state.in_pass = false;
    unsigned used = percent_used();
    if (used < FINER_BELOW && state.coarseness > 0) {
        state.coarseness--;
    } else if (used > COARSER_ABOVE && state.coarseness < COARSEST) {
        state.coarseness++;
        begin_pass(now);
    } else if (used > COARSER_ABOVE) {
        state.hopeless_below = space_used() + store_capacity() / 16;
    }
}

/* Without memory or room, what the job wrote is dropped, and the old blocks stay. */
static void abandon_job(uint64_t now)
{
    end_job();
    if (state.in_pass)
        end_pass(now);
}

static void commit_job(uint64_t now)
{
    size_t resume = job.first + job.written.count, remaining = job.limit - job.next;
    bool replaced = chain_replace(job.first, job.next, &job.written);
    end_job();
    if (!replaced || !state.in_pass)
        return;
    if (remaining > 0)
        begin_job(resume, resume + remaining);
    else
        end_pass(now);
}

static bool write_block(void)
{
    struct block block = job.merger->block;
    block.journal = chain_blocks()->items[job.next - 1].journal;
    block.was_merged = true;
    bool written = chain_write(&job.written, block, merger_output(job.merger)) == BLOCK_WRITTEN;
    merger_begin_block(job.merger);
    return written;
}

/* A job of a pass ends soon after a tick has begun, so that little of that tick is left behind. */
static bool has_read_enough(void)
{
    return job.next == job.limit ||
           (state.in_pass && job.merger->ticks_started > job.ticks_before_block &&
            job.bytes_read >= LESSER(JOB_BYTES, store_capacity() / 8));
}

static bool read_block(void)
{
    job.ticks_before_block = job.merger->ticks_started;
    job.bytes_read += chain_blocks()->items[job.next].size;
    return chain_read(job.next++, &job.records);
}

static void step(uint64_t now)
{
    if (!job.finishing && !has_more(&job.records)) {
        job.finishing = has_read_enough();
        if (!job.finishing && !read_block()) {
            end_job();
            return;
        }
    }
    enum merge_result result =
        job.finishing ? merger_finish(job.merger) : merger_take(job.merger, &job.records, 0);
    bool is_last = job.finishing && result == MERGE_DONE;
    if (result == MERGE_NO_MEMORY || ((result == MERGE_BLOCK_FULL || is_last) && !write_block()))
        abandon_job(now);
    else if (is_last)
        commit_job(now);
}

static void sum_open_tick_if_due(void)
{
    const struct blocks *chain = chain_blocks();
    size_t first = chain->count - 1, fresh_count = 0;
    uint64_t fresh = 0, summed = 0;
    for (; first > 0 && !chain->items[first].starts_a_tick; first--) {
        const struct block *block = &chain->items[first];
        *(block->was_merged ? &summed : &fresh) += block->size;
        fresh_count += !block->was_merged;
    }
    if (chain->items[first].was_merged)
        summed += chain->items[first].size;
    if (fresh_count >= BLOCKS_BEFORE_SUMMING && fresh >= summed)
        begin_job(first, chain->count);
}

static bool ends_in_small_blocks(void)
{
    const struct blocks *chain = chain_blocks();
    uint64_t size = 0;
    for (size_t back = 1; back <= SMALL_BLOCKS_BEFORE_SUMMING; back++) {
        if (back > chain->count || chain->items[chain->count - back].was_merged)
            return false;
        size += chain->items[chain->count - back].size;
    }
    return size / SMALL_BLOCKS_BEFORE_SUMMING < state.block_size / SMALL_BLOCK_SHARE;
}

void compaction_plan(uint64_t now, uint32_t stack_count)
{
    state.stack_count = stack_count;
    if (job.merger)
        return;
    if (percent_used() > PASS_ABOVE && space_used() >= state.hopeless_below)
        begin_pass(now);
    else if (ends_in_small_blocks())
        begin_job(chain_blocks()->count - SMALL_BLOCKS_BEFORE_SUMMING, chain_blocks()->count);
    else
        sum_open_tick_if_due();
}

static bool step_now(void)
{
    step(state.last_step);
    return true;
}

void compaction_advance(uint64_t now)
{
    state.last_step = now;
    if (job.merger)
        store_batch(step_now);
}

bool compaction_is_busy(void)
{
    return job.merger != NULL;
}

void compaction_cancel(void)
{
    if (job.merger)
        end_job();
    state.in_pass = false;
}

bool compaction_make_room(uint64_t now)
{
    uint64_t used = space_used();
    if (!job.merger && chain_blocks()->count > 0)
        begin_pass(now);
    while (job.merger && !is_stopped())
        step(now);
    return space_used() < used && !is_stopped();
}
