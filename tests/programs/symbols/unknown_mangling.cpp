/* Clang 18 puts a template's constraints into its symbol. This one has a form that no demangler
 * knows, so that the test outlasts the demangler's next version. */
#include <stdlib.h>

void *volatile sink;

namespace shop
{
struct Cart {
    static void grow(size_t size) __asm__("_ZN4shop4Cart4growITk8Integral$iEEvT_");
};

__attribute__((noinline)) void Cart::grow(size_t size)
{
    sink = malloc(size);
}
} // namespace shop

int main()
{
    shop::Cart::grow(1000003);
}
