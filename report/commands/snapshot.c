#include "report/output/export/snapshot.h"
#include "report/commands/command.h"
#include "report/commands/saving.h"

#include <sys/stat.h>
#include <unistd.h>

static bool save(const struct snapshot *snapshot, const char *path, struct error *error)
{
    struct output output;
    if (!output_open(&output, path, OUTPUT_SNAPSHOT, snapshot->profile, error))
        return false;
    if (isatty(fileno(output.stream))) {
        output_discard(&output);
        return fail(error, "a snapshot is not text: give -o a file or a pipe");
    }
    if (output.temporary)
        fchmod(fileno(output.stream), S_IRUSR | S_IWUSR);
    write_snapshot(output.stream, snapshot);
    return finish_and_tell(&output, OUTPUT_SNAPSHOT, error);
}

int snapshot_main(const struct invocation *invocation, struct error *error)
{
    const char *path = option_value(invocation, "output");
    if (!path)
        return usage_error(invocation, error, "snapshot needs a file to write: -o FILE");
    struct profile profile = {0};
    struct snapshot snapshot = {0};
    bool done = load_profile(invocation, invocation->operands, invocation->operand_count, &profile,
                             error) &&
                snapshot_take(&snapshot, &profile, &invocation->selection, error) &&
                save(&snapshot, path, error);
    snapshot_free(&snapshot);
    profile_free(&profile);
    return done ? STATUS_DONE : STATUS_BAD_INPUT;
}
