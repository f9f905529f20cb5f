#include "report/profile/origin.h"

#include "report/base/text.h"

#include <ctype.h>
#include <fnmatch.h>

#define LIST(...) ((const char *const[]){__VA_ARGS__, NULL})

// clang-format off
/* Each may follow one of C_PREFIXES. */
static const char *const *const C_ENTRY_POINTS = LIST(
    "malloc", "calloc", "realloc", "reallocarray", "memalign", "valloc", "pvalloc",
    "posix_memalign", "aligned_alloc", "mallocx", "rallocx", "xallocx", "malloc_default", "zalloc",
    "malloc_aligned", "malloc_small", "zalloc_aligned", "realloc_aligned");

static const char *const *const C_PREFIXES = LIST(
    "", "__libc_", "__GI___libc_", "__", "je_", "tc_", "mi_", "__interceptor_");

/* The other lists are of glob patterns. */
static const char *const *const ALLOCATOR_NAMES = LIST(
    /* C++ */
    "operator new*", "*::operator new*", "_Znw[jm]*", "_Zna[jm]*",
    "std::allocator*::allocate", "std::__new_allocator*::allocate",
    "__gnu_cxx::new_allocator*::allocate", "__gnu_cxx::__alloc_traits*::allocate",
    "std::__1::allocator*::allocate", "std::__1::__libcpp_allocate*",
    "std::__1::__libcpp_operator_new*",
    /* include/heapprof.h, inlined */
    "heapprof_pool_alloc",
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
    "MallocHook::*", "(anonymous namespace)::do_malloc*", "DoSampledAllocation");

static const char *const *const ALLOCATOR_MODULES = LIST(
    "libjemalloc*", "libtcmalloc*", "libmimalloc*", "libheapprof.so*");

/* These are wrappers after a prefix of up to three letters, or one of WRAPPER_PREFIXES. */
static const char *const *const WRAPPER_ENDINGS = LIST(
    "malloc", "malloc0", "calloc", "realloc", "reallocarray", "zalloc", "memalign", "strdup",
    "strndup", "memdup", "asprintf", "vasprintf", "nmalloc", "2realloc", "getline", "wcsdup",
    "getdelim");

static const char *const *const WRAPPER_PREFIXES = LIST(
    "safe_*", "checked_*", "must_*", "wrap_*", "__wrap_*", "CRYPTO_*");

static const char *const *const RUNTIME_NAMES = LIST(
    "_start", "std::*", "__gnu_cxx::*", "__cxa_*", "__cxxabiv1::*", "__libc_*", "__GI_*", "_IO_*",
    "_dl_*", "_obstack_*", "_gfortran*", "alloc::*", "core::*", "hashbrown::*", "__rust*",
    "java[./]*", "javax[./]*", "jdk[./]*", "sun[./]*", "com.sun.*", "scala.*", "kotlin.*",
    "runtime.*", "v8::*", "node::*", "Builtins_*", "[[]*]");

static const char *const *const RUNTIME_SOURCES = LIST(
    "*/include/c++/*", "/rustc/*", "*/lib/rustlib/*", "/rust/deps/*", "/usr/src/rustc*", "node:*",
    "(eval)", "evalmachine.*");

static const char *const *const RUNTIME_MODULES = LIST(
    "libc.so*", "libc-2.*", "libstdc++*", "libc++*", "libgcc_s*", "libstd-*", "libpthread*",
    "libgfortran*", "ld-linux*", "libnode.so*", "libjvm.so");

static const char *const *const INTERPRETERS = LIST(
    "python", "python[23]*", "libpython*", "libruby*", "libperl*", "php", "php[0-9-]*", "libphp*");

/* Where package managers and builds put other people's code: each entry of one is a package. */
static const char *const *const PACKAGE_FOLDERS = LIST(
    "/node_modules/", "/site-packages/", "/dist-packages/", "/lib-dynload/",
    "/registry/src/", "/git/checkouts/",
    "/pkg/mod/", "/_deps/", "/vcpkg_installed/", "/.conan/", "/.conan2/", "/nix/store/",
    "/third_party/", "/third-party/", "/3rdparty/", "/vendor/", "/usr/include/",
    "/usr/local/include/", "/usr/share/nodejs/", "/usr/share/cargo/registry/");

