#include "report/holders/v8/outside/layout.h"

#include "report/base/text.h"

#define VERSION_SYMBOL(part) "_ZN2v88internal7Version6" part "_E"

static const struct version {
    int major, minor;
    struct chunk_layout chunk;
    bool scope_starts_with_positions;
} versions[] = {
    {10, 2, {false, 0, 2, 3, 4}, false}, /* Node.js 18 */
    {11, 3, {false, 0, 2, 3, 4}, false}, /* 20 */
    {12, 4, {false, 2, 3, 4, 5}, false}, /* 22 */
    {13, 6, {true, 6, 8, 9, 7}, true},   /* 24 */
    {14, 6, {true, 6, 8, 9, 7}, true},   /* 26 */
};

/* Each stands for the classes whose names begin so. */
static const struct {
    const char *class;
    enum v8_type type;
} classes[] = {
    {"Symbol_", V8_SYMBOL},
    {"HeapNumber_", V8_NUMBER},
    {"Map_", V8_MAP},
    {"DescriptorArray_", V8_DESCRIPTORS},
    {"StrongDescriptorArray_", V8_DESCRIPTORS},
    {"ByteArray_", V8_BYTES},
    {"TrustedByteArray_", V8_BYTES},
    {"FixedDoubleArray_", V8_DOUBLES},
    {"PropertyArray_", V8_PROPERTIES},
    {"ArrayList_", V8_LIST},
    {"WeakArrayList_", V8_LIST},
    {"Cell_", V8_CELL},
    {"ContextCell_", V8_CELL},
    {"PropertyCell_", V8_PROPERTY_CELL},
    {"WeakCell_", V8_WEAK_CELL},
    {"SourceTextModule_", V8_MODULE},
    {"PromiseReaction_", V8_REACTION},
    {"Script_", V8_SCRIPT},
    {"SharedFunctionInfo_", V8_SHARED},
    {"ScopeInfo_", V8_SCOPE},
    {"UncompiledData", V8_UNCOMPILED},
    {"BytecodeArray_", V8_BYTECODE},
    {"Code", V8_CODE},
    {"InstructionStream_", V8_CODE},
    {"Feedback", V8_CODE},
    {"ClosureFeedback", V8_CODE},
    {"PreparseData_", V8_CODE},
    {"AllocationSite_", V8_CODE},
    {"JSProxy_", V8_PROXY},
    {"JSGlobalObject_", V8_GLOBAL},
    {"JSBoundFunction_", V8_BOUND_FUNCTION},
    {"JSAsyncFunctionObject_", V8_GENERATOR},
    {"JSAsyncGeneratorObject_", V8_GENERATOR},
    {"JSArrayBuffer_", V8_ARRAY_BUFFER},
    {"JSWeakMap_", V8_WEAK_COLLECTION},
    {"JSWeakSet_", V8_WEAK_COLLECTION},
    {"JSWeakRef_", V8_WEAK_REF},
};

struct constants {
    const struct loaded *module;
    ARRAY(const struct named_range *) symbols;
    bool is_lacking;
};

static int value_of(const struct loaded *module, const struct named_range *symbol)
{
    int value = 0;
    size_t size;
    const char *bytes = module_constants(module, module->module.bias + symbol->start, &size);
    if (bytes && size >= sizeof value)
        memcpy(&value, bytes, sizeof value);
    return value;
}

/* Later versions spell the types of fields otherwise, so a name that ends in _ is a start. */
static int constant(struct constants *constants, const char *name)
{
    array_each(symbol, &constants->symbols) {
        if (ends_with(name, "_") ? starts_with((*symbol)->name, name)
                                 : strcmp((*symbol)->name, name) == 0)
            return value_of(constants->module, *symbol);
    }
    constants->is_lacking = true;
    return 0;
}

static void set_types(struct layout *layout, int first, int last, enum v8_type type)
{
    for (int i = first; i >= 0 && i <= last && i < INSTANCE_TYPE_LIMIT; i++)
        layout->types[i] = type;
}

static void learn_types(struct layout *layout, struct constants *constants)
{
    enum { FUNCTION_TYPES = 17 };
    static const char lead[] = "v8dbg_type_";
    int symbol = constant(constants, "v8dbg_type_Symbol_");
    int function = constant(constants, "v8dbg_type_JSFunction_");
    int generator = constant(constants, "v8dbg_type_JSAsyncFunctionObject_") - 1;
    /* Those of contexts are in alphabetical order: await, block, ... */
    layout->block_context_type = constant(constants, "v8dbg_FirstContextType") + 1;
    set_types(layout, 0, symbol - 1, V8_STRING);
    set_types(layout, symbol + 1, symbol + 1, V8_BIGINT);
    set_types(layout, constant(constants, "v8dbg_FirstContextType"),
              constant(constants, "v8dbg_LastContextType"), V8_CONTEXT);
    set_types(layout, constant(constants, "v8dbg_type_JSProxy_"), INSTANCE_TYPE_LIMIT, V8_OBJECT);
    /* The constructors of classes, arrays and promises follow, at most this many. */
    set_types(layout, function, function + FUNCTION_TYPES - 1, V8_FUNCTION);
    set_types(layout, generator, generator, V8_GENERATOR);
    array_each(found, &constants->symbols) {
        const char *name = (*found)->name;
        for (size_t i = 0; starts_with(name, lead) && i < COUNT_OF(classes); i++) {
            int type = value_of(constants->module, *found);
            if (starts_with(name + strlen(lead), classes[i].class))
                set_types(layout, type, type, classes[i].type);
        }
    }
}

