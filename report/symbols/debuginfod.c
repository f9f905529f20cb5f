/* The client library is optional, so it is loaded on demand. */
#include "report/symbols/debuginfod.h"

#include "report/base/terminal.h"

#include <dlfcn.h>
#include <stdlib.h>
#include <unistd.h>

typedef int progress_callback(void *client, long done, long total);

/* The total is 0 or less while it is unknown. A result other than 0 would end the download. */
static int show_progress(void *client, long done, long total)
{
    (void)client;
    progress_show("Downloading symbols", done, total > 0 ? total : 0);
    return 0;
}

static void start(struct downloader *downloader)
{
    downloader->started = true;
    const char *urls = getenv("DEBUGINFOD_URLS");
    if (!urls || !urls[0])
        return;
    void *library = dlopen("libdebuginfod.so.1", RTLD_NOW | RTLD_NODELETE);
    downloader->lacks_library = !library;
    if (!library)
        return;
    void *(*begin)(void) = dlsym(library, "debuginfod_begin");
    downloader->find[DOWNLOAD_DEBUG_FILE] = dlsym(library, "debuginfod_find_debuginfo");
    downloader->find[DOWNLOAD_BINARY] = dlsym(library, "debuginfod_find_executable");
    downloader->end = dlsym(library, "debuginfod_end");
    if (begin && downloader->find[DOWNLOAD_DEBUG_FILE] && downloader->find[DOWNLOAD_BINARY] &&
        downloader->end)
        downloader->client = begin();
    void (*set_progress)(void *, progress_callback *) = dlsym(library, "debuginfod_set_progressfn");
    /* That variable asks for the library's own display. */
    if (downloader->client && set_progress && !getenv("DEBUGINFOD_PROGRESS"))
        set_progress(downloader->client, show_progress);
    dlclose(library);
}

char *download(struct downloader *downloader, enum download_kind kind, const char *build_id)
{
    if (!downloader->started)
        start(downloader);
    if (!downloader->client)
        return NULL;
    /* A size of 0 says that the id is in hex. */
    char *path = NULL;
    int fd = downloader->find[kind](downloader->client, (const unsigned char *)build_id, 0, &path);
    if (fd < 0)
        return NULL;
    close(fd);
    return path;
}

void downloader_free(struct downloader *downloader)
{
    if (downloader->client)
        downloader->end(downloader->client);
    *downloader = (struct downloader){0};
}