/* The last resort, where no path is known and no `main` tells the application from the rest. */
static const char *const *const PUBLISHED_NAMESPACES = LIST(
    "boost::*", "absl::*", "fmt::*", "org.apache.*", "org.eclipse.*", "org.springframework.*",
    "org.hibernate.*", "org.jboss.*", "org.glassfish.*", "org.codehaus.*", "org.sparkproject.*",
    "org.slf4j.*", "org.junit.*", "org.gradle.*", "com.google.*", "com.fasterxml.*", "io.netty.*",
    "io.grpc.*", "io.vertx.*", "io.quarkus.*", "ch.qos.*", "jakarta.*", "kotlinx.*", "akka.*",
    "reactor.*", "okhttp3.*", "okio.*", "groovy.*", "clojure.*");
// clang-format on

static bool matches_any(const char *text, const char *const *globs)
{
    for (; *globs; globs++) {
        if ((strchr("*[", **globs) || **globs == *text) && fnmatch(*globs, text, 0) == 0)
            return true;
    }
    return false;
}

static bool is_c_entry_point(const char *name)
{
    for (const char *const *prefix = C_PREFIXES; *prefix; prefix++) {
        if (!starts_with(name, *prefix))
            continue;
        /* Up to a symbol's version or a compiler's suffix: malloc@GLIBC_2.2.5, malloc.part.0 */
        const char *rest = name + strlen(*prefix);
        size_t size = strcspn(rest, "@.");
        if (rest[size] == '.' && !strstr(rest, ".part.") && !ends_with(rest, ".cold"))
            continue;
        for (const char *const *entry = C_ENTRY_POINTS; *entry; entry++) {
            if (strncmp(rest, *entry, size) == 0 && (*entry)[size] == '\0')
                return true;
        }
    }
    return false;
}

static const char *module_path(const struct profile *profile, const struct function *function)
{
    return function->module == NONE ? "" : profile->modules.items[function->module].path;
}

bool is_allocator_function(const struct profile *profile, const struct function *function)
{
    /* An import has no modules, but a frame without a symbol is named for its own. */
    const char *module = function->module == NONE && function->unnamed
                             ? function->name
                             : file_name_of(module_path(profile, function));
    return function->language == LANGUAGE_NATIVE &&
           (matches_any(module, ALLOCATOR_MODULES) || is_c_entry_point(function->name) ||
            matches_any(function->name, ALLOCATOR_NAMES));
}

bool is_interpreter(const char *module_path)
{
    return matches_any(file_name_of(module_path), INTERPRETERS);
}

/* xmalloc, g_strdup, checked_calloc. */
static bool is_named_as_wrapper(const char *name)
{
    for (const char *const *ending = WRAPPER_ENDINGS; *ending; ending++) {
        if (ends_with(name, *ending) &&
            (strlen(name) <= strlen(*ending) + 3 || matches_any(name, WRAPPER_PREFIXES)))
            return true;
    }
    return false;
}

/* Rust writes a trait's method as <Type as Trait>::method. It is the type's, unless that is a
 * parameter or built in, and so has no path. */
static const char *qualified_name(const char *name)
{
    if (*name != '<')
        return name;
    const char *trait = strstr(name, " as "), *path = strstr(name, "::");
    if (trait && path > trait)
        return trait + strlen(" as ");
    /* Only the standard library has methods of its own on <str> and <[T]>. */
    if (!trait && path && (path[-1] == '>' || name[1] == '['))
        return "core::";
    while (path && path > name && (isalnum((unsigned char)path[-1]) || path[-1] == '_'))
        path--;
    return path ?: name;
}

/* The path up to the end of the package that it lies in. Empty if it lies in none. */
static struct span package_folder(const char *path)
{
    const char *end = path;
    for (const char *const *folder = PACKAGE_FOLDERS; *folder; folder++) {
        for (const char *at = path; (at = strstr(at, *folder)); at++) {
            const char *entry = at + strlen(*folder), *next = strchrnul(entry, '/');
            /* npm's scopes and Cargo's registries are one level more. */
            if (*next && (*entry == '@' || strcmp(*folder, "/registry/src/") == 0))
                next = strchrnul(next + 1, '/');
            end = next > end ? next : end;
        }
    }
    return (struct span){path, end - path};
}

