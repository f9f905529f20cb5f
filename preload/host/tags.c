#include "preload/host/tags.h"

#include "format/text.h"
#include "preload/base/compiler.h"
#include "preload/host/environment.h"
#include "preload/host/errand.h"

#ifndef POD_NAMESPACE_FILE
#define POD_NAMESPACE_FILE "/var/run/secrets/kubernetes.io/serviceaccount/namespace"
#endif

/* Spark names an executor on its command line alone, which its Python workers cannot see. */
#define SPARK_APP_VARIABLE "HEAPPROF_SPARK_APP"
#define SPARK_EXECUTOR_VARIABLE "HEAPPROF_SPARK_EXECUTOR"

enum { POD_NAMESPACE_LIMIT = 63 };

static const char *argument_after(char *const *argv, const char *option)
{
    for (; argv[0] && argv[1]; argv++)
        if (strcmp(argv[0], option) == 0)
            return *argv[1] ? argv[1] : NULL;
    return NULL;
}

static bool starts_with(const char *text, const char *start)
{
    return text && after_prefix(text, start);
}

static bool program_starts_with(char *const *argv, const char *start)
{
    return argv[0] && after_prefix(file_name_of(argv[0]), start);
}

static void report(pair_callback *callback, const char *key, const char *value)
{
    if (value)
        callback(key, value);
}

static void detect_batch(pair_callback *add)
{
    /* Slurm comes last: ranks that mpirun starts inherit the variables of its own task. */
    const char *mpi_rank = host_variable("OMPI_COMM_WORLD_RANK") ?: host_variable("PMI_RANK");
    report(add, "rank", mpi_rank ?: host_variable("PMIX_RANK") ?: host_variable("SLURM_PROCID"));
    report(add, "mpi_job", host_variable("PMIX_NAMESPACE"));
    report(add, "slurm_job", host_variable("SLURM_JOB_ID"));
    report(add, "slurm_step", host_variable("SLURM_STEP_ID"));
}

static void detect_yarn(pair_callback *add)
{
    /* Other container tools use this variable too. */
    const char *container = host_variable("CONTAINER_ID");
    if (starts_with(container, "container_"))
        add("yarn_container", container);
}

static const char *read_pod_namespace(char text[static POD_NAMESPACE_LIMIT + 1])
{
    read_excerpt(POD_NAMESPACE_FILE, text, POD_NAMESPACE_LIMIT + 1);
    text[strcspn(text, "\r\n")] = '\0';
    return *text ? text : NULL;
}

static void detect_kubernetes(pair_callback *add)
{
    if (!host_variable("KUBERNETES_SERVICE_HOST"))
        return;
    char text[POD_NAMESPACE_LIMIT + 1];
    report(add, "pod", host_variable("POD_NAME") ?: host_variable("HOSTNAME"));
    report(add, "namespace", host_variable("POD_NAMESPACE") ?: read_pod_namespace(text));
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

    for (; *argv; argv++) {
        const char *main_class = after_prefix(*argv, "org.apache.spark.");
        for (size_t i = 0; main_class && i < COUNT_OF(roles); i++) {
            if (strcmp(main_class, roles[i].main_class) == 0)
                return roles[i].role;
        }
    }
    return NULL;
}

static const char *spark_role(char *const *argv)
{
    if (program_starts_with(argv, "java"))
        return spark_jvm_role(argv);
    if (starts_with(argument_after(argv, "-m"), "pyspark."))
        return "python-worker";
    if (program_starts_with(argv, "python") && host_variable("PYSPARK_GATEWAY_PORT"))
        return "python-driver";
    return NULL;
}

static void detect_spark(char *const *argv, pair_callback *add, pair_callback *pass_on)
{
    const char *role = spark_role(argv);
    bool is_executor = role && strcmp(role, "executor") == 0;
    const char *app = is_executor ? argument_after(argv, "--app-id") : NULL;
    const char *executor = is_executor ? argument_after(argv, "--executor-id") : NULL;

    report(add, "role", role);
    report(add, "spark_app",
           app ?: host_variable(SPARK_APP_VARIABLE) ?: host_variable("SPARK_APPLICATION_ID"));
    report(add, "executor", executor ?: host_variable(SPARK_EXECUTOR_VARIABLE));
    report(pass_on, SPARK_APP_VARIABLE, app);
    report(pass_on, SPARK_EXECUTOR_VARIABLE, executor);
}

void tags_detect(char *const *argv, pair_callback *add, pair_callback *pass_on)
{
    detect_batch(add);
    detect_yarn(add);
    detect_kubernetes(add);
    detect_spark(argv, add, pass_on);
}
