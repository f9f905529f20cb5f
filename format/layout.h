/* Where things are in a recording. docs/format.md is the full description.
 *
 *   +--------+----------+-------+---------+-------+-------+-----
 *   | header | identity | tally | journal | block | block | ...
 *   +--------+----------+-------+---------+-------+-------+-----
 *
 * Identity, journal and blocks all hold records (records.h). The recording is the identity, then
 * the blocks in the order of their links, then the journal. The writer appends each sample to the
 * journal; when that is full it sums it into a block, and now and then it replaces a run of blocks
 * by a shorter one. Each change is published by storing one sealed word, after its data. */
#ifndef FORMAT_LAYOUT_H
#define FORMAT_LAYOUT_H

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

#define FORMAT_MAGIC "HEAPPROF"
#define FORMAT_SUFFIX ".heapprof"

enum {
    FORMAT_MAJOR = 1,
    FORMAT_MINOR = 1,
    BLOCK_ALIGNMENT = 256,
    BLOCK_RAW_LIMIT = 1 << 20, /* no identity, journal or inflated block is larger */
    ENTRY_CHECKSUM_SIZE = 4,
    EPOCH_MASK = (1 << 28) - 1,
    SERIAL_MASK = (1 << 20) - 1,
};

/* A 48-bit value above a 16-bit check. One store changes it, and zeros are not a valid one. */
typedef uint64_t sealed_word;

#define SEALED_LIMIT ((1ULL << 48) - 1)

struct file_header {
    char magic[8];
    uint16_t major, minor;
    uint32_t identity_size;  /* the identity starts right after this header */
    uint32_t journal_offset; /* a multiple of 8 */
    uint32_t journal_size;
    uint32_t tally_offset; /* of a struct family_tally, or 0 */
    uint32_t checksum;     /* header_checksum() */

    sealed_word commit;      /* struct commit */
    sealed_word first_block; /* struct block_link */
    sealed_word file_size;   /* a shorter file was cut */
    sealed_word ending;      /* struct ending */
};

enum { BRIEF_BYTES = 8 << 20, BRIEF_LIFE_US = 1000 * 1000 };

/* Why a process has no recording. */
enum left_out {
    LEFT_OUT_BRIEF,       /* it ended within BRIEF_LIFE_US, having allocated under BRIEF_BYTES */
    LEFT_OUT_NO_ROOM,     /* the folder was full */
    LEFT_OUT_UNREACHABLE, /* it could make no file, as in a chroot */
    LEFT_OUT_REASONS
};

struct left_out_count {
    uint64_t processes, bytes;
};

/* A descendant in its first second. */
struct newborn {
    uint64_t birth;
    char name[56]; /* of its file */
};

enum { NEWBORN_LIMIT = 8 };

/* A process's descendants keep this up to date in its recording, through a mapping. */
struct family_tally {
    struct {
        sealed_word processes, kibibytes; /* allocated by those that have ended */
    } left_out[LEFT_OUT_REASONS];

    /* For the writers alone. */
    int64_t files, bytes; /* in the folder */
    uint64_t disk_room, measure_at_us, largest_peak;

    /* The command writes these two, and they are zeros until it does. */
    sealed_word oom_kills;         /* as it died: twice the count, plus 1 if of its cgroup */
    sealed_word collections_asked; /* a runtime collects its garbage whenever this changes */

    struct newborn newborns[NEWBORN_LIMIT]; /* for the writers again */
};

/* Followed by stored_size bytes in zlib's format. */
struct block_header {
    sealed_word next; /* struct block_link */
    uint32_t serial;  /* tells this block from an earlier one in the same place */
    uint32_t epoch;   /* of the last journal that is summed in this block or its siblings */
    uint32_t raw_size;
    uint32_t stored_size;
    uint32_t journal_length; /* how much of that journal; 0 for all of it */
    uint32_t checksum;       /* block_checksum() */
};

/* The journal's first `length` bytes are entries: a record, then its entry_checksum().
 * Epochs count journals from 1, modulo EPOCH_MASK + 1. The journal follows the last block (or
 * epoch 0, if there is none) when its epoch is one higher. If its epoch is not higher, a block
 * holds it already, but for the entries past that block's journal_length. If it is higher still,
 * blocks are missing. */
struct commit {
    uint32_t epoch, length;
};

/* Offset 0 ends the chain. */
struct block_link {
    uint64_t offset;
    uint32_t serial;
};

enum ending_kind {
    ENDING_NONE,     /* running if the file is locked, else it ended abruptly */
    ENDING_EXITED,   /* code is the exit status */
    ENDING_SIGNALED, /* code is the signal; written by `heapprof run` */
    ENDING_REPLACED, /* the process executed another program */
    ENDING_STOPPED,  /* recording could not go on; code is an errno, or 0 */
};

struct ending {
    enum ending_kind kind;
    uint8_t code;
    uint64_t time_us; /* since the start; stored to 10 ms, rounded down */
};

sealed_word seal(uint64_t value);
sealed_word seal_commit(struct commit commit);
sealed_word seal_link(struct block_link link);
sealed_word seal_ending(struct ending ending);

/* These return false if the word is damaged. */
bool unseal(sealed_word word, uint64_t *value);
bool unseal_commit(sealed_word word, struct commit *commit);
bool unseal_link(sealed_word word, struct block_link *link);
bool unseal_ending(sealed_word word, struct ending *ending);

uint32_t header_checksum(const struct file_header *header, const void *identity);
uint32_t block_checksum(const struct block_header *header, const void *stored);

/* `offset` is the entry's place in the journal. */
uint32_t entry_checksum(uint32_t epoch, uint32_t offset, const void *record, size_t size);

#endif
