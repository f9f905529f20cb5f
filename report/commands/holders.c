#include "report/output/results/holders.h"
#include "report/commands/command.h"
#include "report/commands/saving.h"
#include "report/holders/find.h"
#include "report/holders/graph/profile.h"

enum { USUAL_LIMIT = 15 };

static enum output_kind kind_of(const char *path)
{
    enum output_kind kind;
    return kind_by_name(path, GRAPH_KINDS, &kind) ? kind : OUTPUT_SNAPSHOT;
}

/* Before the process is paused for nothing. */
static bool can_save(const char *input, const char *path, struct error *error)
{
    enum output_kind kind;
    if (kind_by_name(path, ~(unsigned)GRAPH_KINDS, &kind))
        return fail_with_hint(error, "Write a snapshot, and convert that with 'heapprof export'.",
                              "%s: holders writes a page, a picture or a snapshot", path);
    struct profile profile = {0};
    struct output output;
    profile_add_process(&profile, input, "");
    bool can = output_open(&output, path, kind_of(path), &profile, error);
    if (can)
        output_discard(&output);
    profile_free(&profile);
    return can;
}

static bool save(const struct invocation *invocation, const struct holders *holders, enum heap heap,
                 const char *path, struct error *error)
{
    struct profile profile = {0};
    holders_add_to_profile(holders, invocation->operands[0], heap, &profile);
    bool done = kind_of(path) == OUTPUT_SNAPSHOT
                    ? save_snapshot(invocation, &profile, path, error)
                    : save_report(invocation, &profile, holders, path, kind_of(path), error);
    profile_free(&profile);
    return done;
}

int holders_main(const struct invocation *invocation, struct error *error)
{
    if (invocation->operand_count != 1)
        return usage_error(invocation, error, "holders needs one process id or file");
    const char *input = invocation->operands[0], *path = option_value(invocation, "output");
    bool as_json = option_value(invocation, "json"), to_stdout = path && strcmp(path, "-") == 0;
    if (as_json && to_stdout)
        return usage_error(invocation, error, "--json and -o - cannot share the standard output");
    size_t limit = as_json ? 0 : USUAL_LIMIT;
    struct holders_request request = {
        .input = input,
        .options = {invocation->symbols, invocation->selection.own, invocation->selection.not_own},
        .native_only = option_value(invocation, "native"),
        .dump_folder = option_value(invocation, "dump-dir")};
    enum heap heap;
    struct holders holders = {0};
    bool done = option_count(invocation, "limit", &limit, error) &&
                (!path || can_save(input, path, error)) &&
                find_holders(&holders, &heap, &request, error);
    if (done && as_json)
        json_print(stdout, holders_json(&holders, limit));
    else if (done && !to_stdout)
        print_holders(stdout, &holders, limit);
    done = done && (!path || save(invocation, &holders, heap, path, error));
    holders_free(&holders);
    return done ? STATUS_DONE : STATUS_BAD_INPUT;
}
