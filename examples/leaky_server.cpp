// A pretend web server with one leak, among things that only look like one.
// Usage: leaky_server [SECONDS] [fixed]
//   load_products    holds the most, but loads it once
//   cache_page       grows until the cache is full, then evicts
//   render_page      allocates the most, and frees it at once
//   open_session     the leak: close_session forgets the sessions of visitors who just leave
#include <chrono>
#include <cstdlib>
#include <deque>
#include <map>
#include <string>
#include <thread>
#include <vector>

// Inlined functions are named too, but only when there is debug information.
#define NAMED __attribute__((noinline))

constexpr int REQUESTS_A_SECOND = 500;
constexpr std::size_t CACHED_PAGES = 200;

std::vector<std::string> products;
std::deque<std::string> pages;
std::map<int, std::vector<char>> sessions;
bool fixed;

NAMED void load_products()
{
    for (int i = 0; i < 5000; i++)
        products.emplace_back(10000, 'p');
}

NAMED std::string render_page(int visitor)
{
    return std::string(100000, static_cast<char>('a' + visitor % 26));
}

NAMED void cache_page(const std::string &page)
{
    pages.push_back(page);
    if (pages.size() > CACHED_PAGES)
        pages.pop_front();
}

NAMED void open_session(int visitor)
{
    sessions.emplace(visitor, std::vector<char>(60000));
}

NAMED void close_session(int visitor)
{
    bool logged_out = visitor % 3 == 0;
    if (logged_out || fixed)
        sessions.erase(visitor);
}

NAMED void handle_request(int visitor)
{
    open_session(visitor);
    cache_page(render_page(visitor));
    close_session(visitor);
}

int main(int argc, char **argv)
{
    double seconds = argc > 1 ? std::atof(argv[1]) : 3;
    fixed = argc > 2 && std::string(argv[2]) == "fixed";
    load_products();
    for (int visitor = 0; visitor < seconds * REQUESTS_A_SECOND; visitor++) {
        handle_request(visitor);
        std::this_thread::sleep_for(std::chrono::microseconds(1000000 / REQUESTS_A_SECOND));
    }
}
