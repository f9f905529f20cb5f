#include "report/analysis/growth/join.h"

#include "report/analysis/growth/free_lists.h"
#include "report/analysis/growth/nearby.h"
#include "report/profile/lifetime.h"
#include "report/profile/owner.h"

#include <fnmatch.h>
#include <math.h>

/* The share of a leak that a caller must have to be named for all of it. */
static const double MOST = 0.8;

static const struct path *path_of(const struct leak *leak)
{
    return &leak->view->paths.items[leak->path];
}

static const struct step *site_of(const struct leak *leak)
{
    return &path_of(leak)->steps[leak->step];
}

void leak_set_site(struct leak *leak, uint32_t path, uint32_t step)
{
    leak->path = path;
    leak->step = step;
    struct place place = step_place(leak->view, site_of(leak));
    leak->function = step_name(leak->view, site_of(leak));
    leak->label = step_label(leak->view, site_of(leak));
    leak->name = site_of(leak)->name;
    leak->file = place.file;
    leak->line = place.line;
}

/* One function, or instances of one template. */
static bool is_same_site(const struct leak *a, const struct leak *b)
{
    if (!a->view || !b->view)
        return a->function == b->function;
    size_t size = strcspn(a->function, "<");
    return strcmp(a->label, b->label) == 0 ||
           (a->function[size] && strncmp(a->function, b->function, size + 1) == 0 && a->line > 0 &&
            a->line == b->line && a->file == b->file);
}

bool leak_is_own(const struct leak *leak)
{
    return leak->view && step_origin(leak->view, site_of(leak)) == ORIGIN_OWN;
}

/* Whether it is of a script's or a JVM's objects, or of the native memory behind them. */
static bool is_managed(const struct leak *leak)
{
    const struct function *function = leak->view ? step_function(leak->view, site_of(leak)) : NULL;
    return (function && function->language != LANGUAGE_NATIVE) ||
           (leak->view && leak->heap != HEAP_MMAP && strcmp(leak->function, "[Node.js]") == 0);
}

static bool is_in_stripped_module(const struct leak *leak)
{
    const char *module = step_module(leak->view, site_of(leak));
    for (const struct step *step = path_of(leak)->steps + path_of(leak)->depth;
         step-- > path_of(leak)->steps;)
        if (*module && step_module(leak->view, step) == module &&
            step_function(leak->view, step)->unnamed)
            return true;
    return false;
}

/* Without lines or names there is no telling sites apart, so those under one caller are one. */
static bool share_a_stripped_caller(const struct leak *a, const struct leak *b)
{
    uint32_t depth = shared_depth(path_of(a), a->step, path_of(b));
    const struct step *caller = &path_of(a)->steps[depth - (depth > 0)];
    return depth > 1 && is_in_stripped_module(a) && is_in_stripped_module(b) &&
           step_module(a->view, caller) == step_module(a->view, site_of(a)) &&
           !is_entry_point(step_name(a->view, caller));
}

/* The step of the function that builds an object of which two native leaks are members, or else the
 * leak's own: it calls the one and is the other, or calls both and is named as a constructor. */
static uint32_t maker_step(const struct leak *leak, const struct leak *other)
{
    if (!leak_is_own(leak) || !leak_is_own(other) || is_managed(leak) ||
        leak->view != other->view || leak->step == 0 ||
        shared_depth(path_of(leak), leak->step, path_of(other)) != leak->step ||
        other->step > leak->step || other->step + 1 < leak->step)
        return leak->step;
    const struct step *maker = site_of(leak) - 1;
    const char *name = step_name(leak->view, maker);
    const char *constructor = "?(*[_:])@(new|create|open|init|make|alloc|clone|dup)?([_A-Z]*)";
    double together = fmin(leak->until, other->until) - fmax(leak->since, other->since);
    bool builds = step_origin(leak->view, maker) == ORIGIN_OWN && !is_entry_point(name) &&
                  together > (leak->until - leak->since + other->until - other->since) / 4 &&
                  (other->step < leak->step || fnmatch(constructor, name, FNM_EXTMATCH) == 0);
    return leak->step - builds;
}

static bool is_recycled_for(const struct leak *part, const struct leak *lead)
{
    return part->may_be_recycled && !lead->may_be_recycled && leak_is_own(lead);
}

