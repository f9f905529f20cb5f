#include "report/commands/gate.h"

#include "report/base/terminal.h"
#include "report/commands/command.h"

static int fail_for_growth(double growth, double most, enum unit unit, struct error *error)
{
    error_set(error, "growth of %s is above the limit of %s", format_figure(growth, unit).text,
              format_figure(most, unit).text);
    return STATUS_LIMIT_PASSED;
}

static int fail_for_loss(double total, double most, struct error *error)
{
    error_set(error, "%s lost or leaked is above the limit of %s", format_bytes(total).text,
              format_bytes(most).text);
    return STATUS_LIMIT_PASSED;
}

static int refuse_for_unseen(const struct unseen *unseen, struct error *error)
{
    error_set(error, "--fail-above cannot be checked: " UNSEEN_HEAP, unseen->runtime);
    error_hint(error, "%s",
               unseen->malloc == MALLOC_IS_UNSEEN
                   ? unseen->remedy
                   : "To check only what comes from malloc, add --heap malloc.");
    return STATUS_BAD_INPUT;
}

int gate_diff(const struct diff *diff, double most, struct error *error)
{
    if (diff->growth > most)
        return fail_for_growth(diff->growth, most, view_unit(diff->newer), error);
    if (view_selects_nothing(diff->older) && view_selects_nothing(diff->newer)) {
        error_set(error, "--fail-above cannot be checked: the selectors leave nothing to examine");
        return STATUS_BAD_INPUT;
    }
    return diff_unseen(diff) ? refuse_for_unseen(diff_unseen(diff), error) : STATUS_DONE;
}

static int pass(double smallest_seen, double most)
{
    if (smallest_seen > most) {
        fflush(stdout);
        print_warningf("Record with a smaller --interval, or for longer.",
                       "the limit is %s, but a leak of under %s may have been missed",
                       format_bytes(most).text, format_bytes(smallest_seen).text);
    }
    return STATUS_DONE;
}

/* Under `run --lost`, a short run was looked at. */
int gate_leaks(const struct view *view, const struct leaks *leaks, const struct lost *lost,
               bool ran_out, double most, struct error *error)
{
    double total = lost_and_grown(view, lost, leaks);
    if (total > most)
        return lost->found.count > 0 ? fail_for_loss(total, most, error)
                                     : fail_for_growth(total, most, UNIT_BYTES, error);
    if (leaks->unseen)
        return refuse_for_unseen(leaks->unseen, error);
    if (lost->unchecked > 0)
        error_set(error, "--fail-above cannot be checked: a process may have lost more: %s",
                  lost->doubt);
    else if (total + lost->outliving > most)
        error_set(error, "--fail-above cannot be checked: %s of Python objects may be lost",
                  format_bytes(lost->outliving).text);
    else if (leaks->unjudged && (!lost->was_asked || view_selects_nothing(view)))
        error_set(error, "--fail-above cannot be checked: %s", leaks->unjudged);
    else if (total + leaks->undecided_growth > most)
        error_set(error, "--fail-above cannot be checked: growth of %s may or may not be a leak",
                  format_bytes(leaks->undecided_growth).text);
    else if (ran_out)
        error_set(error, "--fail-above cannot be checked: a process ran out of memory");
    else if (leaks->is_blind && !lost->was_asked)
        error_set(error,
                  "--fail-above cannot be checked: the resident memory is unknown, because %s",
                  leaks->unaccounted);
    else
        return pass(lost->was_asked ? 0 : leaks->smallest_growth, most);
    return STATUS_BAD_INPUT;
}
