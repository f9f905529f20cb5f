/* Allocates on small stacks of its own, which it unmaps and maps again at other sizes. */
#include "hazard.h"
#include <sys/mman.h>
#include <ucontext.h>

static ucontext_t scheduler, fiber;

static void body(void)
{
    churn(2 * MIB);
    CHECK(swapcontext(&fiber, &scheduler) == 0);
    churn(2 * MIB);
}

static NOINLINE void run_fiber(size_t size)
{
    size_t page = (size_t)sysconf(_SC_PAGESIZE);
    char *area = mmap(NULL, size + 2 * page, PROT_NONE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
    CHECK(area != MAP_FAILED && mprotect(area + page, size, PROT_READ | PROT_WRITE) == 0);
    CHECK(getcontext(&fiber) == 0);
    fiber.uc_stack = (stack_t){.ss_sp = area + page, .ss_size = size};
    fiber.uc_link = &scheduler;
    makecontext(&fiber, body, 0);
    CHECK(swapcontext(&scheduler, &fiber) == 0);
    churn(MIB);
    CHECK(swapcontext(&scheduler, &fiber) == 0);
    CHECK(munmap(area, size + 2 * page) == 0);
}

int main(void)
{
    /* The first binds the functions, which takes more stack than the small ones have. */
    for (size_t i = 0; i < 40; i++)
        run_fiber((i % 3 ? 4 : 64) * KIB);
    return ok();
}
