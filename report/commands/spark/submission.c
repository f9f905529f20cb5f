#include "report/commands/spark/submission.h"

#include "report/base/text.h"
#include "report/commands/run/program.h"
#include "report/commands/spark/properties.h"

#include <glob.h>
#include <libgen.h>

#define LOCAL_CLUSTER "local-cluster["

struct option {
    const char *name, *value;
};

struct options {
    ARRAY(struct option) list;
};

static bool is_among(const char *word, const char *const *words)
{
    for (; *words; words++) {
        if (strcmp(word, *words) == 0)
            return true;
    }
    return false;
}

/* Any option that is not a known switch takes a value, as each one added to Spark so far has. */
static struct options split_options(struct submission *submission)
{
    static const char *const switches[] = {
        "--help", "-h", "--version", "--verbose", "-v", "--supervise", "--load-spark-defaults",
        NULL};
    static const char *const no_job[] = {"--help", "-h", "--version", "--kill", "--status", NULL};
    struct options options = {0};
    char **at = submission->words.items + 1;
    for (; *at && **at == '-'; at++) {
        const char *equals = starts_with(*at, "--") ? strchr(*at, '=') : NULL;
        size_t size = equals ? (size_t)(equals - *at) : strlen(*at);
        struct option option = {strings_add_sized(&submission->texts, *at, size), ""};
        if (equals)
            option.value = equals + 1;
        else if (!is_among(option.name, switches) && at[1])
            option.value = *++at;
        else if (!is_among(option.name, switches))
            submission->starts_no_job = true; /* an option of ours would become its value */
        submission->starts_no_job |= is_among(option.name, no_job);
        array_push(&options.list, option);
    }
    submission->options_end = at - submission->words.items;
    return options;
}

static const char *last_value(const struct options *options, const char *name)
{
    const char *value = NULL;
    array_each(option, &options->list)
        value = strcmp(option->name, name) == 0 ? option->value : value;
    return value;
}

static void set(void *context, const char *key, const char *value)
{
    struct submission *submission = context;
    bool added;
    if (!value)
        return;
    uint32_t index = map_intern(&submission->keys, key, strlen(key), &added);
    if (added)
        array_push(&submission->values, NULL);
    submission->values.items[index] = strings_add(&submission->texts, value);
}

/* Spark's scripts look beside themselves or in pyspark's package, and vendors' in /etc. */
static char *guess_conf_folder(const char *program)
{
    static const char *const places[] = {"conf", "lib/python3*/site-packages/pyspark/conf"};
    char *named = find_in_path(program), *found = NULL;
    char *path = named ? realpath(named, NULL) : NULL;
    free(named);
    const char *home = path ? dirname(dirname(path)) : NULL;
    for (size_t i = 0; home && !found && i < COUNT_OF(places); i++) {
        char *pattern = xasprintf("%s/%s", home, places[i]);
        glob_t matches;
        if (glob(pattern, 0, NULL, &matches) == 0)
            found = xstrdup(matches.gl_pathv[0]);
        globfree(&matches);
        free(pattern);
    }
    free(path);
    return found ?: xstrdup("/etc/spark/conf");
}

static void read_defaults(struct submission *submission)
{
    const char *named = getenv("SPARK_CONF_DIR"), *home = getenv("SPARK_HOME");
    char *folder = named && *named ? xstrdup(named)
                   : home && *home ? xasprintf("%s/conf", home)
                                   : guess_conf_folder(submission->words.items[0]);
    char *path = xasprintf("%s/spark-defaults.conf", folder);
    read_properties(path, set, submission);
    free(path);
    free(folder);
}

/* From the weakest source to the strongest. */
static void gather_settings(struct submission *submission, const struct options *options)
{
    static const struct option short_forms[] = {
        {"--master", "spark.master"},
        {"--deploy-mode", "spark.submit.deployMode"},
        {"--files", "spark.files"},
        {"--num-executors", "spark.executor.instances"},
    };
    set(submission, "spark.master", getenv("MASTER"));
    set(submission, "spark.submit.deployMode", getenv("DEPLOY_MODE"));

    const char *file = last_value(options, "--properties-file");
    if (!file || last_value(options, "--load-spark-defaults"))
        read_defaults(submission);
    if (file)
        read_properties(file, set, submission);
    array_each(option, &options->list) {
        if (strcmp(option->name, "--extra-properties-file") == 0)
            read_properties(option->value, set, submission);
    }
    array_each(option, &options->list) {
        const char *text = option->value, *equals = strchr(text, '=');
        if (equals && is_among(option->name, (const char *[]){"--conf", "-c", NULL}))
            set(submission, strings_add_sized(&submission->texts, text, equals - text), equals + 1);
    }
    for (size_t i = 0; i < COUNT_OF(short_forms); i++)
        set(submission, short_forms[i].value, last_value(options, short_forms[i].name));
}

void submission_read(struct submission *submission, char *const *words)
{
    *submission = (struct submission){0};
    do
        array_push(&submission->words, *words);
    while (*words++);
    struct options options = split_options(submission);
    gather_settings(submission, &options);
    array_free(&options.list);
}

void submission_free(struct submission *submission)
{
    array_free(&submission->words);
    map_free(&submission->keys);
    array_free(&submission->values);
    strings_free(&submission->texts);
}

const char *submission_setting(const struct submission *submission, const char *key)
{
    uint32_t index = map_find(&submission->keys, key, strlen(key));
    return index != MAP_ABSENT && *submission->values.items[index] ? submission->values.items[index]
                                                                   : NULL;
}

void submission_add_option(struct submission *submission, const char *option, const char *value)
{
    array_reserve(&submission->words, submission->words.count + 2);
    char **at = submission->words.items + submission->options_end;
    memmove(at + 2, at, (submission->words.count - submission->options_end) * sizeof *at);
    at[0] = (char *)strings_add(&submission->texts, option);
    at[1] = (char *)strings_add(&submission->texts, value);
    submission->words.count += 2;
    submission->options_end += 2;
}

enum cluster_manager submission_manager(const struct submission *submission)
{
    const char *master = submission_setting(submission, "spark.master") ?: "local";
    if (starts_with(master, "yarn"))
        return MANAGER_YARN;
    if (starts_with(master, "k8s:"))
        return MANAGER_KUBERNETES;
    bool is_local = starts_with(master, "local") && !starts_with(master, LOCAL_CLUSTER);
    return is_local ? MANAGER_LOCAL : MANAGER_STANDALONE;
}

bool submission_has_remote_driver(const struct submission *submission)
{
    return strcmp(submission_setting(submission, "spark.submit.deployMode") ?: "", "cluster") == 0;
}

size_t submission_executors(const struct submission *submission)
{
    const char *master = submission_setting(submission, "spark.master") ?: "";
    const char *dynamic = submission_setting(submission, "spark.dynamicAllocation.enabled") ?: "";
    const char *count = submission_setting(submission, "spark.executor.instances");
    if (strcasecmp(dynamic, "true") == 0)
        return 0;
    if (starts_with(master, LOCAL_CLUSTER))
        return strtoul(master + strlen(LOCAL_CLUSTER), NULL, 10);
    enum cluster_manager manager = submission_manager(submission);
    bool counts = manager == MANAGER_YARN || manager == MANAGER_KUBERNETES;
    return counts && count ? strtoul(count, NULL, 10) : 0;
}
