/* Writes the recording that a service might leave after a day. Usage: day_recording FILE
 * "grow" gains 1 MiB in every tick, and 2,000 other stacks churn. Resident memory nears a limit of
 * 6 GiB, and collections take a quarter of the time. Nothing is read from 40% to 60% of the day. */
#include "format/layout.h"
#include "format/records.h"
#include "format/vitals.h"

#include <stdio.h>
#include <zlib.h>

enum { MIB = 1 << 20, TICKS = 4320, TICKS_PER_BLOCK = 40, STACKS = 2001, CHURNING_PER_TICK = 120 };

static const uint64_t TICK_US = 20000000;

static void put_numbers(struct encoder *out, enum record_kind kind, const uint64_t *numbers,
                        size_t count)
{
    uint8_t *fields = record_begin(out, kind);
    for (size_t i = 0; i < count; i++)
        put_number(out, numbers[i]);
    record_end(out, fields);
}

#define PUT(out, kind, ...)                           \
    put_numbers(out, kind, (uint64_t[]){__VA_ARGS__}, \
                sizeof((uint64_t[]){__VA_ARGS__}) / sizeof(uint64_t))

static void put_stacks(struct encoder *out)
{
    for (unsigned stack = 1; stack <= STACKS; stack++) {
        char name[32];
        snprintf(name, sizeof name, "churn%u", stack);
        uint8_t *fields = record_begin(out, RECORD_STRING);
        put_text(out, span_of(stack == 1 ? "grow" : name));
        record_end(out, fields);
        PUT(out, RECORD_NAMED_FRAME, stack, 0, 0, 0, LANGUAGE_NATIVE);
        PUT(out, RECORD_STACK, HEAP_MALLOC, 0, 0, 0, 0, 1, stack);
    }
}

static void put_tick(struct encoder *out, uint64_t tick)
{
    uint64_t end = (tick + 1) * TICK_US;
    struct weight weight = {.bytes = MIB, .objects = OBJECT_UNIT};
    PUT(out, RECORD_TICK, tick * TICK_US, TICK_DUE);
    uint8_t *fields = record_begin(out, RECORD_ROWS);
    put_number(out, end);
    put_row(out, &(struct row){1, CHANGE_ALLOCATED, weight});
    for (unsigned i = 0; i < CHURNING_PER_TICK; i++) {
        uint32_t stack = 2 + (tick * 131 + i * 17) % (STACKS - 1);
        weight.bytes = 1000 + (tick * 7919 + i * 104729) % 50000;
        put_row(out, &(struct row){stack, CHANGE_ALLOCATED, weight});
        put_row(out, &(struct row){stack, change_freed(0, false), weight});
    }
    record_end(out, fields);
    if (tick < TICKS * 2 / 5 || tick > TICKS * 3 / 5)
        PUT(out, RECORD_VITALS, end, VITAL_RESIDENT, (tick + 1000) * MIB, VITAL_CGROUP_LIMIT,
            6144ULL * MIB, VITAL_GC_TIME, end / 4);
}

static void write_at(FILE *file, long offset, const void *bytes, size_t size)
{
    fseek(file, offset, SEEK_SET);
    fwrite(bytes, 1, size, file);
}

/* Returns where the blocks end. */
static long write_blocks(FILE *file, long offset)
{
    static uint8_t raw[BLOCK_RAW_LIMIT], stored[BLOCK_RAW_LIMIT];
    for (uint32_t serial = 1, tick = 0; tick < TICKS; serial++) {
        struct encoder out = encoder_of(raw, sizeof raw);
        if (tick == 0)
            put_stacks(&out);
        for (int i = 0; i < TICKS_PER_BLOCK; i++)
            put_tick(&out, tick++);
        uLongf size = sizeof stored;
        compress2(stored, &size, raw, out.at - raw, Z_BEST_SPEED);
        struct block_header block = {
            .serial = serial, .epoch = serial, .raw_size = out.at - raw, .stored_size = size};
        long next = offset + ((sizeof block + size) / BLOCK_ALIGNMENT + 1) * BLOCK_ALIGNMENT;
        block.next = seal_link(tick < TICKS ? (struct block_link){next, serial + 1}
                                            : (struct block_link){0});
        block.checksum = block_checksum(&block, stored);
        write_at(file, offset, &block, sizeof block);
        fwrite(stored, 1, size, file);
        offset = next;
    }
    return ftell(file);
}

int main(int argc, char **argv)
{
    FILE *file = argc == 2 ? fopen(argv[1], "wb") : NULL;
    if (!file)
        return 2;
    uint8_t identity[128];
    struct encoder out = encoder_of(identity, sizeof identity);
    put_pair(&out, RECORD_FACT, span_of(FACT_PROGRAM), span_of("service"));
    put_pair(&out, RECORD_FACT, span_of(FACT_INTERVAL), span_of("1"));
    struct file_header header = {
        .magic = FORMAT_MAGIC,
        .major = FORMAT_MAJOR,
        .identity_size = out.at - identity,
        .journal_offset = BLOCK_ALIGNMENT,
        .journal_size = BLOCK_ALIGNMENT,
        .commit = seal_commit((struct commit){TICKS / TICKS_PER_BLOCK + 1, 0}),
        .first_block = seal_link((struct block_link){2 * BLOCK_ALIGNMENT, 1}),
        .file_size = seal(write_blocks(file, 2 * BLOCK_ALIGNMENT)),
        .ending = seal_ending((struct ending){ENDING_SIGNALED, 9, TICKS * TICK_US}),
    };
    header.checksum = header_checksum(&header, identity);
    write_at(file, 0, &header, sizeof header);
    fwrite(identity, 1, header.identity_size, file);
    return fclose(file) != 0;
}
