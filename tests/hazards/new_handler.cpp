/* An impossible operator new must call the new-handler until it gives up, then throw bad_alloc
 * (or return null for nothrow). The handler allocates, and allocation must work afterwards. */
#include "hazard.h"
#include <new>

static int calls;

static void give_up_on_third()
{
    churn(8 * MIB);
    if (BUMP(calls) == 3)
        std::set_new_handler(nullptr);
}

struct Exhausted : std::bad_alloc {
};

static void throw_own()
{
    churn(8 * MIB);
    throw Exhausted();
}

template <class Error, class Call> static bool throws(Call call)
{
    try {
        opaque(call());
    } catch (const Error &) {
        return true;
    }
    return false;
}

int main()
{
    size_t huge = opaque_size(SIZE_MAX / 4);
    CHECK(throws<std::bad_alloc>([=] { return operator new(huge); }));
    CHECK(throws<std::bad_alloc>([=] { return operator new[](huge); }));
    CHECK(throws<std::bad_alloc>([=] { return operator new(huge, std::align_val_t(256)); }));
    CHECK(opaque(operator new(huge, std::nothrow)) == nullptr);

    std::set_new_handler(give_up_on_third);
    CHECK(opaque(malloc(huge)) == nullptr && LOAD(calls) == 0);
    CHECK(throws<std::bad_alloc>([=] { return operator new(huge); }));
    CHECK(LOAD(calls) == 3);

    std::set_new_handler(throw_own);
    CHECK(throws<Exhausted>([=] { return operator new(huge); }));
    CHECK(opaque(operator new[](huge, std::nothrow)) == nullptr);

    for (int i = 0; i < 200; i++)
        operator delete(opaque(operator new(200 * KIB)));
    return ok();
}
