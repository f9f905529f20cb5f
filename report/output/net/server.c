#include "report/output/net/server.h"

#include "report/base/array.h"
#include "report/base/endpoint.h"
#include "report/base/memory.h"
#include "report/base/memstream.h"

#include <errno.h>
#include <limits.h>
#include <microhttpd.h>
#include <stdlib.h>
#include <string.h>
#include <sys/param.h>
#include <sys/resource.h>
#include <unistd.h>

enum { MOST_CONNECTIONS = 512, IDLE_SECONDS = 120, THREAD_STACK_SIZE = 8 << 20 };

struct server {
    const struct server_options *options;
    struct endpoint asked;
    char own_name[HOST_NAME_MAX + 1];
    bool loopback;
    char *url;
    int listener;
    struct MHD_Daemon *daemon;
    ARRAY(struct MHD_Connection *) connections; /* the oldest first */
    size_t most_connections;
};

static int listen_at(const struct addrinfo *address)
{
    int listener = socket(address->ai_family, SOCK_STREAM | SOCK_CLOEXEC | SOCK_NONBLOCK, 0);
    if (listener < 0)
        return -1;
    setsockopt(listener, SOL_SOCKET, SO_REUSEADDR, &(int){1}, sizeof(int));
    if (bind(listener, address->ai_addr, address->ai_addrlen) == 0 &&
        listen(listener, SOMAXCONN) == 0)
        return listener;
    int cause = errno;
    close(listener);
    errno = cause;
    return -1;
}

static bool take_port(struct server *server, struct error *error)
{
    const char *text = server->options->listen;
    struct endpoint *asked = &server->asked;
    char *whole = xasprintf("%s%s", text[strspn(text, "0123456789")] ? "" : ":", text);
    bool parsed = endpoint_parse(whole, asked) && *asked->port;
    free(whole);
    if (!parsed)
        return fail_with_hint(error, "For example: --listen 127.0.0.1:6060",
                              "--listen: '%s' is not HOST:PORT", text);
    /* "localhost" may stand for ::1 first, where a client that says 127.0.0.1 finds nothing. */
    if (!*asked->host || strcasecmp(asked->host, "localhost") == 0)
        snprintf(asked->host, sizeof asked->host, "127.0.0.1");

    struct addrinfo *addresses;
    if (!endpoint_resolve(asked, SOCK_STREAM, &addresses, error))
        return false;
    server->listener = listen_at(addresses);
    int cause = errno;
    freeaddrinfo(addresses);
    return server->listener >= 0 ||
           fail_with_hint(error, "Choose another with --listen HOST:PORT. Port 0 is any free one.",
                          "cannot listen on %s: %s", text, strerror(cause));
}

static void name_address(struct server *server)
{
    struct sockaddr_storage address = {0};
    socklen_t size = sizeof address;
    struct endpoint bound = server->asked;
    getsockname(server->listener, (struct sockaddr *)&address, &size);
    getnameinfo((struct sockaddr *)&address, size, bound.host, sizeof bound.host, bound.port,
                sizeof bound.port, NI_NUMERICHOST | NI_NUMERICSERV);
    server->loopback = host_is_loopback(bound.host);
    server->url = strchr(bound.host, ':') ? xasprintf("http://[%s]:%s/", bound.host, bound.port)
                                          : xasprintf("http://%s:%s/", bound.host, bound.port);
}

struct server *server_open(const struct server_options *options, struct error *error)
{
    struct server *server = xcalloc(1, sizeof *server);
    server->options = options;
    if (!take_port(server, error)) {
        free(server);
        return NULL;
    }
    name_address(server);
    gethostname(server->own_name, sizeof server->own_name - 1);
    return server;
}

const char *server_url(const struct server *server)
{
    return server->url;
}

bool server_is_loopback(const struct server *server)
{
    return server->loopback;
}

/* Any web site can point a name of its own at this address, and then read the answers from the
 * user's browser. So a name must be a known one. A number cannot be pointed anywhere. */
static bool is_allowed_host(const struct server *server, const char *header)
{
    struct endpoint named;
    if (!header || !endpoint_parse(header, &named))
        return false;
    for (size_t i = 0; i < server->options->allowed_host_count; i++) {
        struct endpoint allowed; /* as in the header, a port is passed over */
        const char *text = server->options->allowed_hosts[i];
        if (strcasecmp(named.host, endpoint_parse(text, &allowed) ? allowed.host : text) == 0)
            return true;
    }
    if (host_is_loopback(named.host) || strcasecmp(named.host, server->asked.host) == 0)
        return true;
    return !server->loopback &&
           (host_is_numeric(named.host) || strcasecmp(named.host, server->own_name) == 0);
}

static void decide(const struct server *server, const struct server_request *request,
                   const char *method, struct server_reply *reply)
{
    const char *host = MHD_lookup_connection_value(request->connection, MHD_HEADER_KIND, "Host");
    if (!is_allowed_host(server, host)) {
        reply->status = MHD_HTTP_FORBIDDEN;
        fputs("This host name is not allowed. Add it with heapprof serve --allow-host NAME.\n",
              reply->body);
    } else if (strcmp(method, "GET") != 0 && strcmp(method, "HEAD") != 0) {
        reply->status = MHD_HTTP_METHOD_NOT_ALLOWED;
        fputs("Only GET and HEAD are answered.\n", reply->body);
    } else {
        server->options->answer(server->options->context, request, reply);
    }
}

