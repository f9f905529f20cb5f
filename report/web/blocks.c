#include "report/web/blocks.h"

#include "report/profile/distribution.h"
#include "report/profile/lifetime.h"

static void pack_cells(struct packer *out, const struct view *view, enum axis axis,
                       const struct history *history)
{
    struct distribution distribution;
    if (!distribution_open(&distribution, view, axis, &(struct error){0})) {
        pack_number(out, 0);
        return;
    }
    pack_number(out, distribution.cells.count);
    double previous = 0;
    array_each(cell, &distribution.cells) {
        double series = history->series_plus_one[cell->path] - 1.0;
        pack_signed(out, series - previous);
        previous = series;
        pack_number(out, cell->number);
        pack_signed(out, cell->bin.amount.bytes);
        pack_signed(out, cell->bin.amount.objects * OBJECT_UNIT);
        pack_number(out, cell->bin.use == BIN_OF_ONE_SIZE ? cell->bin.block_size : 0);
    }
    distribution_close(&distribution);
}

/* The copy shares the view's paths, and has its own metric and time. */
void blocks_pack(struct packer *out, const struct view *view, double until,
                 const struct history *history)
{
    size_t count = view->profile->processes.count;
    struct view copy = *view;
    copy.lives =
        memcpy(xcalloc(count, sizeof *copy.lives), view->lives, count * sizeof *copy.lives);
    copy.metric = METRIC_LIVE;
    pack_cells(out, &copy, AXIS_SIZE, history);
    copy.metric = METRIC_ALLOC;
    pack_cells(out, &copy, AXIS_LIFETIME, history);
    view_move(&copy, until, false);
    pack_cells(out, &copy, AXIS_SIZE, history);
    free(copy.lives);
}

json_t *bins_json(void)
{
    json_t *bins = json_object();
    for (enum axis axis = AXIS_SIZE; axis <= AXIS_LIFETIME; axis++) {
        json_t *labels = json_array();
        for (unsigned bin = 0; bin < BIN_COUNT; bin++) {
            bool exists = axis == AXIS_SIZE || bin < AGE_BUCKETS || bin == BIN_REST;
            json_array_append_new(labels, json_string(exists ? bin_range(axis, bin).text : ""));
        }
        json_object_set_new(bins, axis_name(axis), labels);
    }
    return bins;
}