/* A library that makes objects on its own stack, as a server does a request, does not decide how
 * long they live. So its growth goes with that of the program's own objects. */
static bool belongs_to(const struct leak *part, const struct leak *lead)
{
    if (is_same_site(lead, part) || !lead->view || !part->view)
        return is_same_site(lead, part);
    if (part->since >= lead->until || lead->since >= part->until)
        return false;
    if (is_managed(lead) || is_managed(part))
        return is_managed(lead) && is_managed(part) &&
               (!leak_is_own(part) || is_recycled_for(part, lead));
    const char *module = step_module(lead->view, site_of(lead));
    return lead->view == part->view && *module &&
           module == step_module(part->view, site_of(part)) &&
           ((!leak_is_own(lead) && !leak_is_own(part)) || share_a_stripped_caller(lead, part));
}

static void add_figures(struct leak *sum, const struct leak *part)
{
    sum->live += part->live;
    sum->growth += part->growth;
    sum->growth_error = hypot(sum->growth_error, part->growth_error);
    sum->bytes_per_second += part->bytes_per_second;
    sum->rate_error = hypot(sum->rate_error, part->rate_error);
    sum->confidence = fmax(sum->confidence, part->confidence);
}

static void list_part(struct leak *sum, const struct leak_part *part)
{
    array_each(known, &sum->parts) {
        if (strcmp(known->label, part->label) == 0) {
            known->growth += part->growth;
            return;
        }
    }
    array_push(&sum->parts, *part);
}

static void add_way(struct leak *sum, const struct leak *part)
{
    if (!part->view || part->view != sum->view || !is_same_site(sum, part))
        return;
    if (shared_depth(path_of(part), part->step, path_of(sum)) > part->step) {
        sum->path_growth += part->path_growth;
        return;
    }
    for (struct leak_part *way = sum->other_ways; way < sum->other_ways + MOST_OTHER_WAYS; way++) {
        if (!way->view)
            *way = (struct leak_part){part->view, part->path, part->step, part->label, 0};
        if (shared_depth(path_of(part), part->step, &way->view->paths.items[way->path]) >
            part->step) {
            way->growth += part->path_growth;
            return;
        }
    }
}

static void add_part(struct leak *sum, const struct leak *part)
{
    double room = sum->seconds_to_limit * sum->bytes_per_second;
    /* A small part that grew at much the same time does not say when the leak began. */
    double middle = (part->since + part->until) / 2;
    if (part->growth > sum->growth / 2 || middle < sum->since || middle > sum->until) {
        sum->since = fmin(sum->since, part->since);
        sum->until = fmax(sum->until, part->until);
    }
    add_figures(sum, part);
    sum->bytes_per_second = sum->growth / (sum->until - sum->since);
    sum->rate_error = sum->growth_error / (sum->until - sum->since);
    if (sum->limit_name == part->limit_name) {
        sum->seconds_to_limit = room / sum->bytes_per_second;
    } else if (part->limit_name && !(sum->seconds_to_limit < part->seconds_to_limit)) {
        sum->limit_name = part->limit_name;
        sum->limit = part->limit;
        sum->seconds_to_limit = part->seconds_to_limit;
    }
    add_way(sum, part);
    sum->path_count += part->path_count;
    sum->has_recycled_parts |= leak_is_own(part) && is_recycled_for(part, sum);
    sum->has_library_parts |= is_managed(part) && !leak_is_own(part);
    for (size_t i = 0; i < TREND_POINTS; i++)
        sum->trend[i] += part->trend[i];
}

/* Each path's change in live bytes while a leak grew, past its first tenth. The caller frees it. */
static double *growth_by_path(const struct leak *leak)
{
    double *growth = xcalloc(leak->view->paths.count, sizeof *growth);
    array_each(moment, view_moments(leak->view, leak->process)) {
        if (moment->end > leak->since + (leak->until - leak->since) / 10 &&
            moment->end <= leak->until)
            for (struct walk at = walk_of(leak->view, moment); walk_next(&at);)
                growth[at.path] += change_sign(at.change) * at.change->amount->bytes;
    }
    return growth;
}

