#include "preload/track/commitments.h"

#include "format/text.h"
#include "preload/base/compiler.h"
#include "preload/base/sys.h"
#include "preload/host/errand.h"

enum { KIB = 1024, SHORT_TEXT = 128, MEMINFO_TEXT = 1536 };

bool overcommit_is_strict(void)
{
    static char mode[2];
    static bool was_read;
    if (!__atomic_exchange_n(&was_read, true, __ATOMIC_RELAXED))
        read_excerpt("/proc/sys/vm/overcommit_memory", mode, sizeof mode);
    return mode[0] == '2';
}

static uint64_t next_number(const char **text)
{
    *text += strcspn(*text, "0123456789");
    return scan_number(text);
}

static NOINLINE void read_machine(struct commitments *commitments)
{
    char text[MEMINFO_TEXT];
    read_excerpt("/proc/meminfo", text, sizeof text);
    const char *limit = strstr(text, "CommitLimit:"), *used = strstr(text, "Committed_AS:");
    commitments->commit_limit = limit ? next_number(&limit) * KIB : 0;
    commitments->committed = used ? next_number(&used) * KIB : 0;
}

struct commitments commitments_read(void)
{
    enum { SIZE = 0, DATA = 5, FIELDS };
    char text[SHORT_TEXT];
    read_excerpt("/proc/thread-self/statm", text, sizeof text);
    uint64_t bytes[FIELDS];
    const char *rest = text;
    for (int i = 0; i < FIELDS; i++)
        bytes[i] = next_number(&rest) * sys_page_size();
    struct commitments commitments = {.address_space = bytes[SIZE], .data = bytes[DATA]};
    if (overcommit_is_strict())
        read_machine(&commitments);
    return commitments;
}
