#include "report/commands/run/summary.h"

#include "format/beacon.h"
#include "report/analysis/process/failure.h"
#include "report/analysis/rules/out_of_memory.h"
#include "report/base/terminal.h"
#include "report/base/text.h"
#include "report/base/units.h"
#include "report/commands/next.h"
#include "report/input/input.h"
#include "report/input/oom_kills.h"
#include "report/output/prose.h"
#include "report/output/results/lost.h"
#include "report/output/results/top.h"
#include "report/output/state.h"

#include <math.h>
#include <signal.h>
#include <sys/wait.h>
#include <unistd.h>

enum { SITES_SHOWN = 5, PATHS_SHOWN = 4, NAME_WIDTH = 56 };

/* A site below the first share is not listed, and a process above the second stands for the run. */
static const double NEGLIGIBLE_SHARE = 0.005, DOMINANT_SHARE = 0.98;

/* As the user would type it from here, but never so that it looks like an option or a pid. */
static char *typed_path(const char *path)
{
    char *here = getcwd(NULL, 0);
    size_t size = here ? strlen(here) : 0;
    if (here && strcmp(path, here) == 0)
        path = ".";
    else if (here && starts_with(path, here) && path[size] == '/' &&
             !strchr("-0123456789", path[size + 1]))
        path += size + 1;
    free(here);
    return shell_quoted(path);
}

static char *typed_paths(const struct run_recording *recordings, size_t count)
{
    char *list = typed_path(recordings[0].path);
    for (size_t i = 1; i < count; i++) {
        char *next = typed_path(recordings[i].path), *longer = xasprintf("%s %s", list, next);
        free(next);
        free(list);
        list = longer;
    }
    return list;
}

static void print_next_commands(const struct run *run, const struct run_recordings *recordings,
                                const struct next_step *steps, size_t step_count)
{
    size_t count = recordings->all.count;
    bool by_folder = count > PATHS_SHOWN;
    char *inputs = by_folder ? typed_path(run->folder) : typed_paths(recordings->all.items, count);
    if (by_folder && recordings->folder_has_others)
        fputs("The folder holds other runs too; run -o DIR keeps them apart.\n", stderr);
    print_next_steps(inputs, steps, step_count);
    free(inputs);
}

static void print_site(const struct top *top, const struct function_row *row)
{
    char *name = text_fitted(top->view->names.items[row->name].label, NAME_WIDTH);
    char *place = top_place(top, row);
    fprintf(stderr, "  %10s %6s  %s%s%s", format_bytes(row->self.value).text,
            format_percent(row->self.value, top->table.total.value).text, style(stderr, STYLE_BOLD),
            name, style(stderr, STYLE_PLAIN));
    if (place[0]) {
        fprintf(stderr, "  %s", style(stderr, STYLE_DIM));
        print_text(stderr, place);
        fputs(style(stderr, STYLE_PLAIN), stderr);
    }
    fputc('\n', stderr);
    free(place);
    free(name);
}

static void print_sites(const struct profile *profile, enum metric metric)
{
    struct view view;
    if (!view_open(&view, profile, &(struct selection){.metric = metric}, &(struct error){0}))
        return;
    struct top top = top_of(&view, NULL);
    top_blame_callers(&top);
    double total = top.table.total.value;
    if (total <= 0)
        fprintf(stderr, "No %s were sampled.\n",
                metric == METRIC_ALLOC ? "allocations" : "live blocks");
    else
        fprintf(stderr, "%s was %s. The top sites:\n", format_bytes(total).text,
                metric == METRIC_LIVE ? "live at the end" : view_measure(&view));
    for (size_t i = 0; total > 0 && i < top.table.rows.count && i < SITES_SHOWN; i++) {
        const struct function_row *row = &top.table.rows.items[i];
        if (row->self.value > (i == 0 ? 0 : NEGLIGIBLE_SHARE * total))
            print_site(&top, row);
    }
    top_free(&top);
    view_close(&view);
}

/* Returns whether any process ran out of memory. */
static bool print_failures(const struct profile *profile)
{
    struct view view;
    if (!view_open(&view, profile, &(struct selection){0}, &(struct error){0}))
        return false;
    struct findings findings = {0};
    explain_failures(&view, &findings);
    array_each(finding, &findings.list) {
        fputs(style(stderr, STYLE_BAD), stderr);
        print_paragraph(stderr, "%s", finding->bottleneck);
        fputs(style(stderr, STYLE_PLAIN), stderr);
        if (*finding->file && finding->line)
            print_labelled(stderr, "where", "%s:%u", finding->file, finding->line);
        print_labelled(stderr, "cause", "%s", finding->cause);
        print_labelled(stderr, "fix", "%s", finding->fix);
    }
    bool any = findings.list.count > 0;
    findings_free(&findings);
    view_close(&view);
    return any;
}

/* The library notes this obstacle too, and the reader makes a warning of each note. */
static void drop_own_malloc_warnings(struct profile *profile)
{
    const char *sentence = NULL;
    array_each(process, &profile->processes) {
        array_each(note, &process->notes)
            sentence = strcmp(note->key, NOTE_OWN_MALLOC) == 0 ? note->value : sentence;
    }
    size_t kept = 0;
    array_each(warning, &profile->warnings) {
        if (!sentence || !ends_with(warning->message, sentence))
            profile->warnings.items[kept++] = *warning;
    }
    profile->warnings.count = kept;
}

static void read_recordings(struct profile *profile, const struct run_recordings *recordings)
{
    array_each(recording, &recordings->all) {
        struct error error = {0};
        if (!read_input_file(profile, recording->path, &error))
            profile_warn(profile, error.hint, "%s", error.message);
    }
}

