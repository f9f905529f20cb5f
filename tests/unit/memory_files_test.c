#include "format/memory_files.h"

#include <errno.h>
#include <fcntl.h>
#include <setjmp.h>
#include <stdarg.h>
#include <sys/mman.h>
#include <sys/syscall.h>
#include <unistd.h>

#include <cmocka.h>

enum { SIZE = 64 << 10, FILES = 50, HIGH_DESCRIPTOR = 900 };

static unsigned links_read;

static long counting_call(long number, long a, long b, long c, long d, long e, long f)
{
    links_read += number == SYS_readlinkat;
    long result = syscall(number, a, b, c, d, e, f);
    return result < 0 ? -errno : result;
}

/* Returns the bytes, after as many calls as it takes. */
static uint64_t count_in_steps(uint64_t limit, unsigned *calls)
{
    static struct vitals_walk walk = {.process = "/proc/self"};
    struct memory_files files = {.call = counting_call};
    struct vitals vitals = {0};
    for (*calls = 0; !vitals_has(&vitals, VITAL_MEMORY_FILES); ++*calls) {
        assert_in_range(*calls, 0, HIGH_DESCRIPTOR);
        memory_files_count(&files, &walk, limit, &vitals);
    }
    return vitals.value[VITAL_MEMORY_FILES];
}

static void a_count_in_steps_looks_only_at_open_descriptors(void **state)
{
    (void)state;
    unsigned calls;
    uint64_t inherited = count_in_steps(UINT64_MAX, &calls);
    assert_int_equal(calls, 1);
    unsigned already_open = links_read;
    for (int i = 0; i < FILES; i++) {
        int file = memfd_create("counted", 0);
        assert_int_equal(fallocate(file, 0, 0, SIZE), 0);
        assert_int_equal(dup2(file, HIGH_DESCRIPTOR + i), HIGH_DESCRIPTOR + i);
        close(file);
    }
    links_read = 0;
    assert_int_equal(count_in_steps(7, &calls), inherited + (uint64_t)FILES * SIZE);
    assert_true(calls > FILES / 7);
    assert_int_equal(links_read, already_open + FILES);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(a_count_in_steps_looks_only_at_open_descriptors),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
