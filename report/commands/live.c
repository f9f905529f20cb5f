#include "report/base/progress.h"
#include "report/commands/reload.h"
#include "report/output/live/console.h"

#include <math.h>
#include <sys/param.h>

enum { PLAIN_WIDTH = 120, PLAIN_HEIGHT = 25 };

/* In seconds, as the key w goes through them. */
static const double WINDOWS[] = {60, 600, INFINITY, 10};
static const double SHORTEST_DELAY = 0.1;

/* A large recording is read less often, so that watching takes at most this much of a processor. */
static const double LARGEST_LOAD = 0.2;

struct watch {
    struct reloader reloader;
    struct selection selection;
    size_t window; /* index into WINDOWS */
    bool paused;
    struct view *view;
    struct activity activity;
    struct error trouble; /* with the last reading */
    struct screen screen;
};

static void discard_view(struct view *view)
{
    if (view)
        view_close(view);
    free(view);
}

/* After a failure, what was on show stays. */
static bool analyse(struct watch *watch, const struct profile *profile, struct error *error)
{
    struct view *view = xcalloc(1, sizeof *view);
    if (!view_open(view, profile, &watch->selection, error)) {
        free(view);
        return false;
    }
    array_free(&watch->activity.sites);
    discard_view(watch->view);
    watch->view = view;
    watch->activity = activity_of(view, WINDOWS[watch->window]);
    return true;
}

static void choose_first_metric(struct watch *watch, const struct profile *profile)
{
    watch->selection.metric = METRIC_LIVE;
    array_each(process, &profile->processes) {
        if (!(process->has & HAS_LIVE))
            watch->selection.metric = METRIC_ALLOC;
    }
}

static bool check_any_process(const struct reloader *reloader, struct error *error)
{
    const struct profile *profile = &reloader->profile;
    if (profile->processes.count > 0)
        return true;
    if (profile->warnings.count > 0)
        return fail(error, "%s", profile->warnings.items->message);
    return fail(error, "%s: no recordings in this folder", reloader->inputs.all.items->path);
}

static bool reload(struct watch *watch, struct error *error)
{
    const struct profile *profile = &watch->reloader.profile;
    bool loaded =
        reload_profile(&watch->reloader, error) && check_any_process(&watch->reloader, error);
    if (watch->selection.metric == METRIC_DEFAULT)
        choose_first_metric(watch, profile);
    if (analyse(watch, profile, loaded ? error : &(struct error){0}))
        return loaded;
    /* The last view is outdated, so show nothing until the selectors hold again. */
    static const struct profile nothing;
    struct selection selection = watch->selection;
    watch->selection = (struct selection){.metric = selection.metric};
    analyse(watch, &nothing, &(struct error){0});
    watch->selection = selection;
    return false;
}

static bool may_change(const struct watch *watch)
{
    bool may = watch->reloader.inputs.has_folder;
    array_each(process, &watch->reloader.profile.processes)
        may |= process->state == PROCESS_RUNNING;
    return may && !watch->reloader.inputs.has_pipe;
}

/* Skips those that the input cannot answer. The present one can, so this ends. */
static void choose_next_metric(struct watch *watch)
{
    struct error ignored;
    enum metric *metric = &watch->selection.metric, present = *metric;
    do
        *metric = *metric == METRIC_TEMPORARY ? METRIC_ALLOC : *metric + 1;
    while (!analyse(watch, &watch->reloader.profile, &ignored) && *metric != present);
}

static void obey(struct watch *watch, int key)
{
    struct screen *screen = &watch->screen;
    size_t page = screen_capacity(screen);
    switch (key) {
    case PRESSED_UP:
    case PRESSED_PAGE_UP:
        screen->cursor -= MIN(screen->cursor, key == PRESSED_UP ? 1 : page);
        break;
    case PRESSED_DOWN:
    case PRESSED_PAGE_DOWN:
        screen->cursor += key == PRESSED_DOWN ? 1 : page;
        break;
    case PRESSED_HOME:
    case PRESSED_END:
        screen->cursor = key == PRESSED_HOME ? 0 : watch->activity.sites.count;
        break;
    case 's':
    case PRESSED_LEFT:
    case PRESSED_RIGHT:
        screen->order = (screen->order + (key == PRESSED_LEFT ? ORDER_COUNT - 1 : 1)) % ORDER_COUNT;
        screen->cursor = 0;
        break;
    case 'r':
        screen->reversed = !screen->reversed;
        break;
    case 'm':
        choose_next_metric(watch);
        break;
    case 'w':
        watch->window = (watch->window + 1) % COUNT_OF(WINDOWS);
        analyse(watch, &watch->reloader.profile, &watch->trouble);
        break;
    case 'p':
    case ' ':
        watch->paused = !watch->paused;
        break;
    }
}

static void lay_out(struct watch *watch)
{
    struct screen *screen = &watch->screen;
    size_t count = watch->activity.sites.count, page = screen_capacity(screen);
    screen->cursor = MIN(screen->cursor, count - !!count);
    size_t lowest = screen->cursor - MIN(screen->cursor, page - 1);
    size_t highest = MIN(screen->cursor, count - MIN(count, page));
    screen->first_site = MAX(lowest, MIN(screen->first_site, highest));
    screen->notice = watch->paused             ? "Paused."
                     : *watch->trouble.message ? watch->trouble.message
                                               : NULL;
    activity_sort(&watch->activity, screen->order, screen->reversed);
    screen_lay_out(screen, &watch->activity);
}

static void watch_until_quit(struct watch *watch, double delay)
{
    double due = monotonic_seconds() + delay;
    for (int key = PRESSED_NOTHING; key != PRESSED_QUIT;) {
        double began = monotonic_seconds();
        if (began >= due && !watch->paused && may_change(watch)) {
            watch->trouble = (struct error){0};
            reload(watch, &watch->trouble);
        }
        if (began >= due)
            due = began + fmax(delay, (monotonic_seconds() - began) / LARGEST_LOAD);
        obey(watch, key);
        console_measure(&watch->screen);
        lay_out(watch);
        console_draw(&watch->screen);
        key = console_wait_for_key(due - monotonic_seconds());
    }
}

static void show(struct watch *watch, double delay)
{
    struct screen *screen = &watch->screen;
    screen->interactive = console_open();
    if (screen->interactive) {
        progress_disable();
        watch_until_quit(watch, delay);
        console_close();
    } else {
        screen->width = terminal_width(stdout, PLAIN_WIDTH);
        screen->height = PLAIN_HEIGHT;
        lay_out(watch);
        screen_print(stdout, screen);
    }
    print_warnings(&watch->reloader.profile);
}

static void watch_free(struct watch *watch)
{
    screen_clear(&watch->screen);
    array_free(&watch->activity.sites);
    discard_view(watch->view);
    reloader_close(&watch->reloader);
}

int live_main(const struct invocation *invocation, struct error *error)
{
    if (invocation->operand_count == 0)
        return usage_error(invocation, error, "live needs a process id, a recording or a folder");
    double delay = 1;
    struct watch watch = {.selection = invocation->selection};
    watch.screen.order = option_choice(invocation, "sort");
    watch.screen.ascii = !console_speaks_utf8() || option_value(invocation, "ascii");
    bool loaded = option_duration(invocation, "delay", &delay, error) &&
                  reloader_open(&watch.reloader, invocation, error) && reload(&watch, error);
    if (loaded)
        show(&watch, fmax(delay, SHORTEST_DELAY));
    watch_free(&watch);
    return loaded ? STATUS_DONE : STATUS_BAD_INPUT;
}
