// GCC moves each parallel region into a function of its own.
#include <cstdlib>

void *volatile kept;

namespace shop
{
void restock()
{
#pragma omp parallel num_threads(1)
    kept = malloc(100001);
}
} // namespace shop

int main()
{
    shop::restock();
#pragma omp parallel num_threads(1)
    kept = malloc(100002);
    return 0;
}
