/* The client library is optional, so it is loaded on demand. */
#include "report/symbols/debuginfod.h"

#include "report/base/progress.h"

#include <dlfcn.h>
#include <stdlib.h>
#include <unistd.h>

typedef int progress_callback(void *client, long done, long total);

/* The total is 0 or less while it is unknown. A result other than 0 would end the download. */
static int show_progress(void *client, long done, long total)
{
    (void)client;
    progress_at(done, total > 0 ? total : 0);
    return 0;
}

static void start(struct debuginfod *debuginfod)
{
    debuginfod->started = true;
    const char *urls = getenv("DEBUGINFOD_URLS");
    if (!urls || !urls[0])
        return;
    void *library = dlopen("libdebuginfod.so.1", RTLD_NOW | RTLD_NODELETE);
    debuginfod->lacks_library = !library;
    if (!library)
        return;
    void *(*begin)(void) = dlsym(library, "debuginfod_begin");
    debuginfod->find[ARTIFACT_DEBUGINFO] = dlsym(library, "debuginfod_find_debuginfo");
    debuginfod->find[ARTIFACT_EXECUTABLE] = dlsym(library, "debuginfod_find_executable");
    debuginfod->end = dlsym(library, "debuginfod_end");
    if (begin && debuginfod->find[ARTIFACT_DEBUGINFO] && debuginfod->find[ARTIFACT_EXECUTABLE] &&
        debuginfod->end)
        debuginfod->client = begin();
    void (*set_progress)(void *, progress_callback *) = dlsym(library, "debuginfod_set_progressfn");
    /* That variable asks for the library's own display. */
    if (debuginfod->client && set_progress && !getenv("DEBUGINFOD_PROGRESS"))
        set_progress(debuginfod->client, show_progress);
    dlclose(library);
}

char *debuginfod_fetch(struct debuginfod *debuginfod, enum artifact kind, const char *build_id)
{
    PROGRESS("Downloading symbols");
    if (!debuginfod->started)
        start(debuginfod);
    if (!debuginfod->client)
        return NULL;
    /* A size of 0 says that the id is in hex. */
    char *path = NULL;
    int fd = debuginfod->find[kind](debuginfod->client, (const unsigned char *)build_id, 0, &path);
    if (fd < 0)
        return NULL;
    close(fd);
    return path;
}

void debuginfod_free(struct debuginfod *debuginfod)
{
    if (debuginfod->client)
        debuginfod->end(debuginfod->client);
    *debuginfod = (struct debuginfod){0};
}
