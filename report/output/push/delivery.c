#include "report/output/push/delivery.h"

#include "report/base/terminal.h"
#include "report/output/net/http.h"
#include "report/output/net/url.h"

#include <math.h>
#include <unistd.h>

#define FIRST_WAIT_SECONDS 0.5
#define LONGEST_WAIT_SECONDS 30.0

enum { REPLY_LIMIT = 64 * 1024, POLL_MICROSECONDS = 50000 };

bool delivery_check(const struct push_settings *settings, struct error *error)
{
    if (!url_check(settings->address, error))
        return false;
    if (url_has_credentials(settings->address)) {
        return fail_with_hint(error,
                              "Give --auth-user NAME, and the password in HEAPPROF_PUSH_PASSWORD "
                              "or with --password-file.",
                              "the URL holds credentials, which every user of this machine can "
                              "see in a command line");
    }
    return http_check_header("--tenant", settings->tenant, error) &&
           http_check_header("--auth-user", settings->user, error) &&
           http_check_header("the password", settings->password, error) &&
           http_check_header("the token", settings->token, error);
}

static enum push_result judge(const struct push_settings *settings, const struct delivery *delivery,
                              const struct http_reply *reply, struct error *error)
{
    long status = reply->status;
    if (status / 100 == 2)
        return PUSH_SENT;
    char *url = url_printable(delivery->url);
    char *excerpt = http_reply_excerpt(reply, settings->token ?: settings->password);
    error_set(error, "%s answered %ld%s%s", url, status, *excerpt ? ": " : "", excerpt);
    free(excerpt);
    free(url);

    if (status == 408 || status == 429 || status >= 500 ||
        (status == 422 && delivery->blames_body && !delivery->blames_body(reply->body)))
        return PUSH_UNAVAILABLE;
    if (status == 400 || status == 413 || status == 422)
        return PUSH_REJECTED;
    if (status == 401 || status == 403)
        error_hint(error, "Check the user, the password or token, and the tenant.");
    else if (status / 100 == 3)
        error_hint(error, "Redirects are not followed. Give the address that it leads to.");
    else if (status == 404)
        error_hint(error, "%s", delivery->not_found_hint);
    return PUSH_REFUSED;
}

static enum push_result try_once(const struct push_settings *settings,
                                 const struct delivery *delivery, double *retry_after,
                                 struct error *error)
{
    char *authorization =
        settings->token ? xasprintf("%s %s", delivery->token_scheme, settings->token) : NULL;
    struct http_header headers[] = {
        {"Content-Type", delivery->content_type},
        {"Authorization", authorization},
        {"X-Scope-OrgID", settings->tenant},
    };
    struct http_request request = {
        .url = delivery->url,
        .user = settings->user,
        .password = settings->password,
        .headers = headers,
        .header_count = COUNT_OF(headers),
        .body = delivery->body,
        .body_size = delivery->size,
        .reply_limit = REPLY_LIMIT,
        .cancelled = settings->cancelled,
    };
    struct http_reply reply;
    enum push_result result = http_post(&request, &reply, error)
                                  ? judge(settings, delivery, &reply, error)
                                  : PUSH_UNAVAILABLE;
    *retry_after = reply.retry_after;
    free(reply.body);
    free(authorization);
    return result;
}

bool delivery_wait(const struct push_settings *settings, double seconds)
{
    for (double end = monotonic_seconds() + seconds; monotonic_seconds() < end;) {
        if (settings->cancelled && settings->cancelled())
            return false;
        usleep(POLL_MICROSECONDS);
    }
    return true;
}

enum push_result deliver(const struct push_settings *settings, const struct delivery *delivery,
                         struct error *error)
{
    for (size_t retries = 0;; retries++) {
        double asked;
        enum push_result result = try_once(settings, delivery, &asked, error);
        if (result != PUSH_UNAVAILABLE || retries >= settings->retries)
            return result;
        /* The clock's last digits spread out the hosts that one outage has brought into step. */
        double jitter = 1 + fmod(monotonic_seconds() * 1000, 1) / 4;
        double backoff = FIRST_WAIT_SECONDS * exp2(retries) * jitter;
        if (!delivery_wait(settings, fmin(fmax(asked, backoff), LONGEST_WAIT_SECONDS)))
            return result;
    }
}
