/* A spark-submit command line, and the settings that Spark will take from it and its files. */
#ifndef COMMANDS_SPARK_SUBMISSION_H
#define COMMANDS_SPARK_SUBMISSION_H

#include "report/base/strings.h"

enum cluster_manager { MANAGER_LOCAL, MANAGER_STANDALONE, MANAGER_YARN, MANAGER_KUBERNETES };

struct submission {
    ARRAY(char *) words; /* ends with NULL */
    size_t options_end;  /* where the application and its own arguments start */
    bool starts_no_job;  /* it only asks for help, a version or a status, or kills a job */
    struct map keys;
    ARRAY(const char *) values;
    struct strings texts;
};

/* `words` ends with NULL. What is wrong with them or with the files is left for Spark to report. */
void submission_read(struct submission *submission, char *const *words);
void submission_free(struct submission *submission);

/* The value that the job will have, or NULL. An option such as --files counts as its setting. */
const char *submission_setting(const struct submission *submission, const char *key);

/* Adds an option after the user's own, where it overrides theirs and their files'. */
void submission_add_option(struct submission *submission, const char *option, const char *value);

enum cluster_manager submission_manager(const struct submission *submission);
bool submission_has_remote_driver(const struct submission *submission);

/* How many executors the job asks for, or 0 if that is left to the cluster. */
size_t submission_executors(const struct submission *submission);

#endif
