#include "report/base/map.h"

#include <setjmp.h>
#include <stdarg.h>

#include <cmocka.h>

/* Ledgers on users' disks are named and keyed by this hash. With another, a push after an upgrade
 * would send everything again. */
static void the_hash_in_ledgers_never_changes(void **state)
{
    (void)state;
    assert_int_equal(hash_bytes("halo_exchange", 13), 0x26d122c2f35d9b5dULL);
}

int main(void)
{
    const struct CMUnitTest tests[] = {cmocka_unit_test(the_hash_in_ledgers_never_changes)};
    return cmocka_run_group_tests(tests, NULL, NULL);
}
