#include "report/output/http.h"

#include "report/base/endpoint.h"
#include "report/base/memory.h"

#include <curl/curl.h>
#include <stdlib.h>
#include <string.h>

enum {
    DEFAULT_TIMEOUT_SECONDS = 30,
    CONNECT_TIMEOUT_SECONDS = 10,
    DEFAULT_REPLY_LIMIT = 1 << 20,
    EXCERPT_LIMIT = 400,
};

/* Returns "" for a part that the URL lacks. The caller frees it. */
static char *url_part(CURLU *parsed, CURLUPart part)
{
    char *text = NULL;
    curl_url_get(parsed, part, &text, 0);
    char *copy = xstrdup(text ? text : "");
    curl_free(text);
    return copy;
}

/* Returns NULL for anything but an http or https URL. */
static CURLU *parse_url(const char *url)
{
    if (strncasecmp(url, "http://", 7) != 0 && strncasecmp(url, "https://", 8) != 0)
        return NULL;
    CURLU *parsed = curl_url();
    if (parsed && curl_url_set(parsed, CURLUPART_URL, url, 0) == CURLUE_OK)
        return parsed;
    curl_url_cleanup(parsed);
    return NULL;
}

static char *part_of(const char *url, CURLUPart part)
{
    CURLU *parsed = parse_url(url);
    char *text = url_part(parsed, part);
    curl_url_cleanup(parsed);
    return text;
}

bool http_check_url(const char *url, struct error *error)
{
    CURLU *parsed = parse_url(url);
    if (!parsed) /* Not quoted: there is no telling which part of it is a password. */
        return fail_with_hint(error, "Write it as http://HOST:PORT or https://HOST/PATH.",
                              "the server's address is not an http or https URL");
    curl_url_cleanup(parsed);
    return true;
}

bool http_check_header(const char *what, const char *value, struct error *error)
{
    for (const unsigned char *at = (const unsigned char *)value; at && *at; at++)
        if (*at < ' ' || *at == 0x7f)
            return fail(error, "%s holds a line break or another control character", what);
    return true;
}

bool http_url_has_credentials(const char *url)
{
    char *user = part_of(url, CURLUPART_USER), *password = part_of(url, CURLUPART_PASSWORD);
    bool has = *user || *password;
    free(user);
    free(password);
    return has;
}

bool http_url_is_loopback(const char *url)
{
    char *host = part_of(url, CURLUPART_HOST);
    struct endpoint endpoint;
    bool is = endpoint_parse(host, &endpoint) && host_is_loopback(endpoint.host);
    free(host);
    return is;
}

char *http_printable_url(const char *url)
{
    static const CURLUPart hidden[] = {CURLUPART_USER, CURLUPART_PASSWORD, CURLUPART_OPTIONS,
                                       CURLUPART_QUERY, CURLUPART_FRAGMENT};
    CURLU *parsed = parse_url(url);
    if (!parsed)
        return xstrdup("the server");
    for (size_t i = 0; i < COUNT_OF(hidden); i++)
        curl_url_set(parsed, hidden[i], NULL, 0);
    char *text = url_part(parsed, CURLUPART_URL);
    curl_url_cleanup(parsed);
    return text;
}

static void extend_path(CURLU *parsed, const char *ending)
{
    char *path = url_part(parsed, CURLUPART_PATH);
    size_t size = strlen(path), ending_size = strlen(ending);
    while (size > 0 && path[size - 1] == '/')
        path[--size] = '\0';
    bool there = size >= ending_size && strcmp(path + size - ending_size, ending) == 0;
    char *extended = xasprintf("%s%s", path, there ? "" : ending);
    curl_url_set(parsed, CURLUPART_PATH, extended, 0);
    free(extended);
    free(path);
}

char *http_url_with(const char *url, const char *path, const char *const *query)
{
    CURLU *parsed = parse_url(url);
    if (!parsed)
        return xstrdup(url);
    extend_path(parsed, path);
    for (; query && query[0]; query += 2) {
        if (!query[1])
            continue;
        char *pair = xasprintf("%s=%s", query[0], query[1]);
        curl_url_set(parsed, CURLUPART_QUERY, pair, CURLU_APPENDQUERY | CURLU_URLENCODE);
        free(pair);
    }
    char *text = url_part(parsed, CURLUPART_URL);
    curl_url_cleanup(parsed);
    return text;
}

char *http_reply_excerpt(const struct http_reply *reply, const char *secret)
{
    char *text = xstrdup(reply->body ? reply->body : "");
    if (secret && *secret)
        for (char *at = text; (at = strstr(at, secret)); at += strlen(secret))
            memset(at, '*', strlen(secret));

    size_t size = 0;
    for (const char *at = text; *at && size < EXCERPT_LIMIT; at++) {
        if (*at > ' ' && *at < 0x7f)
            text[size++] = *at;
        else if (size > 0 && text[size - 1] != ' ')
            text[size++] = ' ';
    }
    text[size - (size > 0 && text[size - 1] == ' ')] = '\0';
    return text;
}

struct exchange {
    const struct http_request *request;
    struct http_reply *reply;
};

