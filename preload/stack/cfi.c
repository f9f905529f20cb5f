#include "preload/stack/cfi.h"

#include "preload/stack/cfi_entry.h"

#ifdef __x86_64__
enum { REGISTER_FP = 6, REGISTER_SP = 7, HAS_LINK_REGISTER = false };
#else
enum { REGISTER_FP = 29, REGISTER_SP = 31, HAS_LINK_REGISTER = true };
#endif

/* The last three instructions carry an operand in their low six bits. */
enum {
    DW_CFA_nop = 0x00,
    DW_CFA_advance_loc1 = 0x02,
    DW_CFA_advance_loc2 = 0x03,
    DW_CFA_advance_loc4 = 0x04,
    DW_CFA_offset_extended = 0x05,
    DW_CFA_restore_extended = 0x06,
    DW_CFA_undefined = 0x07,
    DW_CFA_same_value = 0x08,
    DW_CFA_register = 0x09,
    DW_CFA_remember_state = 0x0a,
    DW_CFA_restore_state = 0x0b,
    DW_CFA_def_cfa = 0x0c,
    DW_CFA_def_cfa_register = 0x0d,
    DW_CFA_def_cfa_offset = 0x0e,
    DW_CFA_def_cfa_expression = 0x0f,
    DW_CFA_expression = 0x10,
    DW_CFA_offset_extended_sf = 0x11,
    DW_CFA_def_cfa_sf = 0x12,
    DW_CFA_def_cfa_offset_sf = 0x13,
    DW_CFA_val_offset = 0x14,
    DW_CFA_val_offset_sf = 0x15,
    DW_CFA_val_expression = 0x16,
    DW_CFA_AARCH64_negate_ra_state = 0x2d,
    DW_CFA_GNU_args_size = 0x2e,
    DW_CFA_advance_loc = 0x40,
    DW_CFA_offset = 0x80,
    DW_CFA_restore = 0xc0,
    OPERAND_MASK = 0x3f,
};

enum { DW_OP_deref = 0x06, DW_OP_breg0 = 0x70, REMEMBERED_LIMIT = 8 };

/* Past those of enum base. */
enum { BASE_UNDEFINED = BASE_NONE + 1, BASE_UNSUPPORTED };

struct rule {
    int32_t offset;
    uint8_t base;
    bool is_stored;
};

struct rules {
    struct rule cfa, return_address, fp;
};

struct machine {
    const struct cfi_entry *entry;
    uintptr_t location;
    struct rules now, initial, remembered[REMEMBERED_LIMIT];
    unsigned remembered_count;
    struct rule ignored;
};

static struct rule rule_at(unsigned base, int64_t offset)
{
    return (struct rule){(int32_t)offset, offset == (int32_t)offset ? base : BASE_UNSUPPORTED,
                         false};
}

/* Wraps, since the tables may say anything. */
static int64_t factored(const struct machine *machine, uint64_t offset)
{
    return (int64_t)(offset * (uint64_t)machine->entry->data_factor);
}

static unsigned base_of(uint64_t reg)
{
    return reg == REGISTER_SP ? BASE_SP : reg == REGISTER_FP ? BASE_FP : BASE_UNSUPPORTED;
}

/* Signal frames and realigned stacks use "register + offset", perhaps with a load after it. */
static struct rule get_expression(struct decoder *in)
{
    struct span bytes = get_text(in);
    struct decoder expression = decoder_of(bytes.start, bytes.size);
    unsigned base = base_of(get_fixed(&expression, 1) - DW_OP_breg0);
    struct rule rule = rule_at(base, get_signed(&expression));
    rule.is_stored = has_more(&expression) && *expression.at == DW_OP_deref;
    if (expression.failed || expression.at + rule.is_stored != expression.end)
        rule.base = BASE_UNSUPPORTED;
    return rule;
}

static struct rule *rule_for(struct machine *machine, struct rules *rules, uint64_t reg)
{
    if (reg == machine->entry->return_register)
        return &rules->return_address;
    return reg == REGISTER_FP ? &rules->fp : &machine->ignored;
}

/* The instructions whose first operand is the register that they describe. */
static void describe_register(struct machine *machine, unsigned code, uint64_t reg,
                              struct decoder *in)
{
    struct rule *rule = rule_for(machine, &machine->now, reg);
    switch (code) {
    case DW_CFA_offset_extended:
        *rule = rule_at(BASE_CFA, factored(machine, get_number(in)));
        break;
    case DW_CFA_offset_extended_sf:
        *rule = rule_at(BASE_CFA, factored(machine, get_signed(in)));
        break;
    case DW_CFA_restore_extended:
        *rule = *rule_for(machine, &machine->initial, reg);
        break;
    case DW_CFA_undefined:
        *rule = rule_at(BASE_UNDEFINED, 0);
        break;
    case DW_CFA_same_value:
        *rule = rule_at(BASE_NONE, 0);
        break;
    case DW_CFA_expression:
        *rule = get_expression(in);
        break;
    case DW_CFA_val_expression:
        get_text(in);
        *rule = rule_at(BASE_UNSUPPORTED, 0);
        break;
    case DW_CFA_register:
    case DW_CFA_val_offset:
    case DW_CFA_val_offset_sf:
        get_number(in);
        *rule = rule_at(BASE_UNSUPPORTED, 0);
        break;
    default:
        in->failed = true;
    }
}

