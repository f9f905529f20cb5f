// Usage: shop traded INDEX_MIB LEGACY_MIB | shop freed | shop kept | shop shifting
#include <chrono>
#include <cstdlib>
#include <list>
#include <string>
#include <thread>
#include <vector>

#define SITE __attribute__((noinline))

namespace
{

using Blocks = std::vector<std::vector<char>>;
constexpr size_t KIB = 1024, MIB = KIB * KIB;

Blocks &neverFreed = *new Blocks;
Blocks freedAtExit;
std::list<std::vector<char>> thumbnails;
void *volatile sink;

} // namespace

SITE void build_index(long mib)
{
    for (long i = 0; i < mib / 4; i++)
        neverFreed.emplace_back(4 * MIB);
}

SITE void legacy_table(long mib)
{
    for (long i = 0; i < mib / 4; i++)
        neverFreed.emplace_back(4 * MIB);
}

SITE void cache_thumbnail()
{
    thumbnails.emplace_front(96 * KIB, 1);
    if (thumbnails.size() > 600)
        thumbnails.pop_back();
}

SITE void remember_session(Blocks &sessions)
{
    sessions.emplace_back(100 * KIB, 1);
}

template <int N> SITE void make_leaf()
{
    sink = malloc(MIB + N);
}

// The bits of a counter choose the way down, so each call path is used once.
SITE void descend(int counter, int depth)
{
    if (depth == 0)
        (counter % 3 == 0 ? make_leaf<0> : counter % 3 == 1 ? make_leaf<1> : make_leaf<2>)();
    else if (counter >> (12 - depth) & 1)
        descend(counter, depth - 1);
    else
        [](int inner, int left) SITE { descend(inner, left); }(counter, depth - 1);
}

int main(int argc, char **argv)
{
    std::string mode = argc > 1 ? argv[1] : "";
    if (mode == "traded") {
        build_index(atol(argv[2]));
        legacy_table(atol(argv[3]));
        return 0;
    }
    for (int request = 0; request < 200; request++) {
        for (int i = 0; i < 20; i++) {
            if (mode == "shifting")
                descend(20 * request + i, 12);
            else if (request < 32 || i == 0)
                cache_thumbnail();
        }
        if (mode != "shifting")
            remember_session(mode == "kept" ? neverFreed : freedAtExit);
        std::this_thread::sleep_for(std::chrono::milliseconds(10));
    }
}
