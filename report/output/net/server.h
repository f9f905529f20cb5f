/* A small read-only HTTP server. It knows nothing of files: it sends what `answer` writes. */
#ifndef OUTPUT_SERVER_H
#define OUTPUT_SERVER_H

#include "report/base/error.h"

#include <stdio.h>

struct server_request {
    const char *path;
    struct MHD_Connection *connection;
};

struct server_reply {
    unsigned status;          /* starts as 200 */
    const char *content_type; /* starts as plain text */
    FILE *body;
    const char *known_tags; /* the client's, or NULL */
    const char *entity_tag; /* or NULL */
    bool refreshes;         /* a browser is to ask again in a moment */
};

struct server_options {
    const char *listen; /* HOST:PORT; without a host it is loopback, and port 0 is any free one */
    const char *const *allowed_hosts;
    size_t allowed_host_count;
    /* Called for GET and HEAD, on the server's one thread. */
    void (*answer)(void *context, const struct server_request *request, struct server_reply *reply);
    void *context;
};

struct server;

/* Takes the port, but answers nothing yet. The options must outlive it. NULL after a failure. */
struct server *server_open(const struct server_options *options, struct error *error);

/* With the real port. */
const char *server_url(const struct server *server);
bool server_is_loopback(const struct server *server);

bool server_start(struct server *server, struct error *error);

/* Waits for the request that is being answered. */
void server_close(struct server *server);

/* Whether the client has the reply's entity tag, and will only be told that nothing has changed. */
bool server_client_has(const struct server_reply *reply);

/* A value from the URL's query, or NULL. */
const char *server_parameter(const struct server_request *request, const char *name);

#endif
