#include "preload/stack/cfi.h"

#include "preload/stack/cfi_entry.h"

#ifdef __x86_64__
enum { REGISTER_FP = 6, REGISTER_SP = 7, HAS_LINK_REGISTER = false };
#else
enum { REGISTER_FP = 29, REGISTER_SP = 31, HAS_LINK_REGISTER = true };
#endif

/* The DW_CFA_ instructions. The last three carry an operand in their low six bits. */
enum {
    CFA_NOP = 0x00,
    CFA_ADVANCE_LOC1 = 0x02,
    CFA_ADVANCE_LOC2 = 0x03,
    CFA_ADVANCE_LOC4 = 0x04,
    CFA_OFFSET_EXTENDED = 0x05,
    CFA_RESTORE_EXTENDED = 0x06,
    CFA_UNDEFINED = 0x07,
    CFA_SAME_VALUE = 0x08,
    CFA_REGISTER = 0x09,
    CFA_REMEMBER_STATE = 0x0a,
    CFA_RESTORE_STATE = 0x0b,
    CFA_DEF_CFA = 0x0c,
    CFA_DEF_CFA_REGISTER = 0x0d,
    CFA_DEF_CFA_OFFSET = 0x0e,
    CFA_DEF_CFA_EXPRESSION = 0x0f,
    CFA_EXPRESSION = 0x10,
    CFA_OFFSET_EXTENDED_SF = 0x11,
    CFA_DEF_CFA_SF = 0x12,
    CFA_DEF_CFA_OFFSET_SF = 0x13,
    CFA_VAL_OFFSET = 0x14,
    CFA_VAL_OFFSET_SF = 0x15,
    CFA_VAL_EXPRESSION = 0x16,
    CFA_NEGATE_RA_STATE = 0x2d,
    CFA_GNU_ARGS_SIZE = 0x2e,
    CFA_ADVANCE_LOC = 0x40,
    CFA_OFFSET = 0x80,
    CFA_RESTORE = 0xc0,
    CFA_OPERAND_MASK = 0x3f,
};

enum { OP_DEREF = 0x06, OP_BREG0 = 0x70, REMEMBERED_LIMIT = 8 };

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
    unsigned base = base_of(get_fixed(&expression, 1) - OP_BREG0);
    struct rule rule = rule_at(base, get_signed(&expression));
    rule.is_stored = has_more(&expression) && *expression.at == OP_DEREF;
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
    case CFA_OFFSET_EXTENDED:
        *rule = rule_at(BASE_CFA, factored(machine, get_number(in)));
        break;
    case CFA_OFFSET_EXTENDED_SF:
        *rule = rule_at(BASE_CFA, factored(machine, get_signed(in)));
        break;
    case CFA_RESTORE_EXTENDED:
        *rule = *rule_for(machine, &machine->initial, reg);
        break;
    case CFA_UNDEFINED:
        *rule = rule_at(BASE_UNDEFINED, 0);
        break;
    case CFA_SAME_VALUE:
        *rule = rule_at(BASE_NONE, 0);
        break;
    case CFA_EXPRESSION:
        *rule = get_expression(in);
        break;
    case CFA_VAL_EXPRESSION:
        get_text(in);
        *rule = rule_at(BASE_UNSUPPORTED, 0);
        break;
    case CFA_REGISTER:
    case CFA_VAL_OFFSET:
    case CFA_VAL_OFFSET_SF:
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
    case CFA_NOP:
    case CFA_NEGATE_RA_STATE: /* the walk strips the signature from every return address */
        break;
    case CFA_GNU_ARGS_SIZE:
        get_number(in);
        break;
    case CFA_ADVANCE_LOC1:
    case CFA_ADVANCE_LOC2:
    case CFA_ADVANCE_LOC4:
        machine->location +=
            get_fixed(in, 1U << (code - CFA_ADVANCE_LOC1)) * machine->entry->code_factor;
        break;
    case CFA_REMEMBER_STATE:
        if (machine->remembered_count == REMEMBERED_LIMIT)
            in->failed = true;
        else
            machine->remembered[machine->remembered_count++] = machine->now;
        break;
    case CFA_RESTORE_STATE:
        if (machine->remembered_count == 0)
            in->failed = true;
        else
            machine->now = machine->remembered[--machine->remembered_count];
        break;
    case CFA_DEF_CFA:
        base = base_of(get_number(in));
        __attribute__((fallthrough));
    case CFA_DEF_CFA_OFFSET:
        *cfa = rule_at(base, (int64_t)get_number(in));
        break;
    case CFA_DEF_CFA_SF:
        base = base_of(get_number(in));
        __attribute__((fallthrough));
    case CFA_DEF_CFA_OFFSET_SF:
        *cfa = rule_at(base, factored(machine, get_signed(in)));
        break;
    case CFA_DEF_CFA_REGISTER:
        *cfa = rule_at(base_of(get_number(in)), cfa->offset);
        break;
    case CFA_DEF_CFA_EXPRESSION:
        *cfa = get_expression(in);
        break;
    default:
        describe_register(machine, code, get_number(in), in);
    }
}

static bool execute(struct machine *machine, struct decoder in, uintptr_t address)
{
    while (has_more(&in) && machine->location <= address) {
        unsigned code = *in.at++, operand = code & CFA_OPERAND_MASK;
        if (code >= CFA_RESTORE)
            describe_register(machine, CFA_RESTORE_EXTENDED, operand, &in);
        else if (code >= CFA_OFFSET)
            describe_register(machine, CFA_OFFSET_EXTENDED, operand, &in);
        else if (code >= CFA_ADVANCE_LOC)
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
