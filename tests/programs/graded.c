/* 300 sites that hold from nothing up to some hundred samples, each from four lines, so that some
 * lie just on either side of any threshold. It fills them, frees some, marks "half", fills them
 * further, and then replaces what they hold at a level heap. Its argument is the size of a block.
 */
#include <heapprof.h>
#include <stdlib.h>
#include <unistd.h>

enum { SITES = 300, MOST_BLOCKS = 4 * SITES, ROUNDS = 12, PAUSE_US = 20000 };

static void *volatile blocks[SITES][MOST_BLOCKS];
static size_t size;

#define SITE(number)                                                       \
    __attribute__((noipa)) static void site_##number(void *volatile *slot) \
    {                                                                      \
        free(*slot);                                                       \
        *slot = malloc(size);                                              \
    }
#define NAME(number) site_##number,
// clang-format off
#define TEN(f, n) f(n##0) f(n##1) f(n##2) f(n##3) f(n##4) f(n##5) f(n##6) f(n##7) f(n##8) f(n##9)
#define HUNDRED(f, n) TEN(f, n##0) TEN(f, n##1) TEN(f, n##2) TEN(f, n##3) TEN(f, n##4) \
                      TEN(f, n##5) TEN(f, n##6) TEN(f, n##7) TEN(f, n##8) TEN(f, n##9)
#define ALL(f) HUNDRED(f, 1) HUNDRED(f, 2) HUNDRED(f, 3)
// clang-format on

ALL(SITE)

static void (*const sites[SITES])(void *volatile *) = {ALL(NAME)};

static void fill(int site, int from, int to)
{
    for (int i = from; i + 3 < to; i += 4) {
        sites[site](&blocks[site][i]);
        sites[site](&blocks[site][i + 1]);
        sites[site](&blocks[site][i + 2]);
        sites[site](&blocks[site][i + 3]);
    }
}

int main(int count, char **words)
{
    size = count > 1 ? strtoul(words[1], NULL, 10) : 1;
    for (int site = 0; site < SITES; site++)
        fill(site, 0, 2 * site);
    usleep(PAUSE_US);
    for (int site = 0; site < SITES; site++) {
        for (int i = 0; i < site / 2; i++) {
            free(blocks[site][i]);
            blocks[site][i] = NULL;
        }
    }
    usleep(PAUSE_US);
    heapprof_mark("half");
    for (int round = 0; round < ROUNDS; round++) {
        usleep(PAUSE_US);
        for (int site = 0; site < SITES; site++)
            fill(site, round == 0 ? site : 3 * site, 4 * site);
    }
    return 0;
}
