#include "report/analysis/growth/nearby.h"

#include "report/profile/owner.h"

#include <math.h>

/* What one of the program's own functions did while a leak grew. */
struct witness {
    double live, lowest[2]; /* in the first half of that time, and in its last third */
    double allocated;
    uint32_t path; /* its latest */
    bool is_known;
};

static struct witness *witnesses_of(const struct leak *leak)
{
    const struct view *view = leak->view;
    struct witness *witnesses = xcalloc(view->names.count, sizeof *witnesses);
    ARRAY(uint32_t) names = {0};
    array_each(moment, view_moments(view, leak->process)) {
        double progress = (moment->end - leak->since) / (leak->until - leak->since);
        for (struct walk at = walk_of(view, moment); progress <= 1 && walk_next(&at);) {
            const struct step *owner = owner_step(view, at.path);
            struct witness *witness = &witnesses[owner->name];
            if (step_origin(view, owner) != ORIGIN_OWN)
                continue;
            if (!witness->is_known) {
                array_push(&names, owner->name);
                *witness = (struct witness){
                    .is_known = true,
                    .lowest = {progress > 0.1 ? 0 : INFINITY, progress > 2.0 / 3 ? 0 : INFINITY}};
            }
            witness->live += change_sign(at.change) * at.change->amount->bytes;
            if (at.change->kind == CHANGE_ALLOCATED && progress > 0.1) {
                witness->allocated += at.change->amount->bytes;
                witness->path = at.path;
            }
        }
        int stretch = progress > 2.0 / 3 && progress <= 1 ? 1
                      : progress > 0.1 && progress < 0.5  ? 0
                                                          : -1;
        for (size_t i = 0; stretch >= 0 && i < names.count; i++) {
            struct witness *witness = &witnesses[names.items[i]];
            witness->lowest[stretch] = fmin(witness->lowest[stretch], witness->live);
        }
    }
    array_free(&names);
    return witnesses;
}

/* The lowest levels leave out garbage that merely awaits its collection. */
static double survivors_of(const struct witness *witness)
{
    double rise = witness->lowest[1] - witness->lowest[0];
    return isfinite(rise) && witness->allocated > 0 ? fmax(0, rise) : 0;
}

void list_nearby(struct leak *leak)
{
    struct witness *witnesses = witnesses_of(leak), *end = witnesses + leak->view->names.count;
    for (size_t i = 0; i < MOST_NEARBY; i++) {
        struct witness *best = witnesses;
        for (struct witness *other = witnesses; other < end; other++)
            if ((survivors_of(other) - survivors_of(best) ?: other->allocated - best->allocated) >
                0)
                best = other;
        if (best->allocated > 0)
            leak->nearby[i] = owner_step(leak->view, best->path);
        *best = (struct witness){0};
    }
    free(witnesses);
}
