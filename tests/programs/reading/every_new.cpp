// Each function asks for a different number of bytes, through a different form of new.
#include <cstdlib>
#include <new>
#include <vector>

namespace shop
{
void *volatile sink;

struct Plain {
    char bytes[1000];
};

struct alignas(64) Aligned {
    char bytes[6400];
};

struct Pooled {
    static void *operator new(std::size_t size)
    {
        return std::malloc(size);
    }
    static void operator delete(void *block)
    {
        std::free(block);
    }
    char bytes[5000];
};

#define SITE(name, ...)                   \
    __attribute__((noinline)) void name() \
    {                                     \
        sink = __VA_ARGS__;               \
    }

SITE(single, new Plain)
SITE(array, new char[2000])
SITE(without_throwing, new (std::nothrow) char[3000])
SITE(through_allocator, std::allocator<char>().allocate(4000))
SITE(of_its_class, new Pooled)
SITE(aligned, new Aligned)

__attribute__((noinline)) void in_vector()
{
    std::vector<char> bytes(700000);
    sink = bytes.data();
}
} // namespace shop

int main()
{
    shop::single();
    shop::array();
    shop::without_throwing();
    shop::through_allocator();
    shop::of_its_class();
    shop::aligned();
    shop::in_vector();
}
