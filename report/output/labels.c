#include "report/output/labels.h"

#include "report/base/text.h"

#include <ctype.h>

enum {
    MOST_LABELS = 20, /* Pyroscope allows 30, its own and each sample's among them */
    LONGEST_KEY = 64,
    WIDEST_VALUE = 200,
    LONGEST_VALUE = 1000, /* in bytes, which characters without width would leave unbounded */
};

static bool is_word_character(char character, const char *others)
{
    return (isascii(character) && isalnum(character)) || character == '_' ||
           strchr(others, character);
}

bool has_only_word_characters(const char *text, const char *others)
{
    while (*text && is_word_character(*text, others))
        text++;
    return *text == '\0';
}

void keep_only_word_characters(char *text, const char *others)
{
    for (; *text; text++) {
        if (!is_word_character(*text, others))
            *text = '_';
    }
}

char *label_value(const char *name)
{
    char *label = text_fitted(name, WIDEST_VALUE);
    if (strcmp(label, name) == 0 && strlen(label) <= LONGEST_VALUE)
        return label;
    char *marked =
        xasprintf("%.*s #%08x", LONGEST_VALUE, label, (uint32_t)hash_bytes(name, strlen(name)));
    free(label);
    label = text_valid_utf8(marked);
    free(marked);
    return label;
}

char *label_key(const char *key)
{
    bool starts_well = isascii(*key) && isalpha(*key);
    char *word = xasprintf("%s%.*s", starts_well ? "" : "tag_", LONGEST_KEY, key);
    keep_only_word_characters(word, "");
    return word;
}

void labels_add(struct labels *labels, const char *key, const char *value)
{
    char *word = label_key(key), *line = label_value(value);
    bool wanted = *line && labels->pairs.count < MOST_LABELS;
    array_each(pair, &labels->pairs)
        wanted = wanted && strcmp(pair->key, word) != 0;
    if (wanted) {
        array_push(&labels->pairs, (struct pair){strings_add(&labels->texts, word),
                                                 strings_add(&labels->texts, line)});
    }
    free(word);
    free(line);
}

static void add_tag(struct labels *labels, struct pair tag, const char *const *reserved)
{
    char *word = label_key(tag.key);
    bool clashes = strcmp(word, "program") == 0 || strcmp(word, "pid") == 0;
    for (; *reserved; reserved++)
        clashes = clashes || strcmp(word, *reserved) == 0;
    char *key = xasprintf("%s%s", clashes ? "tag_" : "", word);
    labels_add(labels, key, tag.value);
    free(key);
    free(word);
}

void labels_add_process(struct labels *labels, const struct process *process,
                        const struct pair *extra, size_t extra_count, const char *const *reserved)
{
    char *pid = process->pid > 0 ? xasprintf("%ld", process->pid) : xstrdup("");
    labels_add(labels, "program",
               *process->program ? process->program : file_name_of(process->path));
    labels_add(labels, "pid", pid);
    free(pid);
    for (size_t i = 0; i < extra_count; i++)
        add_tag(labels, extra[i], reserved);
    /* Ahead of the rest, which may be too many: it tells apart two processes with one pid. */
    labels_add(labels, "host", process_tag(process, "host") ?: "");
    array_each(tag, &process->tags)
        add_tag(labels, *tag, reserved);
}

void labels_free(struct labels *labels)
{
    array_free(&labels->pairs);
    strings_free(&labels->texts);
}
