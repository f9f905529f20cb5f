#include "report/base/endpoint.h"

#include <arpa/inet.h>
#include <stdint.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

bool endpoint_parse(const char *text, struct endpoint *endpoint)
{
    bool bracketed = *text == '[';
    const char *host = text + bracketed;
    size_t host_size = strcspn(host, bracketed ? "]" : ":/@ ");
    if (bracketed && host[host_size] != ']')
        return false;
    const char *rest = host + host_size + bracketed;
    if (*rest && (*rest != ':' || !rest[1]))
        return false;
    const char *port = *rest ? rest + 1 : "";
    if (host_size >= sizeof endpoint->host || strlen(port) >= sizeof endpoint->port ||
        port[strspn(port, "0123456789")] || strtol(port, NULL, 10) > UINT16_MAX)
        return false;
    snprintf(endpoint->host, sizeof endpoint->host, "%.*s", (int)host_size, host);
    snprintf(endpoint->port, sizeof endpoint->port, "%s", port);
    return true;
}

bool endpoint_resolve(const struct endpoint *endpoint, int type, struct addrinfo **addresses,
                      struct error *error)
{
    struct addrinfo wanted = {.ai_socktype = type, .ai_flags = AI_NUMERICSERV};
    int status = getaddrinfo(endpoint->host, endpoint->port, &wanted, addresses);
    return status == 0 || fail(error, "%s: %s", endpoint->host, gai_strerror(status));
}

bool host_is_numeric(const char *host)
{
    struct in6_addr address;
    return inet_pton(AF_INET, host, &address) == 1 || inet_pton(AF_INET6, host, &address) == 1;
}

bool host_is_loopback(const char *host)
{
    struct in6_addr address;
    if (inet_pton(AF_INET, host, &address) == 1)
        return address.s6_addr[0] == IN_LOOPBACKNET;
    if (inet_pton(AF_INET6, host, &address) == 1)
        return IN6_IS_ADDR_LOOPBACK(&address);
    return strcasecmp(host, "localhost") == 0;
}
