/* Damaged JavaScript heaps. The input is a list of changes to the memory of a real Node.js, which
 * is itself only read. A run is slow, so each request stands for many changes. */
#include "report/holders/v8/outside/copy.h"
#include "report/holders/v8/v8.h"
#include "report/symbols/addresses.h"
#include "tests/fuzz/holders.h"

#include <signal.h>
#include <sys/prctl.h>
#include <unistd.h>

enum { MOST_REQUESTS = 32 };

struct change_request {
    uint32_t word;
    uint16_t stride;
    uint8_t count, how;
    uint64_t value;
};

struct word {
    uint64_t address, value;
};

static struct target node;
static const struct target_kind *real;
static ARRAY(struct word) words, changes;

static size_t read_changed(const struct target *target, uint64_t address, void *buffer, size_t size,
                           enum page_state state)
{
    size_t got = real->read(target, address, buffer, size, state);
    size_t first =
        count_starting_by(changes.items, changes.count, sizeof *changes.items, address - 1);
    for (size_t i = first; i < changes.count && changes.items[i].address + 8 <= address + got; i++)
        memcpy((char *)buffer + (changes.items[i].address - address), &changes.items[i].value, 8);
    return got;
}

static pid_t start_node(void)
{
    int ends[2];
    CHECK(pipe(ends) == 0);
    pid_t child = fork();
    if (child == 0) {
        prctl(PR_SET_PDEATHSIG, SIGKILL);
        dup2(ends[1], STDOUT_FILENO);
        execlp("node", "node", "tests/programs/holders/keepers.cjs", "20", NULL);
        _exit(1);
    }
    close(ends[1]);
    CHECK(read(ends[0], &(char){0}, 1) > 0);
    return child;
}

static void do_nothing(void *context)
{
    (void)context;
}

static void prepare(void)
{
    static struct layout layout;
    static struct target_kind changed;
    struct error error;
    struct modules modules = {0};
    struct heap_copy copy = {0};
    CHECK(target_open_process(&node, start_node(), &error));
    modules_find(&modules, &node, &(struct symbol_options){0});
    CHECK(layout_learn(&layout, find_v8_module(&modules), node.name, &error));
    CHECK(copy_heaps(&copy, &node, &layout, (struct copy_hook){do_nothing, NULL}, &error));
    array_each(chunk, &copy.chunks) {
        for (uint64_t at = chunk->address; at < chunk->area.end; at += WORD_SIZE) {
            struct word word = {at, *(const uint64_t *)(chunk->bytes + (at - chunk->address))};
            if (word.value)
                array_push(&words, word);
        }
    }
    heap_copy_free(&copy);
    modules_free(&modules);
    real = node.kind;
    changed =
        (struct target_kind){real->survey, real->skip_absent, read_changed, .close = real->close};
    node.kind = &changed;
}

static void add_changes(struct change_request request)
{
    for (uint64_t i = 0; i <= request.count; i++) {
        struct word word = words.items[(request.word + i * request.stride) % words.count];
        uint64_t values[] = {request.value,
                             word.value + 8 * (int8_t)request.value,
                             word.value ^ 1ULL << (request.value + i) % 64,
                             words.items[(request.value + i) % words.count].value,
                             word.address + 1 - 8 * (request.value % 8),
                             request.value << 32};
        array_push(&changes, (struct word){word.address, values[request.how % COUNT_OF(values)]});
    }
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
    if (!real)
        prepare();
    changes.count = 0;
    struct change_request request;
    for (size_t i = 0; i < size / sizeof request && i < MOST_REQUESTS; i++) {
        memcpy(&request, data + i * sizeof request, sizeof request);
        add_changes(request);
    }
    array_sort(&changes, compare_addresses);
    struct holders holders = {0};
    struct error error;
    if (find_v8_holders(&holders, &node, &(struct native_options){0}, &error))
        check_holders(&holders);
    holders_free(&holders);
    return 0;
}
