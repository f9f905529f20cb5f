// 10,000 things in each of the standard containers, and 2,500 cycles that are lost.
#include <cstdio>
#include <deque>
#include <list>
#include <map>
#include <memory>
#include <string>
#include <unistd.h>
#include <unordered_map>
#include <vector>

namespace app
{
struct User {
    std::string name;
    std::vector<char> avatar;
};

struct Shape {
    virtual ~Shape() = default;
};

struct Circle : Shape {
    std::vector<double> points = std::vector<double>(40);
};

struct Peer {
    std::shared_ptr<Peer> other;
    char buffer[1000];
};

struct Registry {
    std::unordered_map<std::string, std::shared_ptr<User>> by_name;
    std::map<int, User> by_id;
    std::list<std::unique_ptr<Shape>> shapes;
    std::deque<std::string> log;
};
} // namespace app

app::Registry registry;

static std::vector<app::User *> &pool()
{
    static std::vector<app::User *> users;
    return users;
}

__attribute__((noinline)) void link_peers()
{
    auto first = std::make_shared<app::Peer>(), second = std::make_shared<app::Peer>();
    first->other = second;
    second->other = first;
}

int main()
{
    for (int i = 0; i < 10000; i++) {
        auto user = std::make_shared<app::User>();
        user->avatar.resize(1000);
        registry.by_name["s3cr3t-password-" + std::to_string(i)] = user;
        registry.by_id[i].avatar.resize(500);
        registry.shapes.push_back(std::make_unique<app::Circle>());
        registry.log.emplace_back(300, 'l');
        pool().push_back(new app::User{std::string(200, 'p'), {}});
        if (i % 4 == 0)
            link_peers();
    }
    puts("ready");
    fflush(stdout);
    pause();
}
