/* The address of an http or https server, read and built with libcurl's parser. */
#ifndef OUTPUT_URL_H
#define OUTPUT_URL_H

#include "report/base/error.h"

/* Fails unless `url` is a well-formed http or https URL. The message does not quote it. */
bool url_check(const char *url, struct error *error);

/* For a URL that passed the check. */
bool url_has_credentials(const char *url);
bool url_is_loopback(const char *url);

/* The URL without its credentials, query and fragment: safe to print. The caller frees it. */
char *url_printable(const char *url);

/* Adds `path` to the URL's path, unless that ends with it already, and then `query`: names and
 * values in turn, unescaped, up to a NULL name. A NULL value is left out. `query` may be NULL. The
 * caller frees the result. */
char *url_with(const char *url, const char *path, const char *const *query);

/* Must come before any other call of libcurl. The functions above see to that themselves. */
void start_libcurl(void);

#endif
