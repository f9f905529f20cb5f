/*   jmethodID -> Method -> ConstMethod -> ConstantPool -> Klass
 *                            | name's index    | Symbols       | name, a Symbol
 *                            ` bytecodes, then the line table
 */
#include "preload/runtime/jvm/metadata.h"

#include "preload/base/sys.h"
#include "preload/host/image.h"

enum { PAGE = 4096, HAS_LINE_TABLE = 1, FIRST_VERSION_WITHOUT_ZERO_BYTES = 20 };

/* Offsets and sizes in bytes. */
static struct {
    int64_t const_method, constants, flags, code_size, name_index, const_method_size;
    int64_t pool_holder, pool_file_index, pool_size;
    int64_t class_name, class_file_index;
    int64_t symbol_length, symbol_body;
} layout;

static const struct wanted {
    const char *type, *field; /* without a field, the type's size */
    int64_t *value;
} wanted[] = {
    {"Method", "_constMethod", &layout.const_method},
    {"ConstMethod", "_constants", &layout.constants},
    {"ConstMethod", "_flags", &layout.flags},
    {"ConstMethod", "_flags._flags", &layout.flags}, /* since JDK 21 */
    {"ConstMethod", "_code_size", &layout.code_size},
    {"ConstMethod", "_name_index", &layout.name_index},
    {"ConstMethod", NULL, &layout.const_method_size},
    {"ConstantPool", "_pool_holder", &layout.pool_holder},
    {"ConstantPool", NULL, &layout.pool_size},
    {"Klass", "_name", &layout.class_name},
    {"Symbol", "_length", &layout.symbol_length},
    {"Symbol", "_body", &layout.symbol_body},
    /* A JVM has one of these two. */
    {"ConstantPool", "_source_file_name_index", &layout.pool_file_index},
    {"InstanceKlass", "_source_file_name_index", &layout.class_file_index},
};

enum { REQUIRED = COUNT_OF(wanted) - 2, MISSING = -1 };

static int64_t exported(const struct link_map *libjvm, const char *name)
{
    const int64_t *value = image_address_of(libjvm, name);
    return value ? *value : MISSING;
}

static void offer(const char *type, const char *field, int64_t value)
{
    for (const struct wanted *item = wanted; item < wanted + COUNT_OF(wanted); item++) {
        if (!item->field == !field && strcmp(item->type, type) == 0 &&
            (!field || strcmp(item->field, field) == 0))
            *item->value = value;
    }
}

/* The names of the exported words that describe one table. It ends at an entry with no type. */
struct table_names {
    const char *start, *stride, *type, *field, *value;
};

static void read_table(const struct link_map *libjvm, struct table_names names)
{
    int64_t entry = exported(libjvm, names.start), stride = exported(libjvm, names.stride);
    int64_t type = exported(libjvm, names.type), value = exported(libjvm, names.value);
    int64_t field = names.field ? exported(libjvm, names.field) : 0;
    if (entry <= 0 || stride <= 0 || type < 0 || value < 0 || field < 0)
        return;
    for (; *(const char **)(entry + type); entry += stride)
        offer(*(const char **)(entry + type), names.field ? *(const char **)(entry + field) : NULL,
              *(const int64_t *)(entry + value));
}

bool metadata_start(const struct link_map *libjvm)
{
    for (size_t i = 0; i < COUNT_OF(wanted); i++)
        *wanted[i].value = MISSING;
    read_table(libjvm, (struct table_names){"gHotSpotVMStructs", "gHotSpotVMStructEntryArrayStride",
                                            "gHotSpotVMStructEntryTypeNameOffset",
                                            "gHotSpotVMStructEntryFieldNameOffset",
                                            "gHotSpotVMStructEntryOffsetOffset"});
    read_table(libjvm, (struct table_names){"gHotSpotVMTypes", "gHotSpotVMTypeEntryArrayStride",
                                            "gHotSpotVMTypeEntryTypeNameOffset", NULL,
                                            "gHotSpotVMTypeEntrySizeOffset"});
    for (size_t i = 0; i < REQUIRED; i++) {
        if (*wanted[i].value == MISSING)
            return false;
    }
    return true;
}

/* A redefinition can free a method from under us, so each page is probed before it is read.
 * After one failure, every read gives zero. */
struct reader {
    uintptr_t good_page;
    bool failed;
};

