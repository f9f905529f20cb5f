#include "report/base/terminal.h"
#include "report/commands/command.h"
#include "report/commands/reload.h"
#include "report/commands/warn_once.h"
#include "report/output/export/pprof.h"
#include "report/output/net/server.h"
#include "report/output/series/metrics.h"
#include "report/output/series/prometheus.h"
#include "report/web/page.h"

#include <pthread.h>
#include <signal.h>

enum { BAD_REQUEST = 400, NOT_FOUND = 404, UNAVAILABLE = 503 };

struct serving {
    const struct invocation *invocation;
    struct reloader reloader;
    struct page_options page;
    struct prometheus prometheus;
    pthread_mutex_t reloading;
    struct map warnings; /* that were printed */
};

/* A folder with no recording yet gives an empty profile. */
static bool load(struct serving *serving, struct profile *profile, struct error *error)
{
    struct input_files files = {0};
    list_watched(&serving->reloader.inputs, &files);
    bool is_empty = files.files.count == 0;
    input_files_free(&files);
    if (is_empty && serving->reloader.inputs.has_folder)
        return true;
    pthread_mutex_lock(&serving->reloading);
    bool loaded = reload_profile(&serving->reloader, profile, error);
    pthread_mutex_unlock(&serving->reloading);
    if (!loaded)
        return false;
    array_each(warning, &profile->warnings)
        warn_once(&serving->warnings, warning->message, warning->hint);
    return true;
}

static bool write_page(struct serving *serving, struct profile *profile, FILE *out,
                       struct error *error)
{
    if (profile->processes.count == 0)
        return fail(error,
                    "There is no recording yet. Reload this page when a program has started.");
    return page_write(out, profile, &serving->invocation->selection, &serving->page, error);
}

static bool open_view(const struct serving *serving, struct view *view,
                      const struct profile *profile, enum metric usual, struct error *error)
{
    struct selection selection = serving->invocation->selection;
    selection.metric = selection.metric ?: usual;
    if (profile->processes.count == 0)
        selection = (struct selection){.metric = selection.metric};
    return view_open(view, profile, &selection, error);
}

static bool write_pprof(struct serving *serving, struct profile *profile, enum metric usual,
                        FILE *out, struct error *error)
{
    struct view view;
    if (!open_view(serving, &view, profile, usual, error))
        return false;
    size_t size;
    uint8_t *bytes =
        pprof_encode(&view, &(struct pprof_options){.for_scraper = true, .gzip = true}, &size);
    fwrite(bytes, 1, size, out);
    free(bytes);
    view_close(&view);
    return true;
}

/* As in Go, these two differ only in the column that a reader shows first. */
static bool write_heap(struct serving *serving, struct profile *profile, FILE *out,
                       struct error *error)
{
    return write_pprof(serving, profile, METRIC_LIVE, out, error);
}

static bool write_allocs(struct serving *serving, struct profile *profile, FILE *out,
                         struct error *error)
{
    return write_pprof(serving, profile, METRIC_DEFAULT, out, error);
}

static bool write_metrics(struct serving *serving, struct profile *profile, FILE *out,
                          struct error *error)
{
    struct view view;
    if (!open_view(serving, &view, profile, METRIC_DEFAULT, error))
        return false;
    prometheus_write(&serving->prometheus, out, &view);
    view_close(&view);
    return true;
}

static const struct route {
    const char *path, *content_type, *purpose;
    bool (*write)(struct serving *serving, struct profile *profile, FILE *out, struct error *error);
} routes[] = {
    {"/", "text/html; charset=utf-8", "the report", write_page},
    {"/debug/pprof/heap", "application/octet-stream", "live memory, for pprof", write_heap},
    {"/debug/pprof/allocs", "application/octet-stream", "allocations, for pprof, Alloy and Parca",
     write_allocs},
    {"/metrics", "text/plain; version=0.0.4; charset=utf-8", "for Prometheus", write_metrics},
};

static void list_routes(FILE *out)
{
    for (size_t i = 0; i < COUNT_OF(routes); i++)
        fprintf(out, "  %-21s%s\n", routes[i].path, routes[i].purpose);
}

