/* Adds to each leak in a collected heap what kinds of object it is made of. */
#include "report/analysis/findings/inquiry.h"
#include "report/base/memstream.h"

enum { MOST_TYPES = 3, SMALL_PART = 50 };

struct type_share {
    const char *name;
    double bytes;
};

static int compare_shares(const void *a, const void *b)
{
    const struct type_share *left = a, *right = b;
    if (left->bytes != right->bytes)
        return left->bytes < right->bytes ? 1 : -1;
    return strcmp(left->name, right->name);
}

static void add_types(const struct inquiry *inquiry, struct finding *finding)
{
    const struct view *view = inquiry->view;
    struct map names = {0};
    ARRAY(struct type_share) shares = {0};
    array_reserve(&shares, 1);
    double whole = 0;
    for (uint32_t path = 0; path < view->paths.count; path++) {
        const struct suspect *suspect = &inquiry->suspects.items[inquiry->suspect_of[path]];
        const char *type = path_stack(view, path)->type;
        double bytes = inquiry->paths[FIGURE_LIVE][path] + inquiry->paths[FIGURE_GONE][path];
        if (bytes <= 0 || leak_finding(inquiry, suspect) != finding)
            continue;
        whole += bytes;
        if (!type || !type[0] || !is_collected(suspect->heap))
            continue;
        bool added;
        uint32_t index = map_intern(&names, type, strlen(type), &added);
        if (added)
            array_push(&shares, (struct type_share){type, 0});
        shares.items[index].bytes += bytes;
    }
    array_sort(&shares, compare_shares);
    char *text;
    size_t size;
    FILE *out = xopen_memstream(&text, &size);
    for (size_t i = 0;
         i < shares.count && i < MOST_TYPES && shares.items[i].bytes * SMALL_PART >= whole; i++)
        fprintf(out, "%s%s (%s)", i > 0 ? ", " : "", shares.items[i].name,
                BYTES(shares.items[i].bytes));
    fclose(out);
    if (size > 0)
        finding_add_evidence(finding, "What it holds, by type: %s.", text);
    free(text);
    array_free(&shares);
    map_free(&names);
}

void name_leaked_types(struct inquiry *inquiry)
{
    array_each(finding, &inquiry->findings->list) {
        if (strcmp(finding->rule, "leak") == 0)
            add_types(inquiry, finding);
    }
}
