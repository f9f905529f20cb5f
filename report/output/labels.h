/* A user's text, made fit to name a time series. */
#ifndef OUTPUT_LABELS_H
#define OUTPUT_LABELS_H

#include "report/profile/profile.h"

/* The tags that a series carries. All zeros is an empty one. */
struct labels {
    ARRAY(struct pair) pairs;
    struct strings texts;
};

/* Adds the label in the forms of label_key() and label_value(). Does nothing if the
 * value is empty, the key is taken, or there are too many. */
void labels_add(struct labels *labels, const char *key, const char *value);

/* Adds `program`, `pid`, the `extra` tags and the process's own. A tag whose key is `reserved` (a
 * list that ends with NULL) or taken by the first two gets "tag_" before it. */
void labels_add_process(struct labels *labels, const struct process *process,
                        const struct pair *extra, size_t extra_count, const char *const *reserved);

void labels_free(struct labels *labels);

/* Fits [A-Za-z][A-Za-z0-9_]*: a leading underscore marks a server's own labels. The caller frees.
 */
char *label_key(const char *key);

/* One short printable line. A long value is cut, and stays distinct. The caller frees it. */
char *label_value(const char *name);

/* Word characters are the ASCII letters and digits, '_' and the `others`. The second function puts
 * '_' for each byte that is none. */
bool has_only_word_characters(const char *text, const char *others);
void keep_only_word_characters(char *text, const char *others);

#endif
