#include "report/base/terminal.h"
#include "report/base/text.h"
#include "report/base/units.h"
#include "report/commands/command.h"
#include "report/input/stored.h"
#include "report/output/json.h"

#include <errno.h>
#include <math.h>

struct pruning {
    double older_than, keep; /* INFINITY if not given */
    bool is_dry_run;
    ARRAY(struct stored_recording) deleted; /* their paths are the store's */
    double deleted_bytes, kept_bytes;
    size_t kept, in_use, failures;
};

static void prune(struct pruning *pruning, const struct store *store)
{
    double now = wall_seconds();
    array_each(recording, &store->recordings)
        pruning->kept_bytes += (double)recording->status.st_size;
    array_each(recording, &store->recordings) {
        double size = (double)recording->status.st_size;
        bool is_due = now - stored_time(recording) > pruning->older_than ||
                      pruning->kept_bytes > pruning->keep;
        if (!is_due || recording->is_in_use) {
            pruning->kept++;
            pruning->in_use += recording->is_in_use;
            continue;
        }
        if (pruning->is_dry_run || store_delete(store, recording)) {
            array_push(&pruning->deleted, *recording);
            pruning->deleted_bytes += size;
        } else if (errno != ENOENT) {
            print_warningf(NULL, "%s: cannot delete it: %s", recording->path, strerror(errno));
            pruning->failures++;
            pruning->kept++;
            continue;
        }
        pruning->kept_bytes -= size;
    }
}

static json_t *pruning_json(const struct pruning *pruning, const struct store *store)
{
    json_t *deleted = json_array(), *unreadable = json_array();
    array_each(recording, &pruning->deleted)
        json_array_append_new(deleted,
                              json_pack("{s:o, s:I, s:o}", "file", json_text(recording->path),
                                        "bytes", (json_int_t)recording->status.st_size, "modified",
                                        json_text(format_iso_time(stored_time(recording)).text)));
    array_each(doubt, &store->doubts)
        json_array_append_new(unreadable, json_text(*doubt));
    return json_pack("{s:b, s:o, s:o, s:I, s:o, s:I, s:o}", "dry_run", pruning->is_dry_run,
                     "deleted", deleted, "deleted_bytes", json_whole(pruning->deleted_bytes),
                     "kept", (json_int_t)pruning->kept, "kept_bytes",
                     json_whole(pruning->kept_bytes), "in_use", (json_int_t)pruning->in_use,
                     "unreadable", unreadable);
}

static void print_pruning(const struct pruning *pruning)
{
    array_each(recording, &pruning->deleted) {
        printf("%s  %s  %9s  ", pruning->is_dry_run ? "would delete" : "deleted",
               format_iso_time(floor(stored_time(recording))).text,
               format_bytes((double)recording->status.st_size).text);
        print_text(stdout, recording->path);
        putchar('\n');
    }
    printf("%s %s recording%s (%s), leaving %s (%s)",
           pruning->is_dry_run ? "Would delete" : "Deleted",
           format_count((double)pruning->deleted.count).text,
           pruning->deleted.count == 1 ? "" : "s", format_bytes(pruning->deleted_bytes).text,
           format_count((double)pruning->kept).text, format_bytes(pruning->kept_bytes).text);
    if (pruning->in_use > 0)
        printf(", with %s in use", format_count((double)pruning->in_use).text);
    puts(".");
}

static void warn_of_what_is_left(const struct pruning *pruning, const struct store *store)
{
    array_each(doubt, &store->doubts)
        print_warningf(NULL, "left alone: %s", *doubt);
    if (pruning->kept_bytes > pruning->keep && pruning->failures == 0)
        print_warningf("HEAPPROF_MAX_SIZE caps each of them.",
                       "the recordings of living processes take %s, which is over --keep",
                       format_bytes(pruning->kept_bytes).text);
}

int prune_main(const struct invocation *invocation, struct error *error)
{
    struct pruning pruning = {INFINITY, INFINITY,
                              .is_dry_run = option_value(invocation, "dry-run") != NULL};
    if (invocation->operand_count != 1)
        return usage_error(invocation, error, "prune needs one folder");
    if (!option_value(invocation, "older-than") && !option_value(invocation, "keep"))
        return usage_error(invocation, error, "prune needs --older-than, --keep or both");
    if (!option_duration(invocation, "older-than", &pruning.older_than, error) ||
        !option_size(invocation, "keep", &pruning.keep, error))
        return STATUS_BAD_INPUT;

    struct store store;
    bool opened = store_open(&store, invocation->operands[0], error);
    if (opened) {
        prune(&pruning, &store);
        warn_of_what_is_left(&pruning, &store);
        if (option_value(invocation, "json"))
            json_print(stdout, pruning_json(&pruning, &store));
        else
            print_pruning(&pruning);
    }
    array_free(&pruning.deleted);
    store_close(&store);
    return opened && pruning.failures == 0 ? STATUS_DONE : STATUS_BAD_INPUT;
}
