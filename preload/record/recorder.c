#include "preload/record/recorder.h"

#include "format/beacon.h"
#include "format/births.h"
#include "format/extents.h"
#include "format/pools.h"
#include "format/sizes.h"
#include "preload/base/lock.h"
#include "preload/base/sys.h"
#include "preload/host/failure.h"
#include "preload/host/lineage.h"
#include "preload/host/settings.h"
#include "preload/host/thread.h"
#include "preload/record/archive.h"
#include "preload/record/identity.h"
#include "preload/record/journal.h"
#include "preload/record/retention.h"
#include "preload/record/store.h"
#include "preload/record/tally.h"

enum {
    MARK_NAME_LIMIT = 200,
    MARK_LIMIT = 4096,
    FILE_BYTES_PER_MARK = 4096,
};

static struct recorder {
    struct lock lock;
    uint64_t now; /* never goes back */
    uint64_t allocated_bytes, live_bytes, peak_bytes;
    uint64_t shortages;
    unsigned marks;
    bool has_noted_refusals, has_lost, has_stopped, is_released;
} recorder;

uint64_t recorder_clock(void)
{
    uint64_t now = sys_clock_us(CLOCK_MONOTONIC);
    return now - LESSER(now, lineage.start_us);
}

bool recorder_start(void)
{
    recorder = (struct recorder){0};
    ticks_start();
    catalog_start();
    return journal_start(identity_records()) && retention_begin();
}

static void write_ending(enum ending_kind kind, int code)
{
    struct ending ending = {kind, (uint8_t)code, kind == ENDING_NONE ? 0 : recorder.now};
    if (store_is_saved() && !recorder.has_stopped)
        store_publish(offsetof(struct file_header, ending), seal_ending(ending));
    recorder.has_stopped = kind == ENDING_STOPPED;
}

static COLD void release(void)
{
    if (recorder.is_released || !archive_enter())
        return;
    write_ending(ENDING_STOPPED, failure_code());
    catalog_release();
    journal_release();
    archive_leave();
    recorder.is_released = true;
}

static inline bool begin(void)
{
    uint64_t now = recorder_clock();
    if (unlikely(!lock_acquire(&recorder.lock)))
        return false;
    recorder.now = GREATER(recorder.now, now);
    if (likely(!is_stopped()))
        return true;
    release();
    lock_release(&recorder.lock);
    return false;
}

static struct life life_so_far(void)
{
    return (struct life){recorder.now, recorder.allocated_bytes, recorder.peak_bytes,
                         recorder.shortages > 0 || recorder.has_lost};
}

/* The note may have to wait for room in the journal. */
static COLD void note_refusals(void)
{
    recorder.has_noted_refusals =
        recorder.has_noted_refusals ||
        journal_pair(
            RECORD_NOTE, "samples-dropped",
            "Some samples were dropped, because a thread was held up inside the profiler for "
            "over two seconds. A few freed blocks may be shown as live.");
    if (recorder.has_noted_refusals)
        lock_forget_refusals();
}

static inline void end(void)
{
    if (unlikely(lock_has_refused()))
        note_refusals();
    bool has_chores = likely(!is_stopped()) && journal_commit(recorder.now);
    if (likely(!has_chores) || journal_do_chores(catalog_stack_count(), &recorder.lock))
        lock_release(&recorder.lock);
}

/* For what changes the file itself. */
static bool begin_with_archive(void)
{
    if (!begin())
        return false;
    if (archive_enter())
        return true;
    end();
    return false;
}

static void end_with_archive(void)
{
    archive_leave();
    end();
}

static NOINLINE void start_tick(enum tick_cause cause)
{
    recorder.now = tick_started(recorder.now, cause);
    struct encoder record = journal_begin(RECORD_TICK);
    put_number(&record, recorder.now);
    put_number(&record, cause);
    journal_end(&record);
}

