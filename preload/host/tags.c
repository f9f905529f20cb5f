#include "preload/host/tags.h"

#include <errno.h>
#include <fcntl.h>
#include <stdbool.h>
#include <string.h>
#include <sys/syscall.h>
#include <unistd.h>

#ifndef POD_NAMESPACE_FILE
#define POD_NAMESPACE_FILE "/var/run/secrets/kubernetes.io/serviceaccount/namespace"
#endif

/* Spark names an executor on its command line alone, which its Python workers cannot see. */
#define SPARK_APP_VARIABLE "HEAPPROF_SPARK_APP"
#define SPARK_EXECUTOR_VARIABLE "HEAPPROF_SPARK_EXECUTOR"

enum { POD_NAMESPACE_LIMIT = 63 };

typedef void pair_callback(const char *key, const char *value);

/* Returns NULL for an empty one too. */
static const char *variable(char *const *envp, const char *name)
{
    size_t size = strlen(name);
    for (; envp && *envp; envp++)
        if (strncmp(*envp, name, size) == 0 && (*envp)[size] == '=')
            return (*envp)[size + 1] ? *envp + size + 1 : NULL;
    return NULL;
}

static const char *argument_after(char *const *argv, const char *option)
{
    for (; argv && argv[0] && argv[1]; argv++)
        if (strcmp(argv[0], option) == 0)
            return *argv[1] ? argv[1] : NULL;
    return NULL;
}

static bool starts_with(const char *text, const char *start)
{
    return text && strncmp(text, start, strlen(start)) == 0;
}

static bool program_starts_with(char *const *argv, const char *start)
{
    if (!argv || !argv[0])
        return false;
    const char *slash = strrchr(argv[0], '/');
    return starts_with(slash ? slash + 1 : argv[0], start);
}

static void report(pair_callback *callback, const char *key, const char *value)
{
    if (value)
        callback(key, value);
}

static void detect_batch(char *const *envp, pair_callback *add)
{
    /* Slurm comes last: ranks that mpirun starts inherit the variables of its own task. */
    const char *mpi_rank = variable(envp, "OMPI_COMM_WORLD_RANK") ?: variable(envp, "PMI_RANK");
    report(add, "rank", mpi_rank ?: variable(envp, "PMIX_RANK") ?: variable(envp, "SLURM_PROCID"));
    report(add, "mpi_job", variable(envp, "PMIX_NAMESPACE"));
    report(add, "slurm_job", variable(envp, "SLURM_JOB_ID"));
    report(add, "slurm_step", variable(envp, "SLURM_STEP_ID"));
}

static void detect_yarn(char *const *envp, pair_callback *add)
{
    /* Other container tools use this variable too. */
    const char *container = variable(envp, "CONTAINER_ID");
    if (starts_with(container, "container_"))
        add("yarn_container", container);
}

/* By raw system calls, because glibc's wrappers are cancellation points. */
static const char *read_pod_namespace(char text[static POD_NAMESPACE_LIMIT + 1])
{
    int saved_errno = errno;
    long size = 0;
    long file = syscall(SYS_openat, AT_FDCWD, POD_NAMESPACE_FILE, O_RDONLY | O_CLOEXEC);
    if (file >= 0) {
        size = syscall(SYS_read, file, text, POD_NAMESPACE_LIMIT);
        syscall(SYS_close, file);
    }
    errno = saved_errno;
    text[size > 0 ? size : 0] = '\0';
    text[strcspn(text, "\r\n")] = '\0';
    return *text ? text : NULL;
}

static void detect_kubernetes(char *const *envp, pair_callback *add)
{
    if (!variable(envp, "KUBERNETES_SERVICE_HOST"))
        return;
    char text[POD_NAMESPACE_LIMIT + 1];
    report(add, "pod", variable(envp, "POD_NAME") ?: variable(envp, "HOSTNAME"));
    report(add, "namespace", variable(envp, "POD_NAMESPACE") ?: read_pod_namespace(text));
}

static const char *spark_jvm_role(char *const *argv)
{
    static const struct {
        const char *main_class, *role;
    } roles[] = {
        {"executor.CoarseGrainedExecutorBackend", "executor"},
        {"executor.YarnCoarseGrainedExecutorBackend", "executor"},
        {"scheduler.cluster.k8s.KubernetesExecutorBackend", "executor"},
        {"deploy.SparkSubmit", "driver"},
        {"deploy.worker.DriverWrapper", "driver"},
        {"deploy.yarn.ApplicationMaster", "driver"},
        {"deploy.yarn.ExecutorLauncher", "launcher"},
        {"launcher.Main", "launcher"},
    };
    static const char package[] = "org.apache.spark.";

    for (; *argv; argv++) {
        if (!starts_with(*argv, package))
            continue;
        for (size_t i = 0; i < sizeof roles / sizeof *roles; i++)
            if (strcmp(*argv + strlen(package), roles[i].main_class) == 0)
                return roles[i].role;
    }
    return NULL;
}

static const char *spark_role(char *const *argv, char *const *envp)
{
    if (program_starts_with(argv, "java"))
        return spark_jvm_role(argv);
    if (starts_with(argument_after(argv, "-m"), "pyspark."))
        return "python-worker";
    if (program_starts_with(argv, "python") && variable(envp, "PYSPARK_GATEWAY_PORT"))
        return "python-driver";
    return NULL;
}

static void detect_spark(char *const *argv, char *const *envp, pair_callback *add,
                         pair_callback *hand_down)
{
    const char *role = spark_role(argv, envp);
    bool is_executor = role && strcmp(role, "executor") == 0;
    const char *app = is_executor ? argument_after(argv, "--app-id") : NULL;
    const char *executor = is_executor ? argument_after(argv, "--executor-id") : NULL;

    report(add, "role", role);
    report(add, "spark_app",
           app ?: variable(envp, SPARK_APP_VARIABLE) ?: variable(envp, "SPARK_APPLICATION_ID"));
    report(add, "executor", executor ?: variable(envp, SPARK_EXECUTOR_VARIABLE));
    report(hand_down, SPARK_APP_VARIABLE, app);
    report(hand_down, SPARK_EXECUTOR_VARIABLE, executor);
}

void tags_detect(char *const *argv, char *const *envp, pair_callback *add, pair_callback *hand_down)
{
    detect_batch(envp, add);
    detect_yarn(envp, add);
    detect_kubernetes(envp, add);
    detect_spark(argv, envp, add, hand_down); /* last, since handing down may move `envp` */
}
