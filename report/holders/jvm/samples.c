#include "report/holders/jvm/samples.h"

#include "report/holders/jvm/references.h"

/* The JVM marks the kind of a handle in its lowest bits. */
#define HANDLE_MASK (~(uint64_t)7)

static void take_table(struct java_samples *samples, struct java_dump *dump,
                       const struct sample_table *table, const struct id_table *handles)
{
    samples->were_listed = true;
    for (size_t i = 0; i < table->words.count / JAVA_SAMPLE_WORDS; i++) {
        struct java_sample sample;
        memcpy(&sample, &table->words.items[i * JAVA_SAMPLE_WORDS], sizeof sample);
        uint64_t root = id_table_get(handles, sample.handle & HANDLE_MASK, UINT64_MAX);
        if (sample.handle && root != UINT64_MAX) {
            sample.address = dump->dumped_roots.items[root].id;
            dump->dumped_roots.items[root].id = 0;
        }
        if (sample.address)
            array_push(&samples->all, sample);
    }
}

void samples_take(struct java_samples *samples, struct java_dump *dump)
{
    struct id_table handles = {0}, roots = {0};
    array_each(root, &dump->dumped_roots) {
        if (root->kind == HPROF_ROOT_JNI_GLOBAL && dump->sample_tables.count > 0) {
            id_table_put(&handles, root->handle & HANDLE_MASK, root - dump->dumped_roots.items);
            id_table_put(&roots, root->id, root - dump->dumped_roots.items);
        }
    }
    /* One without a reference is left over from an earlier request. */
    array_each(table, &dump->sample_tables) {
        uint64_t root = id_table_get(&roots, table->id, UINT64_MAX);
        if (root != UINT64_MAX) {
            dump->dumped_roots.items[root].id = 0;
            take_table(samples, dump, table, &handles);
        }
    }
    id_table_free(&handles);
    id_table_free(&roots);
}

static int compare_with_buffer(const void *address, const void *buffer)
{
    const struct numbers *numbers = buffer;
    uint64_t start = *(const uint64_t *)address;
    return (start > numbers->long_value) - (start < numbers->long_value);
}

static uint32_t node_at(struct java_dump *dump, const struct groups *groups, uint64_t address)
{
    uint32_t object = addresses_find(&dump->addresses, address);
    if (object != NO_OBJECT)
        return level_of(dump, object) == LEVEL_NONE ? NO_NODE : groups->of_objects[object];
    const struct numbers *buffer = dump->buffers.count == 0
                                       ? NULL
                                       : bsearch(&address, dump->buffers.items, dump->buffers.count,
                                                 sizeof *buffer, compare_with_buffer);
    return buffer ? buffer->node : NO_NODE;
}

void samples_place(struct java_samples *samples, struct java_dump *dump,
                   const struct groups *groups)
{
    array_each(sample, &samples->all)
        array_push(&samples->nodes,
                   (struct sampled_node){node_at(dump, groups, sample->address), NULL,
                                         (double)sample->bytes, sample->is_exact});
}

void samples_name(struct java_samples *samples, struct holders *holders, long pid,
                  const struct native_options *options)
{
    samples->nodes.count = 0;
    if (pid && !samples->were_listed)
        holders_note(holders, "The allocating functions are not known: the Java heap is not being "
                              "recorded, or is too full for the library to list its samples.");
    if (!pid || !samples->were_listed)
        return;
    struct allocating *allocating =
        allocating_open(holders, &(struct target){.pid = pid, .proc_id = pid}, options);
    for (size_t i = 0; i < samples->all.count; i++) {
        struct sampled_node node = samples->nodes.items[i];
        node.function = allocating_function(allocating, samples->all.items[i].stack);
        if (node.function && node.node != NO_NODE)
            samples->nodes.items[samples->nodes.count++] = node;
    }
    allocating_close(allocating);
}

void samples_free(struct java_samples *samples)
{
    array_free(&samples->all);
    array_free(&samples->nodes);
}
