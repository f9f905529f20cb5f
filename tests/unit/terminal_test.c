#include "report/base/terminal.h"

#include <pty.h>
#include <setjmp.h>
#include <stdarg.h>
#include <stdlib.h>
#include <unistd.h>

#include <cmocka.h>

enum { LONGER_THAN_THE_DELAY_US = 600 * 1000 };

/* What `reader` gets while stderr is `writer`, and some work goes on for a while. */
static const char *shown_during_work(int reader, int writer, size_t done, size_t total)
{
    static char shown[256];
    int real_stderr = dup(STDERR_FILENO);
    dup2(writer, STDERR_FILENO);
    progress_show("Too early", 0, total);
    usleep(LONGER_THAN_THE_DELAY_US);
    progress_show("Reading", done, total);
    progress_end();
    fputs("$", stderr);
    dup2(real_stderr, STDERR_FILENO);
    close(real_stderr);

    size_t size = 0;
    while (read(reader, &shown[size], 1) == 1 && shown[size] != '$')
        size++;
    shown[size] = '\0';
    return shown;
}

static void long_work_shows_progress_on_a_terminal_and_then_erases_it(void **state)
{
    (void)state;
    int screen, terminal;
    assert_int_equal(openpty(&screen, &terminal, NULL, NULL, NULL), 0);
    setenv("TERM", "xterm", 1);
    assert_string_equal(shown_during_work(screen, terminal, 1, 4), "\rReading: 25%\033[K\r\033[K");
    assert_string_equal(shown_during_work(screen, terminal, 2048, 0),
                        "\rReading: 2,048\033[K\r\033[K");
}

static void a_pipe_gets_no_progress(void **state)
{
    (void)state;
    int ends[2];
    assert_int_equal(pipe(ends), 0);
    assert_string_equal(shown_during_work(ends[0], ends[1], 1, 4), "");
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(long_work_shows_progress_on_a_terminal_and_then_erases_it),
        cmocka_unit_test(a_pipe_gets_no_progress),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
