#include "report/symbols/elf_file.h"

#include "report/base/memory.h"

#include <elfutils/libdwelf.h>
#include <errno.h>
#include <fcntl.h>
#include <linux/openat2.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/syscall.h>
#include <unistd.h>

/* An absolute link in a container's files must not lead out to the host's. */
static int open_confined(const char *root, const char *path, int flags)
{
    int folder = open(root, O_PATH | O_DIRECTORY | O_CLOEXEC);
    if (folder < 0)
        return -1;
    struct open_how how = {.flags = flags, .resolve = RESOLVE_IN_ROOT};
    int fd = (int)syscall(SYS_openat2, folder, path, &how, sizeof how);
    close(folder);
    return fd;
}

static int open_under(const char *root, const char *path, int flags)
{
    if (!root)
        return open(path, flags);
    int fd = open_confined(root, path, flags);
    /* Linux before 5.6 lacks the call, a sandbox may forbid it, and a rename may disturb it. */
    if (fd >= 0 || (errno != ENOSYS && errno != EPERM && errno != EAGAIN))
        return fd;
    char *joined = xasprintf("%s/%s", root, path);
    fd = open(joined, flags);
    free(joined);
    return fd;
}

static int keep_if_regular(int fd, struct stat *status)
{
    if (fd < 0 || (fstat(fd, status) == 0 && S_ISREG(status->st_mode)))
        return fd;
    close(fd);
    errno = ENOEXEC;
    return -1;
}

int open_regular_file(const char *root, const char *path, struct stat *status)
{
    /* Merely opening a device can have effects, so look first. */
    int fd = keep_if_regular(open_under(root, path, O_PATH | O_CLOEXEC), status);
    if (fd < 0)
        return -1;
    close(fd);
    return keep_if_regular(open_under(root, path, O_RDONLY | O_NONBLOCK | O_NOCTTY | O_CLOEXEC),
                           status);
}

void build_id_text(const void *bytes, size_t size, char text[BUILD_ID_TEXT_SIZE])
{
    text[0] = '\0';
    for (size_t i = 0; i < size && i < BUILD_ID_TEXT_SIZE / 2; i++)
        snprintf(text + 2 * i, 3, "%02x", ((const unsigned char *)bytes)[i]);
}

bool elf_file_open(struct elf_file *file, const char *root, const char *path)
{
    *file = (struct elf_file){0};
    file->fd = open_regular_file(root, path, &file->status);
    if (file->fd < 0)
        return false;

    elf_version(EV_CURRENT);
    file->elf = elf_begin(file->fd, ELF_C_READ_MMAP_PRIVATE, NULL);
    if (elf_kind(file->elf) != ELF_K_ELF) {
        elf_end(file->elf);
        close(file->fd);
        *file = (struct elf_file){0};
        errno = ENOEXEC;
        return false;
    }
    const void *id;
    ssize_t size = dwelf_elf_gnu_build_id(file->elf, &id);
    if (size > 0)
        build_id_text(id, size, file->build_id);
    return true;
}

void elf_file_folder(const struct elf_file *file, char folder[PATH_MAX])
{
    char link[32];
    snprintf(link, sizeof link, "/proc/self/fd/%d", file->fd);
    ssize_t size = file->elf ? readlink(link, folder, PATH_MAX) : -1;
    char *slash = size > 0 ? memrchr(folder, '/', size) : NULL;
    *(slash ? slash : folder) = '\0';
}

void elf_file_detach(struct elf_file *file)
{
    if (file->elf && file->fd >= 0 && elf_cntl(file->elf, ELF_C_FDREAD) == 0) {
        close(file->fd);
        file->fd = -1;
    }
}

void elf_file_close(struct elf_file *file)
{
    if (!file->elf)
        return;
    elf_end(file->elf);
    if (file->fd >= 0)
        close(file->fd);
    *file = (struct elf_file){0};
}

Elf_Scn *elf_file_section(const struct elf_file *file, const char *name)
{
    size_t names;
    if (!file->elf || elf_getshdrstrndx(file->elf, &names) != 0)
        return NULL;
    for (Elf_Scn *section = NULL; (section = elf_nextscn(file->elf, section));) {
        GElf_Shdr header;
        if (!gelf_getshdr(section, &header) || header.sh_type == SHT_NOBITS)
            continue;
        const char *found = elf_strptr(file->elf, names, header.sh_name);
        if (found && strcmp(found, name) == 0)
            return section;
    }
    return NULL;
}

bool elf_file_has_dwarf(const struct elf_file *file)
{
    return elf_file_section(file, ".debug_info") || elf_file_section(file, ".zdebug_info");
}

bool elf_file_segment(const struct elf_file *file, unsigned type, GElf_Phdr *segment)
{
    for (int i = 0; gelf_getphdr(file->elf, i, segment); i++) {
        if (segment->p_type == type)
            return true;
    }
    return false;
}
