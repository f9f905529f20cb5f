#include "preload/runtime/v8/api.h"

#include "preload/host/image.h"

#include <string.h>

#define VERSION_SYMBOL "_ZN2v82V810GetVersionEv"
#define GC_CALLBACK_PARAMETERS "EPFvPS0_NS_6GCTypeENS_15GCCallbackFlagsEES2_"
#define GLOBALIZE "_ZN2v812api_internal18GlobalizeReferenceEPNS_8internal7IsolateE"
#define NODE_OOM_HANDLER "_ZN4node15OOMErrorHandlerEPKc"
#define SET_OOM_HANDLER "_ZN2v87Isolate18SetOOMErrorHandlerEPFvPKc"

struct v8_api v8;

static const struct {
    void *pointer;
    const char *symbol;
} required[] = {
    {&v8.current_isolate, "_ZN2v87Isolate13TryGetCurrentEv"},
    {&v8.in_context, "_ZN2v87Isolate9InContextEv"},
    {&v8.current_context, "_ZN2v87Isolate17GetCurrentContextEv"},
    {&v8.request_interrupt, "_ZN2v87Isolate16RequestInterruptEPFvPS0_PvES2_"},
    {&v8.add_gc_prologue, "_ZN2v87Isolate21AddGCPrologueCallback" GC_CALLBACK_PARAMETERS},
    {&v8.add_gc_epilogue, "_ZN2v87Isolate21AddGCEpilogueCallback" GC_CALLBACK_PARAMETERS},
    {&v8.heap_statistics, "_ZN2v87Isolate17GetHeapStatisticsEPNS_14HeapStatisticsE"},
    {&v8.heap_profiler, "_ZN2v87Isolate15GetHeapProfilerEv"},
    {&v8.start_sampler, "_ZN2v812HeapProfiler25StartSamplingHeapProfilerEmiNS0_13SamplingFlagsE"},
    {&v8.stop_sampler, "_ZN2v812HeapProfiler24StopSamplingHeapProfilerEv"},
    {&v8.make_weak,
     "_ZN2v812api_internal8MakeWeakEPmPvPFvRKNS_16WeakCallbackInfoIvEEENS_16WeakCallbackTypeE"},
    {&v8.dispose_handle, "_ZN2v812api_internal13DisposeGlobalEPm"},
    {&v8.environment, "_ZN4node21GetCurrentEnvironmentEN2v85LocalINS0_7ContextEEE"},
    {&v8.at_exit, "_ZN4node6AtExitEPNS_11EnvironmentEPFvPvES2_"},
};

static bool bind_function(const struct link_map *image, void *pointer, const char *symbol)
{
    void *address = image_address_of(image, symbol);
    memcpy(pointer, &address, sizeof address);
    return address != NULL;
}

const struct link_map *v8_find(void)
{
    const struct link_map *image = image_defining(NULL, VERSION_SYMBOL);
    return image && bind_function(image, &v8.version, VERSION_SYMBOL) ? image : NULL;
}

static void bind_optional(const struct link_map *image)
{
    bind_function(image, &v8.notify_pressure,
                  "_ZN2v87Isolate26MemoryPressureNotificationENS_19MemoryPressureLevelE");
    v8.has_oom_details =
        bind_function(image, &v8.node_oom_handler, NODE_OOM_HANDLER "RKN2v810OOMDetailsE");
    if (v8.has_oom_details)
        bind_function(image, &v8.set_oom_handler, SET_OOM_HANDLER "RKNS_10OOMDetailsEE");
    else if (bind_function(image, &v8.node_oom_handler, NODE_OOM_HANDLER "b"))
        bind_function(image, &v8.set_oom_handler, SET_OOM_HANDLER "bE");
}

bool v8_bind(const struct link_map *image)
{
    bind_optional(image);
    for (size_t i = 0; i < COUNT_OF(required); i++) {
        if (!bind_function(image, required[i].pointer, required[i].symbol))
            return false;
    }
    return bind_function(image, &v8.handle_from_value, GLOBALIZE "m") ||
           bind_function(image, &v8.handle_from_slot, GLOBALIZE "Pm");
}
