#include "report/commands/spark/outcome.h"

#include "report/base/progress.h"
#include "report/base/terminal.h"
#include "report/base/text.h"
#include "report/commands/next.h"

struct census {
    size_t drivers, python_workers;
    struct map executors;   /* by application and id */
    long highest_executor;  /* ids count up without gaps, so this shows ones that are missing */
    bool folder_has_others; /* recordings of other jobs */
};

static void count_process(struct census *census, const struct process *process)
{
    const char *role = process_tag(process, "role") ?: "", *id = process_tag(process, "executor");
    census->drivers += strcmp(role, "driver") == 0;
    census->python_workers += strcmp(role, "python-worker") == 0;
    if (strcmp(role, "executor") != 0 || !id)
        return;
    char *key = xasprintf("%s\n%s", process_tag(process, "spark_app") ?: "", id);
    map_intern(&census->executors, key, strlen(key), NULL);
    free(key);
    long number = strtol(id, NULL, 10);
    census->highest_executor =
        number > census->highest_executor ? number : census->highest_executor;
}

static struct census take_census(const struct run_id *id, const char *folder)
{
    PROGRESS("Reading");
    struct census census = {.highest_executor = -1};
    struct input_files ours = {0}, all = {0};
    struct error ignored;
    run_id_list(id, folder, &ours);
    for (size_t i = 0; i < ours.files.count; i++) {
        struct profile profile = {0};
        progress_at(i, ours.files.count);
        if (read_input_file(&profile, ours.files.items[i].path, &ignored))
            count_process(&census, &profile.processes.items[0]);
        profile_free(&profile);
    }
    input_files_add(&all, folder, &ignored);
    census.folder_has_others = all.files.count > ours.files.count;
    input_files_free(&ours);
    input_files_free(&all);
    return census;
}

static size_t expected_executors(const struct submission *submission, const struct census *census)
{
    long first_id = submission_manager(submission) == MANAGER_STANDALONE ? 0 : 1;
    long seen = census->highest_executor - first_id + 1;
    size_t asked = submission_executors(submission);
    return seen > 0 && (size_t)seen > asked ? (size_t)seen : asked;
}

static void warn_of_missing(const struct submission *submission, const struct census *census,
                            const char *folder, const char *library)
{
    char *hint = xasprintf("If the nodes do not share that folder, gather it from each of them. "
                           "Otherwise check that they have %s and glibc 2.35, and can write to "
                           "the folder: an executor's stderr log says which it was.",
                           library);
    size_t found = census->executors.keys.count, expected = expected_executors(submission, census);
    if (found == 0 && submission_manager(submission) != MANAGER_LOCAL)
        print_warningf(hint, "no executor left a recording in %s", folder);
    else if (found < expected)
        print_warningf(hint, "only %zu of %zu executors left a recording in %s", found, expected,
                       folder);
    free(hint);

    if (census->drivers == 0) {
        bool forwards_nothing = submission_has_remote_driver(submission) &&
                                submission_manager(submission) == MANAGER_STANDALONE;
        print_warning("the driver left no recording there",
                      forwards_nothing ? "A standalone cluster may not pass variables to a driver "
                                         "of its own. Use --deploy-mode client."
                                       : NULL);
    }
}

static const char *plural(size_t count)
{
    return count == 1 ? "" : "s";
}

static void print_next_commands(const struct census *census, const struct run_id *id,
                                const char *folder)
{
    const struct next_step steps[] = {
        {"top", census->executors.keys.count > 0 ? "--by executor" : "--by role", NULL},
        {"explain", NULL, NULL},
    };
    char *quoted = shell_quoted(folder),
         *tagged = xasprintf("%s --tag run_id=%s", quoted, id->text);
    print_next_steps(census->folder_has_others ? tagged : quoted, steps, COUNT_OF(steps));
    free(tagged);
    free(quoted);
}

void print_outcome(const struct submission *submission, const struct run_id *id, const char *folder,
                   const char *library, bool job_failed)
{
    struct census census = take_census(id, folder);
    size_t executors = census.executors.keys.count, workers = census.python_workers;
    /* A job that failed before it had executors has told the user why. */
    if (!job_failed || executors > 0 || submission_has_remote_driver(submission))
        warn_of_missing(submission, &census, folder, library);
    else if (census.drivers > 0 && submission_manager(submission) != MANAGER_LOCAL)
        print_warning("no executor left a recording, but the job may have failed before any began",
                      NULL);
    if (census.drivers + executors + workers > 0) {
        fprintf(stderr, "heapprof: recorded %s%zu executor%s and %zu Python worker%s. ",
                census.drivers > 0 ? "the driver, " : "", executors, plural(executors), workers,
                plural(workers));
        print_next_commands(&census, id, folder);
    }
    map_free(&census.executors);
}
