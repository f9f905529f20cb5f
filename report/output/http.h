/* One HTTP POST, through libcurl. Only http and https are spoken, and redirects are not followed,
 * so a secret goes to the named server alone. No message holds a URL's credentials or query. */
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
    bool (*cancelled)(void); /* polled at least once a second; may be NULL */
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

/* Fails unless `url` is a well-formed http or https URL. */
bool http_check_url(const char *url, struct error *error);

/* Fails if `value` cannot stand in a header. The message names `what`, and never the value. */
bool http_check_header(const char *what, const char *value, struct error *error);

/* For a URL that passed the check. */
bool http_url_has_credentials(const char *url);
bool http_url_is_loopback(const char *url);

/* The caller frees the results of these three. */

/* The URL without its credentials, query and fragment: safe to print. */
char *http_printable_url(const char *url);

/* Adds `path` to the URL's path, unless that ends with it already, and then `query`: names and
 * values in turn, unescaped, up to a NULL name. A NULL value is left out. `query` may be NULL. */
char *http_url_with(const char *url, const char *path, const char *const *query);

/* The start of a reply's body as one printable line, with `secret` (or NULL) blanked out. */
char *http_reply_excerpt(const struct http_reply *reply, const char *secret);

#endif