static bool can_read(struct reader *reader, uintptr_t address, size_t size)
{
    reader->failed |= address < PAGE || address + size < address;
    for (uintptr_t page = address / PAGE; !reader->failed && page <= (address + size - 1) / PAGE;
         page++) {
        reader->failed = page != reader->good_page && !sys_is_readable(page * PAGE);
        reader->good_page = page;
    }
    return !reader->failed;
}

/* Both architectures are little-endian. */
static uintptr_t read_number(struct reader *reader, uintptr_t address, size_t size)
{
    uintptr_t number = 0;
    if (can_read(reader, address, size))
        memcpy(&number, (const void *)address, size);
    return number;
}

static uintptr_t read_pointer(struct reader *reader, uintptr_t address)
{
    return read_number(reader, address, sizeof(void *));
}

static uint16_t read_short(struct reader *reader, uintptr_t address)
{
    return read_number(reader, address, sizeof(uint16_t));
}

static struct span read_symbol(struct reader *reader, uintptr_t slot)
{
    uintptr_t symbol = read_pointer(reader, slot), body = symbol + layout.symbol_body;
    size_t size = read_short(reader, symbol + layout.symbol_length);
    return can_read(reader, body, size) ? (struct span){(const char *)body, size} : span_of("");
}

static struct span read_constant(struct reader *reader, uintptr_t pool, uint16_t index)
{
    return index ? read_symbol(reader, pool + layout.pool_size + index * sizeof(void *))
                 : span_of("");
}

/* Pack200's UNSIGNED5: up to five bytes of six bits' weight each, the last of them below 192. The
 * sign is in the lowest bit. */
static int32_t read_signed(struct reader *reader, uintptr_t *at)
{
    enum { MOST_BYTES = 5, BITS = 6, FIRST_HIGH_BYTE = 192 };
    uint32_t excluded = jvm.version >= FIRST_VERSION_WITHOUT_ZERO_BYTES, sum = 0;
    for (int i = 0; i < MOST_BYTES; i++) {
        uint32_t byte = read_number(reader, (*at)++, 1);
        sum += (byte - excluded) << BITS * i;
        if (byte < FIRST_HIGH_BYTE)
            break;
    }
    return (int32_t)((sum >> 1) ^ -(sum & 1));
}

/* An entry is a step from the one before: a byte with five bits of bytecode index above three of
 * line, or an escape and then the two as signed numbers. A zero byte ends the table. */
static uint32_t read_line(struct reader *reader, uintptr_t method, jlocation bytecode_index)
{
    enum { ESCAPE = 0xff, LINE_BITS = 3 };
    if (bytecode_index < 0 || !(read_short(reader, method + layout.flags) & HAS_LINE_TABLE))
        return 0;
    uintptr_t at =
        method + layout.const_method_size + read_short(reader, method + layout.code_size);
    struct line_search search = {0};
    int64_t start = 0, line = 0;
    for (int32_t step; (step = (int32_t)read_number(reader, at++, 1)) != 0;) {
        start += step == ESCAPE ? read_signed(reader, &at) : step >> LINE_BITS;
        line += step == ESCAPE ? read_signed(reader, &at) : step % (1 << LINE_BITS);
        line_search_offer(&search, bytecode_index, start, line);
    }
    return search.line;
}

bool metadata_describe(jmethodID id, jlocation bytecode_index, struct java_place *place)
{
    struct reader reader = {0};
    uintptr_t method =
        read_pointer(&reader, read_pointer(&reader, (uintptr_t)id) + layout.const_method);
    place->line = read_line(&reader, method, bytecode_index);
    uint16_t name_index = read_short(&reader, method + layout.name_index), file_index = 0;
    uintptr_t pool = read_pointer(&reader, method + layout.constants);
    uintptr_t class = read_pointer(&reader, pool + layout.pool_holder);
    if (layout.pool_file_index != MISSING)
        file_index = read_short(&reader, pool + layout.pool_file_index);
    else if (layout.class_file_index != MISSING)
        file_index = read_short(&reader, class + layout.class_file_index);

    struct span class_name = read_symbol(&reader, class + layout.class_name);
    struct span name = read_constant(&reader, pool, name_index);
    java_place_name(place, class_name, name, read_constant(&reader, pool, file_index));
    return !reader.failed;
}
