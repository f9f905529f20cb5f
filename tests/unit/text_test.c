#include "report/base/file.h"
#include "report/base/memory.h"
#include "report/base/text.h"
#include "report/base/units.h"

#include <math.h>
#include <setjmp.h>
#include <stdarg.h>
#include <stddef.h>
#include <stdlib.h>

#include <cmocka.h>

#define BAD "\xef\xbf\xbd"

static void check(char *found, const char *expected)
{
    assert_string_equal(found, expected);
    free(found);
}

static void sizes_are_powers_of_1024(void **state)
{
    (void)state;
    static const struct {
        const char *text;
        double bytes;
    } good[] = {
        {"4096", 4096}, {"512K", 524288}, {"1.5MiB", 1572864}, {"2 gb", 2147483648}, {"7B", 7}};
    static const char *const bad[] = {"",    "K",  "-1",  "1e3", "0x10",
                                      "inf", "5X", "5KK", "1.",  "5iB"};
    double bytes;
    for (size_t i = 0; i < COUNT_OF(good); i++)
        assert_true(parse_size(good[i].text, &bytes) && bytes == good[i].bytes);
    for (size_t i = 0; i < COUNT_OF(bad); i++)
        assert_false(parse_size(bad[i], &bytes));
}

static void durations_and_times_are_read(void **state)
{
    (void)state;
    double seconds;
    assert_true(parse_duration("90", &seconds) && seconds == 90);
    assert_true(parse_duration("250ms", &seconds) && seconds == 0.25);
    assert_true(parse_duration("1h 30min", &seconds) && seconds == 5400);
    assert_false(parse_duration("1h30", &seconds));
    assert_false(parse_duration("", &seconds));
    assert_true(parse_iso_time("2001-09-09T01:46:40Z", &seconds) && seconds == 1e9);
    assert_true(parse_iso_time("2001-09-08T20:46:40.5-05:00", &seconds) && seconds == 1e9 + 0.5);
    assert_false(parse_iso_time("2001-09-09T01:46:40Zulu", &seconds));
    assert_false(parse_iso_time("2001-13-09", &seconds));
}

static void figures_round_into_the_next_unit(void **state)
{
    (void)state;
    assert_string_equal(format_bytes(1023).text, "1023 B");
    assert_string_equal(format_bytes(1024 * 1024 - 1).text, "1.00 MiB");
    assert_string_equal(format_bytes(-102400000).text, "-97.7 MiB");
    assert_string_equal(format_bytes(-0.2).text, "0 B");
    assert_string_equal(format_count(-1234567).text, "-1,234,567");
    assert_string_equal(format_change(2048, UNIT_BYTES).text, "+2.00 KiB");
    assert_string_equal(format_rate(1).text, "60 B/min");
    assert_string_equal(format_duration(59.99).text, "1 min");
    assert_string_equal(format_duration(7500).text, "2 h 5 min");
}

static void bad_bytes_and_controls_are_replaced(void **state)
{
    (void)state;
    check(text_valid_utf8("é\n\xc0\x80|\xed\xa0\x80|\xe2\x82"),
          "é\n" BAD BAD "|" BAD BAD BAD "|" BAD BAD);
    check(text_printable("a\033[2J\n\xc2\x9b😀"), "a" BAD "[2J" BAD BAD "😀");
}

static void fitting_counts_columns_and_keeps_both_ends(void **state)
{
    (void)state;
    assert_int_equal(text_width("日本語abc"), 9);
    check(text_fitted("std::vector::push_back", 15), "std::v...h_back");
    check(text_fitted("日本語日本語", 8), "日...語");
    check(text_fitted("short", 5), "short");
    check(text_fitted("long", 2), "..");
    check(name_fitted("std::map<int, std::less<int> >::at", 20), "std::map<>::at");
    check(name_fitted("<Vec<String> as Clone>::clone", 25), "<Vec<> as Clone>::clone");
    check(
        name_fitted("std::__cxx11::basic_string<char, std::char_traits<char> >::append", SIZE_MAX),
        "std::basic_string<>::append");
    check(name_fitted("Version::operator<", 13), "Versi...ator<");
}

static void a_word_is_quoted_only_if_it_must_be(void **state)
{
    (void)state;
    check(shell_quoted("./a-b.1"), "./a-b.1");
    check(shell_quoted(""), "''");
    check(shell_quoted("it's $x"), "'it'\\''s $x'");
}

#define CHECK_NORMALIZED(bytes) check_normalized(bytes, sizeof(bytes) - 1)

static void check_normalized(const char *bytes, size_t size)
{
    struct contents contents = {memcpy(xcalloc(size + 1, 1), bytes, size), size};
    assert_true(normalize_text(&contents));
    check(contents.bytes, "x é\ny\n");
}

static void text_reads_the_same_however_it_was_saved(void **state)
{
    (void)state;
    CHECK_NORMALIZED("\xef\xbb\xbfx é\r\ny\r\n");
    CHECK_NORMALIZED("x é\ry\r");
    CHECK_NORMALIZED("\xff\xfex\0 \0\xe9\0\r\0\n\0y\0\n\0");
    CHECK_NORMALIZED("\xfe\xff\0x\0 \0\xe9\0\n\0y\0\n");
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(sizes_are_powers_of_1024),
        cmocka_unit_test(durations_and_times_are_read),
        cmocka_unit_test(figures_round_into_the_next_unit),
        cmocka_unit_test(bad_bytes_and_controls_are_replaced),
        cmocka_unit_test(fitting_counts_columns_and_keeps_both_ends),
        cmocka_unit_test(a_word_is_quoted_only_if_it_must_be),
        cmocka_unit_test(text_reads_the_same_however_it_was_saved),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
