/* The client library is optional, so it is loaded on demand. */
#include "report/symbols/debuginfod.h"

#include <dlfcn.h>
#include <stdlib.h>
#include <unistd.h>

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
