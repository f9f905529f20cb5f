/* Downloads by build id, from the servers in DEBUGINFOD_URLS and from no others. */
#ifndef SYMBOLS_DEBUGINFOD_H
#define SYMBOLS_DEBUGINFOD_H

#include <stdbool.h>

enum download_kind { DOWNLOAD_DEBUG_FILE, DOWNLOAD_BINARY };

/* All zeros is one that has not been used yet. */
struct downloader {
    bool started;
    bool lacks_library; /* servers are set, but libdebuginfod is not installed */
    void *client;
    int (*find[2])(void *client, const unsigned char *build_id, int size, char **path);
    void (*end)(void *client);
};

/* Returns the path of the file in the client's cache, or NULL. The caller frees it. */
char *download(struct downloader *downloader, enum download_kind kind, const char *build_id);

void downloader_free(struct downloader *downloader);

#endif
