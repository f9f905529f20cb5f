// As mended.c, in C++. Usage: mended NAME [mended]
#include <chrono>
#include <deque>
#include <string>
#include <thread>
#include <vector>

static bool mended;
static std::deque<std::vector<char>> history;
static std::vector<std::thread> *const workers = new std::vector<std::thread>;
static const char *volatile sink;

__attribute__((noipa)) static void remember()
{
    history.emplace_back(512 * 1024, 1);
    if (mended && history.size() > 4)
        history.pop_front();
}

__attribute__((noipa)) static void start_worker()
{
    workers->emplace_back([] {});
    if (mended)
        workers->back().join();
}

__attribute__((noipa)) static void format_lines()
{
    std::string reused;
    for (int i = 0; i < 3000; i++) {
        std::string fresh;
        std::string &line = mended ? reused : fresh;
        line.clear();
        line.reserve(12000);
        sink = line.data();
    }
}

int main(int count, char **arguments)
{
    const std::string name = count > 1 ? arguments[1] : "";
    mended = count > 2;
    for (int round = 0; round < 100; round++) {
        (name == "remember" ? remember : name == "start_worker" ? start_worker : format_lines)();
        std::this_thread::sleep_for(std::chrono::milliseconds(14));
    }
}
