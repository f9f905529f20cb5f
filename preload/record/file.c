#include "preload/record/file.h"

#include "format/text.h"
#include "preload/base/compiler.h"
#include "preload/base/sys.h"
#include "preload/record/folder.h"

#include <limits.h>
#include <linux/magic.h>
#include <sys/file.h>
#include <sys/statfs.h>

enum {
    LOCK_ATTEMPTS = 20,
    LOCK_NAP_NS = 200000,

    /* A kept descriptor lies just under the usual limit, where the host's own opens do not come. A
     * higher one would make the kernel copy a larger table at each fork. */
    USUAL_LIMIT = 1024,
    LOWEST_NUMBER = 3,
};

static struct file {
    struct file_identity identity;
    uint64_t size; /* it is shorter only if someone else has cut it */
    struct file_mapping *mapping;
    int kept; /* a descriptor plus one, or 0 */
    bool must_be_kept;
} file;

static char path[PATH_MAX];

/* A descriptor plus one, or 0. It belongs to the table of the errand that this thread is on. */
static __thread int open_number;

const char *file_path(void)
{
    return path;
}

static long check(int number)
{
    struct stat status;
    if (!sys_fstat(number, &status))
        return -EIO;
    if (!is_same_file(&status, file.identity))
        return -ENOENT;
    return (uint64_t)status.st_size < file.size ? FILE_WAS_TRUNCATED : 0;
}

static int open_by_name(void)
{
    int number = sys_open(path, O_RDWR | O_NOFOLLOW | O_NONBLOCK, 0);
    long error = number < 0 ? number : check(number);
    if (error && number >= 0)
        sys_close(number);
    return error ? (int)error : number;
}

static void append_hex(struct fixed_text *text, uintptr_t number)
{
    for (int shift = (63 - __builtin_clzll(number | 1)) & ~3; shift >= 0; shift -= 4)
        append_sized(text, &"0123456789abcdef"[number >> shift & 15], 1);
}

/* The kernel knows what the mapped file is called now. */
static long follow_rename(void)
{
    static const char deleted[] = " (deleted)";
    if (!file.mapping || !file.mapping->start)
        return -ENOENT;
    uintptr_t start = (uintptr_t)file.mapping->start, page = sys_page_size();
    char buffer[64];
    struct fixed_text link = fixed_text_in(buffer, sizeof buffer);
    append(&link, "/proc/self/map_files/");
    append_hex(&link, start);
    append(&link, "-");
    append_hex(&link, (start + file.mapping->size + page - 1) & ~(page - 1));
    long size = SYS(SYS_readlinkat, AT_FDCWD, buffer, path, sizeof path - 1);
    if (size <= 0)
        return -ENOENT;
    path[size] = '\0';
    size_t mark = strlen(deleted);
    return (size_t)size > mark && strcmp(path + size - mark, deleted) == 0 ? FILE_WAS_DELETED : 0;
}

static int open_again(void)
{
    int number = open_by_name();
    if (number != -ENOENT)
        return number;
    long error = follow_rename();
    return error ? (int)error : open_by_name();
}

static int move_high(int low)
{
    uint64_t limit = LESSER(sys_limit(RLIMIT_NOFILE), USUAL_LIMIT);
    long high = -EMFILE;
    for (uint64_t gap = 1; high == -EMFILE && gap <= limit / 2; gap *= 2)
        high = SYS(SYS_fcntl, low, F_DUPFD_CLOEXEC, GREATER(limit - gap, LOWEST_NUMBER));
    sys_close(low);
    return (int)high;
}

/* Daemons close everything and reuse the numbers. */
static int kept_number(void)
{
    long error = file.kept ? check(file.kept - 1) : -ENOENT;
    if (error == 0 || error == FILE_WAS_TRUNCATED)
        return error ? (int)error : file.kept - 1;
    int number = open_again();
    number = number < 0 ? number : move_high(number);
    file.kept = GREATER(number, -1) + 1;
    return number;
}

void file_keep_open(void)
{
    file.must_be_kept = true;
    kept_number();
}

struct session {
    errand_work *work;
    void *argument;
};

static long work_on(int number, const struct session *session)
{
    if (number < 0)
        return number;
    open_number = number + 1;
    long result = session->work(session->argument);
    open_number = 0;
    return result;
}

static long open_and_work(void *session)
{
    int number = open_again();
    long result = work_on(number, session);
    if (number >= 0)
        sys_close(number);
    return result;
}

long file_while_open(errand_work *work, void *argument)
{
    struct session session = {work, argument};
    if (open_number)
        return work(argument);
    if (file.must_be_kept)
        return work_on(kept_number(), &session);
    return run_errand(open_and_work, &session);
}

