/*   jmethodID -> Method -> ConstMethod ---------> ConstantPool ----------> Klass
 *                           flags                  index of the file        name, a Symbol
 *                           size of the code       (or the Klass has it)
 *                           index of the name
 *   and just after each:    bytecodes, line table  a word for each index;
 *                                                  a name's points at a Symbol: length, bytes
 */
#include "preload/runtime/jvm/metadata.h"

#include "preload/base/sys.h"
#include "preload/runtime/jvm/vm_structs.h"

enum { PAGE = 4096, HAS_LINE_TABLE = 1, FIRST_VERSION_WITHOUT_ZERO_BYTES = 20 };

/* Offsets and sizes in bytes. */
static struct {
    int64_t const_method, constants, flags, code_size, name_index, const_method_size;
    int64_t pool_holder, pool_file_index, pool_size;
    int64_t class_name, class_file_index;
    int64_t symbol_length, symbol_body;
} layout;

static bool keep(int64_t *place, int64_t value)
{
    *place = value;
    return value != VM_MISSING;
}

bool metadata_start(void)
{
    /* A JVM has one of these two. */
    layout.pool_file_index = vm_field("ConstantPool", "_source_file_name_index");
    layout.class_file_index = vm_field("InstanceKlass", "_source_file_name_index");
    int64_t flags =
        vm_either(vm_field("ConstMethod", "_flags"), vm_field("ConstMethod", "_flags._flags"));
    return keep(&layout.const_method, vm_field("Method", "_constMethod")) &&
           keep(&layout.constants, vm_field("ConstMethod", "_constants")) &&
           keep(&layout.flags, flags) &&
           keep(&layout.code_size, vm_field("ConstMethod", "_code_size")) &&
           keep(&layout.name_index, vm_field("ConstMethod", "_name_index")) &&
           keep(&layout.const_method_size, vm_size("ConstMethod")) &&
           keep(&layout.pool_holder, vm_field("ConstantPool", "_pool_holder")) &&
           keep(&layout.pool_size, vm_size("ConstantPool")) &&
           keep(&layout.class_name, vm_field("Klass", "_name")) &&
           keep(&layout.symbol_length, vm_field("Symbol", "_length")) &&
           keep(&layout.symbol_body, vm_field("Symbol", "_body"));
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
 * sign is in the lowest bit. Later versions add 1 to every byte, so that none is zero. */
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
    if (layout.pool_file_index != VM_MISSING)
        file_index = read_short(&reader, pool + layout.pool_file_index);
    else if (layout.class_file_index != VM_MISSING)
        file_index = read_short(&reader, class + layout.class_file_index);

    struct span class_name = read_symbol(&reader, class + layout.class_name);
    struct span name = read_constant(&reader, pool, name_index);
    java_place_name(place, class_name, name, read_constant(&reader, pool, file_index));
    return !reader.failed;
}