static double bytes_of(const struct profile *profile, const struct process *process,
                       enum metric metric)
{
    double bytes = 0;
    array_each(change, &process->changes) {
        if (change->heap == HEAP_MMAP || profile->stacks.items[change->stack].is_chunk)
            continue;
        if (change->kind == CHANGE_ALLOCATED)
            bytes += change->amount->bytes;
        else if (metric == METRIC_LIVE)
            bytes -= change->amount->bytes;
    }
    return bytes;
}

/* Wrapper scripts leave recordings that would only be noise. Returns NULL if none dominates. */
static struct run_recording *find_dominant(const struct profile *profile,
                                           const struct run_recordings *recordings,
                                           enum metric metric)
{
    if (profile->processes.count != recordings->all.count || profile->warnings.count > 0)
        return NULL;
    double total = 0, most = 0;
    size_t failed = 0;
    bool largest_failed = false;
    struct run_recording *largest = NULL;
    for (size_t i = 0; i < profile->processes.count; i++) {
        double bytes = bytes_of(profile, &profile->processes.items[i], metric);
        bool has_failed =
            failure_of(profile, &profile->processes.items[i], INFINITY).outcome != OUTCOME_NONE;
        failed += has_failed;
        total += bytes;
        if (bytes > most) {
            largest_failed = has_failed;
            most = bytes;
            largest = &recordings->all.items[i];
        }
    }
    return most >= DOMINANT_SHARE * total && failed == largest_failed ? largest : NULL;
}

/* Returns those of the recordings that it read. */
static struct run_recordings load(struct profile *profile, const struct run_recordings *recordings,
                                  enum metric metric)
{
    struct run_recordings chosen = *recordings;
    read_recordings(profile, &chosen);
    struct run_recording *dominant =
        chosen.all.count > 1 ? find_dominant(profile, &chosen, metric) : NULL;
    if (dominant) {
        chosen.all.items = dominant;
        chosen.all.count = 1;
        profile_free(profile);
        *profile = (struct profile){0};
        read_recordings(profile, &chosen);
    }
    struct symbolizer *symbolizer = symbolizer_new(&(struct symbol_options){0});
    symbolize(symbolizer, profile);
    symbolizer_free(symbolizer);
    return chosen;
}

static void print_headline(const struct run *run, const char *program, size_t processes)
{
    fputs("heapprof: ", stderr);
    print_text(stderr, file_name_of(program));
    if (WIFSIGNALED(run->wait_status))
        fprintf(stderr, " was killed by %s", signal_name(WTERMSIG(run->wait_status)).text);
    else
        fprintf(stderr, " exited with status %d", WEXITSTATUS(run->wait_status));
    fprintf(stderr, " after %s%s", format_duration(run->end - run->start).text,
            getenv(LOST_VARIABLE) && WIFEXITED(run->wait_status) ? " with the check" : "");
    if (processes > 1)
        fprintf(stderr, ", leaving %zu recordings", processes);
    fputs(".\n", stderr);
}

/* It reads no names, which would take longer than many a test does. */
static void print_lost_summary(const struct run *run, const struct run_recordings *recordings,
                               const char *program)
{
    struct profile profile = {0};
    struct view view;
    read_recordings(&profile, recordings);
    struct symbolizer *symbolizer = symbolizer_new(&(struct symbol_options){.skip_names = true});
    symbolize(symbolizer, &profile);
    symbolizer_free(symbolizer);
    print_headline(run, program, recordings->all.count);
    if (profile.processes.count > 0 &&
        view_open(&view, &profile, &(struct selection){0}, &(struct error){0})) {
        struct lost lost;
        lost_find(&view, NULL, &lost);
        char *headline = lost_headline(&lost);
        fprintf(stderr, "At exit: %s.\n", headline);
        free(headline);
        lost_free(&lost);
        view_close(&view);
    }
    print_warnings(&profile);
    print_next_commands(run, recordings, &(struct next_step){"leaks", NULL, NULL}, 1);
    profile_free(&profile);
}

void print_summary(const struct run *run, const struct run_recordings *recordings,
                   const char *program, enum obstacle warned_of)
{
    if (recordings->all.count == 0) {
        if (warned_of != OBSTACLE_NOT_LOADED)
            print_warningf("It may have failed before the library was loaded.",
                           "%s left no recording in %s", program, run->folder);
        return;
    }
    array_each(recording, &recordings->all)
        oom_kills_keep(recording->path);
    /* That is how the OOM killer ends a process, and then what it held matters most. */
    bool killed = WIFSIGNALED(run->wait_status) && WTERMSIG(run->wait_status) == SIGKILL;
    if (getenv(LOST_VARIABLE) && !killed) {
        print_lost_summary(run, recordings, program);
        return;
    }
    enum metric metric = killed ? METRIC_LIVE : METRIC_ALLOC;
    struct profile profile = {0};
    struct run_recordings shown = load(&profile, recordings, metric);
    print_headline(run, program, recordings->all.count);
    if (profile.processes.count > 0)
        print_sites(&profile, print_failures(&profile) && !killed ? METRIC_PEAK : metric);
    if (warned_of == OBSTACLE_OWN_MALLOC)
        drop_own_malloc_warnings(&profile);
    print_warnings(&profile);
    static const struct next_step steps[] = {{"explain", NULL, NULL},
                                             {"report", "-o report.html", NULL}};
    print_next_commands(run, &shown, steps, COUNT_OF(steps));
    profile_free(&profile);
}

void print_job_summary(const struct run *run)
{
    char *heapprof = own_command(), *folder = typed_path(run->folder);
    char *next = xasprintf("%s top %s --by rank", heapprof, folder);
    fputs("heapprof: each rank left a recording. Next: ", stderr);
    print_text(stderr, next);
    fputc('\n', stderr);
    free(next);
    free(folder);
    free(heapprof);
}
