#include "report/output/live/console.h"

#include <curses.h>
#include <langinfo.h>
#include <locale.h>
#include <math.h>
#include <poll.h>
#include <signal.h>
#include <term.h>
#include <unistd.h>

/* A signal that comes just before a wait is noticed this much later. */
enum { LONGEST_WAIT_MS = 500 };

static SCREEN *terminal;
static FILE *keyboard;
static bool colored;
static volatile sig_atomic_t asked_to_end;

static void note_request_to_end(int number)
{
    (void)number;
    asked_to_end = true;
}

bool console_speaks_utf8(void)
{
    return setlocale(LC_CTYPE, "") && strcmp(nl_langinfo(CODESET), "UTF-8") == 0;
}

static void start_colors(void)
{
    colored =
        uses_color(stdout) && has_colors() && start_color() == OK && use_default_colors() == OK;
    if (!colored)
        return;
    init_pair(STYLE_BAD, COLOR_RED, -1);
    init_pair(STYLE_WARNING, COLOR_YELLOW, -1);
    init_pair(STYLE_GOOD, COLOR_CYAN, -1);
}

/* Asked first, because a newterm() that fails leaks. */
static bool can_move_cursor(void)
{
    int status;
    if (setupterm(NULL, STDOUT_FILENO, &status) != OK)
        return false;
    bool can = tigetstr("cup");
    del_curterm(cur_term);
    return can;
}

bool console_open(void)
{
    if (!isatty(STDOUT_FILENO) || !can_move_cursor())
        return false;
    keyboard = isatty(STDIN_FILENO) ? stdin : fopen("/dev/tty", "re");
    terminal = keyboard ? newterm(NULL, stdout, keyboard) : NULL;
    if (!terminal) {
        console_close();
        return false;
    }
    static const int endings[] = {SIGINT, SIGTERM, SIGHUP, SIGQUIT};
    for (size_t i = 0; i < COUNT_OF(endings); i++)
        sigaction(endings[i], &(struct sigaction){.sa_handler = note_request_to_end}, NULL);
    /* Running out of memory ends the command with exit(). */
    atexit(console_close);
    cbreak();
    noecho();
    nodelay(stdscr, true);
    keypad(stdscr, true);
    curs_set(0);
    start_colors();
    return true;
}

void console_close(void)
{
    if (terminal) {
        endwin();
        delscreen(terminal);
    }
    if (keyboard && keyboard != stdin)
        fclose(keyboard);
    terminal = NULL;
    keyboard = NULL;
}

void console_measure(struct screen *screen)
{
    screen->width = COLS;
    screen->height = LINES;
}

static attr_t attributes_of(const struct piece *piece)
{
    attr_t bold = piece->style == STYLE_BOLD ? A_BOLD : A_NORMAL;
    if (piece->inverted)
        return bold | A_REVERSE;
    if (piece->style == STYLE_DIM)
        return A_DIM;
    return colored && piece->style >= STYLE_BAD ? COLOR_PAIR(piece->style) : bold;
}

void console_draw(const struct screen *screen)
{
    erase();
    array_each(piece, &screen->pieces) {
        attrset(attributes_of(piece));
        mvaddstr((int)piece->row, (int)piece->column, piece->text);
    }
    refresh();
}

static int translated(int key)
{
    static const int keys[][2] = {{ERR, PRESSED_NOTHING},       {KEY_RESIZE, PRESSED_RESIZE},
                                  {KEY_UP, PRESSED_UP},         {KEY_DOWN, PRESSED_DOWN},
                                  {KEY_LEFT, PRESSED_LEFT},     {KEY_RIGHT, PRESSED_RIGHT},
                                  {KEY_PPAGE, PRESSED_PAGE_UP}, {KEY_NPAGE, PRESSED_PAGE_DOWN},
                                  {KEY_HOME, PRESSED_HOME},     {KEY_END, PRESSED_END},
                                  {'q', PRESSED_QUIT},          {'k', PRESSED_UP},
                                  {'j', PRESSED_DOWN},          {'<', PRESSED_LEFT},
                                  {'>', PRESSED_RIGHT}};
    for (size_t i = 0; i < COUNT_OF(keys); i++) {
        if (keys[i][0] == key)
            return keys[i][1];
    }
    return key;
}

int console_wait_for_key(double seconds)
{
    double deadline = monotonic_seconds() + seconds;
    struct pollfd input = {.fd = fileno(keyboard), .events = POLLIN};
    while (!asked_to_end && !(input.revents & (POLLHUP | POLLERR | POLLNVAL))) {
        int key = getch();
        double left = deadline - monotonic_seconds();
        if (key != ERR || left <= 0)
            return translated(key);
        poll(&input, 1, (int)fmin(ceil(left * 1000), LONGEST_WAIT_MS));
    }
    return PRESSED_QUIT;
}