/* Answers at the first call, when only the headers have come. libmicrohttpd then discards any body
 * and closes the connection, so a client that has been served holds none of them. */
static enum MHD_Result handle(void *context, struct MHD_Connection *connection, const char *path,
                              const char *method, const char *version, const char *upload,
                              size_t *upload_size, void **state)
{
    (void)version, (void)upload, (void)upload_size, (void)state;
    char *body;
    size_t size;
    struct server_reply reply = {.status = MHD_HTTP_OK,
                                 .content_type = "text/plain; charset=utf-8",
                                 .body = xopen_memstream(&body, &size)};
    reply.known_tags = MHD_lookup_connection_value(connection, MHD_HEADER_KIND, "If-None-Match");
    decide(context, &(struct server_request){path, connection}, method, &reply);
    fclose(reply.body);
    if (server_client_has(&reply))
        reply.status = MHD_HTTP_NOT_MODIFIED;

    struct MHD_Response *response =
        MHD_create_response_from_buffer(size, body, MHD_RESPMEM_MUST_FREE);
    if (!response) {
        free(body);
        return MHD_NO;
    }
    MHD_add_response_header(response, "Content-Type", reply.content_type);
    MHD_add_response_header(response, "Allow", "GET, HEAD");
    MHD_add_response_header(response, "Cache-Control", "no-store");
    MHD_add_response_header(response, "X-Content-Type-Options", "nosniff");
    MHD_add_response_header(response, "Cross-Origin-Resource-Policy", "same-origin");
    if (reply.entity_tag)
        MHD_add_response_header(response, "ETag", reply.entity_tag);
    if (reply.refreshes)
        MHD_add_response_header(response, "Refresh", "2");
    /* Go's pprof shows the text of an error only if it has this header. */
    if (reply.status >= MHD_HTTP_BAD_REQUEST)
        MHD_add_response_header(response, "X-Go-Pprof", "1");
    enum MHD_Result result = MHD_queue_response(connection, reply.status, response);
    MHD_destroy_response(response);
    return result;
}

/* Clients that connect and then neither ask nor read would take up every place. So each newcomer
 * beyond the limit ends the oldest connection. */
static void count_connection(void *context, struct MHD_Connection *connection, void **state,
                             enum MHD_ConnectionNotificationCode event)
{
    (void)state;
    struct server *server = context;
    struct MHD_Connection *leaving = connection;
    if (event == MHD_CONNECTION_NOTIFY_STARTED) {
        array_push(&server->connections, connection);
        if (server->connections.count <= server->most_connections)
            return;
        leaving = server->connections.items[0];
        shutdown(MHD_get_connection_info(leaving, MHD_CONNECTION_INFO_CONNECTION_FD)->connect_fd,
                 SHUT_RDWR);
    }
    size_t kept = 0;
    array_each(other, &server->connections) {
        if (*other != leaving)
            server->connections.items[kept++] = *other;
    }
    server->connections.count = kept;
}

bool server_start(struct server *server, struct error *error)
{
    /* As many again may be closing, and half of the descriptors are left for the inputs. */
    struct rlimit descriptors = {.rlim_cur = RLIM_INFINITY};
    getrlimit(RLIMIT_NOFILE, &descriptors);
    server->most_connections = MIN(MOST_CONNECTIONS, descriptors.rlim_cur / 4);
    struct MHD_OptionItem options[] = {
        {MHD_OPTION_LISTEN_SOCKET, server->listener, NULL},
        {MHD_OPTION_CONNECTION_LIMIT, 2 * (intptr_t)server->most_connections, NULL},
        {MHD_OPTION_NOTIFY_CONNECTION, (intptr_t)count_connection, server},
        {MHD_OPTION_CONNECTION_TIMEOUT, IDLE_SECONDS, NULL},
        {MHD_OPTION_THREAD_STACK_SIZE, THREAD_STACK_SIZE, NULL},
        {MHD_OPTION_END, 0, NULL},
    };
    server->daemon = MHD_start_daemon(MHD_USE_AUTO_INTERNAL_THREAD, 0, NULL, NULL, handle, server,
                                      MHD_OPTION_ARRAY, options, MHD_OPTION_END);
    return server->daemon || fail(error, "cannot serve %s: %s", server->url, strerror(errno));
}

void server_close(struct server *server)
{
    if (!server)
        return;
    if (server->daemon)
        MHD_stop_daemon(server->daemon);
    else
        close(server->listener);
    array_free(&server->connections);
    free(server->url);
    free(server);
}

/* A proxy that compresses puts W/ before a tag. */
bool server_client_has(const struct server_reply *reply)
{
    return reply->known_tags && reply->entity_tag && strstr(reply->known_tags, reply->entity_tag);
}

const char *server_parameter(const struct server_request *request, const char *name)
{
    return MHD_lookup_connection_value(request->connection, MHD_GET_ARGUMENT_KIND, name);
}