static bool passes_a_part(const struct leak *leak, const struct path *path)
{
    array_each(part, &leak->parts)
        for (uint32_t i = 0; i < path->depth; i++)
            if (step_label(leak->view, &path->steps[i]) == part->label)
                return true;
    return false;
}

/* The innermost caller that most of the growth passes through, with a name if one has. */
static void name_common_caller(struct leak *leak)
{
    double *growth = growth_by_path(leak), *through = xcalloc(leak->step + 2, sizeof *through);
    array_each(path, &leak->view->paths) {
        if (growth[path - leak->view->paths.items] != 0 && passes_a_part(leak, path))
            for (uint32_t depth = shared_depth(path_of(leak), leak->step, path) + 1; depth-- > 0;)
                through[depth] += growth[path - leak->view->paths.items];
    }
    uint32_t best = NONE;
    bool is_named = false;
    for (uint32_t i = 1; i <= leak->step && through[i + 1] >= MOST * through[0]; i++) {
        const struct step *step = &path_of(leak)->steps[i];
        if (step_origin(leak->view, step) > ORIGIN_PACKAGE ||
            is_entry_point(step_name(leak->view, step)) ||
            (is_named && step_function(leak->view, step)->unnamed))
            continue;
        is_named = !step_function(leak->view, step)->unnamed;
        best = i;
    }
    if (best != NONE) {
        leak_set_site(leak, leak->path, best);
        memset(leak->other_ways, 0, sizeof leak->other_ways);
        leak->path_growth = leak->growth * fmin(1, through[best + 1] / through[0]);
    }
    free(through);
    free(growth);
}

static int own_then_largest_first(const void *left, const void *right)
{
    const struct leak *a = left, *b = right;
    int kind = leak_is_own(b) - leak_is_own(a) ?: a->may_be_recycled - b->may_be_recycled;
    return kind ?: (a->growth < b->growth) - (a->growth > b->growth);
}

static int largest_part_first(const void *left, const void *right)
{
    const struct leak_part *a = left, *b = right;
    return (a->growth < b->growth) - (a->growth > b->growth);
}

void join_sites(struct leak_list *list, struct leak_list *all)
{
    size_t first = all->count;
    array_each(part, list)
        part->may_be_recycled = may_be_recycled(part);
    array_sort(list, own_then_largest_first);
    array_each(part, list) {
        struct leak named = *part;
        memset(&named.parts, 0, sizeof named.parts);
        array_each(other, list)
            if (maker_step(part, other) < part->step)
                leak_set_site(&named, part->path, part->step - 1);
        size_t lead = first;
        while (lead < all->count && !belongs_to(&named, &all->items[lead]))
            lead++;
        if (lead == all->count)
            array_push(all, named);
        else
            add_part(&all->items[lead], &named);
        if (part->view && part->parts.count == 0)
            array_push(&part->parts, (struct leak_part){part->view, part->path, part->step,
                                                        part->label, part->growth});
        array_each(member, &part->parts)
            list_part(&all->items[lead], member);
        array_free(&part->parts);
    }
    array_free(list);
    for (size_t i = first; i < all->count; i++) {
        struct leak *leak = &all->items[i];
        array_sort(&leak->parts, largest_part_first);
        for (size_t way = 0; way < MOST_OTHER_WAYS; way++)
            leak->other_ways[way].growth /= leak->growth;
        leak->keeper_is_unknown = is_managed(leak) && !leak_is_own(leak);
        if (leak->keeper_is_unknown &&
            view_process(leak->view, leak->process)->state != PROCESS_SNAPSHOT)
            list_nearby(leak);
        else if (leak->parts.count > 1 && is_in_stripped_module(leak))
            name_common_caller(leak);
    }
}

/* Of some leaks of one site, those that grew at a time; or with NAN, those that still do. */
static struct leak sum_at(const struct view *view, const struct leak *leaks, size_t count,
                          double time)
{
    struct leak sum = {.process = NONE};
    for (const struct leak *leak = leaks; leak < leaks + count; leak++) {
        if (isnan(time) ? view_process(view, leak->process)->state != PROCESS_RUNNING
                        : time < leak->since || time > leak->until)
            continue;
        if (sum.process == NONE) {
            sum = *leak;
        } else {
            add_figures(&sum, leak);
            sum.process_count++;
            sum.path_growth += leak->path_growth;
        }
    }
    return sum;
}