/* `birth` is the change of a birth row to go with it, or 0. */
static bool write_row(const struct row *row, uint32_t birth, bool after_peak)
{
    if (unlikely(tick_is_due(recorder.now)))
        start_tick(TICK_DUE);
    else if (unlikely(after_peak))
        start_tick(TICK_AFTER_PEAK);
    return journal_row(recorder.now, row, birth);
}

static inline bool write_allocation(struct sample *sample)
{
    struct row row = {sample->stack, CHANGE_ALLOCATED, sample->weight};
    bool recorded = row.stack != 0 && write_row(&row, 0, false);
    sample->time_us = recorder.now;
    ticks_count_allocation(sample->heap, &row.weight);
    uint64_t bytes = sample->is_thread_stack ? 0 : row.weight.bytes;
    STORE_RELAXED(recorder.allocated_bytes, recorder.allocated_bytes + bytes);
    STORE_RELAXED(recorder.live_bytes, recorder.live_bytes + bytes);
    recorder.peak_bytes = GREATER(recorder.peak_bytes, recorder.live_bytes);
    if (recorded)
        retention_review(life_so_far());
    return recorded;
}

NOINLINE bool recorder_allocated(const struct stack *stack, struct weight weight,
                                 struct sample *sample)
{
    thread_refresh_context();
    uint64_t hash = catalog_hash(stack);
    *sample = (struct sample){.weight = weight, .heap = stack->heap};
    sample->is_thread_stack =
        stack->heap == HEAP_MMAP && stack->type && strcmp(stack->type, TYPE_THREAD_STACK) == 0;
    if (!begin())
        return false;
    sample->stack = catalog_stack(stack, hash, weight.bytes, &sample->candidacy);
    bool recorded = write_allocation(sample);
    end();
    return recorded;
}

void recorder_allocated_again(struct sample *sample)
{
    if (!begin())
        return;
    sample->candidacy = (struct candidacy){0};
    write_allocation(sample);
    end();
}

NOINLINE uint64_t recorder_freed(const struct sample *sample, bool by_realloc)
{
    if (!begin())
        return 0;
    uint64_t now = recorder.now;
    struct row row = {sample->stack, change_freed(now - sample->time_us, by_realloc),
                      sample->weight};
    row.change |= sample->is_temporary ? CHANGE_TEMPORARY : 0;
    write_row(&row, change_born(sample->time_us, now),
              ticks_count_free(sample->heap, &sample->weight));
    catalog_withdraw(sample->candidacy, sample->weight.bytes);
    if (!sample->is_thread_stack)
        STORE_RELAXED(recorder.live_bytes, recorder.live_bytes - sample->weight.bytes);
    end();
    return now;
}

void recorder_seen(uint32_t stack, int64_t bytes, int64_t resident)
{
    if ((bytes == 0 && resident == 0) || !begin())
        return;
    struct weight seen = {GREATER(bytes, 0), GREATER(resident, 0), 0, 0};
    struct weight unseen = {GREATER(-bytes, 0), GREATER(-resident, 0), 0, 0};
    if (seen.bytes || seen.objects)
        write_row(&(struct row){stack, CHANGE_SEEN, seen}, 0, false);
    if (unseen.bytes || unseen.objects)
        write_row(&(struct row){stack, CHANGE_UNSEEN, unseen}, 0, false);
    end();
}

void recorder_chunk(uint32_t stack)
{
    if (!begin())
        return;
    write_row(&(struct row){stack, CHANGE_CHUNK, {.bytes = 1}}, 0, false);
    end();
}

void recorder_lost(const struct sample *sample)
{
    if (!begin())
        return;
    write_row(&(struct row){sample->stack, CHANGE_LOST, sample->weight}, 0, false);
    recorder.has_lost = true;
    end();
}

frame_t recorder_named_frame(const struct frame_name *name)
{
    frame_t frame = frame_of(NAMED_FRAMES, 0);
    if (begin()) {
        frame = catalog_named_frame(name);
        end();
    }
    return frame;
}

