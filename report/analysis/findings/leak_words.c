#include "report/analysis/findings/leak_words.h"

#include "report/analysis/findings/inquiry.h"
#include "report/analysis/growth/join.h"
#include "report/base/memstream.h"
#include "report/base/text.h"

enum { MOST_PARTS_NAMED = 3 };

#define REUSE                                                                                    \
    "Python passes small tuples, lists, dicts and numbers from function to function, even dead " \
    "ones"

char *leak_whose(const struct view *view, const struct leaks *leaks, const struct leak *leak)
{
    size_t all = leaks->run_count + leaks->short_run_count;
    if (all < 2)
        return NULL;
    char *process = describe_process(view_process(view, leak->process));
    char *restarts =
        xasprintf(", with %zu restart%s", leak->restarts, leak->restarts == 1 ? "" : "s");
    char *whose =
        xasprintf("%s%s%s (%zu of %zu processes%s)", leak->process_count > 1 ? "most in " : "",
                  process, leak->has_ended ? ", ended" : "", leak->process_count, all,
                  leak->restarts > 0 ? restarts : "");
    free(restarts);
    free(process);
    return whose;
}

static void put_site(FILE *out, const struct view *view, const struct step *step)
{
    struct place place = step_place(view, step);
    char *name = name_fitted(step_name(view, step), 80);
    fputs(name, out);
    free(name);
    if (place.line > 0)
        fprintf(out, " (%s:%u)", short_file_name(place.file), place.line);
}

static void put_parts(FILE *out, const struct leak *leak)
{
    double listed = 0;
    fputs("It is allocated by ", out);
    for (size_t i = 0; i < leak->parts.count && i < MOST_PARTS_NAMED; i++) {
        const struct leak_part *part = &leak->parts.items[i];
        fputs(i > 0 ? "; " : "", out);
        put_site(out, part->view, &part->view->paths.items[part->path].steps[part->step]);
        fprintf(out, ", %s", format_bytes(part->growth).text);
        listed += part->growth;
    }
    bool are_all =
        leak->parts.count <= MOST_PARTS_NAMED && listed >= (1 - LEAST_WAY_SHARE) * leak->growth;
    fputs(are_all ? "." : "; and others.", out);
}

char *leak_parts_text(const struct leak *leak)
{
    bool is_one_line = true;
    array_each(part, &leak->parts) {
        struct place place =
            step_place(part->view, &part->view->paths.items[part->path].steps[part->step]);
        is_one_line &=
            part->label == leak->label || (strchr(part->label, '<') && place.line > 0 &&
                                           place.line == leak->line && place.file == leak->file);
    }
    if (is_one_line && !leak->keeper_is_unknown && !leak->may_be_recycled && !leak->spread_over)
        return NULL;
    char *text;
    size_t size;
    FILE *out = xopen_memstream(&text, &size);
    if (leak->spread_over)
        fprintf(out,
                "It is spread over at least %s functions. %s is only their nearest common caller, "
                "and its line leads to just one of them.%s",
                COUNT(leak->spread_over), leak->function, is_one_line ? "" : " ");
    if (!leak->spread_over || !is_one_line)
        put_parts(out, leak);
    if (leak->was_handed_over)
        fprintf(out,
                " The memory of %s fell once, just as the rest rose, as when data is copied or "
                "reloaded. Together they keep growing.",
                leak->function);
    if (leak->keeper_is_unknown) {
        fprintf(out,
                " None of your code is on those stacks, and a recording cannot tell what keeps the "
                "objects: %s can, on the running process.",
                leak->heap == HEAP_PYTHON ? "gc.get_referrers()" : "`heapprof holders`");
        for (size_t i = 0; i < MOST_NEARBY && leak->nearby[i]; i++) {
            fputs(
                i > 0
                    ? "; "
                    : " The keeper may allocate nothing. Of your functions, these ran meanwhile: ",
                out);
            put_site(out, leak->view, leak->nearby[i]);
        }
        fputs(leak->nearby[0] ? "." : "", out);
    } else if (leak->has_library_parts && leak_is_own(leak)) {
        fprintf(out,
                " The libraries' objects have none of your code on their stacks. They are counted "
                "here because they pile up at the same time as those of %s.",
                leak->function);
    }
    if (leak->has_recycled_parts)
        fprintf(out, " " REUSE ", so these most likely end up in %s.", leak->function);
    else if (leak->may_be_recycled && leak_is_own(leak))
        fputs(" " REUSE ", so the function that keeps these may be another.", out);
    fclose(out);
    return text;
}

char *lost_doubt_text(const struct view *view, const struct lost *lost)
{
    if (lost->unchecked == 0 && lost->outliving == 0)
        return NULL;
    if (lost->unchecked == 0)
        return xasprintf(
            "%s of objects that your code made outlived the interpreter. Its collector "
            "points to every list, dict and instance, so one with a leaked reference "
            "does not look lost. `heapprof top --metric live` shows what was left.",
            BYTES(lost->outliving));
    char *process = describe_process(view_process(view, lost->first_unchecked));
    char *text = xasprintf("More may be lost in %s%s: %s%s", process,
                           lost->unchecked > 1 ? ", among others" : "", lost->doubt,
                           ends_with(lost->doubt, ".") ? "" : ".");
    free(process);
    return text;
}
