#include "format/beacon.h"
#include "format/hooks.h"
#include "report/base/terminal.h"
#include "report/base/units.h"
#include "report/commands/command.h"
#include "report/commands/push/beside.h"
#include "report/commands/run/child.h"
#include "report/commands/run/libraries.h"
#include "report/commands/run/lookout.h"
#include "report/commands/run/lost.h"
#include "report/commands/run/settings.h"
#include "report/commands/run/summary.h"

#include <errno.h>

enum role { ROLE_ALONE, ROLE_FIRST_RANK, ROLE_OTHER_RANK };

static enum role role_in_job(void)
{
    static const char *const variables[] = {"OMPI_COMM_WORLD_RANK", "PMI_RANK", "PMIX_RANK"};
    const char *rank = NULL, *tasks = getenv("SLURM_STEP_NUM_TASKS");
    for (size_t i = 0; !rank && i < COUNT_OF(variables); i++)
        rank = getenv(variables[i]);
    /* Slurm also gives a rank to a lone batch script. */
    if (!rank && tasks && strcmp(tasks, "1") != 0)
        rank = getenv("SLURM_PROCID");
    return !rank ? ROLE_ALONE : strcmp(rank, "0") == 0 ? ROLE_FIRST_RANK : ROLE_OTHER_RANK;
}

/* Takes over the path, which is NULL after a failure. */
static bool preload_found(char *library, struct error *error)
{
    bool preloaded = library && preload_first(library, error);
    free(library);
    return preloaded;
}

/* Returns the folder for the recordings, or NULL. */
static char *prepare_environment(const struct invocation *invocation, struct error *error)
{
    const char *allocator = option_value(invocation, "allocator");
    if (!set_interval(option_value(invocation, "interval"), error) ||
        (allocator && !preload_found(find_allocator_library(allocator, error), error)) ||
        !preload_found(find_profiler_library(error), error))
        return NULL;
    if (option_value(invocation, "unwinder"))
        setenv("HEAPPROF_UNWINDER", option_value(invocation, "unwinder"), true);
    char *folder = choose_folder(invocation, error);
    if (folder)
        setenv("HEAPPROF_OUT", folder, true);
    /* The program is a first process even if we descend from a profiled one. */
    unsetenv("HEAPPROF_PARENT");
    unsetenv(LOST_VARIABLE);
    if (option_value(invocation, "lost")) {
        setenv("HEAPPROF_INTERVAL", "1", false);
        setenv("PYTHONMALLOC", "malloc", false); /* only malloc's blocks can be found lost */
    }
    setenv("HEAPPROF_QUIET", "1", true);
    return folder;
}

/* Finishes `beside` in every case. */
static bool supervise(struct run *run, char *const *argv, struct push_beside *beside,
                      struct error *error)
{
    enum role role = role_in_job();
    unsetenv(PLAN_VARIABLE);
    enum obstacle obstacle = role == ROLE_OTHER_RANK ? OBSTACLE_NONE : warn_of_obstacle(argv[0]);
    plan_for_wrapped_program(argv + (role != ROLE_OTHER_RANK));
    run->start = wall_seconds();
    if (!child_start(argv, &run->pid, error)) {
        push_beside_finish(beside);
        return false;
    }
    push_beside_start(beside, run->folder);
    struct lookout *lookout = lookout_start(run, role == ROLE_ALONE);
    run->wait_status = child_wait(run->pid);
    run->end = wall_seconds();
    lookout_finish(lookout);

    struct run_recordings recordings = run_recordings_find(run, role == ROLE_ALONE);
    run_recordings_write_endings(&recordings, run);
    push_beside_finish(beside);
    if (role == ROLE_ALONE)
        print_summary(run, &recordings, argv[0], obstacle);
    else if (role == ROLE_FIRST_RANK && recordings.all.count > 0)
        print_job_summary(run);
    run_recordings_free(&recordings);
    return true;
}

int run_main(const struct invocation *invocation, struct error *error)
{
    if (invocation->operand_count == 0)
        return usage_error(invocation, error, "run needs a program to profile");
    char *folder = prepare_environment(invocation, error);
    struct run run = {.folder = folder};
    struct push_beside *beside;
    pid_t lost_server = 0;
    bool ran = folder &&
               (!option_value(invocation, "lost") || lost_server_start(&lost_server, error)) &&
               push_beside_prepare(invocation, &beside, error) &&
               supervise(&run, invocation->operands, beside, error);
    lost_server_stop(lost_server);
    free(folder);
    return ran ? child_end_likewise(run.wait_status) : STATUS_BAD_INPUT;
}
