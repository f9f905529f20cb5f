/* One HTTP POST, through libcurl. Only http and https are spoken, and redirects are not followed,
 * so a secret goes to the named server alone. No message holds a URL's credentials or query.
 * The connection is kept for the next request, so call it from one thread only. */
#ifndef OUTPUT_HTTP_H
#define OUTPUT_HTTP_H

#include "report/base/error.h"

#include <stddef.h>

struct http_header {
    const char *name;
    const char *value; /* NULL leaves the header out */
};

struct http_request {
    const char *url;
    const char *user, *password; /* for Basic authentication, or NULL */
    const struct http_header *headers;
    size_t header_count;
    const void *body;
    size_t body_size;
    double timeout;          /* seconds for the whole exchange; 0 is 30 */
    size_t reply_limit;      /* a longer reply is cut; 0 is 1 MiB */
    bool (*cancelled)(void); /* ends it within a few seconds; may be NULL */
};

struct http_reply {
    long status;
    char *body; /* ends with a zero; the caller frees it */
    size_t size;
    bool cut;           /* at the limit */
    double retry_after; /* seconds that the server asked for, or 0 */
};

/* Returns true if the server answered, with whatever status. After a failure there is no body. */
bool http_post(const struct http_request *request, struct http_reply *reply, struct error *error);

/* Fails if `value` cannot stand in a header. The message names `what`, and never the value. */
bool http_check_header(const char *what, const char *value, struct error *error);

/* The start of a reply's body as one printable line, with `secret` (or NULL) blanked out. The
 * caller frees it. */
char *http_reply_excerpt(const struct http_reply *reply, const char *secret);

/* Puts stars over each `secret` (or NULL) in a text, since a server may echo its request. */
void blank_out(char *text, const char *secret);

#endif