static void learn_offsets(struct layout *layout, struct constants *from)
{
    layout->function_shared = constant(from, "v8dbg_class_JSFunction__shared__");
    layout->function_context = constant(from, "v8dbg_class_JSFunction__context__");
    layout->shared_name = constant(from, "v8dbg_class_SharedFunctionInfo__name_or_scope_info__");
    layout->shared_script = layout->shared_name + 2 * WORD_SIZE;
    layout->buffer_store = constant(from, "v8dbg_class_JSArrayBuffer__backing_store__");
    layout->buffer_length = constant(from, "v8dbg_class_JSArrayBuffer__byte_length__");
    layout->bytecode_start = constant(from, "v8dbg_class_BytecodeArray__data__");
    layout->descriptors_start = constant(from, "v8dbg_class_DescriptorArray__header_size__");
    layout->dictionary_prefix = constant(from, "v8dbg_namedictionaryshape_prefix_size");
    layout->scope_first_name = WORD_SIZE * (1 + constant(from, "v8dbg_scopeinfo_idx_first_vars"));
    layout->own_descriptors_mask =
        constant(from, "v8dbg_bit_field3_number_of_own_descriptors_mask");
    layout->own_descriptors_shift =
        constant(from, "v8dbg_bit_field3_number_of_own_descriptors_shift") & 31;
    layout->dictionary_map_shift = constant(from, "v8dbg_bit_field3_is_dictionary_map_shift") & 31;
    layout->field_index_mask = constant(from, "v8dbg_prop_index_mask");
    layout->field_index_shift = constant(from, "v8dbg_prop_index_shift") & 31;
    layout->in_descriptor_mask = constant(from, "v8dbg_prop_location_mask");
}

static bool has_v8(const struct loaded *module)
{
    array_each(symbol, &module->symbols[SYMBOL_OBJECT]) {
        if (strcmp(symbol->name, VERSION_SYMBOL("major")) == 0)
            return true;
    }
    return false;
}

struct loaded *find_v8_module(struct modules *modules)
{
    enum { SMALLEST_V8 = 8 << 20 };
    array_each(module, &modules->all) {
        bool is_named_so =
            starts_with(module->name, "libnode") || starts_with(module->name, "node");
        if (module->module.end - module->module.start < SMALLEST_V8 ||
            (!module->module.is_program && !is_named_so))
            continue;
        module_open(modules, module);
        if (has_v8(module) || (is_named_so && !module->files.binary.elf))
            return module;
    }
    return NULL;
}

static bool learn(struct layout *layout, struct constants *constants, int major, int minor)
{
    for (const struct version *known = versions; known < versions + COUNT_OF(versions); known++) {
        if (known->major != major || known->minor != minor)
            continue;
        *layout = (struct layout){known->chunk, .scope_starts_with_positions =
                                                    known->scope_starts_with_positions};
        learn_offsets(layout, constants);
        learn_types(layout, constants);
        /* A build with compressed pointers, such as Electron's, has fields of half the size. */
        return constant(constants, "v8dbg_TaggedSize") == WORD_SIZE && !constants->is_lacking;
    }
    return false;
}

bool layout_learn(struct layout *layout, const struct loaded *module, const char *target_name,
                  struct error *error)
{
    if (!module->files.binary.elf)
        return fail_with_hint(error, "Give it with --debug-dir or --sysroot.",
                              "%s: its heap cannot be read without %s, which was not found or is "
                              "another build",
                              target_name, module->module.path);
    struct constants constants = {.module = module};
    array_each(symbol, &module->symbols[SYMBOL_OBJECT]) {
        if (starts_with(symbol->name, "v8dbg_") ||
            starts_with(symbol->name, "_ZN2v88internal7Version"))
            array_push(&constants.symbols, symbol);
    }
    int major = constant(&constants, VERSION_SYMBOL("major"));
    int minor = constant(&constants, VERSION_SYMBOL("minor"));
    bool is_known = learn(layout, &constants, major, minor);
    array_free(&constants.symbols);
    return is_known ||
           fail_with_hint(
               error,
               "That works for Node.js 18, 20, 22, 24 and 26. For another, have V8 write a "
               "snapshot and give that file: start node with --heapsnapshot-signal=SIGUSR2 and "
               "send the signal. Mind its cost: the program stops for seconds or minutes, and may "
               "need over ten times its memory. --native shows the holders of malloc's memory.",
               "%s: the heap of this build of V8 %d.%d cannot be read from outside", target_name,
               major, minor);
}
