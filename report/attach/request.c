#include "report/attach/request.h"

#include "report/attach/allocators.h"
#include "report/attach/loading.h"
#include "report/base/text.h"
#include "report/base/units.h"
#include "report/input/proc.h"

#include <sys/random.h>
#include <time.h>
#include <unistd.h>

enum { ARGUMENTS_ROOM = GIVEN_TEXT_SIZE / 4, ARGUMENT_LIMIT = GIVEN_WORD_LIMIT / 2 };

struct words {
    char *text;
    size_t size, room;
};

static void add_word(struct words *words, const char *word)
{
    size_t size = strlen(word) + 1;
    if (size > 1 && words->size + size < words->room) {
        memcpy(words->text + words->size, word, size);
        words->size += size;
    }
}

static void add_variable(struct words *words, const char *name, const char *value)
{
    char *word = xasprintf("%s=%s", name, value);
    add_word(words, word);
    free(word);
}

/* A server overwrites its arguments with a title, which may name its clients and their queries. */
static void add_arguments(struct words *words, const struct host *host)
{
    char program[PATH_MAX];
    proc_program_as_run(host->living, program);
    struct contents line = proc_read(host->living, "cmdline");
    if (!line.bytes || !line.bytes[0] || (strchr(line.bytes, ' ') && !strchr(program, ' '))) {
        add_word(words, program);
    } else {
        const char *word = line.bytes;
        for (int count = 0; word < line.bytes + line.size && count < ARGUMENT_LIMIT; count++) {
            add_word(words, word);
            word += strlen(word) + 1;
        }
    }
    free(line.bytes);
}

/* The first of a name counts. The process's own give its tags and its allocator's settings. */
static void add_variables(struct words *words, const struct host *host, const char *folder)
{
    uint32_t random = 0;
    const char *temporary =
        getrandom(&random, sizeof random, 0) > 0 ? host_temporary_folder(host) : NULL;
    char *elsewhere = xasprintf("%s/heapprof-%08x", temporary ? temporary : "", random);
    add_variable(words, "HEAPPROF_OUT", host_sees(host, folder) ? folder : elsewhere);
    add_variable(words, "TMPDIR", elsewhere);
    add_variable(words, "HEAPPROF_QUIET", "1");
    free(elsewhere);
    for (char *const *entry = environ; *entry; entry++) {
        if (starts_with(*entry, "HEAPPROF_") && !starts_with(*entry, "HEAPPROF_PARENT") &&
            !starts_with(*entry, "HEAPPROF_UNWINDER=") && !starts_with(*entry, PLAN_VARIABLE))
            add_word(words, *entry);
    }
    struct contents own = proc_read(host->living, "environ");
    for (const char *entry = own.bytes; entry && entry < own.bytes + own.size;
         entry += strlen(entry) + 1) {
        if (!starts_with(entry, "HEAPPROF_") && strchr(entry, '='))
            add_word(words, entry);
    }
    free(own.bytes);
}

static double age_in_seconds(const struct host *host)
{
    enum { START_FIELD = 22 };
    double start = (double)proc_stat_number(host->pid, START_FIELD) / (double)sysconf(_SC_CLK_TCK);
    struct timespec now;
    clock_gettime(CLOCK_BOOTTIME, &now);
    double age = (double)now.tv_sec + (double)now.tv_nsec / 1e9 - start;
    return age > 0 ? age : 0;
}

void fill_request(struct attach_request *request, const struct host *host, const char *folder)
{
    struct words words = {request->words, 0, ARGUMENTS_ROOM};
    memset(request->words, 0, sizeof request->words);
    add_arguments(&words, host);
    words = (struct words){words.text, words.size + 1, sizeof request->words};
    add_variables(&words, host, folder);

    request->allocator = host->program ? find_linked_allocator(&host->program->functions)
                                       : (struct linked_allocator){0};
    request->resident_bytes = 1024 * (proc_status_number(host->living, "RssAnon") +
                                      proc_status_number(host->living, "RssShmem") +
                                      proc_status_number(host->living, "VmSwap"));
    snprintf(request->note, sizeof request->note,
             "The recording began late: the process had run for %s, and already had %s of memory. "
             "Blocks from before then, and their frees, are not in these figures, though one that "
             "is resized counts as new. To see what holds them: heapprof holders %d",
             format_duration(age_in_seconds(host)).text,
             format_bytes((double)request->resident_bytes).text, host->pid);
}
