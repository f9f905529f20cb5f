// Each kind of function allocates a size of its own. -DINLINE=... decides whether all are inlined.
#include <cstdlib>
#include <string>

#define PLACED __attribute__((INLINE))

void *volatile kept;

namespace shop
{
struct Cart {
    PLACED Cart()
    {
        kept = malloc(100001);
    }
    PLACED void add(int, const char *) const
    {
        kept = malloc(100002);
    }
    PLACED void operator()(int)
    {
        kept = malloc(100003);
    }
    PLACED bool operator<(const Cart &) const
    {
        return (kept = malloc(100004));
    }
    PLACED std::string label()
    {
        kept = malloc(100005);
        return {};
    }
};

template <typename Item> inline PLACED Item *reserve(Item)
{
    kept = malloc(100006);
    return nullptr;
}

static inline PLACED void restock()
{
    kept = malloc(100007);
}

namespace
{
struct Shelf {
    template <typename Item> PLACED void fill(Item)
    {
        kept = malloc(100008);
    }
};
} // namespace

__attribute__((noinline)) void checkout(int count, const char *)
{
    auto pay = [&](int more) PLACED { kept = malloc(100007 + count + more); };
    pay(1);
}
} // namespace shop

int main(int count, char **)
{
    shop::Cart cart;
    cart.add(1, "");
    cart(1);
    const auto &same = cart;
    (void)(cart < same);
    cart.label();
    shop::reserve(1UL);
    shop::restock();
    shop::Shelf().fill(1UL);
    shop::checkout(count, "");
    return 0;
}
