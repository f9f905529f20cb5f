/* Posts to a server with the user's credentials, tries again while that may help, and says what the
 * answer means. */
#ifndef OUTPUT_PUSH_DELIVERY_H
#define OUTPUT_PUSH_DELIVERY_H

#include "report/output/push/sink.h"

struct delivery {
    const char *url;
    const char *content_type;
    const char *token_scheme;   /* what the Authorization header has before a token */
    const char *not_found_hint; /* for status 404 */
    const void *body;
    size_t size;

    /* Whether the text of a 422 finds fault with the body. NULL if it always does. */
    bool (*blames_body)(const char *reply);
};

/* Checks the address and the credentials, without contacting the server. */
bool delivery_check(const struct push_settings *settings, struct error *error);

/* Returns false if it was cancelled. */
bool delivery_wait(const struct push_settings *settings, double seconds);

enum push_result deliver(const struct push_settings *settings, const struct delivery *delivery,
                         struct error *error);

#endif