static size_t receive(char *bytes, size_t unit, size_t count, void *context)
{
    struct exchange *exchange = context;
    struct http_reply *reply = exchange->reply;
    size_t room = (exchange->request->reply_limit ?: DEFAULT_REPLY_LIMIT) - reply->size;
    reply->cut = unit * count > room;
    size_t size = reply->cut ? room : unit * count;
    reply->body = xreallocarray(reply->body, reply->size + size + 1, 1);
    memcpy(reply->body + reply->size, bytes, size);
    reply->size += size;
    reply->body[reply->size] = '\0';
    return size;
}

static int poll_cancelled(void *context, curl_off_t to_receive, curl_off_t received,
                          curl_off_t to_send, curl_off_t sent)
{
    (void)to_receive, (void)received, (void)to_send, (void)sent;
    const struct exchange *exchange = context;
    return exchange->request->cancelled && exchange->request->cancelled();
}

static struct curl_slist *header_list(const struct http_request *request)
{
    /* Otherwise libcurl holds a large body back until the server agrees to it. */
    struct curl_slist *list = curl_slist_append(NULL, "Expect:");
    for (size_t i = 0; i < request->header_count; i++) {
        if (!request->headers[i].value)
            continue;
        char *line = xasprintf("%s: %s", request->headers[i].name, request->headers[i].value);
        list = curl_slist_append(list, line);
        free(line);
    }
    return list;
}

static void configure(CURL *curl, struct exchange *exchange)
{
    const struct http_request *request = exchange->request;
    double timeout = request->timeout > 0 ? request->timeout : DEFAULT_TIMEOUT_SECONDS;
    curl_easy_setopt(curl, CURLOPT_URL, request->url);
    curl_easy_setopt(curl, CURLOPT_USERAGENT, "heapprof/" HEAPPROF_VERSION);
    curl_easy_setopt(curl, CURLOPT_TIMEOUT_MS, (long)(timeout * 1000));
    curl_easy_setopt(curl, CURLOPT_CONNECTTIMEOUT, (long)CONNECT_TIMEOUT_SECONDS);
    curl_easy_setopt(curl, CURLOPT_POSTFIELDSIZE_LARGE, (curl_off_t)request->body_size);
    curl_easy_setopt(curl, CURLOPT_POSTFIELDS, request->body ? request->body : "");
    curl_easy_setopt(curl, CURLOPT_WRITEFUNCTION, receive);
    curl_easy_setopt(curl, CURLOPT_WRITEDATA, exchange);
    curl_easy_setopt(curl, CURLOPT_XFERINFOFUNCTION, poll_cancelled);
    curl_easy_setopt(curl, CURLOPT_XFERINFODATA, exchange);
    curl_easy_setopt(curl, CURLOPT_NOPROGRESS, 0L);
    if (request->user || request->password) {
        curl_easy_setopt(curl, CURLOPT_USERNAME, request->user ? request->user : "");
        curl_easy_setopt(curl, CURLOPT_PASSWORD, request->password ? request->password : "");
    }
    /* To a proxy, "localhost" is another machine. */
    if (http_url_is_loopback(request->url))
        curl_easy_setopt(curl, CURLOPT_NOPROXY, "*");
    /* The curl program reads these for a private authority, but the library does not. */
    const char *authorities = getenv("CURL_CA_BUNDLE") ?: getenv("SSL_CERT_FILE");
    if (authorities && *authorities)
        curl_easy_setopt(curl, CURLOPT_CAINFO, authorities);
}

static CURLcode perform(CURL *curl, struct exchange *exchange)
{
    struct curl_slist *headers = header_list(exchange->request);
    configure(curl, exchange);
    curl_easy_setopt(curl, CURLOPT_HTTPHEADER, headers);
    CURLcode code = curl_easy_perform(curl);
    curl_slist_free_all(headers);

    curl_off_t retry_after = 0;
    curl_easy_getinfo(curl, CURLINFO_RESPONSE_CODE, &exchange->reply->status);
    curl_easy_getinfo(curl, CURLINFO_RETRY_AFTER, &retry_after);
    exchange->reply->retry_after = (double)retry_after;
    return code == CURLE_WRITE_ERROR && exchange->reply->cut ? CURLE_OK : code;
}

bool http_post(const struct http_request *request, struct http_reply *reply, struct error *error)
{
    *reply = (struct http_reply){0};
    if (!http_check_url(request->url, error))
        return false;
    for (size_t i = 0; i < request->header_count; i++)
        if (!http_check_header(request->headers[i].name, request->headers[i].value, error))
            return false;

    reply->body = xstrdup("");
    CURL *curl = curl_easy_init();
    CURLcode code = curl ? perform(curl, &(struct exchange){request, reply}) : CURLE_FAILED_INIT;
    curl_easy_cleanup(curl);
    if (code == CURLE_OK)
        return true;

    free(reply->body);
    *reply = (struct http_reply){0};
    char *url = http_printable_url(request->url);
    error_set(error, "%s: %s", url, curl_easy_strerror(code));
    free(url);
    return false;
}
