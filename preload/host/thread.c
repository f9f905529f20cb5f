#include "preload/host/thread.h"

#include "format/records.h"
#include "format/text.h"
#include "preload/base/hash.h"
#include "preload/base/sys.h"

#include <sys/prctl.h>

__thread struct thread this_thread;

static uint32_t renamings = 1;

void threads_may_be_renamed(void)
{
    ADD_RELAXED(renamings, 1);
}

void thread_refresh_context(void)
{
    uint32_t age = LOAD_RELAXED(renamings);
    if (likely(this_thread.context_age == age))
        return;
    SYS(SYS_prctl, PR_GET_NAME, this_thread.name);
    this_thread.context_hash =
        hash_add_text(hash_add_text(0, this_thread.name), this_thread.labels);
    this_thread.context_age = age;
}

void thread_set_label(const char *key, const char *value)
{
    const char separator[] = {LABEL_SEPARATOR, '\0'};
    if (!*key || strchr(key, '=') || strchr(key, LABEL_SEPARATOR))
        return;

    char buffer[LABELS_SIZE];
    struct fixed_text labels = fixed_text_in(buffer, sizeof buffer);
    for (const char *label = this_thread.labels; *label; label += strspn(label, separator)) {
        size_t size = strcspn(label, separator);
        const char *rest = after_prefix(label, key);
        if (!rest || *rest != '=') {
            append(&labels, labels.size ? separator : "");
            append_sized(&labels, label, size);
        }
        label += size;
    }
    size_t others = labels.size;
    if (value) {
        append(&labels, others ? separator : "");
        append(&labels, key);
        append(&labels, "=");
        append_sized(&labels, value, strcspn(value, separator));
    }
    buffer[labels.cut ? others : labels.size] = '\0';
    memcpy(this_thread.labels, buffer, strlen(buffer) + 1);
    this_thread.context_hash =
        hash_add_text(hash_add_text(0, this_thread.name), this_thread.labels);
}
