#include "report/commands/push/options.h"

#include "report/base/file.h"
#include "report/output/labels.h"
#include "report/output/series/metrics.h"

#define SHORTEST_EVERY_SECONDS 0.05

enum { DEFAULT_RETRIES = 4, DEFAULT_EVERY_SECONDS = 10 };
enum { SECRET_LIMIT = 16 * 1024, LONGEST_PREFIX = 100, MOST_SITES = 200 };

static const struct sink_kind *const kinds[] = {&pyroscope_sink, &influx_sink, &statsd_sink};

static char *take_variable(const char *name)
{
    const char *value = getenv(name);
    char *copy = value && *value ? xstrdup(value) : NULL;
    unsetenv(name);
    return copy;
}

static bool read_secret(const char *path, char **secret, struct error *error)
{
    struct contents contents;
    if (!path)
        return true;
    if (!read_text_file(path, SECRET_LIMIT, &contents, error))
        return false;
    char *rest = contents.bytes;
    size_t lines = 0;
    for (const char *line; (line = take_line(&rest));) {
        if (*line && lines++ == 0) {
            free(*secret);
            *secret = xstrdup(line);
        }
    }
    free(contents.bytes);
    return lines == 1 || fail(error, "%s: it must hold one line, the secret itself", path);
}

static bool read_credentials(const struct invocation *invocation, struct push_settings *settings,
                             struct error *error)
{
    if (settings->kind == &statsd_sink)
        return true;
    if (!read_secret(option_value(invocation, "password-file"), &settings->password, error) ||
        !read_secret(option_value(invocation, "token-file"), &settings->token, error))
        return false;
    if (settings->token && (settings->user || settings->password))
        return fail(error, "give either a token, or a user and a password, but not both");
    if (settings->password && !settings->user)
        return fail(error, "there is a password but no user: give --auth-user NAME");
    if (settings->user && !settings->password)
        return fail_with_hint(error,
                              "Set " PUSH_PASSWORD_VARIABLE ", or give --password-file FILE.",
                              "--auth-user needs a password");
    return true;
}

static bool choose_kind(const struct invocation *invocation, struct push_settings *settings,
                        struct error *error)
{
    array_each(option, &invocation->options) {
        if (!*option->value && find_option(server_options, option->key))
            return fail(error, "--%s is empty", option->key);
        for (size_t i = 0; i < COUNT_OF(kinds); i++) {
            if (strcmp(option->key, kinds[i]->option) != 0)
                continue;
            if (settings->kind)
                return fail_with_hint(error, "Start a heapprof push for each.",
                                      "only one server can be named");
            settings->kind = kinds[i];
            settings->address = option->value;
        }
    }
    return true;
}

static bool add_tags(const struct invocation *invocation, struct push_settings *settings,
                     struct error *error)
{
    array_each(option, &invocation->options) {
        if (strcmp(option->key, "add-tag") != 0)
            continue;
        const char *text = option->value, *equals = strchr(text, '=');
        if (!equals || equals == text || !equals[1])
            return fail(error, "--add-tag: '%s' is not KEY=VALUE", text);
        array_push(&settings->tags,
                   (struct pair){xasprintf("%.*s", (int)(equals - text), text), equals + 1});
    }
    return true;
}

static bool check_ranges(const struct push_settings *settings, struct error *error)
{
    if (strlen(settings->prefix) > LONGEST_PREFIX ||
        !has_only_word_characters(settings->prefix, ".-"))
        return fail(error, "--prefix: use up to %d letters, digits and _ . -", LONGEST_PREFIX);
    if (settings->sites > MOST_SITES)
        return fail(error, "--sites: the most is %d", MOST_SITES);
    if (settings->every < SHORTEST_EVERY_SECONDS)
        return fail(error, "--every: the least is %.0fms", SHORTEST_EVERY_SECONDS * 1000);
    return true;
}

bool push_settings_parse(const struct invocation *invocation, struct push_settings *settings,
                         struct error *error)
{
    *settings = (struct push_settings){
        .prefix = option_value(invocation, "prefix") ?: "heapprof",
        .service = option_value(invocation, "service"),
        .tenant = option_value(invocation, "tenant"),
        .database = option_value(invocation, "database"),
        .org = option_value(invocation, "org"),
        .bucket = option_value(invocation, "bucket"),
        .user = option_value(invocation, "auth-user"),
        .state_folder = option_value(invocation, "state"),
        .password = take_variable(PUSH_PASSWORD_VARIABLE),
        .token = take_variable(PUSH_TOKEN_VARIABLE),
        .sites = DEFAULT_SITES,
        .retries = DEFAULT_RETRIES,
        .every = DEFAULT_EVERY_SECONDS,
    };
    if (!choose_kind(invocation, settings, error))
        return false;
    return !settings->kind ||
           (option_duration(invocation, "every", &settings->every, error) &&
            option_count(invocation, "sites", &settings->sites, error) &&
            check_ranges(settings, error) && add_tags(invocation, settings, error) &&
            read_credentials(invocation, settings, error));
}

void push_settings_free(struct push_settings *settings)
{
    array_each(tag, &settings->tags)
        free((void *)tag->key);
    array_free(&settings->tags);
    free(settings->password);
    free(settings->token);
}
