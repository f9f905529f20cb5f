// A service whose leak is small beside the rest, under names that templates make long.
//   Registry<..., Document>::put  48 MiB, at start-up
//   Registry<..., Query>::put     leaks 6 MiB, evenly
//   parse_sum, parse_product      call each other, and free all that they make
//   compact                       given an argument, 128 MiB for a moment, three times
#include <chrono>
#include <cstdlib>
#include <map>
#include <memory>
#include <string>
#include <thread>
#include <vector>

#define SITE __attribute__((noinline, noclone))

namespace search
{

constexpr int REQUESTS = 600;
constexpr size_t MIB = 1 << 20;

struct Document {
    std::string text;
};

struct Query {
    std::string text;
};

template <class Key, class Value> struct Registry {
    std::multimap<Key, Value> items;

    SITE void put(const Key &key, const Value &value)
    {
        items.emplace(key, value);
    }
};

struct Node {
    std::unique_ptr<Node> operand;
    char token[1000];
};

void *volatile sink;

SITE std::unique_ptr<Node> parse_product(int depth);

SITE std::unique_ptr<Node> parse_sum(int depth)
{
    auto node = std::make_unique<Node>();
    if (depth > 0)
        node->operand = parse_product(depth - 1);
    return node;
}

std::unique_ptr<Node> parse_product(int depth)
{
    auto node = parse_sum(depth);
    sink = node.get();
    return node;
}

SITE void compact(size_t size)
{
    free(sink = malloc(size));
    sink = nullptr;
}

} // namespace search

int main(int argc, char **)
{
    using namespace search;
    auto *documents = new Registry<std::string, std::vector<Document>>;
    auto *history = new Registry<std::string, std::vector<Query>>;
    const std::vector<Document> document{{std::string(48 * MIB / 1000, 'd')}};
    const std::vector<Query> query{{std::string(6 * MIB / REQUESTS, 'q')}};
    for (int i = 0; i < 1000; i++)
        documents->put("document", document);
    for (int i = 0; i < REQUESTS; i++) {
        sink = parse_sum(20).get();
        history->put("query", query);
        if (argc > 1 && i % 200 == 100)
            compact((i == 100 ? 140 : 128) * MIB);
        std::this_thread::sleep_for(std::chrono::milliseconds(4));
    }
    sink = documents;
    sink = history;
}
