/* Linked into a program, this moves its code to anonymous memory that may get huge pages. */
#include <link.h>
#include <stdint.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <unistd.h>

static int remap(struct dl_phdr_info *program, size_t info_size, void *unused)
{
    (void)info_size, (void)unused;
    uintptr_t page = sysconf(_SC_PAGESIZE);
    for (int i = 0; i < program->dlpi_phnum; i++) {
        const ElfW(Phdr) *segment = &program->dlpi_phdr[i];
        if (segment->p_type != PT_LOAD || !(segment->p_flags & PF_X))
            continue;
        uintptr_t address = program->dlpi_addr + segment->p_vaddr;
        size_t size = address % page + segment->p_memsz;
        void *code = (void *)(address - address % page);
        void *copy = mmap(NULL, size, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
        madvise(copy, size, MADV_HUGEPAGE);
        memcpy(copy, code, size);
        if (mprotect(copy, size, PROT_READ | PROT_EXEC) != 0 ||
            mremap(copy, size, size, MREMAP_MAYMOVE | MREMAP_FIXED, code) != code)
            abort();
    }
    return 1;
}

__attribute__((constructor)) static void remap_code(void)
{
    dl_iterate_phdr(remap, NULL);
}
