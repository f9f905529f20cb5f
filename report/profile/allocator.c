#include "report/profile/allocator.h"

#include "report/base/text.h"

#include <fnmatch.h>

/* Each may follow one of c_prefixes. */
static const char *const c_names[] = {
    "malloc",       "calloc",         "realloc",         "reallocarray",  "memalign",
    "valloc",       "pvalloc",        "posix_memalign",  "aligned_alloc", "mallocx",
    "rallocx",      "xallocx",        "malloc_default",  "zalloc",        "malloc_aligned",
    "malloc_small", "zalloc_aligned", "realloc_aligned",
};

static const char *const c_prefixes[] = {
    "", "__libc_", "__GI___libc_", "__", "je_", "tc_", "mi_", "__interceptor_",
};

// clang-format off
static const char *const patterns[] = {
    /* C++ */
    "operator new*", "*::operator new*", "_Znw[jm]*", "_Zna[jm]*",
    "std::allocator*::allocate", "std::__new_allocator*::allocate",
    "__gnu_cxx::new_allocator*::allocate", "__gnu_cxx::__alloc_traits*::allocate",
    "std::__1::allocator*::allocate", "std::__1::__libcpp_allocate*",
    "std::__1::__libcpp_operator_new*",
    /* Rust */
    "__rust_alloc*", "__rust_realloc", "__rdl_*", "__rg_*", "__rustc::*", "__rustc[[]*]::*",
    "alloc::alloc::*", "<alloc::alloc::*", "std::alloc::*", "<std::alloc::*", "std::sys::alloc::*",
    "std::sys::*::alloc::*", "core::alloc::global::GlobalAlloc::*",
    "alloc::boxed::box_new*", "alloc::boxed::Box*::new", "<alloc::boxed::Box*>::new",
    "<* as core::alloc::*GlobalAlloc>::*", "*<impl core::alloc::*GlobalAlloc for *>::*",
    /* The insides of jemalloc and tcmalloc, which their own dumps show */
    "prof_backtrace*", "prof_alloc_prep", "prof_tctx_create", "je_prof_*", "_rjem_*", "imalloc",
    "imalloc_*", "irallocx_prof", "irealloc_prof", "do_rallocx", "newImpl<*", "fallback_impl<*",
    "fallbackNewImpl<*", "tc_new", "tc_new_*", "tc_newarray*", "mi_new", "mi_new_*", "tcmalloc::*",
    "MallocHook::*", "(anonymous namespace)::do_malloc*", "DoSampledAllocation",
};
// clang-format on

static const char *const modules[] = {"libjemalloc*", "libtcmalloc*", "libmimalloc*",
                                      "libheapprof.so*"};

static bool matches_any(const char *text, const char *const *globs, size_t count)
{
    for (size_t i = 0; i < count; i++) {
        if ((globs[i][0] == '*' || globs[i][0] == text[0]) && fnmatch(globs[i], text, 0) == 0)
            return true;
    }
    return false;
}

static bool is_c_entry_point(const char *name)
{
    for (size_t i = 0; i < COUNT_OF(c_prefixes); i++) {
        if (!starts_with(name, c_prefixes[i]))
            continue;
        /* Up to a symbol's version or a compiler's suffix: malloc@GLIBC_2.2.5, malloc.part.0 */
        const char *rest = name + strlen(c_prefixes[i]);
        size_t size = strcspn(rest, "@.");
        if (rest[size] == '.' && !strstr(rest, ".part.") && !ends_with(rest, ".cold"))
            continue;
        for (size_t j = 0; j < COUNT_OF(c_names); j++) {
            if (strncmp(rest, c_names[j], size) == 0 && c_names[j][size] == '\0')
                return true;
        }
    }
    return false;
}

bool is_allocator_function(const struct profile *profile, const struct function *function)
{
    if (function->language != LANGUAGE_NATIVE)
        return false;
    /* A snapshot has no modules, but a frame without a symbol is named for its own. */
    const char *module = function->module != NONE
                             ? file_name_of(profile->modules.items[function->module].path)
                         : function->unnamed ? function->name
                                             : "";
    return matches_any(module, modules, COUNT_OF(modules)) || is_c_entry_point(function->name) ||
           matches_any(function->name, patterns, COUNT_OF(patterns));
}
