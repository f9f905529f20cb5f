/* An addon whose one function keeps 16 MiB on the thread pool. */
#include <stdlib.h>

/* Node-API, so as to need no headers. */
int napi_create_function(void *environment, const char *name, size_t length,
                         void *(*function)(void *, void *), void *data, void **result);
int napi_set_named_property(void *environment, void *object, const char *name, void *value);
int napi_create_string_utf8(void *environment, const char *text, size_t length, void **result);
int napi_create_async_work(void *environment, void *resource, void *name,
                           void (*execute)(void *, void *), void *complete, void *data,
                           void **result);
int napi_queue_async_work(void *environment, void *work);

void *volatile table;

static void make_table(void *environment, void *data)
{
    (void)environment, (void)data;
    table = malloc(16 << 20);
}

static void *queue_work(void *environment, void *call)
{
    (void)call;
    void *name, *work;
    napi_create_string_utf8(environment, "", 0, &name);
    napi_create_async_work(environment, NULL, name, make_table, NULL, NULL, &work);
    napi_queue_async_work(environment, work);
    return NULL;
}

void *napi_register_module_v1(void *environment, void *exports)
{
    void *function;
    napi_create_function(environment, "", 0, queue_work, NULL, &function);
    napi_set_named_property(environment, exports, "work", function);
    return exports;
}
