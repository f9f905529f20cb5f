#include "report/output/results/lost.h"

#include "report/analysis/findings/inquiry.h"
#include "report/analysis/findings/leak_words.h"
#include "report/base/text.h"
#include "report/output/caption.h"
#include "report/output/prose.h"
#include "report/output/results/analysis_json.h"

#include <math.h>

enum { MOST_SHOWN = 30 };

static char *amount_text(const struct amount *amount, const char *verb)
{
    return xasprintf("%s%s%s in %s block%s", amount->bytes_variance > 0 ? "about " : "",
                     BYTES(amount->bytes), verb, COUNT(amount->objects),
                     rint(amount->objects) == 1 ? "" : "s");
}

char *lost_headline(const struct lost *lost)
{
    if (lost->found.count > 0)
        return amount_text(&lost->total, " lost");
    if (lost->unchecked == 0 && lost->outliving > 0)
        return xasprintf("up to %s of Python objects may be lost", BYTES(lost->outliving));
    return xstrdup(lost->unchecked > 0          ? "cannot tell what was lost"
                   : lost->suppressed.count > 0 ? "nothing was lost but what is suppressed"
                                                : "no recorded block was lost");
}

static void print_way(FILE *out, const struct view *view, const struct lost_site *site,
                      const struct lost_way *way)
{
    const char **names = xcalloc(view->paths.items[way->path].depth, sizeof *names);
    char *path =
        path_text(names, shortened_path(view, way->path, path_owner(view, way->path), names));
    if (site->ways.count == 1)
        print_labelled(out, "path", "%s", path);
    else
        print_labelled(out, way == site->ways.items ? "path" : "also", "%s (%s)", path,
                       BYTES(way->amount.bytes));
    free(path);
    free(names);
}

static void print_site(FILE *out, const struct view *view, const struct lost_site *site,
                       size_t number)
{
    struct place at = step_place(view, owner_step(view, site->path));
    char *place = place_text(at.file, at.line), *amount = amount_text(&site->amount, "");
    fprintf(out, "\n%zu. ", number);
    print_styled(out, STYLE_BAD, view->names.items[site->name].label);
    fputs(*place ? "  " : "", out);
    print_styled(out, STYLE_DIM, place);
    fputc('\n', out);
    print_labelled(out, "lost", "%s", amount);
    for (size_t i = 0; i < site->ways.count && i < MOST_LOST_WAYS; i++)
        print_way(out, view, site, &site->ways.items[i]);
    free(amount);
    free(place);
}

void print_lost(FILE *out, const struct view *view, const struct lost *lost)
{
    if (!lost->was_asked)
        return;
    char *subject = view_subject(view), *headline = lost_headline(lost);
    print_styled(out, STYLE_BOLD, subject);
    fprintf(out, ": %s\n", headline);
    free(headline);
    free(subject);
    for (size_t i = 0; i < lost->found.count && i < MOST_SHOWN; i++)
        print_site(out, view, &lost->found.items[i], i + 1);
    if (lost->found.count > MOST_SHOWN)
        fprintf(out, "\n--json lists %zu smaller ones too.\n", lost->found.count - MOST_SHOWN);
    if (lost->suppressed.count > 0)
        fputs("\nLost, but suppressed:\n", out);
    array_each(site, &lost->suppressed) {
        fprintf(out, "   %9s  ", BYTES(site->amount.bytes));
        print_text(out, view->names.items[site->name].label);
        fputc('\n', out);
    }
    fputc('\n', out);
    print_paragraph(out,
                    "The library was in %s process%s. One that is static, or was started "
                    "without LD_PRELOAD, is not checked.",
                    COUNT(lost->processes), lost->processes == 1 ? "" : "es");
    fputc('\n', out);
    char *doubt = lost_doubt_text(view, lost);
    if (!doubt)
        return;
    print_paragraph(out, "%s", doubt);
    fputc('\n', out);
    free(doubt);
}

static json_t *sites_json(const struct view *view, const struct lost_sites *sites)
{
    json_t *list = json_array();
    array_each(site, sites) {
        json_t *item =
            json_pack("{s:o, s:o, s:o, s:o}", "name", json_text(view->names.items[site->name].text),
                      "bytes", json_whole(site->amount.bytes), "blocks",
                      json_whole(site->amount.objects), "stack", path_json(view, site->path));
        struct place at = step_place(view, owner_step(view, site->path));
        json_set_place(item, at.file, at.line);
        json_t *callers = json_array();
        array_each(way, &site->ways)
            json_array_append_new(callers,
                                  json_pack("{s:o, s:o}", "bytes", json_whole(way->amount.bytes),
                                            "stack", path_json(view, way->path)));
        json_object_set_new(item, "callers", callers);
        json_array_append_new(list, item);
    }
    return list;
}

void add_lost_json(json_t *document, const struct view *view, const struct lost *lost)
{
    if (!lost->was_asked)
        return;
    json_object_set_new(document, "lost", json_whole(lost->total.bytes));
    json_object_set_new(document, "lost_blocks", json_whole(lost->total.objects));
    json_object_set_new(document, "lost_functions", sites_json(view, &lost->found));
    json_object_set_new(document, "lost_suppressed", sites_json(view, &lost->suppressed));
    json_object_set_new(document, "lost_possibly", json_whole(lost->outliving));
    json_object_set_new(document, "lost_processes", json_whole((double)lost->processes));
    json_object_set_new(document, "lost_unchecked", json_integer((json_int_t)lost->unchecked));
}
