/* The one interface to every kind of server that recordings are pushed to. Work goes in rounds: in
 * each, a sink is shown the processes one at a time, and sends what it has not sent yet. */
#ifndef OUTPUT_PUSH_SINK_H
#define OUTPUT_PUSH_SINK_H

#include "report/profile/view.h"

enum push_result {
    PUSH_SENT,
    PUSH_NOTHING_NEW,
    PUSH_LEFT_OUT, /* by the selectors */
    /* The rest set the error. */
    PUSH_UNREADABLE,
    PUSH_BUSY,        /* another heapprof is sending the same */
    PUSH_UNAVAILABLE, /* the server, or the disk, may take it later */
    PUSH_REFUSED,     /* the address or the credentials are wrong */
    PUSH_REJECTED,    /* the server will never take this */
};

static inline bool push_failed(enum push_result result)
{
    return result >= PUSH_UNREADABLE;
}

struct push_settings {
    const struct sink_kind *kind;
    const char *address; /* a URL, or HOST:PORT */
    const char *prefix;
    const char *service, *tenant, *database, *org, *bucket, *user; /* these may be NULL */
    const char *state_folder;
    char *password, *token;
    ARRAY(struct pair) tags;
    size_t sites;
    size_t retries;          /* of one request */
    double every;            /* seconds */
    bool again;              /* disregard what was sent before */
    bool (*cancelled)(void); /* ends a request or a wait early; may be NULL */
};

struct sink_kind {
    const char *option;

    /* Checks the settings, which must outlive the sink, and contacts no server. Returns NULL after
     * a failure. */
    void *(*open)(const struct push_settings *settings, struct error *error);

    /* The view holds one process, and its selected time is how far to send. */
    enum push_result (*send)(void *sink, const struct view *view, struct error *error);

    /* May be NULL. */
    bool (*end_round)(void *sink, struct error *error);

    void (*close)(void *sink);
};

extern const struct sink_kind pyroscope_sink, influx_sink, statsd_sink;

/* The chosen name, or else the `service` tag, or else the program. */
const char *pushed_service(const struct push_settings *settings, const struct process *process);

#endif
