/* The options that name a server, which `push` and `run` share. */
#ifndef COMMANDS_PUSH_OPTIONS_H
#define COMMANDS_PUSH_OPTIONS_H

#include "report/commands/command.h"
#include "report/output/push/sink.h"

#define PUSH_PASSWORD_VARIABLE "HEAPPROF_PUSH_PASSWORD"
#define PUSH_TOKEN_VARIABLE "HEAPPROF_PUSH_TOKEN"

/* Items for a list of struct option_spec. */
/* clang-format off */
#define PUSH_OPTION_SPECS                                                                          \
    {"pyroscope", 0, "URL", "send profiles to Pyroscope or Grafana Cloud"},                        \
    {"influx", 0, "URL", "send totals, top sites and vital signs to InfluxDB"},                    \
    {"statsd", 0, "HOST:PORT", "send the same to StatsD, as gauges"},                              \
    {"service", 0, "NAME", "what the server calls this service (default: the program's name)"},    \
    {"add-tag", 0, "KEY=VALUE", "send this tag besides the recording's own; repeats"},             \
    {"every", 0, "TIME", "how often to send while following (default: 10s)"},                      \
    {"auth-user", 0, "NAME", "the user for Basic authentication"},                                 \
    {"password-file", 0, "FILE", "holds that user's password (default: $" PUSH_PASSWORD_VARIABLE ")"}, \
    {"token-file", 0, "FILE", "holds an access token (default: $" PUSH_TOKEN_VARIABLE ")"},        \
    {"tenant", 0, "ID", "Pyroscope: the tenant"},                                                  \
    {"database", 0, "NAME", "InfluxDB 1.x: the database (default: heapprof)"},                     \
    {"org", 0, "NAME", "InfluxDB 2.x: the organization"},                                          \
    {"bucket", 0, "NAME", "InfluxDB 2.x: the bucket"},                                             \
    {"prefix", 0, "NAME", "InfluxDB and StatsD: what all names start with (default: heapprof)"},   \
    {"sites", 0, "N", "InfluxDB and StatsD: how many top functions to send (default: 10)"},        \
    {"state", 0, "DIR", "where to note what was sent (default: .heapprof-push beside a recording)"}
/* clang-format on */

/* Leaves settings->kind NULL if no server was named. Takes the secrets out of the environment in
 * any case. Free the settings also after a failure. */
bool push_settings_parse(const struct invocation *invocation, struct push_settings *settings,
                         struct error *error);
void push_settings_free(struct push_settings *settings);

#endif
