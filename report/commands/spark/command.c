#include "report/commands/command.h"
#include "report/base/folder.h"
#include "report/base/terminal.h"
#include "report/base/text.h"
#include "report/commands/run/child.h"
#include "report/commands/run/libraries.h"
#include "report/commands/run/recordings.h"
#include "report/commands/spark/outcome.h"

#include <errno.h>
#include <time.h>
#include <unistd.h>

/* Spark reads each item of --files as a URI and as a pattern. */
#define SPECIAL_IN_FILES ",#%?*[]{}\\\"<>^`|"

/* The settings that the nodes are given. No other variable is, since any may be secret. */
static const char *const passed_on[] = {
    "HEAPPROF_OUT",  "HEAPPROF_INTERVAL", "HEAPPROF_MAX_SIZE", "HEAPPROF_MAX_FOLDER",
    "HEAPPROF_ARGS", "HEAPPROF_SEED",     "HEAPPROF_RUNTIMES", "HEAPPROF_UNWINDER",
};

struct job {
    struct submission submission;
    struct run_id id;
    char *folder;
    char *node_library; /* what the nodes preload */
};

static char *absolute_path(const char *path)
{
    char *here = path[0] == '/' ? NULL : get_current_dir_name();
    char *absolute = here ? xasprintf("%s/%s", here, path) : xstrdup(path);
    free(here);
    return absolute;
}

static bool choose_folder(struct job *job, const struct invocation *invocation, struct error *error)
{
    const char *asked = option_value(invocation, "output") ?: getenv("HEAPPROF_OUT");
    if (asked && strstr(asked, ":/"))
        return fail_with_hint(error, "Name a folder on a file system that the nodes have mounted.",
                              "-o: recordings cannot be written to a URL");
    char usual[64];
    strftime(usual, sizeof usual, "heapprof-spark-%Y%m%d-%H%M%S", localtime(&(time_t){time(NULL)}));
    job->folder = absolute_path(asked && *asked ? asked : usual);
    setenv("HEAPPROF_OUT", job->folder, true);

    enum cluster_manager manager = submission_manager(&job->submission);
    if (!(asked && *asked) && (manager == MANAGER_YARN || manager == MANAGER_KUBERNETES))
        print_warning("no -o was given, so the nodes record into this folder's path, if they can",
                      "Give -o DIR with a folder that they share, or that outlives a container.");
    return true;
}

static bool check_node_library(const char *path, struct error *error)
{
    return !path || (path[0] == '/' && !strpbrk(path, " :")) ||
           fail(error, "--library: '%s' must be an absolute path without spaces or colons", path);
}

/* Returns the gate if it lies beside the library, and else the library. The caller frees it. */
static char *gate_beside(const char *library)
{
    char *gate = xasprintf("%.*s" GATE_NAME, (int)(file_name_of(library) - library), library);
    if (access(gate, R_OK) == 0)
        return gate;
    free(gate);
    return xstrdup(library);
}

static bool lists_file_named(const char *list, const char *name)
{
    char *copy = xstrdup(list), *rest = copy;
    bool found = false;
    for (char *item; !found && (item = strsep(&rest, ","));) {
        const char *alias = strrchr(item, '#');
        found = strcmp(alias ? alias + 1 : file_name_of(item), name) == 0;
    }
    free(copy);
    return found;
}

/* Takes over the list. Spark refuses two files of one name. */
static char *with_file(char *list, const char *path)
{
    if (lists_file_named(list, file_name_of(path)))
        return list;
    char *longer = xasprintf("%s%sfile://%s", list, *list ? "," : "", path);
    free(list);
    return longer;
}

/* On YARN, spark.files (which is --files) displaces spark.yarn.dist.files. */
static void ship(struct submission *submission, const char *library, const char *gate)
{
    const char *own = submission_setting(submission, "spark.files")
                          ?: submission_setting(submission, "spark.yarn.dist.files");
    char *files = with_file(with_file(xstrdup(own ?: ""), library), gate);
    submission_add_option(submission, "--files", files);
    free(files);
}

/* Only YARN delivers a job's files before it starts an executor. */
static char *library_for_nodes(struct submission *submission, const char *library)
{
    char *gate = gate_beside(library);
    if (submission_manager(submission) != MANAGER_YARN || strpbrk(library, SPECIAL_IN_FILES))
        return gate;
    ship(submission, library, gate);
    char *in_container = xasprintf("./%s", file_name_of(gate));
    free(gate);
    return in_container;
}

/* Puts our value, and the separator, before any that the job has. With no separator, the job's own
 * value stands alone. */
static void set_remote(struct submission *submission, const char *scope, const char *variable,
                       const char *value, const char *separator)
{
    char *key = xasprintf("%s.%s", scope, variable);
    const char *own = submission_setting(submission, key);
    if (value && *value && (!own || separator)) {
        char *setting = xasprintf("%s=%s%s%s", key, value, own ? separator : "", own ?: "");
        submission_add_option(submission, "--conf", setting);
        free(setting);
    }
    free(key);
}

static void profile_scope(struct job *job, const char *scope)
{
    set_remote(&job->submission, scope, "LD_PRELOAD", job->node_library, ":");
    set_remote(&job->submission, scope, "HEAPPROF_TAGS", getenv("HEAPPROF_TAGS"), ",");
    for (size_t i = 0; i < COUNT_OF(passed_on); i++)
        set_remote(&job->submission, scope, passed_on[i], getenv(passed_on[i]), NULL);
}