const char *short_file_name(const char *path)
{
    struct span folder = package_folder(path);
    const char *slash = memrchr(folder.start, '/', folder.size);
    return slash ? slash + 1 : file_name_of(path);
}

/* The publisher's part of a Java name: "com.acme", "io.github.ann". All whose package is no domain
 * name, or who have none, share the empty one. */
static struct span java_publisher(const char *name)
{
    size_t size = strcspn(name, ".");
    if (!matches_any(
            name, LIST("com.*.*", "org.*.*", "net.*.*", "dev.*.*", "edu.*.*", "[a-z][a-z].*.*.*")))
        return (struct span){name, 0};
    int parts = matches_any(name + size + 1, LIST("github.*", "gitlab.*", "co.*", "com.*")) ? 3 : 2;
    while (--parts > 0 && name[size])
        size += 1 + strcspn(name + size + 1, ".");
    return (struct span){name, size};
}

/* The first word of a crate's name, which the crates of one workspace tend to share. */
static struct span crate_family(const char *name)
{
    return (struct span){name, strstr(name, "::") ? strcspn(name, "_:") : 0};
}

enum module_kind { MODULE_PLAIN, MODULE_RUST, MODULE_PACKAGE, MODULE_RUNTIME };

/* What the entry points say of the application. */
struct application {
    const struct profile *profile;
    struct map packages; /* the folders, publishers and crates that hold a `main` */
    bool has_java_main;
    enum module_kind *kinds; /* for each module */
};

static void claim(struct application *application, struct span package)
{
    map_intern(&application->packages, package.start, package.size, NULL);
}

static bool claims(const struct application *application, struct span package)
{
    return map_find(&application->packages, package.start, package.size) != MAP_ABSENT;
}

/* A container's or a launcher's main says nothing of what it runs. */
static void claim_java_main(struct application *application, const char *method)
{
    if (matches_any(method, RUNTIME_NAMES) || matches_any(method, PUBLISHED_NAMESPACES))
        return;
    claim(application, java_publisher(method));
    application->has_java_main = true;
}

static void find_entry_points(struct application *application)
{
    array_each(function, &application->profile->functions) {
        const char *name = function->name;
        enum module_kind *kind =
            function->module == NONE ? NULL : &application->kinds[function->module];
        if (kind && *kind == MODULE_PLAIN && starts_with(name, "std::rt::lang_start"))
            *kind = MODULE_RUST;
        /* The name alone is no proof: other programs are called "node" too. */
        if (kind && starts_with(name, "v8::") &&
            matches_any(module_path(application->profile, function), LIST("*/node", "*/nodejs")))
            *kind = MODULE_RUNTIME;
        if (function->language == LANGUAGE_JAVA && ends_with(name, ".main")) {
            claim_java_main(application, name);
        } else if (function->language == LANGUAGE_NATIVE &&
                   matches_any(name, LIST("main", "*::main"))) {
            if (package_folder(function->file).size > 0)
                claim(application, package_folder(function->file));
            if (crate_family(name).size > 0)
                claim(application, crate_family(name));
        }
    }
    /* `main` may never have been sampled, but a JVM's command ends with its class. */
    array_each(process, &application->profile->processes) {
        const char *word = strrchr(process_fact(process, FACT_COMMAND) ?: "", ' ');
        if (word && strcmp(process->program, "java") == 0 && fnmatch("*.[A-Z]*", word, 0) == 0 &&
            !strchr(word, '/') && !ends_with(word, ".jar"))
            claim_java_main(application, word + 1);
    }
}

static bool is_installed(const char *path)
{
    return matches_any(path, LIST("/usr/lib*", "/lib/*", "/lib64/*", "/usr/bin/*", "/usr/sbin/*",
                                  "*conda*/lib/*", "*/envs/*/lib/*"));
}

/* An installed program's own libraries bear its name, or lie in a folder that does. */
static bool belongs_to_a_program(const struct profile *profile, const char *library)
{
    bool belongs = false;
    array_each(module, &profile->modules) {
        if (belongs || !module->is_program || !is_installed(module->path) ||
            is_interpreter(module->path))
            continue;
        char *glob = xasprintf("*/@(lib|)%s[-./]*", file_name_of(module->path));
        belongs = fnmatch(glob, library, FNM_EXTMATCH) == 0;
        free(glob);
    }
    return belongs;
}

