/* Opens files whose paths nobody vouches for, and reads what identifies an ELF file. */
#ifndef SYMBOLS_ELF_FILE_H
#define SYMBOLS_ELF_FILE_H

#include <gelf.h>
#include <limits.h>
#include <stdbool.h>
#include <sys/stat.h>

enum { BUILD_ID_TEXT_SIZE = 2 * 64 + 1 };

/* All zeros is a closed one. */
struct elf_file {
    Elf *elf;
    int fd; /* -1 after elf_file_detach() */
    struct stat status;
    char build_id[BUILD_ID_TEXT_SIZE]; /* in hex, or "" */
};

/* Opens a regular file for reading, and never a FIFO or a device. With a `root`, the path and its
 * links are taken as inside that folder. Returns -1 and sets errno on failure. */
int open_regular_file(const char *root, const char *path, struct stat *status);

/* Opens as above. Sets errno on failure: ENOEXEC for a file that is not ELF. */
bool elf_file_open(struct elf_file *file, const char *root, const char *path);

/* The folder that the file really lies in, or "". Call it before detaching. */
void elf_file_folder(const struct elf_file *file, char folder[PATH_MAX]);

/* Gives up the descriptor. The contents stay readable. */
void elf_file_detach(struct elf_file *file);
void elf_file_close(struct elf_file *file);

/* These return NULL or false for a closed file, and for a section that has no contents. */
Elf_Scn *elf_file_section(const struct elf_file *file, const char *name);
bool elf_file_has_dwarf(const struct elf_file *file);

/* Finds the first program header of a type. */
bool elf_file_segment(const struct elf_file *file, unsigned type, GElf_Phdr *segment);

void build_id_text(const void *bytes, size_t size, char text[BUILD_ID_TEXT_SIZE]);

#endif
