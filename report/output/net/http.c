#include "report/output/net/http.h"

#include "report/base/memory.h"
#include "report/base/terminal.h"
#include "report/output/net/url.h"

#include <curl/curl.h>
#include <stdlib.h>
#include <string.h>

enum {
    DEFAULT_TIMEOUT_SECONDS = 30,
    CONNECT_TIMEOUT_SECONDS = 10,
    DEFAULT_REPLY_LIMIT = 1 << 20,
    EXCERPT_LIMIT = 400,
};

bool http_check_header(const char *what, const char *value, struct error *error)
{
    for (const unsigned char *at = (const unsigned char *)value; at && *at; at++)
        if (*at < ' ' || *at == 0x7f)
            return fail(error, "%s holds a line break or another control character", what);
    return true;
}

void blank_out(char *text, const char *secret)
{
    for (char *at = text; secret && *secret && (at = strstr(at, secret)); at += strlen(secret))
        memset(at, '*', strlen(secret));
}

/* An echoed Authorization header holds the password in base64, where blank_out does not see it.
 * A plain word, as in "Basic Auth required", is only prose. */
static void blank_out_basic_credentials(char *text)
{
#define LOWER_CASE "abcdefghijklmnopqrstuvwxyz"
    for (char *at = text; (at = strstr(at, "Basic "));) {
        at += strlen("Basic ");
        size_t size = strspn(at, LOWER_CASE "ABCDEFGHIJKLMNOPQRSTUVWXYZ0123456789+/=\\%");
        if (size > 1 + strspn(at + (size > 0), LOWER_CASE))
            memset(at, '*', size);
    }
}

char *http_reply_excerpt(const struct http_reply *reply, const char *secret)
{
    char *text = xstrdup(reply->body ? reply->body : "");
    blank_out(text, secret);
    blank_out_basic_credentials(text);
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
    char detail[CURL_ERROR_SIZE]; /* libcurl's account of a failure */
    long system_error;            /* an errno, or 0 */
    double cancelled_at;          /* 0 until it is */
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
    /* A request that is dropped just before its reply has to be sent twice. */
    static const double GRACE_SECONDS = 1;
    struct exchange *exchange = context;
    if (!exchange->request->cancelled || !exchange->request->cancelled())
        return false;
    exchange->cancelled_at = exchange->cancelled_at ?: monotonic_seconds();
    return monotonic_seconds() > exchange->cancelled_at + GRACE_SECONDS;
}

static struct curl_slist *with_line(struct curl_slist *list, const char *line)
{
    list = curl_slist_append(list, line);
    if (!list)
        out_of_memory();
    return list;
}

static struct curl_slist *header_list(const struct http_request *request)
{
    /* Otherwise libcurl holds a large body back until the server agrees to it. */
    struct curl_slist *list = with_line(NULL, "Expect:");
    for (size_t i = 0; i < request->header_count; i++) {
        if (!request->headers[i].value)
            continue;
        char *line = xasprintf("%s: %s", request->headers[i].name, request->headers[i].value);
        list = with_line(list, line);
        free(line);
    }
    return list;
}

/* The curl program reads these variables, but the library does not. */
static const char *private_authorities(void)
{
    const char *file = getenv("CURL_CA_BUNDLE");
    if (!file || !*file)
        file = getenv("SSL_CERT_FILE");
    return file && *file ? file : NULL;
}

static void configure(CURL *curl, struct exchange *exchange)
{
    const struct http_request *request = exchange->request;
    double timeout = request->timeout > 0 ? request->timeout : DEFAULT_TIMEOUT_SECONDS;
    curl_easy_setopt(curl, CURLOPT_URL, request->url);
    curl_easy_setopt(curl, CURLOPT_ERRORBUFFER, exchange->detail);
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
    if (url_is_loopback(request->url))
        curl_easy_setopt(curl, CURLOPT_NOPROXY, "*");
    const char *authorities = private_authorities();
    if (authorities)
        curl_easy_setopt(curl, CURLOPT_CAINFO, authorities);
}

/* One handle serves all requests, because it holds the open connections. With a new one each time,
 * a round of pushes would read the certificates and shake hands again for every process. */
static CURL *handle;

static void close_handle(void)
{
    curl_easy_cleanup(handle);
}

static CURLcode perform(struct exchange *exchange)
{
    if (!handle) {
        start_libcurl();
        handle = curl_easy_init();
        if (!handle)
            return CURLE_FAILED_INIT;
        atexit(close_handle);
    }
    struct curl_slist *headers = header_list(exchange->request);
    configure(handle, exchange);
    curl_easy_setopt(handle, CURLOPT_HTTPHEADER, headers);
    CURLcode code = curl_easy_perform(handle);

    curl_off_t retry_after = 0;
    curl_easy_getinfo(handle, CURLINFO_RESPONSE_CODE, &exchange->reply->status);
    curl_easy_getinfo(handle, CURLINFO_OS_ERRNO, &exchange->system_error);
    curl_easy_getinfo(handle, CURLINFO_RETRY_AFTER, &retry_after);
    exchange->reply->retry_after = (double)retry_after;
    curl_easy_reset(handle); /* it points at the exchange and the headers */
    curl_slist_free_all(headers);
    return code == CURLE_WRITE_ERROR && exchange->reply->cut ? CURLE_OK : code;
}

/* One outage must give one message, which is then printed once. So libcurl's own account is used
 * only for TLS: in other cases it says how many milliseconds the attempt took. */
static void explain_failure(CURLcode code, const struct exchange *exchange, struct error *error)
{
    bool of_certificate =
        code == CURLE_PEER_FAILED_VERIFICATION || code == CURLE_SSL_CACERT_BADFILE;
    char *url = url_printable(exchange->request->url);
    if ((of_certificate || code == CURLE_SSL_CONNECT_ERROR) && *exchange->detail)
        error_set(error, "%s: %s", url, exchange->detail);
    else if (code == CURLE_COULDNT_CONNECT && exchange->system_error)
        error_set(error, "%s: cannot connect: %s", url, strerror((int)exchange->system_error));
    else
        error_set(error, "%s: %s", url, curl_easy_strerror(code));
    if (of_certificate)
        error_hint(error, "For a private certificate authority, name its file in CURL_CA_BUNDLE.");
    else if (code == CURLE_SSL_CONNECT_ERROR)
        error_hint(error, "If the server does not speak TLS, write http:// in place of https://.");
    free(url);
}

bool http_post(const struct http_request *request, struct http_reply *reply, struct error *error)
{
    *reply = (struct http_reply){0};
    if (!url_check(request->url, error))
        return false;
    for (size_t i = 0; i < request->header_count; i++)
        if (!http_check_header(request->headers[i].name, request->headers[i].value, error))
            return false;

    reply->body = xstrdup("");
    struct exchange exchange = {.request = request, .reply = reply};
    CURLcode code = perform(&exchange);
    if (code == CURLE_OK)
        return true;
    free(reply->body);
    *reply = (struct http_reply){0};
    explain_failure(code, &exchange, error);
    return false;
}
