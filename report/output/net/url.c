#include "report/output/net/url.h"

#include "report/base/endpoint.h"
#include "report/base/memory.h"
#include "report/base/text.h"

#include <curl/curl.h>
#include <stdlib.h>

void start_libcurl(void)
{
    static bool started;
    if (!started && curl_global_init(CURL_GLOBAL_DEFAULT) == CURLE_OK) {
        started = true;
        atexit(curl_global_cleanup);
    }
}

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
    start_libcurl();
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

bool url_check(const char *url, struct error *error)
{
    CURLU *parsed = parse_url(url);
    if (!parsed) /* Not quoted: there is no telling which part of it is a password. */
        return fail_with_hint(error, "Write it as http://HOST:PORT or https://HOST/PATH.",
                              "the server's address is not an http or https URL");
    curl_url_cleanup(parsed);
    return true;
}

bool url_has_credentials(const char *url)
{
    char *user = part_of(url, CURLUPART_USER), *password = part_of(url, CURLUPART_PASSWORD);
    bool has = *user || *password;
    free(user);
    free(password);
    return has;
}

bool url_is_loopback(const char *url)
{
    char *host = part_of(url, CURLUPART_HOST);
    struct endpoint endpoint;
    bool is = endpoint_parse(host, &endpoint) && host_is_loopback(endpoint.host);
    free(host);
    return is;
}

char *url_printable(const char *url)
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
    for (size_t size = strlen(path); size > 0 && path[size - 1] == '/'; size--)
        path[size - 1] = '\0';
    char *extended = xasprintf("%s%s", path, ends_with(path, ending) ? "" : ending);
    curl_url_set(parsed, CURLUPART_PATH, extended, 0);
    free(extended);
    free(path);
}

char *url_with(const char *url, const char *path, const char *const *query)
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