/* The scope of the variables for a driver that the cluster starts; NULL if it inherits ours. */
static const char *driver_scope(const struct submission *submission)
{
    if (!submission_has_remote_driver(submission))
        return NULL;
    enum cluster_manager manager = submission_manager(submission);
    if (manager == MANAGER_YARN)
        return "spark.yarn.appMasterEnv";
    return manager == MANAGER_KUBERNETES ? "spark.kubernetes.driverEnv" : NULL;
}

/* Returns the library's path as LD_PRELOAD can hold it, or NULL after telling the user. */
static char *preload_here(void)
{
    struct error error = {0};
    char *library = find_profiler_library(&error);
    bool preloaded = library && preload_first(library, &error);
    free(library);
    if (preloaded) {
        const char *list = getenv("LD_PRELOAD") ?: "";
        return xasprintf("%.*s", (int)strcspn(list, ":"), list);
    }
    print_warning(error.message, error.hint);
    return NULL;
}

/* Returns false if there is nothing to preload anywhere. */
static bool arrange(struct job *job, const char *named_library)
{
    struct submission *submission = &job->submission;
    char *library = preload_here();
    if (named_library)
        job->node_library = xstrdup(named_library);
    else if (library)
        job->node_library = library_for_nodes(submission, library);
    free(library);
    if (!job->node_library)
        return false;
    if (!named_library && submission_manager(submission) == MANAGER_KUBERNETES)
        print_warning("the pods are profiled only if they have the library at this machine's path",
                      "Put it in the image or on a volume, and name it with --library PATH.");

    job->id = run_id_assign();
    profile_scope(job, "spark.executorEnv");
    if (driver_scope(submission))
        profile_scope(job, driver_scope(submission));
    return true;
}

/* The job matters more than its profile, and the nodes may have the folder even if we do not. */
static void prepare_folder(const char *folder)
{
    if (make_writable_folder(folder))
        return;
    print_warningf(NULL, "%s: cannot write recordings there from this machine: %s", folder,
                   strerror(errno));
}

static void print_command(const struct submission *submission, bool profiled)
{
    static const char *const variables[] = {"LD_PRELOAD", "HEAPPROF_OUT", "HEAPPROF_TAGS"};
    for (size_t i = 0; profiled && i < COUNT_OF(variables); i++) {
        char *value = shell_quoted(getenv(variables[i]) ?: "");
        printf("%s=%s ", variables[i], value);
        free(value);
    }
    for (char *const *word = submission->words.items; *word; word++) {
        char *quoted = shell_quoted(*word);
        printf("%s%c", quoted, word[1] ? ' ' : '\n');
        free(quoted);
    }
}

/* spark-submit is a chain of scripts that replace each other, and at last the driver's JVM. Each
 * has left a recording, and only the last is of interest. */
static void tidy_recordings(const struct run *run, const struct run_id *id)
{
    struct run_recordings own = run_recordings_find(run, false);
    run_recordings_write_endings(&own, run);
    for (size_t i = 0; i + 1 < own.all.count; i++) {
        const struct run_recording *recording = &own.all.items[i], *next = recording + 1;
        if (recording->pid == next->pid && run_id_marks(id, recording->path) &&
            run_id_marks(id, next->path))
            unlink(recording->path);
    }
    run_recordings_free(&own);
}

/* Returns false if the job was not started. */
static bool submit(struct job *job, const struct invocation *invocation, int *wait_status,
                   struct error *error)
{
    const char *named_library = option_value(invocation, "library");
    bool profiled = !job->submission.starts_no_job;
    if (!check_node_library(named_library, error) ||
        (profiled && !choose_folder(job, invocation, error)))
        return false;
    if (profiled && !(profiled = arrange(job, named_library)))
        print_warning("the job runs without being profiled", NULL);
    if (option_value(invocation, "dry-run")) {
        print_command(&job->submission, profiled);
        return false;
    }

    bool was_there = profiled && access(job->folder, F_OK) == 0;
    if (profiled)
        prepare_folder(job->folder);
    struct run run = {.folder = job->folder, .start = wall_seconds()};
    if (!child_start(job->submission.words.items, &run.pid, error)) {
        if (profiled && !was_there)
            rmdir(job->folder);
        return false;
    }
    *wait_status = run.wait_status = child_wait(run.pid);
    run.end = wall_seconds();
    if (profiled) {
        tidy_recordings(&run, &job->id);
        print_outcome(&job->submission, &job->id, job->folder, job->node_library,
                      run.wait_status != 0);
    }
    return true;
}

int spark_main(const struct invocation *invocation, struct error *error)
{
    if (invocation->operand_count == 0)
        return usage_error(invocation, error, "spark needs a spark-submit command line");
    unsetenv(PUSH_PASSWORD_VARIABLE);
    unsetenv(PUSH_TOKEN_VARIABLE);
    unsetenv("HEAPPROF_PARENT");
    setenv("HEAPPROF_QUIET", "1", true);

    struct job job = {0};
    submission_read(&job.submission, invocation->operands);
    int wait_status;
    bool started = submit(&job, invocation, &wait_status, error);
    submission_free(&job.submission);
    free(job.folder);
    free(job.node_library);
    if (started)
        return child_end_likewise(wait_status);
    return error->message[0] ? STATUS_BAD_INPUT : STATUS_DONE;
}
