// Heaps that look like something that they are not. The argument chooses one: "file PATH",
// "undumped", "self", "weak" or "deque".
#include <cstdint>
#include <cstdio>
#include <cstdlib>
#include <deque>
#include <fcntl.h>
#include <list>
#include <memory>
#include <string>
#include <sys/mman.h>
#include <unistd.h>
#include <vector>

struct Selfish {
    std::shared_ptr<Selfish> self;
    char bytes[1000];
};

// As Rust's Rc lays it out.
struct Counted {
    size_t strong, weak;
    Counted *self;
    char bytes[1008];
};

template <typename Head> struct Headed {
    Head head;
    char bytes[1000];
};

void **table;
char *past_end;
void *volatile latest;
std::deque<std::vector<char>> queue;
std::vector<std::weak_ptr<Selfish>> watchers;
std::vector<std::shared_ptr<Selfish>> owners;

static void fill_table(int flags, int file)
{
    table = static_cast<void **>(mmap(nullptr, 4096, PROT_READ | PROT_WRITE, flags, file, 0));
    for (int i = 0; i < 100; i++)
        table[i] = calloc(1, 50000);
}

int main(int argc, char **argv)
{
    std::string mode = argc > 1 ? argv[1] : "";
    volatile uintptr_t leftovers[2] = {};
    if (mode == "file") {
        int file = open(argv[2], O_RDWR | O_CREAT, 0600);
        if (ftruncate(file, 4096) != 0)
            return 1;
        fill_table(MAP_SHARED, file);
    } else if (mode == "undumped") {
        fill_table(MAP_PRIVATE | MAP_ANONYMOUS, -1);
        madvise(static_cast<void *>(table), 4096, MADV_DONTDUMP);
        past_end = static_cast<char *>(calloc(1, 100000));
        past_end += 100000;
        leftovers[0] = reinterpret_cast<uintptr_t>(table);
        leftovers[1] = reinterpret_cast<uintptr_t>(past_end);
    } else if (mode == "self") {
        for (int i = 0; i < 1000; i++) {
            auto selfish = std::make_shared<Selfish>();
            selfish->self = selfish;
            auto *counted = new Counted{1, 1, nullptr, {}};
            latest = counted->self = counted;
            latest = new Headed<std::list<int>>();
            latest = new Headed<std::string>();
        }
    } else if (mode == "weak") {
        for (int i = 0; i < 1000; i++) {
            auto selfish = std::make_shared<Selfish>();
            watchers.push_back(selfish);
            if (i % 4 == 0)
                owners.push_back(selfish);
        }
    } else {
        for (int i = 0; i < 900; i++)
            queue.emplace_back(10000);
    }
    puts("ready");
    fflush(stdout);
    pause();
    return leftovers[0] == 1;
}