static enum module_kind kind_of(const struct profile *profile, const struct module *module)
{
    const char *path = module->path;
    if (matches_any(file_name_of(path), RUNTIME_MODULES))
        return MODULE_RUNTIME;
    bool is_package = package_folder(path).size > 0 ||
                      (is_installed(path) && !belongs_to_a_program(profile, path));
    return is_interpreter(path) || (is_package && !module->is_program) ? MODULE_PACKAGE
                                                                       : MODULE_PLAIN;
}

static bool is_package_source(const struct application *application,
                              const struct function *function, enum module_kind kind)
{
    const char *name = qualified_name(function->name);
    if (matches_any(name, PUBLISHED_NAMESPACES))
        return true;
    if (function->language == LANGUAGE_JAVA)
        return application->has_java_main && java_publisher(name).size > 0 &&
               !claims(application, java_publisher(name));
    if (!*function->file)
        return kind == MODULE_RUST && crate_family(name).size > 0 &&
               !claims(application, crate_family(name));
    /* What npm installs globally is a program, with its packages inside it. */
    const char *first = strstr(function->file, "/node_modules/");
    if (strstr(function->file, "/lib/node_modules/") && !strstr(first + 1, "/node_modules/"))
        return false;
    struct span folder = package_folder(function->file);
    return folder.size > 0 && !claims(application, folder);
}

/* What pip puts in bin/ only starts a package. Spark ships its own in zip files. */
static enum origin python_origin(const struct function *function)
{
    const char *file = function->file;
    if (package_folder(file).size > 0 || matches_any(file, LIST("*/pyspark/*", "*/py4j/*")))
        return ORIGIN_PACKAGE;
    bool is_launcher = strcmp(function->name, "<module>") == 0 &&
                       fnmatch("*/bin/!(*.py|*/*)", file, FNM_EXTMATCH) == 0;
    /* Code that has no file was generated, unless it was typed. The methods that dataclasses and
     * namedtuple write have the same file as `python -c`. */
    bool is_generated =
        strcmp(file, "<string>") == 0
            ? matches_any(function->name, LIST("__*__", "<lambda>"))
            : *file == '<' && !matches_any(file, LIST("<stdin*", "<*python-input-*"));
    return is_launcher || is_generated ||
                   matches_any(file, LIST("*/lib/python3*", "*/lib64/python3*"))
               ? ORIGIN_RUNTIME
               : ORIGIN_OWN;
}

static enum origin origin_of(const struct application *application, const struct function *function)
{
    if (function->language == LANGUAGE_PYTHON)
        return python_origin(function);
    enum module_kind kind =
        function->module == NONE ? MODULE_PLAIN : application->kinds[function->module];
    if (is_allocator_function(application->profile, function) ||
        (function->language == LANGUAGE_NATIVE && is_named_as_wrapper(function->name)))
        return ORIGIN_ALLOCATOR;
    if (kind == MODULE_RUNTIME || matches_any(function->file, RUNTIME_SOURCES) ||
        (function->language == LANGUAGE_JS
             ? !*function->file
             : matches_any(qualified_name(function->name), RUNTIME_NAMES)))
        return ORIGIN_RUNTIME;
    return kind == MODULE_PACKAGE || is_package_source(application, function, kind) ? ORIGIN_PACKAGE
                                                                                    : ORIGIN_OWN;
}

enum origin *origins_of(const struct profile *profile)
{
    struct application application = {
        profile, .kinds = xcalloc(profile->modules.count, sizeof *application.kinds)};
    for (size_t i = 0; i < profile->modules.count; i++)
        application.kinds[i] = kind_of(profile, &profile->modules.items[i]);
    find_entry_points(&application);
    enum origin *origins = xcalloc(profile->functions.count, sizeof *origins);
    for (size_t i = 0; i < profile->functions.count; i++)
        origins[i] = origin_of(&application, &profile->functions.items[i]);
    free(application.kinds);
    map_free(&application.packages);
    return origins;
}
