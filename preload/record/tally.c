#include "preload/record/tally.h"

#include "format/text.h"
#include "preload/base/compiler.h"
#include "preload/base/sys.h"
#include "preload/host/errand.h"
#include "preload/host/lineage.h"
#include "preload/host/settings.h"
#include "preload/record/folder.h"
#include "preload/record/identity.h"
#include "preload/record/newborns.h"

#include <string.h>

enum {
    MAPPED_SIZE = sizeof(struct file_header) + IDENTITY_LIMIT + sizeof(struct family_tally) + 8,
    NEW_FILE_SIZE = 4096,
    BYTES_PER_FILE =
        256 * 1024, /* of HEAPPROF_MAX_FOLDER, so that the files stay few enough to read */
    DISK_SHARE = 4,
    OVERFLOW_BY_BYTES = 2, /* times full */
    OVERFLOW_BY_FILES = 16,
    SHORTEST_REST_US = 1000 * 1000,
    REST_FACTOR = 1000, /* after a listing, wait this many times as long as it took */
    SMALLEST_OUTSTANDING = 8 << 20,
};

static struct family_tally *shared;
static uint32_t offset_in_file;

static long map_tally(void *path)
{
    int file = sys_open(path, O_RDWR | O_NOFOLLOW | O_NONBLOCK, 0);
    if (file < 0)
        return file;
    struct file_header header = {0};
    struct stat status;
    bool is_ours = sys_fstat(file, &status) && is_same_file(&status, lineage.first_recording) &&
                   sys_transfer(SYS_pread64, file, 0, &header, sizeof header) == 0 &&
                   header.tally_offset >= sizeof header && header.tally_offset % 8 == 0 &&
                   header.tally_offset + sizeof *shared <= MAPPED_SIZE;
    /* Without PROT_READ, which tells readers that it is not this process's own recording. */
    long start = is_ours ? SYS(SYS_mmap, 0, header.tally_offset + sizeof *shared, PROT_WRITE,
                               MAP_SHARED, file, 0)
                         : -ESTALE;
    /* It lasts as long as the mapping, and keeps `heapprof prune` away. */
    struct flock first_byte = {.l_type = F_RDLCK, .l_len = 1};
    SYS(SYS_fcntl, file, F_OFD_SETLK, &first_byte);
    sys_close(file);
    if (sys_failed(start))
        return start;
    offset_in_file = header.tally_offset;
    shared = (struct family_tally *)(start + header.tally_offset);
    return 0;
}

bool tally_join(const char *path)
{
    return run_errand(map_tally, (void *)path) == 0;
}

void tally_leave(void)
{
    uintptr_t at = (uintptr_t)__atomic_exchange_n(&shared, NULL, __ATOMIC_RELAXED);
    if (at)
        SYS(SYS_munmap, at - offset_in_file, offset_in_file + sizeof *shared);
}

bool tally_is_joined(void)
{
    return shared != NULL;
}

/* Alone, a process knows nothing of the folder, and has nobody to tell. */
static struct family_tally *tally(void)
{
    static struct family_tally alone;
    if (shared && sys_is_writable((uintptr_t)shared) &&
        sys_is_writable((uintptr_t)(shared + 1) - 1))
        return shared;
    alone = (struct family_tally){0};
    return &alone;
}

static long measure(void *usage)
{
    return folder_measure(usage);
}

/* Other families, growing files and the user all change the folder. */
static void measure_if_due(struct family_tally *known)
{
    uint64_t now = sys_clock_us(CLOCK_REALTIME), due = LOAD_RELAXED(known->measure_at_us);
    struct folder_usage usage;
    if (now < due ||
        !__atomic_compare_exchange_n(&known->measure_at_us, &due, now + SHORTEST_REST_US, false,
                                     __ATOMIC_RELAXED, __ATOMIC_RELAXED))
        return;
    uint64_t work_before = sys_clock_us(CLOCK_MONOTONIC);
    if (run_errand(measure, &usage) != 0 || (known == shared && tally() != shared))
        return;
    uint64_t rest = (sys_clock_us(CLOCK_MONOTONIC) - work_before) * REST_FACTOR;
    STORE_RELAXED(known->measure_at_us, now + GREATER(rest, SHORTEST_REST_US));
    STORE_RELAXED(known->files, (int64_t)usage.files);
    STORE_RELAXED(known->bytes, (int64_t)usage.bytes);
    STORE_RELAXED(known->disk_room, (usage.bytes + usage.free_bytes) / DISK_SHARE + 1);
}

enum folder_state tally_folder_state(void)
{
    struct family_tally *known = tally();
    measure_if_due(known);
    known = known == shared ? tally() : known;
    uint64_t room = LESSER(settings.max_folder, LOAD_RELAXED(known->disk_room) ?: UINT64_MAX);
    int64_t by_bytes = LOAD_RELAXED(known->bytes) / (int64_t)room;
    int64_t by_files = LOAD_RELAXED(known->files) / (int64_t)(settings.max_folder / BYTES_PER_FILE);
    if (by_bytes >= OVERFLOW_BY_BYTES || by_files >= OVERFLOW_BY_FILES)
        return FOLDER_OVERFLOWS;
    return by_bytes > 0 || by_files > 0 ? FOLDER_IS_FULL : FOLDER_HAS_ROOM;
}

void tally_count_file(int files)
{
    struct family_tally *known = tally();
    ADD_RELAXED(known->files, files);
    ADD_RELAXED(known->bytes, (int64_t)files * NEW_FILE_SIZE);
}

void tally_count_bytes(uint64_t size)
{
    ADD_RELAXED(tally()->bytes, (int64_t)((size - 1) & ~(uint64_t)(NEW_FILE_SIZE - 1)));
}

static void add_sealed(sealed_word *word, int64_t change)
{
    sealed_word old = LOAD_RELAXED(*word);
    for (uint64_t value; unseal(old, &value) && (int64_t)value + change >= 0;) {
        if (__atomic_compare_exchange_n(word, &old, seal(LESSER(value + change, SEALED_LIMIT)),
                                        true, __ATOMIC_RELAXED, __ATOMIC_RELAXED))
            return;
    }
}

void tally_leave_out(enum left_out why, int processes, uint64_t allocated_bytes)
{
    struct family_tally *known = tally();
    add_sealed(&known->left_out[why].processes, processes);
    add_sealed(&known->left_out[why].kibibytes, (int64_t)((allocated_bytes + 512) / 1024));
}

uint64_t tally_outstanding_size(void)
{
    return GREATER(2 * LOAD_RELAXED(tally()->largest_peak), SMALLEST_OUTSTANDING);
}

void tally_note_peak(uint64_t bytes)
{
    struct family_tally *known = tally();
    if (bytes > LOAD_RELAXED(known->largest_peak))
        STORE_RELAXED(known->largest_peak, bytes);
}

void tally_add_newborn(const char *path)
{
    newborns_add(tally()->newborns, file_name_of(path));
}

void tally_remove_newborn(void)
{
    newborns_remove(tally()->newborns);
}

void tally_sweep_newborns(void)
{
    int removed = newborns_sweep(tally()->newborns);
    if (removed > 0) {
        tally_count_file(-removed);
        tally_leave_out(LEFT_OUT_BRIEF, removed, 0);
    }
}
