/* Finds the auxiliary vector in the old way, behind the end of its environment. */
#include "hazard.h"
#include <elf.h>

int main(int argc, char **argv, char **envp)
{
    (void)argc, (void)argv;
    churn(MIB);
    while (*envp++) {
    }
    const Elf64_auxv_t *entry = (const Elf64_auxv_t *)envp;
    while (entry->a_type != AT_NULL && entry->a_type != AT_PAGESZ)
        entry++;
    CHECK(entry->a_un.a_val == (uint64_t)sysconf(_SC_PAGESIZE));
    return ok();
}
