#include "report/holders/v8/scripts.h"

#include "format/javascript.h"
#include "report/base/text.h"
#include "report/profile/origin.h"
#include "report/symbols/elf_file.h"

#include <unistd.h>

static void add_code_file(struct js_heap *heap, const char *file)
{
    map_intern(&heap->code_files, file, strlen(file), NULL);
}

const char *js_script_file(struct js_heap *heap, const char *name)
{
    static const char lead[] = "system / Script / "; /* in later snapshots */
    if (name && starts_with(name, lead))
        name += strlen(lead);
    if (!name || !name[0] || strcmp(name, "system / Script") == 0 || starts_with(name, "data:"))
        return NULL;
    char *path = xstrdup(name);
    if (strstr(name, "://"))
        url_to_path(path, starts_with(name, "file://") ? name + strlen("file://") : name);
    const char *file = strings_add(&heap->holders->strings, path);
    free(path);
    if (starts_with(name, "file://")) /* as `import` names them */
        add_code_file(heap, file);
    return file;
}

bool is_required_module(struct js_heap *heap, const struct edge *edge)
{
    return is_property(edge->label) && label_text(heap, edge->label)[0] == '/' &&
           js_follow(heap, edge->target, js_property(heap, "exports")) != NO_NODE &&
           js_follow(heap, edge->target, js_property(heap, "children")) != NO_NODE;
}

void find_required_files(struct js_heap *heap)
{
    array_each(edge, &heap->graph.edges) {
        if (is_required_module(heap, edge))
            add_code_file(heap, label_text(heap, edge->label));
    }
}

bool is_code(struct js_heap *heap, const char *file)
{
    static const char *const unfiled[] = {"[eval]", "[stdin]", "[worker eval]"};
    static const char in_every_node[] = "internalBinding";
    if (!file)
        return false;
    if (starts_with(file, "node:") || IS_AMONG(file, unfiled) ||
        map_find(&heap->code_files, file, strlen(file)) != MAP_ABSENT ||
        map_find(&heap->names, in_every_node, strlen(in_every_node)) == MAP_ABSENT)
        return true;
    int descriptor = file[0] == '/' ? open_regular_file(heap->root, file, &(struct stat){0}) : -1;
    if (descriptor < 0)
        return false;
    close(descriptor);
    add_code_file(heap, file);
    return true;
}

void forget_generated_scripts(struct js_heap *heap)
{
    size_t count = heap->classes.keys.count;
    uint32_t *replacements = xcalloc(count, sizeof *replacements);
    for (uint32_t i = 0; i < count; i++) {
        const struct js_class *class = class_at(heap, i);
        replacements[i] = !class->script || is_code(heap, class->script)
                              ? i
                              : js_add_class(heap, (struct js_class){.thread = class->thread,
                                                                     .kind = class->kind});
    }
    array_each(class, &heap->node_classes)
        *class = replacements[*class];
    array_each(root, &heap->roots) {
        if (root->function && !is_code(heap, root->function->script))
            root->function = NULL;
    }
    free(replacements);
}

enum author author_of(const char *file)
{
    return starts_with(file, "node:")       ? BY_RUNTIME
           : strstr(file, "/node_modules/") ? BY_PACKAGE
                                            : BY_PROGRAM;
}

const char *script_title(const char *file)
{
    return starts_with(file, "node:") ? file : short_file_name(file);
}
