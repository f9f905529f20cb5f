#include "report/commands/saving.h"

int snapshot_main(const struct invocation *invocation, struct error *error)
{
    const char *path = option_value(invocation, "output");
    if (!path)
        return usage_error(invocation, error, "snapshot needs a file to write: -o FILE");
    struct profile profile = {0};
    bool done = load_profile(invocation, invocation->operands, invocation->operand_count, &profile,
                             error) &&
                save_snapshot(invocation, &profile, path, error);
    profile_free(&profile);
    return done ? STATUS_DONE : STATUS_BAD_INPUT;
}
