#include "report/analysis/growth/free_lists.h"

#include "report/analysis/growth/clocks.h"
#include "report/profile/owner.h"

#include <math.h>

/* From a float to a tuple of 20, in steps of a pointer. A list's table has a pointer for each, and
 * so at least twice this share. */
static const double SMALLEST = 24, LARGEST = 208, STEP = 8, LEAST_TABLE_SHARE = 0.018;

static bool fits_a_free_list(const struct amount *amount)
{
    static const double ONE_DIGIT_INTEGER = 28;
    double size = round(amount->bytes / amount->objects);
    return size == ONE_DIGIT_INTEGER ||
           (size >= SMALLEST && size <= LARGEST && fmod(size, STEP) == 0);
}

bool may_be_recycled(const struct leak *leak)
{
    if (!leak->view || leak->heap != HEAP_PYTHON)
        return false;
    const struct view *view = leak->view;
    double warm = later_part((struct stretch){leak->since, leak->until}).from, fitting = 0,
           other = 0;
    array_each(moment, view_moments(view, leak->process)) {
        if (moment->end <= warm || moment->end > leak->until)
            continue;
        for (struct walk at = walk_of(view, moment); walk_next(&at);) {
            if (owner_step(view, at.path)->name != leak->name)
                continue;
            bool fits =
                path_heap(view, at.path) == HEAP_PYTHON && fits_a_free_list(at.change->amount);
            *(fits ? &fitting : &other) += change_sign(at.change) * at.change->amount->bytes;
        }
    }
    return fitting > 0 && other < LEAST_TABLE_SHARE * fitting;
}
