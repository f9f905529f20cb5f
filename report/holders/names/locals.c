/* Only the plain forms of DWARF's locations are understood: a register, an offset from one, and
 * pieces of those. A variable with any other form is found all the same, but has no name. */
#include "report/holders/names/frames.h"

#include "report/symbols/names.h"

enum { NESTING_LIMIT = 32 };

struct search {
    struct unwinder *unwinder;
    struct loaded *module;
    const struct call_frame *frame;
    uint64_t pc, base;
    struct locals *locals;
};

static size_t location_at(const struct search *search, Dwarf_Die *die, unsigned name,
                          Dwarf_Op **ops)
{
    Dwarf_Attribute attribute;
    size_t count;
    return dwarf_getlocation_addr(dwarf_attr(die, name, &attribute), search->pc, ops, &count, 1) ==
                   1
               ? count
               : 0;
}

static uint64_t register_value(const struct search *search, unsigned number)
{
    bool is_live = search->frame->is_interrupted || number == STACK_REGISTER ||
                   (number < REGISTER_COUNT && CALLEE_SAVED_REGISTERS >> number & 1);
    return number < REGISTER_COUNT && is_live ? search->frame->registers[number] : 0;
}

static bool is_register(const Dwarf_Op *op)
{
    return op->atom >= DW_OP_reg0 && op->atom <= DW_OP_reg31;
}

/* 0 if it is no address. */
static uint64_t address_by(const struct search *search, const Dwarf_Op *op)
{
    uint64_t base = op->atom == DW_OP_fbreg ? search->base
                    : op->atom >= DW_OP_breg0 && op->atom <= DW_OP_breg31
                        ? register_value(search, op->atom - DW_OP_breg0)
                        : 0;
    return base ? base + op->number : 0;
}

static void add_variable(struct search *search, Dwarf_Die *die, const char *function)
{
    struct types *types = search->unwinder->types;
    Dwarf_Op *ops;
    size_t count = location_at(search, die, DW_AT_location, &ops);
    if (count == 0 || !dwarf_diename(die))
        return;
    int line = 0;
    dwarf_decl_line(die, &line);
    struct local local = {dwarf_diename(die), function, declared_file(types->strings, die), line,
                          .type = type_of(types, search->module, die)};
    for (size_t first = 0, end; local.type && first < count; first = end + 1) {
        for (end = first; end < count && ops[end].atom != DW_OP_piece;)
            end++;
        uint64_t size = end < count ? ops[end].number : type_at(types, local.type)->size;
        uint64_t address = address_by(search, &ops[first]);
        local.memory = (struct range){address, address ? address + size : 0};
        local.value =
            is_register(&ops[first]) ? register_value(search, ops[first].atom - DW_OP_reg0) : 0;
        if (end == first + 1 && (address || local.value))
            array_push(search->locals, local);
        local.offset += size;
    }
}

/* A scope's own variables come before those of what was inlined into it. */
static void add_scope(struct search *search, Dwarf_Die *scope, const char *function, int depth)
{
    Dwarf_Die die;
    each_child(&die, scope) {
        if (dwarf_tag(&die) == DW_TAG_variable || dwarf_tag(&die) == DW_TAG_formal_parameter)
            add_variable(search, &die, function);
    }
    each_child(&die, scope) {
        int tag = dwarf_tag(&die);
        if ((tag != DW_TAG_lexical_block && tag != DW_TAG_inlined_subroutine) ||
            depth == NESTING_LIMIT || dwarf_haspc(&die, search->pc) != 1)
            continue;
        const char *inlined = tag == DW_TAG_inlined_subroutine
                                  ? dwarf_function_name(&search->unwinder->names, &die)
                                  : NULL;
        add_scope(search, &die, inlined ?: function, depth + 1);
    }
}

const char *frame_locals(struct unwinder *unwinder, const struct call_frame *frame,
                         uint64_t frame_end, struct locals *locals)
{
    struct types *types = unwinder->types;
    struct loaded *module = module_at(types->modules, frame->pc);
    locals->count = 0;
    if (!module)
        return NULL;
    struct search search = {unwinder, module, frame, frame->pc - module->module.bias, 0, locals};
    unwinder->names.strings = types->strings;
    Dwarf_Die function;
    uint64_t start;
    const char *name = NULL;
    if (declaration_at(types->modules, module, SYMBOL_FUNCTION, search.pc, &function, &start))
        name = dwarf_function_name(&unwinder->names, &function);
    if (name) {
        Dwarf_Op *base;
        if (location_at(&search, &function, DW_AT_frame_base, &base) == 1)
            search.base = base->atom == DW_OP_call_frame_cfa ? frame_end
                          : is_register(base) ? register_value(&search, base->atom - DW_OP_reg0)
                                              : address_by(&search, base);
        add_scope(&search, &function, name, 0);
        return name;
    }
    const struct named_range *symbol = module_symbol(module, SYMBOL_FUNCTION, search.pc);
    char *plain = symbol ? plain_name(symbol->name) : NULL;
    name = plain ? strings_add(types->strings, plain) : NULL;
    free(plain);
    return name;
}
