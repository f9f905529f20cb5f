#include "preload/record/folder.h"

#include "format/layout.h"
#include "format/text.h"
#include "preload/base/pages.h"
#include "preload/host/lineage.h"
#include "preload/host/settings.h"

#include <dirent.h>
#include <sys/statfs.h>

enum { OWNER_ONLY = 0600, NAME_ATTEMPTS = 100000, LISTING_SIZE = 16 * 1024, SECTOR = 512 };

/* So that a listing takes milliseconds. The sizes of further files are taken to be like these. */
enum { MEASURED_FILES = 512, LISTING_LIMIT = 256 };

struct new_file {
    const char *folder;
    struct span contents;
    char *path;
    struct file_identity *identity;
};

static void make_folders(const char *folder, char *path)
{
    for (size_t size = 1; folder[size - 1]; size++) {
        if (folder[size] != '/' && folder[size] != '\0')
            continue;
        memcpy(path, folder, size);
        path[size] = '\0';
        SYS(SYS_mkdirat, AT_FDCWD, path, 0777);
    }
}

static void choose_name(const struct new_file *file, unsigned attempt)
{
    struct fixed_text name = fixed_text_in(file->path, PATH_MAX);
    append(&name, file->folder);
    append(&name, name.size > 0 && name.start[name.size - 1] == '/' ? "" : "/");
    append(&name, lineage.program);
    append(&name, ".");
    append_number(&name, lineage.pid);
    if (attempt > 0) {
        append(&name, ".");
        append_number(&name, attempt);
    }
    append(&name, FORMAT_SUFFIX);
}

static long fill(const struct new_file *file, int number)
{
    struct stat status;
    if (!sys_fstat(number, &status))
        return -EIO;
    *file->identity = identity_of(&status);
    if ((status.st_mode & ALLPERMS) != OWNER_ONLY)
        SYS(SYS_fchmod, number, OWNER_ONLY); /* whatever the umask took away */
    if (!sys_fits_file_limit(file->contents.size))
        return -EFBIG;
    return sys_transfer(SYS_pwrite64, number, 0, file->contents.start, file->contents.size);
}

static long fill_then_name(const struct new_file *file)
{
    int number = sys_open(file->folder, O_TMPFILE | O_RDWR, OWNER_ONLY);
    if (number < 0)
        return number;
    char buffer[48];
    struct fixed_text nameless = fixed_text_in(buffer, sizeof buffer);
    append(&nameless, "/proc/thread-self/fd/");
    append_number(&nameless, number);
    long result = fill(file, number) ?: -EEXIST;
    for (unsigned attempt = 0; result == -EEXIST && attempt < NAME_ATTEMPTS; attempt++) {
        choose_name(file, attempt);
        result = SYS(SYS_linkat, AT_FDCWD, buffer, AT_FDCWD, file->path, AT_SYMLINK_FOLLOW);
    }
    sys_close(number);
    return result;
}

/* For file systems without O_TMPFILE, and hosts without /proc. */
static long name_then_fill(const struct new_file *file)
{
    int number = -EEXIST;
    for (unsigned attempt = 0; number == -EEXIST && attempt < NAME_ATTEMPTS; attempt++) {
        choose_name(file, attempt);
        number = sys_open(file->path, O_CREAT | O_EXCL | O_NOFOLLOW | O_RDWR, OWNER_ONLY);
    }
    if (number < 0)
        return number;
    long result = fill(file, number);
    sys_close(number);
    if (result < 0)
        SYS(SYS_unlinkat, AT_FDCWD, file->path, 0);
    return result;
}

static long create(const struct new_file *file)
{
    struct stat status;
    if (!sys_stat(file->folder, &status))
        make_folders(file->folder, file->path);
    return fill_then_name(file) == 0 ? 0 : name_then_fill(file);
}

long folder_create_file(struct span contents, char path[PATH_MAX], struct file_identity *identity)
{
    struct new_file file = {settings.folder, contents, path, identity};
    bool sees_folder = lineage_sees_first_recording();
    if (!sees_folder && lineage_root_has_changed())
        return -EXDEV;
    long result = create(&file);
    if (result != 0 && sees_folder && lineage_root_has_changed())
        return result;

    /* A descendant may run as a user who cannot write where the first process could. */
    bool may_move = !settings.folder_was_given || !lineage.is_first;
    if (result == 0 || !may_move || result == -ENOSPC || result == -EDQUOT || result == -EMFILE)
        return result;
    file.folder = settings.temporary;
    if (create(&file) != 0)
        return result;
    memcpy(settings.folder, settings.temporary, sizeof settings.folder);
    return 0;
}

static void add_entry(int folder, const char *name, struct folder_usage *usage)
{
    const char *suffix = strrchr(name, '.');
    struct stat status;
    if (!suffix || strcmp(suffix, FORMAT_SUFFIX) != 0)
        return;
    if (usage->files >= MEASURED_FILES)
        usage->bytes += usage->bytes / usage->files;
    else if (SYS(SYS_newfstatat, folder, name, &status, AT_SYMLINK_NOFOLLOW) == 0)
        usage->bytes += status.st_blocks * SECTOR;
    usage->files++;
}

long folder_measure(struct folder_usage *usage)
{
    int folder = sys_open(settings.folder, O_RDONLY | O_DIRECTORY, 0);
    if (folder < 0)
        return folder;
    struct statfs disk = {0};
    bool has_size = SYS(SYS_fstatfs, folder, &disk) == 0 && disk.f_blocks > 0;
    *usage = (struct folder_usage){.free_bytes = has_size ? disk.f_bavail * disk.f_bsize
                                                          : (uint64_t)INT64_MAX};
    char *listing = pages_get(LISTING_SIZE);
    long size = -ENOMEM;
    for (int reads = 0; listing && reads < LISTING_LIMIT &&
                        (size = SYS(SYS_getdents64, folder, listing, LISTING_SIZE)) > 0;
         reads++) {
        for (long at = 0; at < size; at += ((struct dirent64 *)(listing + at))->d_reclen)
            add_entry(folder, ((struct dirent64 *)(listing + at))->d_name, usage);
    }
    pages_release(listing, LISTING_SIZE);
    sys_close(folder);
    return LESSER(size, 0);
}
