/* In the Itanium ABI an object points at the third word of its vtable:
 *
 *   vtable     [ offset to the top | type_info | functions ... ]
 *   type_info  [ its own vtable | mangled name ] */
#include "report/holders/names/vtables.h"

#include "report/base/text.h"
#include "report/symbols/names.h"

enum { LONGEST_NAME = 1024, REFERENCE_COUNTS_SIZE = 16 };

/* A word that the loader had no need to relocate is only in the file. */
static uint64_t constant_word(struct modules *modules, const struct image *image, uint64_t address)
{
    struct loaded *module = module_at(modules, address);
    if (!module || image_page(image, address))
        return module ? image_word(image, address) : 0;
    module_open(modules, module);
    uint64_t word = 0;
    size_t size;
    const char *bytes = module_constants(module, address, &size);
    if (bytes && size >= sizeof word)
        memcpy(&word, bytes, sizeof word);
    return word;
}

/* The caller frees it. */
static char *vtable_symbol(struct modules *modules, const struct image *image,
                           struct loaded *module, uint64_t word)
{
    module_open(modules, module);
    const struct named_range *symbol =
        module_symbol(module, SYMBOL_OBJECT, word - module->module.bias);
    if (symbol)
        return starts_with(symbol->name, "_ZTV") && word - module->module.bias == symbol->start + 16
                   ? xstrdup(symbol->name)
                   : NULL;

    uint64_t info = constant_word(modules, image, word - 8);
    uint64_t name = constant_word(modules, image, info + 8);
    struct loaded *home = module_at(modules, name);
    if (!home || constant_word(modules, image, word - 16) != 0 ||
        !module_at(modules, constant_word(modules, image, info)))
        return NULL;
    module_open(modules, home);
    size_t size;
    const char *text = module_constants(home, name, &size);
    if (!text || !memchr(text, '\0', size < LONGEST_NAME ? size : LONGEST_NAME))
        return NULL;
    text += text[0] == '*'; /* GCC's mark of a type that is local to its file */
    return text[0] && strchr("123456789NSZ", text[0]) ? xasprintf("_ZTV%s", text) : NULL;
}

/* Cuts out the first template argument, and returns it. */
static char *first_argument(char *name)
{
    char *start = strchr(name, '<') + 1, *end = start;
    for (int depth = 0; *end && (depth > 0 || (*end != ',' && *end != '>')); end++)
        depth += (*end == '<' || *end == '(') - (*end == '>' || *end == ')');
    *end = '\0';
    return start;
}

static uint32_t shared_object(struct types *types, struct loaded *module, const char *name)
{
    uint32_t number =
        type_around(types, FORM_NODE, type_named(types, module, name), REFERENCE_COUNTS_SIZE);
    struct type type = *type_at(types, number);
    type.name = type.array_name = strings_format(types->strings, "%s from make_shared", name);
    array_push(&types->all, type);
    return (uint32_t)types->all.count;
}

static uint32_t work_out(struct types *types, const struct image *image, struct loaded *module,
                         uint64_t word)
{
    static const char prefix[] = "vtable for ";
    char *symbol = vtable_symbol(types->modules, image, module, word);
    char *text = symbol ? plain_name(symbol) : NULL;
    uint32_t type = UNKNOWN_TYPE;
    if (text && starts_with(text, prefix)) {
        char *name = text + strlen(prefix);
        bool is_shared = starts_with(name, "std::_Sp_counted_ptr_inplace<") ||
                         starts_with(name, "std::__1::__shared_ptr_emplace<");
        type = is_shared ? shared_object(types, module, first_argument(name))
                         : type_named(types, module, name);
    }
    free(text);
    free(symbol);
    return type;
}

uint32_t type_by_vtable(struct types *types, const struct image *image, uint64_t word)
{
    struct loaded *module = word % 8 == 0 && word ? module_at(types->modules, word) : NULL;
    if (!module)
        return UNKNOWN_TYPE;
    bool added;
    uint32_t index = pair_map_intern(&types->vtable_index, word, 0, &added);
    if (added)
        array_push(&types->vtable_types, work_out(types, image, module, word));
    return types->vtable_types.items[index];
}
