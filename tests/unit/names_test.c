#include "report/symbols/names.h"

#include <setjmp.h>
#include <stdarg.h>
#include <stddef.h>
#include <stdlib.h>
#include <string.h>

#include <cmocka.h>

static void check(const char *symbol, const char *expected)
{
    char *name = plain_name(symbol);
    assert_string_equal(name, expected);
    free(name);
}

static void clone_suffixes_and_versions_go(void **state)
{
    (void)state;
    check("grow.constprop.0.isra.0", "grow");
    check("grow.part.3.cold", "grow");
    check("grow.cold", "grow");
    check("grow.lto_priv.0", "grow");
    check("grow.llvm.1234567", "grow");
    check("fopen@@GLIBC_2.2.5", "fopen");
    check("_ZN2ns4Type4growEm.cold", "ns::Type::grow");
    check("_ZN2ns4Type4growEm@LIB_1", "ns::Type::grow");
}

static void other_dots_stay(void **state)
{
    (void)state;
    check("main.work.func1.2", "main.work.func1.2");
    check("main.coldStart", "main.coldStart");
    check(".omp_outlined.", ".omp_outlined.");
    check("", "");
}

static void cpp_names_lose_parameters_and_return_types(void **state)
{
    (void)state;
    check("_Z3maxIiET_S0_S0_", "max<int>");
    check("_ZNK4shop4Cart5labelB5cxx11Ev", "shop::Cart::label");
    check("_ZZNK1A3runEiENKUlcE0_clEc", "A::run::{lambda}::operator()");
    check("_ZZ4mainENK3$_0clEv", "main::{lambda}::operator()");
    check("_ZThn8_N1A3runEi", "non-virtual thunk to A::run");
    check("_Znwm", "operator new");
}

static void brackets_that_belong_to_a_cpp_name_stay(void **state)
{
    (void)state;
    check("_ZN12_GLOBAL__N_11AlsEi", "(anonymous namespace)::A::operator<<");
    check("_ZZN1AltEiEN1B3runEv", "A::operator<::B::run");
    check("_ZNKSt8functionIFviEEclEi", "std::function<void (int)>::operator()");
}

static void rust_names_lose_their_hashes(void **state)
{
    (void)state;
    check("_ZN3app5Cache4grow17h0123456789abcdefE", "app::Cache::grow");
    check("_ZN3app5Cache4grow17h0123456789abcdefE.llvm.42", "app::Cache::grow");
    check("_ZN45_$LT$app..Cache$u20$as$u20$core..ops..Add$GT$3add17h0123456789abcdefE",
          "<app::Cache as core::ops::Add>::add");
    check("_RNvNtCs1234_3app5store4grow", "app::store::grow");
}

static void a_long_symbol_is_demangled(void **state)
{
    (void)state;
    enum { SCOPES = 400 };
    char symbol[4 * SCOPES + 16] = "_ZN", expected[5 * SCOPES + 16] = "";
    char *symbol_end = symbol + 3, *expected_end = expected;
    for (int i = 0; i < SCOPES; i++) {
        symbol_end = stpcpy(symbol_end, "3abc");
        expected_end = stpcpy(expected_end, "abc::");
    }
    stpcpy(symbol_end, "1fEv");
    stpcpy(expected_end, "f");
    check(symbol, expected);
}

static void a_malformed_symbol_stays_as_it_is(void **state)
{
    (void)state;
    check("_ZN99short", "_ZN99short");
    check("_Run", "_Run");
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(clone_suffixes_and_versions_go),
        cmocka_unit_test(other_dots_stay),
        cmocka_unit_test(cpp_names_lose_parameters_and_return_types),
        cmocka_unit_test(brackets_that_belong_to_a_cpp_name_stay),
        cmocka_unit_test(rust_names_lose_their_hashes),
        cmocka_unit_test(a_long_symbol_is_demangled),
        cmocka_unit_test(a_malformed_symbol_stays_as_it_is),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