/* A write that comes just after a truncation makes the file long again, with zeros for a header. */
static long check_header(int number)
{
    uint64_t magic = 0;
    if (SYS(SYS_pread64, number, &magic, sizeof magic, 0) < 0 || magic != 0)
        return 0;
    SYS(SYS_ftruncate, number, 0);
    return FILE_WAS_TRUNCATED;
}

static long check_open(void *unused)
{
    (void)unused;
    return check(open_number - 1) ?: check_header(open_number - 1);
}

long file_check(void)
{
    return file_while_open(check_open, NULL);
}

struct transfer {
    long call;
    const struct file_part *parts;
    size_t count;
};

static long transfer(void *argument)
{
    const struct transfer *what = argument;
    int number = open_number - 1;
    for (const struct file_part *part = what->parts; part < what->parts + what->count; part++) {
        long error = sys_transfer(what->call, number, part->offset, part->bytes, part->size);
        if (error)
            return check(number) ?: error;
    }
    return what->call == SYS_pwrite64 ? check_header(number) : 0;
}

long file_write(const struct file_part *parts, size_t count)
{
    uint64_t end = 0;
    for (size_t i = 0; i < count; i++)
        end = GREATER(end, parts[i].offset + parts[i].size);
    if (!sys_fits_file_limit(end))
        return -EFBIG;
    long error = file_while_open(transfer, &(struct transfer){SYS_pwrite64, parts, count});
    if (!error)
        file.size = GREATER(file.size, end);
    return error;
}

long file_read(uint64_t offset, void *bytes, size_t size)
{
    struct file_part part = {offset, bytes, size};
    return file_while_open(transfer, &(struct transfer){SYS_pread64, &part, 1});
}

static long resize(void *size)
{
    return SYS(SYS_ftruncate, open_number - 1, *(uint64_t *)size);
}

long file_resize(uint64_t size)
{
    long error = sys_fits_file_limit(size) ? file_while_open(resize, &size) : -EFBIG;
    if (!error)
        file.size = size;
    return error;
}

/* Network and copy-on-write file systems can fail a write to blocks that the file already has. */
static bool writes_in_place(int number)
{
    struct statfs system = {0};
    SYS(SYS_fstatfs, number, &system);
    return system.f_type == EXT4_SUPER_MAGIC || system.f_type == XFS_SUPER_MAGIC ||
           system.f_type == TMPFS_MAGIC || system.f_type == RAMFS_MAGIC ||
           system.f_type == OVERLAYFS_SUPER_MAGIC;
}

/* A reader that asks whether we are alive holds the lock for a moment. */
static bool take_lock(int number)
{
    long result = -EAGAIN;
    for (int i = 0;
         i < LOCK_ATTEMPTS && (result = SYS(SYS_flock, number, LOCK_EX | LOCK_NB)) == -EAGAIN; i++)
        sys_nap(LOCK_NAP_NS);
    return result == 0;
}

static void map(struct file_mapping *mapping)
{
    int number = open_by_name();
    if (number < 0)
        return;
    bool is_locked = take_lock(number);
    mapping->is_in_place = writes_in_place(number);
    long start = SYS(SYS_mmap, 0, mapping->size, PROT_READ | PROT_WRITE, MAP_SHARED, number, 0);
    sys_close(number);
    if (sys_failed(start))
        return;
    if (SYS(SYS_madvise, start, mapping->size, MADV_DONTFORK) == 0)
        *mapping =
            (struct file_mapping){(char *)start, mapping->size, is_locked, mapping->is_in_place};
    else
        SYS(SYS_munmap, start, mapping->size);
}

static long create(void *contents)
{
    long error = folder_create_file(*(struct span *)contents, path, &file.identity);
    if (!error)
        map(file.mapping);
    return error;
}

long file_create(const void *contents, size_t size, struct file_mapping *mapping)
{
    file = (struct file){.size = size, .mapping = mapping};
    long error = run_errand(create, &(struct span){contents, size});
    /* Each sample is then a write, which cannot afford an errand. */
    if (!error && !mapping->start) {
        file_keep_open();
        if (file.kept)
            take_lock(file.kept - 1);
    }
    return error;
}

long file_remove(void)
{
    struct stat status;
    if (!sys_stat(path, &status) || !is_same_file(&status, file.identity))
        return -ENOENT;
    return SYS(SYS_unlinkat, AT_FDCWD, path, 0);
}

void file_forget(void)
{
    file.size = 0;
    if (file.kept && check(file.kept - 1) == 0)
        sys_close(file.kept - 1);
    file = (struct file){0};
}
