/* HOST:PORT as people write it, with an IPv6 address in brackets. */
#ifndef BASE_ENDPOINT_H
#define BASE_ENDPOINT_H

#include "report/base/error.h"

#include <netdb.h>

struct endpoint {
    char host[256]; /* without brackets; may be "" */
    char port[6];   /* digits, up to 65535; may be "" */
};

bool endpoint_parse(const char *text, struct endpoint *endpoint);

/* `type` is SOCK_STREAM or SOCK_DGRAM. The caller frees the list with freeaddrinfo(). */
bool endpoint_resolve(const struct endpoint *endpoint, int type, struct addrinfo **addresses,
                      struct error *error);

/* Whether a host, without brackets, is written as an IP address, and whether it surely means this
 * machine. Neither looks a name up. */
bool host_is_numeric(const char *host);
bool host_is_loopback(const char *host);

#endif
