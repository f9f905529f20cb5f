#include "preload/record/file.h"

#include "format/layout.h"
#include "format/text.h"
#include "preload/base/sys.h"
#include "preload/host/descriptor.h"
#include "preload/host/failure.h"
#include "preload/host/lineage.h"
#include "preload/host/settings.h"

#include <linux/magic.h>
#include <sys/file.h>
#include <sys/statfs.h>

enum { OWNER_ONLY = 0600, NAME_ATTEMPTS = 100000, LOCK_ATTEMPTS = 20, LOCK_NAP_NS = 200000 };

static struct descriptor file;
static char path[PATH_MAX];

const char *file_path(void)
{
    return path;
}

/* Opens the file once more, by its name, unless the name now leads somewhere else. */
static int open_again(void)
{
    int again = sys_open(path, O_RDWR | O_NOFOLLOW | O_NONBLOCK, 0);
    struct stat status;
    if (again < 0 ||
        (sys_fstat(again, &status) && status.st_dev == file.device && status.st_ino == file.inode))
        return again;
    sys_close(again);
    return -ESTALE;
}

static int file_number(void)
{
    int number = descriptor_number(&file);
    if (number >= 0)
        return number;
    number = open_again();
    return number < 0 ? number : descriptor_keep(&file, number);
}

static long transfer(long call, uint64_t offset, const void *bytes, size_t size)
{
    int number = file_number();
    for (size_t done = 0; done < size && number >= 0;) {
        long moved = SYS(call, number, (const char *)bytes + done, size - done, offset + done);
        if (moved <= 0 && moved != -EINTR)
            return moved ? moved : -EIO;
        done += GREATER(moved, 0);
    }
    return LESSER(number, 0);
}

/* Past the limit the kernel would kill the host with SIGXFSZ. */
static bool fits_limit(uint64_t size)
{
    return size <= sys_limit(RLIMIT_FSIZE);
}

long file_write(uint64_t offset, const void *bytes, size_t size)
{
    return fits_limit(offset + size) ? transfer(SYS_pwrite64, offset, bytes, size) : -EFBIG;
}

long file_read(uint64_t offset, void *bytes, size_t size)
{
    return transfer(SYS_pread64, offset, bytes, size);
}

long file_allocate(uint64_t size)
{
    int number = fits_limit(size) ? file_number() : -EFBIG;
    return number < 0 ? number : SYS(SYS_fallocate, number, 0, 0, size);
}

static void make_folders(const char *folder)
{
    for (size_t size = 1; folder[size - 1]; size++) {
        if (folder[size] != '/' && folder[size] != '\0')
            continue;
        memcpy(path, folder, size);
        path[size] = '\0';
        SYS(SYS_mkdirat, AT_FDCWD, path, 0777);
    }
}

static void choose_name(const char *folder, unsigned attempt)
{
    struct fixed_text name = fixed_text_in(path, sizeof path);
    append(&name, folder);
    append(&name, name.size > 0 && path[name.size - 1] == '/' ? "" : "/");
    append(&name, lineage.program);
    append(&name, ".");
    append_number(&name, lineage.pid);
    if (attempt > 0) {
        append(&name, ".");
        append_number(&name, attempt);
    }
    append(&name, FORMAT_SUFFIX);
}

static long fill(int opened, const void *contents, size_t size)
{
    long number = opened < 0 ? opened : descriptor_keep(&file, opened);
    if (number < 0)
        return number;
    SYS(SYS_fchmod, number, OWNER_ONLY); /* whatever the umask took away */
    return file_write(0, contents, size);
}

static long create_then_name(const char *folder, const void *contents, size_t size)
{
    long result = fill(sys_open(folder, O_TMPFILE | O_RDWR, OWNER_ONLY), contents, size);
    if (result < 0)
        return result;
    char buffer[48];
    struct fixed_text nameless = fixed_text_in(buffer, sizeof buffer);
    append(&nameless, "/proc/thread-self/fd/");
    append_number(&nameless, file.number);
    result = -EEXIST;
    for (unsigned attempt = 0; result == -EEXIST && attempt < NAME_ATTEMPTS; attempt++) {
        choose_name(folder, attempt);
        result = SYS(SYS_linkat, AT_FDCWD, buffer, AT_FDCWD, path, AT_SYMLINK_FOLLOW);
    }
    return result;
}

