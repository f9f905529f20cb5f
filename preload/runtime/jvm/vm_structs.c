/* Each table is an array of entries, up to one without a name. Exported words say where it starts,
 * how large an entry is, and where each column lies in an entry. */
#include "preload/runtime/jvm/vm_structs.h"

#include "preload/host/image.h"
#include "preload/runtime/jvm/jvm.h"

#include <string.h>

/* The names of those words. Only fields have a second name. */
struct vm_table {
    const char *start, *stride, *name, *second_name;
};

static int64_t exported(const char *name)
{
    const int64_t *word = image_address_of(jvm.image, name);
    return word ? *word : VM_MISSING;
}

static const char *text_at(int64_t address)
{
    return *(const char *const *)address;
}

/* Returns the entry's address, or 0. */
static int64_t find(struct vm_table table, const char *name, const char *second_name)
{
    int64_t entry = exported(table.start), stride = exported(table.stride);
    int64_t first = exported(table.name), second = second_name ? exported(table.second_name) : 0;
    if (entry <= 0 || stride <= 0 || first < 0 || second < 0)
        return 0;
    for (; text_at(entry + first); entry += stride) {
        if (strcmp(text_at(entry + first), name) == 0 &&
            (!second_name || strcmp(text_at(entry + second), second_name) == 0))
            return entry;
    }
    return 0;
}

/* A number of `size` bytes. Both architectures are little-endian. */
static int64_t column_of(int64_t entry, const char *column, size_t size)
{
    int64_t offset = exported(column), value = 0;
    if (!entry || offset < 0)
        return VM_MISSING;
    memcpy(&value, (const void *)(entry + offset), size);
    return value;
}

int64_t vm_field(const char *type, const char *field)
{
    static const struct vm_table fields = {"gHotSpotVMStructs", "gHotSpotVMStructEntryArrayStride",
                                           "gHotSpotVMStructEntryTypeNameOffset",
                                           "gHotSpotVMStructEntryFieldNameOffset"};
    int64_t entry = find(fields, type, field);
    if (column_of(entry, "gHotSpotVMStructEntryIsStaticOffset", sizeof(int32_t)) > 0)
        return column_of(entry, "gHotSpotVMStructEntryAddressOffset", sizeof(void *));
    return column_of(entry, "gHotSpotVMStructEntryOffsetOffset", sizeof(uint64_t));
}

int64_t vm_size(const char *type)
{
    static const struct vm_table types = {"gHotSpotVMTypes", "gHotSpotVMTypeEntryArrayStride",
                                          "gHotSpotVMTypeEntryTypeNameOffset", NULL};
    return column_of(find(types, type, NULL), "gHotSpotVMTypeEntrySizeOffset", sizeof(uint64_t));
}

int64_t vm_constant(const char *name)
{
    static const struct vm_table constants = {"gHotSpotVMIntConstants",
                                              "gHotSpotVMIntConstantEntryArrayStride",
                                              "gHotSpotVMIntConstantEntryNameOffset", NULL};
    return column_of(find(constants, name, NULL), "gHotSpotVMIntConstantEntryValueOffset",
                     sizeof(int32_t));
}

/* JDK 11 renamed the class. */
#define FLAG_FIELD(field) vm_either(vm_field("JVMFlag", field), vm_field("Flag", field))

const void *vm_flag(const char *name)
{
    int64_t flags = FLAG_FIELD("flags"), size = vm_either(vm_size("JVMFlag"), vm_size("Flag"));
    int64_t name_offset = FLAG_FIELD("_name"), value_offset = FLAG_FIELD("_addr");
    if (flags <= 0 || size <= 0 || name_offset < 0 || value_offset < 0)
        return NULL;
    for (int64_t flag = *(const int64_t *)flags; text_at(flag + name_offset); flag += size) {
        if (strcmp(text_at(flag + name_offset), name) == 0)
            return *(const void *const *)(flag + value_offset);
    }
    return NULL;
}

const int64_t *vm_counter(const char *name)
{
    /* As in the hsperfdata files that jstat reads. */
    const struct {
        int32_t magic, version, used, overflow;
        int64_t modified;
        int32_t first_entry, entry_count;
    } * prologue;
    const struct {
        int32_t size, name_offset, vector_length, kinds, value_offset;
    } * entry;
    int64_t field = vm_field("PerfMemory", "_prologue");
    int64_t start = field > 0 ? *(const int64_t *)field : 0;
    if (!start)
        return NULL;
    prologue = (const void *)start;
    int64_t at = start + prologue->first_entry;
    for (int32_t i = 0; i < prologue->entry_count; i++, at += entry->size) {
        entry = (const void *)at;
        if (entry->size <= 0 || at + entry->size > start + prologue->used)
            break;
        if (strcmp((const char *)(at + entry->name_offset), name) == 0)
            return (const int64_t *)(at + entry->value_offset);
    }
    return NULL;
}
