#include "report/holders/graph/profile.h"

#include "report/base/memstream.h"

char *holder_title(const struct holders *holders, uint32_t holder)
{
    const struct holder *path[HOLDER_DEPTH_LIMIT];
    size_t depth = holder_path(holders, holder, path), size;
    char *title;
    FILE *out = xopen_memstream(&title, &size);
    for (size_t i = 0; i < depth; i++) {
        const char *joint = path[i]->kind == HOLDER_THREAD ? ", in "
                            : path[i]->kind == HOLDER_LOST ? " "
                                                           : " > ";
        fprintf(out, "%s%s", i > 0 ? joint : "", path[i]->name);
    }
    fclose(out);
    return title;
}

static bool is_frame(const struct holder *holder)
{
    return holder->kind != HOLDER_THREAD && holder->retained > 0;
}

/* Many holders have a field of one name, so a frame has its whole path for a name. A thread is no
 * frame, since its id would keep two runs from being compared. */
char *holder_frame_name(const struct holders *holders, uint32_t holder)
{
    const struct holder *path[HOLDER_DEPTH_LIMIT];
    size_t depth = holder_path(holders, holder, path), size;
    if (!is_frame(path[depth - 1]))
        return NULL;
    char *name;
    FILE *out = xopen_memstream(&name, &size);
    fputs(path[0]->kind != HOLDER_LOST                        ? path[0]->name
          : holders->lost_is_unknown || holders->is_collected ? "[no holder found]"
                                                              : LOST_FRAME,
          out);
    for (size_t i = 1; i < depth; i++) {
        if (is_frame(path[i]))
            fprintf(out, "%s%s", path[i]->kind == HOLDER_LOST ? " " : " > ", path[i]->name);
    }
    fclose(out);
    return name;
}

static void add_locations(const struct holders *holders, struct profile *profile,
                          uint32_t *locations)
{
    for (uint32_t i = 0; i < holders->all.count; i++) {
        const struct holder *holder = &holders->all.items[i];
        char *name = holder_frame_name(holders, i);
        if (!name)
            continue;
        struct function function = {strings_add(&profile->strings, name),
                                    holder->line ? holder->file : NULL, .module = NONE};
        free(name);
        struct frame frame = {profile_add_function(profile, function), function.file, holder->line,
                              0};
        locations[i] = profile_add_named_location(profile, &frame, 1);
    }
}

static void add_fact(struct profile *profile, struct process *process, const char *key, char *value)
{
    array_push(&process->facts, (struct pair){key, strings_add(&profile->strings, value)});
    free(value);
}

void holders_add_to_profile(const struct holders *holders, const char *path, enum heap heap,
                            struct profile *profile)
{
    struct process *process = profile_add_process(profile, path, "heapprof");
    process->state = PROCESS_SNAPSHOT;
    process->has = HAS_LIVE;
    process->interval = 1;
    process->program = strings_add(&profile->strings, holders->program);
    process->pid = holders->pid;
    add_fact(profile, process, FACT_PROGRAM, xstrdup(holders->program));
    add_fact(profile, process, FACT_PID, xasprintf("%ld", holders->pid));
    add_fact(profile, process, FACT_INTERVAL, xstrdup("1"));
    add_fact(profile, process, FACT_HOLDERS, xstrdup(holders->heap));
    for (size_t i = 0; i < holders->notes.count; i++) {
        char key[32];
        snprintf(key, sizeof key, "holders-%zu", i + 1);
        array_push(&process->notes,
                   (struct pair){strings_add(&profile->strings, key),
                                 strings_add(&profile->strings, holders->notes.items[i])});
    }

    uint32_t *locations = xcalloc(holders->all.count, sizeof *locations);
    add_locations(holders, profile, locations);
    array_each(holding, &holders->holdings) {
        uint32_t frames[HOLDER_DEPTH_LIMIT];
        struct stack stack = {frames, .heap = heap, .type = holding->type};
        for (uint32_t at = holding->holder; at != NO_HOLDER; at = holders->all.items[at].parent) {
            if (holders->all.items[at].kind == HOLDER_THREAD)
                stack.thread = holders->all.items[at].name;
            else
                frames[stack.depth++] = locations[at];
        }
        if (holding->bytes > 0)
            process_add_change(
                profile, process, (struct change){.stack = profile_add_stack(profile, stack)},
                (struct amount){.bytes = holding->bytes, .objects = holding->blocks});
    }
    array_push(&process->ticks, (struct tick){.change_count = process->changes.count});
    free(locations);
}
