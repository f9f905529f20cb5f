// Allocates only through the standard library.
#include <string>

namespace shop
{
__attribute__((noinline)) std::size_t render()
{
    std::string page;
    for (int i = 0; i < 1000000; i++)
        page += "<tr></tr>";
    return page.size();
}
} // namespace shop

int main()
{
    return shop::render() == 0;
}
