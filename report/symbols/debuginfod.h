/* Downloads by build id, from the servers in DEBUGINFOD_URLS and from no others. */
#ifndef SYMBOLS_DEBUGINFOD_H
#define SYMBOLS_DEBUGINFOD_H

#include <stdbool.h>

enum artifact { ARTIFACT_DEBUGINFO, ARTIFACT_EXECUTABLE };

/* All zeros is one that has not been used yet. */
struct debuginfod {
    bool started;
    bool lacks_library; /* servers are set, but libdebuginfod is not installed */
    void *client;
    int (*find[2])(void *client, const unsigned char *build_id, int size, char **path);
    void (*end)(void *client);
};

/* Returns the path of the file in the client's cache, or NULL. The caller frees it. */
char *debuginfod_fetch(struct debuginfod *debuginfod, enum artifact kind, const char *build_id);

void debuginfod_free(struct debuginfod *debuginfod);

#endif
