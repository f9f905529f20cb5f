#include "report/output/results/holders.h"

enum { MOST_SHARES = 50 };

static json_t *shares_json(const struct shares *shares)
{
    json_t *list = json_array();
    for (size_t i = 0; i < shares->count && i < MOST_SHARES; i++) {
        const struct share *share = &shares->items[i];
        json_t *item = json_pack("{s:o, s:o}", "name", json_text(share->name), "bytes",
                                 json_whole(share->bytes));
        if (share->blocks)
            json_object_set_new(item, "blocks", json_whole(share->blocks));
        json_array_append_new(list, item);
    }
    return list;
}

static json_t *holder_json(const struct holders *holders, uint32_t index)
{
    const struct holder *path[HOLDER_DEPTH_LIMIT], *holder = &holders->all.items[index];
    size_t depth = holder_path(holders, index, path);
    json_t *names = json_array();
    for (size_t i = 0; i < depth; i++)
        json_array_append_new(names, json_text(path[i]->name));
    json_t *item = json_pack(
        "{s:o, s:o, s:o, s:o, s:o, s:o}", "path", names, "retained", json_whole(holder->retained),
        "blocks", json_whole(holder->blocks), "pinned", json_whole(holder->pinned), "types",
        shares_json(&holder->types), "functions", shares_json(&holder->functions));
    json_set_place(item, path[0]->file ?: "", path[0]->line);
    if (holder->shape)
        json_object_set_new(item, "shape", json_text(holder->shape));
    return item;
}

json_t *holders_json(const struct holders *holders, size_t limit)
{
    json_t *list = json_array(), *notes = json_array();
    for (size_t i = 0; i < holders->ranking.count && (limit == 0 || i < limit); i++)
        json_array_append_new(list, holder_json(holders, holders->ranking.items[i]));
    array_each(note, &holders->notes)
        json_array_append_new(notes, json_text(*note));
    static const struct holder none;
    const struct holder *unreached = &holders->all.items[LOST_HOLDER];
    const struct holder *lost = holders->lost_is_unknown ? &none : unreached;
    const struct holder *cycles = holders->lost_is_unknown ? &none : unreached + LOST_CYCLES_HOLDER;
    json_t *document = json_object();
    json_object_set_new(document, "program", json_text(holders->program));
    json_object_set_new(document, "pid", json_integer(holders->pid));
    json_object_set_new(document, "heap", json_text(holders->heap));
    json_object_set_new(document, "total", json_whole(holders->total));
    json_object_set_new(document, "blocks", json_whole(holders->blocks));
    json_object_set_new(document, "lost", json_whole(lost->retained));
    json_object_set_new(document, "lost_blocks", json_whole(lost->blocks));
    json_object_set_new(document, "lost_in_cycles", json_whole(cycles->retained));
    json_object_set_new(document, "unreached", json_whole(unreached->retained));
    json_object_set_new(document, "pinned", json_whole(holders->pinned));
    json_object_set_new(document, "releasable", json_whole(holders->releasable));
    json_object_set_new(document, "pause", json_seconds(holders->pause));
    json_object_set_new(document, "rough", json_boolean(holders->is_rough));
    json_object_set_new(document, "partial", json_boolean(holders->is_partial));
    json_object_set_new(document, "unseen_runtime", json_text(holders->unseen_runtime));
    json_object_set_new(document, "notes", notes);
    json_object_set_new(document, "holders", list);
    json_object_set_new(document, "lost_types", shares_json(&lost->types));
    json_object_set_new(document, "lost_functions", shares_json(&lost->functions));
    json_object_set_new(document, "pinning_functions", shares_json(&holders->pinning_functions));
    return document;
}