/* For file systems without O_TMPFILE, and hosts without /proc. */
static long name_then_fill(const char *folder, const void *contents, size_t size)
{
    int opened = -EEXIST;
    for (unsigned attempt = 0; opened == -EEXIST && attempt < NAME_ATTEMPTS; attempt++) {
        choose_name(folder, attempt);
        opened = sys_open(path, O_CREAT | O_EXCL | O_NOFOLLOW | O_RDWR, OWNER_ONLY);
    }
    long result = fill(opened, contents, size);
    if (result < 0 && opened >= 0)
        SYS(SYS_unlinkat, AT_FDCWD, path, 0);
    return result;
}

/* A file opened before it had a name shows as deleted in /proc, so change to the named one. */
static void adopt_name(void)
{
    struct descriptor nameless = file;
    int again = open_again();
    if (again >= 0 && descriptor_keep(&file, again) >= 0)
        descriptor_close(&nameless);
}

static long create_in(const char *folder, const void *contents, size_t size)
{
    struct stat status;
    if (!sys_stat(folder, &status))
        make_folders(folder);
    if (create_then_name(folder, contents, size) == 0) {
        adopt_name();
        return 0;
    }
    descriptor_close(&file);
    long result = name_then_fill(folder, contents, size);
    if (result < 0)
        descriptor_close(&file);
    return result;
}

bool file_create(const void *contents, size_t size)
{
    long result = create_in(settings.folder, contents, size);
    /* A descendant may run as a user who cannot write where the first process could. */
    bool may_move = !settings.folder_was_given || !lineage.is_first;
    bool is_unwritable = result != -ENOSPC && result != -EDQUOT;
    if (result < 0 && may_move && is_unwritable &&
        create_in(settings.temporary, contents, size) == 0) {
        memcpy(settings.folder, settings.temporary, sizeof settings.folder);
        result = 0;
    }
    if (result == 0)
        return true;
    return stop_recording(settings.folder_was_given ? "cannot make a recording in HEAPPROF_OUT="
                                                    : "cannot make a recording in ",
                          settings.folder, result);
}

/* These write in place. Network and copy-on-write file systems can fail a write to blocks that the
 * file already has, which a mapping can only report with SIGBUS. */
static bool is_safe_to_map(int number)
{
    struct statfs system = {0};
    SYS(SYS_fstatfs, number, &system);
    return system.f_type == EXT4_SUPER_MAGIC || system.f_type == XFS_SUPER_MAGIC ||
           system.f_type == TMPFS_MAGIC || system.f_type == RAMFS_MAGIC ||
           system.f_type == OVERLAYFS_SUPER_MAGIC;
}

/* A reader that asks whether we are alive holds the lock for a moment. */
static void take_lock(int number)
{
    for (int i = 0; i < LOCK_ATTEMPTS && SYS(SYS_flock, number, LOCK_EX | LOCK_NB) == -EAGAIN; i++)
        sys_nap(LOCK_NAP_NS);
}

void *file_map(size_t size)
{
    /* The lock belongs to an open file. Children inherit the one that is kept, so use another. */
    int number = open_again();
    if (number < 0)
        return NULL;
    bool writable = is_safe_to_map(number);
    take_lock(number);
    long mapping = SYS(SYS_mmap, 0, size, writable ? PROT_READ | PROT_WRITE : PROT_NONE, MAP_SHARED,
                       number, 0);
    sys_close(number);
    if (sys_failed(mapping))
        return NULL;
    if (SYS(SYS_madvise, mapping, size, MADV_DONTFORK) != 0) {
        SYS(SYS_munmap, mapping, size);
        return NULL;
    }
    return writable ? (void *)mapping : NULL;
}

void file_forget(void)
{
    descriptor_close(&file);
    path[0] = '\0';
}
