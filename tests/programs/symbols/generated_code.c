/* Calls malloc from code in an anonymous mapping, as a JIT does, and prints the code's address. */
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>

enum { CODE_SIZE = 64 };

typedef void *allocator(size_t size);

static __attribute__((noinline)) int pattern(allocator *allocate)
{
    return allocate(1000003) == NULL;
}

int main(void)
{
    char *code = mmap(NULL, CODE_SIZE, PROT_READ | PROT_WRITE | PROT_EXEC,
                      MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
    if (code == MAP_FAILED)
        return 1;
    int (*volatile original)(allocator *) = pattern;
    memcpy(code, (void *)original, CODE_SIZE);
    __builtin___clear_cache(code, code + CODE_SIZE);
    printf("%lx", (unsigned long)code);
    return ((int (*)(allocator *))code)(malloc);
}
