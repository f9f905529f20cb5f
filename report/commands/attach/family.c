#include "report/commands/attach/family.h"

#include "report/base/terminal.h"
#include "report/input/proc.h"

#include <stdio.h>

static void add_member(struct family *family, pid_t pid)
{
    array_each(member, &family->members) {
        if (*member == pid)
            return;
    }
    array_push(&family->members, pid);
}

static void add_children(struct family *family, pid_t pid)
{
    id_list threads = proc_threads(pid);
    array_each(thread, &threads) {
        char name[48];
        snprintf(name, sizeof name, "task/%d/children", *thread);
        struct contents list = proc_read(pid, name);
        long child;
        for (char *at = list.bytes; at && (child = strtol(at, &at, 10)) > 0;)
            add_member(family, (pid_t)child);
        free(list.bytes);
    }
    array_free(&threads);
}

void family_update(struct family *family, pid_t pid)
{
    size_t kept = 0;
    array_each(member, &family->members) {
        if (proc_state(*member))
            family->members.items[kept++] = *member;
    }
    family->members.count = kept;
    add_children(family, pid);
    for (size_t i = 0; i < family->members.count; i++)
        add_children(family, family->members.items[i]);
}

size_t family_detach(struct family *family, const struct attach_result *first)
{
    size_t count = 0;
    add_children(family, first->pid);
    for (size_t i = 0; first->family && i < family->members.count; i++) {
        pid_t pid = family->members.items[i];
        struct attach_result result;
        struct error error = {0};
        if (detach_process(pid, first->family, &result, &error))
            count += result.was_attached;
        else if (result.was_attached && !result.is_gone)
            print_warning(error.message, "That child is still being recorded.");
        add_children(family, pid);
    }
    return count;
}
