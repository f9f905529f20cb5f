/* Each test waits for what the terminal shows, so none depends on the machine's speed. */
#include "report/base/progress.h"
#include "report/base/terminal.h"

#include <pty.h>
#include <setjmp.h>
#include <stdarg.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#include <cmocka.h>

#define ERASE "\r\033[K"

static int screen, real_stderr;

static int open_terminal(void **state)
{
    (void)state;
    int terminal;
    setenv("TERM", "xterm", 1);
    setenv("NO_COLOR", "1", 1);
    real_stderr = dup(STDERR_FILENO);
    alarm(60);
    return openpty(&screen, &terminal, NULL, NULL, &(struct winsize){.ws_col = 50}) != 0 ||
           dup2(terminal, STDERR_FILENO) < 0 || close(terminal) != 0;
}

static int close_terminal(void **state)
{
    (void)state;
    return dup2(real_stderr, STDERR_FILENO) < 0 || close(real_stderr) != 0 || close(screen) != 0;
}

/* All that is shown from now on, up to and including `wanted`. */
static const char *shown_until(const char *wanted)
{
    static char shown[1 << 16];
    size_t size = 0;
    do {
        assert_int_equal(read(screen, &shown[size], 1), 1);
        shown[++size] = '\0';
    } while (!strstr(shown, wanted));
    return shown;
}

static void a_phase_says_how_far_it_is_and_is_erased_at_its_end(void **state)
{
    (void)state;
    {
        PROGRESS("Reading");
        shown_until("\rReading (");
        progress_at(2048, 0);
        shown_until("\rReading: 2,048 (");
        progress_at(1, 4);
        shown_until("\rReading: 25% (");
    }
    fputs("result", stderr);
    assert_non_null(strstr(shown_until("result"), " s)\033[K" ERASE "result"));
}

static void an_inner_phase_follows_the_outer_one_within_the_width(void **state)
{
    (void)state;
    PROGRESS("Making the page");
    {
        PROGRESS("Judging each process");
        progress_at(1, 2);
        {
            PROGRESS("Looking for leaks in a phase with a long name");
            shown_until("\rJudging each process: 50%. Looking for leaks in a\033[K");
        }
    }
    shown_until("\rMaking the page (");
}

static void a_warning_gets_a_line_of_its_own(void **state)
{
    (void)state;
    PROGRESS("Pushing");
    shown_until("\rPushing (");
    print_warning("no answer", NULL);
    assert_non_null(strstr(shown_until("\n"), ERASE "heapprof: warning: no answer\r\n"));
    shown_until("\rPushing (");
}

static void a_pipe_or_a_dumb_terminal_gets_no_phase(void **state)
{
    (void)state;
    struct phase phase;
    setenv("TERM", "dumb", 1);
    phase_begin(&phase, "Reading");
    assert_null(phase.what);

    int ends[2];
    setenv("TERM", "xterm", 1);
    assert_int_equal(pipe(ends), 0);
    dup2(ends[1], STDERR_FILENO);
    phase_begin(&phase, "Reading");
    assert_null(phase.what);
}

#define on_terminal(test) cmocka_unit_test_setup_teardown(test, open_terminal, close_terminal)

int main(void)
{
    const struct CMUnitTest tests[] = {
        on_terminal(a_phase_says_how_far_it_is_and_is_erased_at_its_end),
        on_terminal(an_inner_phase_follows_the_outer_one_within_the_width),
        on_terminal(a_warning_gets_a_line_of_its_own),
        on_terminal(a_pipe_or_a_dumb_terminal_gets_no_phase),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
