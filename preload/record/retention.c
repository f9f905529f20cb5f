#include "preload/record/retention.h"

#include "preload/base/compiler.h"
#include "preload/host/failure.h"
#include "preload/host/lineage.h"
#include "preload/host/settings.h"
#include "preload/record/file.h"
#include "preload/record/store.h"
#include "preload/record/tally.h"

static struct retention {
    enum folder_state folder; /* as it was at the start */
    uint64_t outstanding_size;
    bool is_left_out; /* it has no file, and is counted so */
    bool is_newborn;
    bool has_ended;
} retention;

static void lead_family(void)
{
    if (!tally_is_joined() && lineage_set_first_recording(file_path()))
        tally_join(file_path());
}

static bool save_first(void)
{
    long error = store_save();
    if (error == -EXDEV)
        return stop_recording(
            "the program's root has changed, and is not to be written to: ", settings.folder, 0);
    if (error)
        return stop_recording(settings.folder_was_given ? "cannot make a recording in HEAPPROF_OUT="
                                                        : "cannot make a recording in ",
                              settings.folder, error);
    lead_family();
    return true;
}

/* A server may have a million children, so they do not complain. The first recording does. */
static bool save_descendant(void)
{
    long error = store_save();
    if (error) {
        tally_leave_out(LEFT_OUT_UNREACHABLE, 1, 0);
        return stop_recording(NULL, NULL, error);
    }
    tally_count_file(1);
    return true;
}

bool retention_begin(void)
{
    retention = (struct retention){.outstanding_size = UINT64_MAX};
    if (lineage.is_first)
        return save_first();
    if (!tally_is_joined() && lineage_first_recording_path())
        tally_join(lineage_first_recording_path());
    if (!tally_is_joined() && !save_descendant())
        return false;
    tally_sweep_newborns();
    retention.folder = tally_folder_state();
    if (retention.folder != FOLDER_HAS_ROOM)
        retention.outstanding_size = tally_outstanding_size();
    if (retention.folder == FOLDER_OVERFLOWS && store_withdraw()) {
        retention.is_left_out = true;
        tally_leave_out(LEFT_OUT_NO_ROOM, 1, 0);
        return true;
    }
    if (!store_is_saved() && !save_descendant())
        return false;
    lead_family();
    if ((retention.is_newborn = store_is_locked()))
        tally_add_newborn(file_path());
    return true;
}

static void leave_newborns(void)
{
    if (retention.is_newborn)
        tally_remove_newborn();
    retention.is_newborn = false;
}

bool retention_is_brief(struct life life)
{
    return !lineage.is_first && !life.has_run_short && life.allocated_bytes < BRIEF_BYTES &&
           life.time_us < BRIEF_LIFE_US;
}

static COLD void stand_out(struct life life)
{
    retention.outstanding_size = tally_outstanding_size();
    if (retention.has_ended || life.peak_bytes <= retention.outstanding_size)
        return;
    tally_note_peak(life.peak_bytes);
    bool had_no_file = retention.is_left_out;
    retention = (struct retention){FOLDER_HAS_ROOM, .outstanding_size = UINT64_MAX};
    if (had_no_file) {
        tally_leave_out(LEFT_OUT_NO_ROOM, -1, 0);
        save_descendant();
    }
}

void retention_review(struct life life)
{
    if (unlikely(retention.is_newborn) && !retention_is_brief(life))
        leave_newborns();
    if (unlikely(life.peak_bytes > retention.outstanding_size))
        stand_out(life);
}

bool retention_end(struct life life, bool goes_on)
{
    bool is_brief = retention_is_brief(life);
    if (retention.has_ended)
        return store_is_saved();
    retention.has_ended = true;
    leave_newborns();
    tally_sweep_newborns();
    if (retention.is_left_out) {
        tally_leave_out(LEFT_OUT_NO_ROOM, -1, 0);
    } else if ((is_brief || retention.folder != FOLDER_HAS_ROOM) && store_withdraw()) {
        tally_count_file(-1);
    } else {
        if (!lineage.is_first)
            tally_note_peak(life.peak_bytes);
        return true;
    }
    if (!goes_on || !is_brief)
        tally_leave_out(is_brief ? LEFT_OUT_BRIEF : LEFT_OUT_NO_ROOM, 1, life.allocated_bytes);
    return false;
}

void retention_resume(void)
{
    retention.has_ended = false;
    if (retention.is_left_out)
        tally_leave_out(LEFT_OUT_NO_ROOM, 1, 0);
    else if (!store_is_saved())
        save_descendant();
}