static void execute_extended(struct machine *machine, unsigned code, struct decoder *in)
{
    struct rule *cfa = &machine->now.cfa;
    unsigned base = cfa->base;
    switch (code) {
    case DW_CFA_nop:
    case DW_CFA_AARCH64_negate_ra_state: /* the walk strips the signature from every return address
                                          */
        break;
    case DW_CFA_GNU_args_size:
        get_number(in);
        break;
    case DW_CFA_advance_loc1:
    case DW_CFA_advance_loc2:
    case DW_CFA_advance_loc4:
        machine->location +=
            get_fixed(in, 1U << (code - DW_CFA_advance_loc1)) * machine->entry->code_factor;
        break;
    case DW_CFA_remember_state:
        if (machine->remembered_count == REMEMBERED_LIMIT)
            in->failed = true;
        else
            machine->remembered[machine->remembered_count++] = machine->now;
        break;
    case DW_CFA_restore_state:
        if (machine->remembered_count == 0)
            in->failed = true;
        else
            machine->now = machine->remembered[--machine->remembered_count];
        break;
    case DW_CFA_def_cfa:
        base = base_of(get_number(in));
        __attribute__((fallthrough));
    case DW_CFA_def_cfa_offset:
        *cfa = rule_at(base, (int64_t)get_number(in));
        break;
    case DW_CFA_def_cfa_sf:
        base = base_of(get_number(in));
        __attribute__((fallthrough));
    case DW_CFA_def_cfa_offset_sf:
        *cfa = rule_at(base, factored(machine, get_signed(in)));
        break;
    case DW_CFA_def_cfa_register:
        *cfa = rule_at(base_of(get_number(in)), cfa->offset);
        break;
    case DW_CFA_def_cfa_expression:
        *cfa = get_expression(in);
        break;
    default:
        describe_register(machine, code, get_number(in), in);
    }
}

static bool execute(struct machine *machine, struct decoder in, uintptr_t address)
{
    while (has_more(&in) && machine->location <= address) {
        unsigned code = *in.at++, operand = code & OPERAND_MASK;
        if (code >= DW_CFA_restore)
            describe_register(machine, DW_CFA_restore_extended, operand, &in);
        else if (code >= DW_CFA_offset)
            describe_register(machine, DW_CFA_offset_extended, operand, &in);
        else if (code >= DW_CFA_advance_loc)
            machine->location += operand * machine->entry->code_factor;
        else
            execute_extended(machine, code, &in);
    }
    return !in.failed;
}

static bool is_saved(struct rule rule)
{
    return rule.base <= BASE_CFA && !rule.is_stored;
}

static struct recipe recipe_from(const struct rules *rules, bool is_signal_frame)
{
    if (rules->return_address.base == BASE_UNDEFINED)
        return (struct recipe){.kind = RECIPE_OUTERMOST};
    bool is_in_link_register = HAS_LINK_REGISTER && rules->return_address.base == BASE_NONE;
    if (rules->cfa.base > BASE_FP || !(is_saved(rules->return_address) || is_in_link_register))
        return (struct recipe){.kind = RECIPE_COMPLEX};

    unsigned fp_base = is_saved(rules->fp) ? rules->fp.base : BASE_NONE;
    bool is_usual =
        !rules->cfa.is_stored && rules->return_address.base == BASE_CFA && fp_base >= BASE_CFA;
    return (struct recipe){
        .kind = is_signal_frame ? RECIPE_SIGNAL
                : is_usual      ? RECIPE_CALL
                                : RECIPE_GENERAL,
        .cfa_base = rules->cfa.base,
        .cfa_offset = rules->cfa.offset,
        .cfa_is_stored = rules->cfa.is_stored,
        .return_base = rules->return_address.base,
        .return_offset = rules->return_address.offset,
        .fp_base = fp_base,
        .fp_offset = rules->fp.offset,
    };
}

struct recipe cfi_recipe(const void *index, uintptr_t address)
{
    struct cfi_entry entry;
    if (!cfi_find_entry(index, address, &entry))
        return (struct recipe){.kind = RECIPE_NONE};

    struct machine machine = {
        .entry = &entry,
        .location = entry.start,
        .now = {rule_at(BASE_UNSUPPORTED, 0), rule_at(BASE_NONE, 0), rule_at(BASE_NONE, 0)},
    };
    bool understood = execute(&machine, entry.initial_rules, address);
    machine.initial = machine.now;
    if (!understood || !execute(&machine, entry.rules, address))
        return (struct recipe){.kind = RECIPE_COMPLEX};
    return recipe_from(&machine.now, entry.is_signal_frame);
}