static void record_pair(enum record_kind kind, const char *key, const char *value)
{
    if (!begin())
        return;
    journal_pair(kind, key, value);
    end();
}

void recorder_fact(const char *key, const char *value)
{
    record_pair(RECORD_FACT, key, value);
}

void recorder_note(const char *key, const char *sentence)
{
    record_pair(RECORD_NOTE, key, sentence);
}

void recorder_mark(const char *name)
{
    if (!begin())
        return;
    unsigned limit = LESSER(settings.max_size / FILE_BYTES_PER_MARK, MARK_LIMIT);
    if (recorder.marks < limit) {
        start_tick(TICK_AT_MARK);
        struct encoder record = journal_begin(RECORD_MARK);
        put_number(&record, recorder.now);
        put_text(&record, (struct span){name, strnlen(name, MARK_NAME_LIMIT)});
        journal_end(&record);
        /* So that what follows is after the mark, however soon it comes. */
        recorder.now++;
    } else if (recorder.marks == limit) {
        journal_pair(
            RECORD_NOTE, "marks-dropped",
            "The program set more marks than a recording of this HEAPPROF_MAX_SIZE keeps. The "
            "later ones were dropped.");
    }
    recorder.marks += recorder.marks <= limit;
    end();
}

void recorder_shortage(const struct stack *stack, struct shortage_record shortage)
{
    thread_refresh_context();
    if (!begin())
        return;
    shortage.stack =
        stack ? catalog_stack(stack, catalog_hash(stack), 0, &(struct candidacy){0}) : 0;
    if (tick_is_due(recorder.now))
        start_tick(TICK_DUE);
    shortage.time_us = recorder.now;
    shortage.number = ++recorder.shortages;
    shortage.allocated = recorder.allocated_bytes;
    struct encoder record = journal_begin(RECORD_SHORTAGE);
    put_shortage(&record, &shortage);
    journal_end(&record);
    end();
}

uint64_t recorder_collections_asked(void)
{
    sealed_word word = 0;
    if (lock_acquire(&recorder.lock)) {
        if (!is_stopped())
            word = journal_collections_asked();
        lock_release(&recorder.lock);
    }
    uint64_t count;
    return unseal(word, &count) ? count : 0;
}

void recorder_vitals(const struct vitals *vitals)
{
    if (!begin())
        return;
    if (tick_is_due(recorder.now))
        start_tick(TICK_DUE);
    struct encoder record = journal_begin(RECORD_VITALS);
    put_number(&record, recorder.now);
    for (enum vital vital = 0; vital < VITAL_COUNT; vital++) {
        if (vitals_has(vitals, vital)) {
            put_number(&record, vital);
            put_number(&record, vitals->value[vital]);
        }
    }
    journal_end(&record);
    end();
}

struct heap_totals recorder_totals(enum heap heap)
{
    struct heap_totals totals = {0};
    if (lock_acquire(&recorder.lock)) {
        totals = ticks_totals(heap);
        lock_release(&recorder.lock);
    }
    return totals;
}

uint64_t recorder_live_bytes(void)
{
    return LOAD_RELAXED(recorder.live_bytes);
}

bool recorder_is_brief(void)
{
    return retention_is_brief((struct life){
        .time_us = recorder_clock(), .allocated_bytes = LOAD_RELAXED(recorder.allocated_bytes)});
}

void recorder_prepare_for_confinement(void)
{
    if (!begin_with_archive())
        return;
    store_prepare_for_confinement();
    end_with_archive();
}

void recorder_end(enum ending_kind kind, int code)
{
    if (!begin_with_archive())
        return;
    if (retention_end(life_so_far(), kind == ENDING_REPLACED)) {
        write_ending(kind, code);
        journal_shrink();
        tally_count_bytes(store_size());
    }
    end_with_archive();
}

void recorder_resume(void)
{
    if (!begin_with_archive())
        return;
    write_ending(ENDING_NONE, 0);
    retention_resume();
    end_with_archive();
}

void recorder_release(void)
{
    if (begin())
        end();
}