static int earliest_first(const void *left, const void *right)
{
    const struct leak *a = left, *b = right;
    return (a->since > b->since) - (a->since < b->since);
}

/* The worst of several runs is partly chance, so the rate is that of all of them. */
static void pool_rates(struct leak *sum, struct leak_list *runs)
{
    double growth = 0, error = 0, seconds = 0, reached = -INFINITY;
    array_sort(runs, earliest_first);
    array_each(run, runs) {
        growth += run->growth;
        error = hypot(error, run->growth_error);
        seconds += fmax(0, run->until - fmax(reached, run->since));
        reached = fmax(reached, run->until);
    }
    sum->bytes_per_second = growth / seconds;
    sum->rate_error = error / seconds;
}

/* `runs` are the leaks of one site, in each process. */
static void note_lives(const struct view *view, struct leak *sum, const struct leak_list *runs)
{
    const struct process *process = view_process(view, sum->process);
    double first_end = INFINITY, longest = 0;
    array_each(run, runs) {
        const struct process *other = view_process(view, run->process);
        if (other->state != PROCESS_ENDED)
            continue;
        first_end = fmin(first_end, view->lives[run->process].end);
        /* One that was killed may have met the limit. */
        if (process_master(other) && process_master(other) == process_master(process) &&
            other->ending.kind == ENDING_EXITED && other->pid != process->pid)
            longest = fmax(longest, other->duration);
    }
    array_each(run, runs)
        sum->restarts += view->lives[run->process].start >= first_end;
    sum->process_count = runs->count;
    sum->has_ended = process->state == PROCESS_ENDED;
    if (sum->restarts > 0 && !sum->has_ended && process->duration < 2 * longest &&
        !(sum->seconds_to_limit < longest)) {
        sum->replaced_after = longest;
        sum->limit_name = NULL;
        sum->seconds_to_limit = NAN;
    }
}

double join_processes(const struct view *view, struct leak_list *all)
{
    struct leak_list joined = {0}, same = {0};
    double growth = 0;
    array_reserve(&same, all->count);
    array_sort(all, own_then_largest_first);
    while (all->count > 0) {
        size_t others = same.count = 0;
        array_each(leak, all) {
            if (same.count == 0 || is_same_site(same.items, leak))
                array_push(&same, *leak);
            else
                all->items[others++] = *leak;
        }
        all->count = others;
        struct leak worst = same.items[0], running = sum_at(view, same.items, same.count, NAN);
        array_each(leak, &same) {
            struct leak sum = sum_at(view, same.items, same.count, (leak->since + leak->until) / 2);
            worst = sum.growth > worst.growth ? sum : worst;
        }
        if (worst.process_count < same.count)
            pool_rates(&worst, &same);
        growth += fmax(worst.growth, running.growth);
        array_push(&joined, running.process != NONE ? running : worst);
        note_lives(view, array_last(&joined), &same);
        array_each(leak, &same)
            if (leak->parts.items != array_last(&joined)->parts.items)
                array_free(&leak->parts);
    }
    array_free(&same);
    array_free(all);
    *all = joined;
    return growth;
}

/* It stood still for longer than it had grown, while another site showed the process at work. */
static bool is_outlasted(const struct leak *doubt, const struct leak_list *others)
{
    array_each(leak, others)
        if (doubt->process == leak->process && doubt->process_count == 1 &&
            doubt->until < leak->since && leak->until - leak->since > doubt->until - doubt->since)
            return true;
    return false;
}

void drop_settled(const struct leak_list *found, struct leak_list *undecided, double *growth)
{
    struct leak_list kept = {0};
    array_each(doubt, undecided) {
        bool is_settled = is_outlasted(doubt, found) || is_outlasted(doubt, undecided);
        array_each(leak, found) /* the same leak, in a lesser run */
            is_settled |= is_same_site(leak, doubt) && doubt->growth < leak->growth &&
                          (doubt->since > leak->until || doubt->until < leak->since);
        if (is_settled) {
            *growth = fmax(0, *growth - doubt->growth);
            array_free(&doubt->parts);
        } else {
            array_push(&kept, *doubt);
        }
    }
    array_free(undecided);
    *undecided = kept;
}
