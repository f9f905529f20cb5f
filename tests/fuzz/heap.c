/* Damaged heaps. Random bytes would never look like a heap, so the input is a list of changes to
 * the memory of a real program, as it runs on glibc or on jemalloc. The program itself is only
 * read. */
#include "report/holders/memory/image.h"
#include "tests/fuzz/holders.h"

#include <limits.h>
#include <signal.h>
#include <sys/prctl.h>
#include <unistd.h>

enum { MOST_CHANGES = 64 };

struct change_request {
    uint16_t page; /* among those with anything in them, so that each is as likely as another */
    uint16_t word;
    uint32_t how;
    uint64_t value;
};

struct word {
    uint64_t address, value;
};

static struct sample {
    struct target target;
    const struct target_kind *real;
    struct target_kind changed;
    ARRAY(struct word) words;
    ARRAY(size_t) pages; /* the first word of each */
    struct ranges used;
} samples[2], *sample;

static ARRAY(struct word) changes;

static size_t read_changed(const struct target *target, uint64_t address, void *buffer, size_t size,
                           enum page_state state)
{
    size_t got = sample->real->read(target, address, buffer, size, state);
    array_each(change, &changes) {
        if (change->address >= address && change->address + 8 <= address + got)
            memcpy((char *)buffer + (change->address - address), &change->value, 8);
    }
    return got;
}

/* The program's filling is left out, which makes each run much quicker. */
static void survey_used(const struct target *target, const struct mapping *mapping,
                        uint64_t address, size_t pages, uint8_t *states)
{
    (void)target, (void)mapping;
    for (size_t i = 0; i < pages; i++)
        states[i] =
            ranges_have(&sample->used, address + i * PAGE_BYTES) ? PAGE_SHARED : PAGE_ABSENT;
}

static pid_t start_program(const char *preload)
{
    char path[PATH_MAX] = "", line[16];
    int ends[2];
    CHECK(readlink("/proc/self/exe", path, sizeof path - 1) > 0 && pipe(ends) == 0);
    pid_t child = fork();
    if (child == 0) {
        prctl(PR_SET_PDEATHSIG, SIGKILL);
        dup2(ends[1], STDOUT_FILENO);
        setenv("LD_PRELOAD", preload, true);
        execl(xasprintf("%s-sample", path), "heap-sample", NULL);
        _exit(1);
    }
    close(ends[1]);
    CHECK(read(ends[0], line, sizeof line) > 0);
    return child;
}

static void prepare(const char *preload)
{
    struct error error;
    struct image image;
    CHECK(target_open_process(&sample->target, start_program(preload), &error));
    image_draft(&image, &sample->target);
    array_push(&image.wanted, (struct range){0, ADDRESS_LIMIT});
    CHECK(image_finish(&image, &error));
    for (struct words at = words_of(&image, (struct range){0, ADDRESS_LIMIT}); words_next(&at);) {
        if (at.value == 0x0101010101010101) /* the program's filling */
            continue;
        if (sample->words.count == 0 ||
            array_last(&sample->words)->address / PAGE_BYTES != at.address / PAGE_BYTES)
            array_push(&sample->pages, sample->words.count);
        array_push(&sample->words, (struct word){at.address, at.value});
    }
    array_each(first, &sample->pages) {
        uint64_t page = rounddown(sample->words.items[*first].address, PAGE_BYTES);
        array_push(&sample->used, (struct range){page, page + PAGE_BYTES});
    }
    image_free(&image);
    sample->real = sample->target.kind;
    sample->changed = (struct target_kind){survey_used, sample->real->skip_absent, read_changed,
                                           .close = sample->real->close};
    sample->target.kind = &sample->changed;
}

static struct word change_for(struct change_request request)
{
    const struct word *words = sample->words.items;
    size_t first = sample->pages.items[request.page % sample->pages.count];
    struct word word = words[(first + request.word % PAGE_WORDS) % sample->words.count];
    uint64_t values[] = {request.value, word.value + 8 * (int8_t)request.value,
                         word.value ^ 1ULL << request.value % 64,
                         words[request.value % sample->words.count].value, word.address};
    return (struct word){word.address, values[request.how % COUNT_OF(values)]};
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
    sample = &samples[size % 2];
    changes.count = 0;
    if (!sample->real)
        prepare(size % 2 ? "libjemalloc.so.2" : "");
    struct change_request request;
    for (size_t at = 0; at + sizeof request <= size && changes.count < MOST_CHANGES;
         at += sizeof request) {
        memcpy(&request, data + at, sizeof request);
        array_push(&changes, change_for(request));
    }
    check_holders_of(&sample->target);
    return 0;
}