static void follow_route(struct serving *serving, const struct route *route,
                         struct server_reply *reply)
{
    struct profile profile = {0};
    struct error error = {0};
    if (load(serving, &profile, &error) && route->write(serving, &profile, reply->body, &error)) {
        reply->content_type = route->content_type;
    } else {
        reply->status = UNAVAILABLE;
        fprintf(reply->body, "%s\n%s%s", error.message, error.hint, *error.hint ? "\n" : "");
    }
    profile_free(&profile);
}

static void answer(void *context, const struct server_request *request, struct server_reply *reply)
{
    if (server_parameter(request, "seconds")) {
        reply->status = BAD_REQUEST;
        fputs("Profiles count from the start, so 'seconds' is not taken. Fetch two, and compare "
              "them with pprof -base.\n",
              reply->body);
        return;
    }
    for (size_t i = 0; i < COUNT_OF(routes); i++) {
        if (strcmp(request->path, routes[i].path) == 0) {
            follow_route(context, &routes[i], reply);
            return;
        }
    }
    reply->status = NOT_FOUND;
    fputs("There is nothing here. These are served:\n", reply->body);
    list_routes(reply->body);
}

/* A bad file or selector is better told now than at the first request. In a folder, the process
 * that a tag names may be yet to come. */
static bool check_inputs(struct serving *serving, struct error *error)
{
    if (serving->reloader.inputs.has_pipe)
        return fail(error, "serve reads its inputs for each request, so it cannot take a pipe");
    const struct selection *selection = &serving->invocation->selection;
    if (serving->reloader.inputs.has_folder)
        return check_patterns(selection, error);
    struct profile profile = {0};
    struct view view = {0};
    bool good = load(serving, &profile, error) && view_open(&view, &profile, selection, error);
    view_close(&view);
    profile_free(&profile);
    return good;
}

static bool serve_until_stopped(struct serving *serving, struct server *server, struct error *error)
{
    serving->page.without_source =
        option_value(serving->invocation, "no-source") || !server_is_loopback(server);
    sigset_t stop_signals;
    sigemptyset(&stop_signals);
    sigaddset(&stop_signals, SIGINT);
    sigaddset(&stop_signals, SIGTERM);
    sigprocmask(SIG_BLOCK, &stop_signals, NULL);
    signal(SIGPIPE, SIG_IGN);
    if (!server_start(server, error))
        return false;

    if (!server_is_loopback(server))
        print_warning("whoever can reach this port can read the profiles: there is no password",
                      "The page quotes no source code here.");
    fprintf(stderr, "Serving on %s until Ctrl-C\n", server_url(server));
    list_routes(stderr);
    do {
        pthread_mutex_lock(&serving->reloading);
        reloader_look(&serving->reloader);
        pthread_mutex_unlock(&serving->reloading);
    } while (sigtimedwait(&stop_signals, NULL, &(struct timespec){.tv_sec = 1}) < 0);
    sigprocmask(SIG_UNBLOCK, &stop_signals, NULL);
    return true;
}

static bool serve(struct serving *serving, struct error *error)
{
    ARRAY(const char *) hosts = {0};
    array_each(option, &serving->invocation->options) {
        if (strcmp(option->key, "allow-host") == 0)
            array_push(&hosts, option->value);
    }
    struct server_options options = {
        .listen = option_value(serving->invocation, "listen") ?: "127.0.0.1:6060",
        .allowed_hosts = hosts.items,
        .allowed_host_count = hosts.count,
        .answer = answer,
        .context = serving,
    };
    struct server *server = server_open(&options, error);
    bool served = server && serve_until_stopped(serving, server, error);
    server_close(server);
    array_free(&hosts);
    return served;
}

int serve_main(const struct invocation *invocation, struct error *error)
{
    if (invocation->operand_count == 0)
        return usage_error(invocation, error, "serve needs a recording, a folder or a process id");
    progress_disable();
    struct serving serving = {.invocation = invocation,
                              .reloading = PTHREAD_MUTEX_INITIALIZER,
                              .prometheus.sites = DEFAULT_SITES};
    bool served = option_count(invocation, "sites", &serving.prometheus.sites, error) &&
                  reloader_open(&serving.reloader, invocation, error) &&
                  check_inputs(&serving, error) && serve(&serving, error);
    reloader_close(&serving.reloader);
    prometheus_free(&serving.prometheus);
    map_free(&serving.warnings);
    return served ? STATUS_DONE : STATUS_BAD_INPUT;
}
