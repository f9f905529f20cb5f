#include "report/web/resident.h"

#include "report/analysis/process/residency.h"
#include "report/output/json.h"
#include "report/profile/timeline.h"

#include <math.h>

static const double NOTABLE_RATIO = 1.15, NOTABLE_BYTES = 8 << 20;

static void part_key(char key[static 48], enum resident_part part)
{
    snprintf(key, 48, "resident_%s", resident_part_key(part));
}

json_t *resident_parts_json(void)
{
    json_t *list = json_array();
    for (enum resident_part part = 0; part < RESIDENT_PART_COUNT; part++) {
        char key[48];
        part_key(key, part);
        json_array_append_new(
            list, json_pack("{s:s, s:s}", "key", key, "label", resident_part_label(part)));
    }
    return list;
}

static double time_of(const struct vitals *reading)
{
    return (double)reading->time_us / 1e6;
}

/* The first reading, the last, and the highest in each cell. */
static struct times telling_times(const struct process *process, double cell)
{
    struct times times = {0};
    const struct vitals *kept = NULL, *last = NULL;
    array_each(reading, &process->vitals) {
        if (!vitals_has(reading, VITAL_RESIDENT))
            continue;
        last = reading;
        if (times.count > 1 && floor(time_of(reading) / cell) == floor(time_of(kept) / cell)) {
            if (reading->value[VITAL_RESIDENT] < kept->value[VITAL_RESIDENT])
                continue;
            times.count--;
        }
        array_push(&times, time_of(reading));
        kept = reading;
    }
    if (last != kept)
        array_push(&times, time_of(last));
    return times;
}

void add_resident_parts(json_t *signals, const struct profile *profile,
                        const struct process *process, double offset, double cell)
{
    struct times times = telling_times(process, cell);
    struct residency *splits = xcalloc(times.count, sizeof *splits);
    residencies_at(profile, process, times.items, times.count, splits);
    for (enum resident_part part = 0; part < RESIDENT_PART_COUNT && times.count > 0; part++) {
        json_t *points = json_array();
        for (size_t i = 0; i < times.count; i++) {
            double time = round((offset + times.items[i]) * 1e4) / 1e4;
            json_array_append_new(points, json_fraction(time));
            json_array_append_new(points, json_fraction(time));
            json_array_append_new(points, json_whole(splits[i].parts[part]));
        }
        char key[48];
        part_key(key, part);
        json_object_set_new(signals, key, points);
    }
    free(splits);
    array_free(&times);
}

json_t *unread_highs_json(const struct process *process)
{
    json_t *list = json_array();
    const struct vitals *last = NULL;
    double mark = 0;
    array_each(reading, &process->vitals) {
        if (!vitals_has(reading, VITAL_RESIDENT))
            continue;
        double high =
            vitals_has(reading, VITAL_RESIDENT_PEAK) ? reading->value[VITAL_RESIDENT_PEAK] : 0;
        double read = fmax(reading->value[VITAL_RESIDENT], last ? last->value[VITAL_RESIDENT] : 0);
        /* The first mark may date from before the recording. */
        if (last && mark > 0 && high > mark && high > NOTABLE_RATIO * read + NOTABLE_BYTES)
            json_array_append_new(list,
                                  json_pack("[o, o, o]", json_seconds(time_of(last)),
                                            json_seconds(time_of(reading)), json_whole(high)));
        mark = fmax(mark, high);
        last = reading;
    }
    return list;
}
