#include "report/base/progress.h"
#include "report/base/terminal.h"
#include "report/commands/command.h"
#include "report/commands/served_page.h"
#include "report/commands/warn_once.h"
#include "report/output/export/pprof.h"
#include "report/output/net/server.h"
#include "report/output/series/metrics.h"
#include "report/output/series/prometheus.h"

#include <pthread.h>
#include <signal.h>

enum { BAD_REQUEST = 400, NOT_FOUND = 404, UNAVAILABLE = 503 };

struct serving {
    const struct invocation *invocation;
    struct reloader reloader;
    struct page_options page_options;
    struct served_page page;
    struct prometheus prometheus;
    pthread_mutex_t reloading;
    struct map warnings; /* that were printed */
};

static bool load(struct serving *serving, struct error *error)
{
    pthread_mutex_lock(&serving->reloading);
    bool loaded = reload_profile(&serving->reloader, error);
    pthread_mutex_unlock(&serving->reloading);
    array_each(warning, &serving->reloader.profile.warnings)
        warn_once(&serving->warnings, warning->message, warning->hint);
    return loaded;
}

static bool update_page(struct serving *serving, bool insists, struct error *error)
{
    const struct profile *profile = &serving->reloader.profile;
    double began = processor_seconds();
    if (!load(serving, error))
        return false;
    if (profile->processes.count == 0)
        return fail_with_hint(error,
                              profile->warnings.count ? profile->warnings.items->message : "",
                              "There is no recording yet. This page shows the first that comes.");
    return served_page_is_current(&serving->page, &serving->reloader, insists) ||
           served_page_pack(&serving->page, &serving->reloader, &serving->invocation->selection,
                            &serving->page_options, began, error);
}

static bool write_page(struct serving *serving, struct server_reply *reply, struct error *error)
{
    reply->refreshes = !update_page(serving, true, error);
    if (!reply->refreshes)
        document_write(reply->body, &serving->page.data, serving->page.edition);
    return !reply->refreshes;
}

static bool write_data(struct serving *serving, struct server_reply *reply, struct error *error)
{
    const struct served_page *page = &serving->page;
    if (!served_page_is_resting(page) && !update_page(serving, false, error))
        return false;
    reply->entity_tag = page->edition;
    if (!server_client_has(reply))
        fwrite(page->data.deflated.items, 1, page->data.deflated.count, reply->body);
    return true;
}

static bool open_view(struct serving *serving, struct view *view, enum metric usual,
                      struct error *error)
{
    const struct profile *profile = &serving->reloader.profile;
    if (!load(serving, error))
        return false;
    struct selection selection = serving->invocation->selection;
    selection.metric = selection.metric ?: usual;
    if (profile->processes.count == 0)
        selection = (struct selection){.metric = selection.metric};
    return view_open(view, profile, &selection, error);
}

static bool write_pprof(struct serving *serving, enum metric usual, FILE *out, struct error *error)
{
    struct view view;
    if (!open_view(serving, &view, usual, error))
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
static bool write_heap(struct serving *serving, struct server_reply *reply, struct error *error)
{
    return write_pprof(serving, METRIC_LIVE, reply->body, error);
}

static bool write_allocs(struct serving *serving, struct server_reply *reply, struct error *error)
{
    return write_pprof(serving, METRIC_DEFAULT, reply->body, error);
}

static bool write_metrics(struct serving *serving, struct server_reply *reply, struct error *error)
{
    struct view view;
    if (!open_view(serving, &view, METRIC_DEFAULT, error))
        return false;
    prometheus_write(&serving->prometheus, reply->body, &view);
    view_close(&view);
    return true;
}

static const struct route {
    const char *path, *content_type, *purpose; /* only the page has use for one without */
    bool (*write)(struct serving *serving, struct server_reply *reply, struct error *error);
} routes[] = {
    {"/", "text/html; charset=utf-8", "the report", write_page},
    {"/data", "application/octet-stream", NULL, write_data},
    {"/debug/pprof/heap", "application/octet-stream", "live memory, for pprof", write_heap},
    {"/debug/pprof/allocs", "application/octet-stream", "allocations, for pprof, Alloy and Parca",
     write_allocs},
    {"/metrics", "text/plain; version=0.0.4; charset=utf-8", "for Prometheus", write_metrics},
};

static void list_routes(FILE *out)
{
    for (size_t i = 0; i < COUNT_OF(routes); i++) {
        if (routes[i].purpose)
            fprintf(out, "  %-21s%s\n", routes[i].path, routes[i].purpose);
    }
}

static void follow_route(struct serving *serving, const struct route *route,
                         struct server_reply *reply)
{
    struct error error = {0};
    if (route->write(serving, reply, &error)) {
        reply->content_type = route->content_type;
    } else {
        reply->status = UNAVAILABLE;
        fprintf(reply->body, "%s\n%s%s", error.message, error.hint, *error.hint ? "\n" : "");
    }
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
        return fail(error, "serve reads its inputs again as they change, so it cannot take a pipe");
    const struct selection *selection = &serving->invocation->selection;
    if (serving->reloader.inputs.has_folder)
        return check_patterns(selection, error);
    struct view view = {0};
    bool good =
        load(serving, error) && view_open(&view, &serving->reloader.profile, selection, error);
    view_close(&view);
    return good;
}

static bool serve_until_stopped(struct serving *serving, struct server *server, struct error *error)
{
    serving->page_options.without_source =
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
    progress_disable();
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
    struct serving serving = {.invocation = invocation,
                              .reloading = PTHREAD_MUTEX_INITIALIZER,
                              .prometheus.sites = DEFAULT_SITES};
    bool served = option_count(invocation, "sites", &serving.prometheus.sites, error) &&
                  reloader_open(&serving.reloader, invocation, error) &&
                  check_inputs(&serving, error) && serve(&serving, error);
    reloader_close(&serving.reloader);
    page_data_free(&serving.page.data);
    prometheus_free(&serving.prometheus);
    map_free(&serving.warnings);
    return served ? STATUS_DONE : STATUS_BAD_INPUT;
}
