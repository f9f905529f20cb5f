#include "report/symbols/advice.h"

#include "report/base/text.h"

#include <errno.h>
#include <stdio.h>

enum { LISTED_LIMIT = 3 };

/* "a", "a and b", "a, b, c and 4 more". */
struct listing {
    const char *names[LISTED_LIMIT];
    size_t count;
};

static void list(struct listing *listing, const struct module *module)
{
    if (listing->count < LISTED_LIMIT)
        listing->names[listing->count] = file_name_of(module->path);
    listing->count++;
}

static char *listing_text(const struct listing *listing)
{
    const char *const *names = listing->names;
    switch (listing->count) {
    case 1:
        return xstrdup(names[0]);
    case 2:
        return xasprintf("%s and %s", names[0], names[1]);
    case 3:
        return xasprintf("%s, %s and %s", names[0], names[1], names[2]);
    default:
        return xasprintf("%s, %s, %s and %zu more", names[0], names[1], names[2],
                         listing->count - LISTED_LIMIT);
    }
}

static bool is_named(const struct module *module, const char *prefix)
{
    return starts_with(file_name_of(module->path), prefix);
}

static bool has_module(const struct profile *profile, const char *prefix)
{
    array_each(module, &profile->modules) {
        if (is_named(module, prefix))
            return true;
    }
    return false;
}

/* java, javac and the JDK's other tools are one small launcher. */
static bool is_java_launcher(const struct profile *profile, const struct module *module)
{
    return module->is_program && has_module(profile, "libjli.so");
}

/* A distribution's Node has as libraries what others have linked in. */
static bool is_part_of_node(const struct profile *profile, const struct module *module)
{
    static const char *const prefixes[] = {"libuv.so", "libicu",     "libcrypto.so", "libssl.so",
                                           "libz.so",  "libbrotli",  "libnghttp2.",  "libcares.",
                                           "libzstd.", "libsqlite3."};
    for (size_t i = 0; i < COUNT_OF(prefixes); i++) {
        if (is_named(module, prefixes[i]))
            return has_module(profile, "libnode.so");
    }
    return false;
}

/* Nobody misses the names of these: their frames are start-up code, or are folded away. */
static bool is_system_runtime(const struct profile *profile, const struct module *module)
{
    static const char *const prefixes[] = {
        "libc.so",     "libc-2.",      "ld-linux",     "ld-2.",         "libpthread",
        "libstdc++.",  "libc++",       "libgcc_s.",    "libheapprof",   "libjemalloc",
        "libtcmalloc", "libmimalloc",  "libjli.so",    "libjava.so",    "libnio.so",
        "libnet.so",   "libjimage.so", "libverify.so", "libmanagement", "libinstrument.so",
        "libnode.so",
    };
    /* The JDK's libzip has no version, unlike the archive library of the same name. */
    static const char *const whole_names[] = {"libzip.so", "node", "nodejs"};
    for (size_t i = 0; i < COUNT_OF(prefixes); i++) {
        if (is_named(module, prefixes[i]))
            return true;
    }
    for (size_t i = 0; i < COUNT_OF(whole_names); i++) {
        if (strcmp(file_name_of(module->path), whole_names[i]) == 0)
            return true;
    }
    return is_java_launcher(profile, module) || is_part_of_node(profile, module);
}

static bool is_virtual(const struct module *module)
{
    return module->path[0] == '[' || starts_with(module->path, "linux-vdso");
}

static void warn_absent(struct profile *profile, const struct module_result *module_result)
{
    const char *hint = "Its frames are shown as addresses. Pass the original with --debug-dir DIR, "
                       "or its machine's files with --sysroot DIR.";
    const struct module *module = module_result->module;
    const struct module_files *files = &module_result->binary->files;
    if (files->open_error == ENOEXEC)
        profile_warn(profile, hint, "%s is no longer a program or library", module->path);
    else if (files->open_error)
        profile_warn(profile, hint, "cannot read %s for its symbols: %s", module->path,
                     strerror(files->open_error));
    else if (module->build_id[0])
        profile_warn(profile, hint,
                     "%s was rebuilt since it was recorded (build id %.8s, now %.8s)", module->path,
                     module->build_id, files->other_build_id[0] ? files->other_build_id : "none");
    else
        profile_warn(profile, hint,
                     "%s was changed or rebuilt since it was recorded (it has no build id, and "
                     "its size, time or code differs)",
                     module->path);
}

static void warn_listed(struct profile *profile, const struct listing *listing, const char *before,
                        const char *after, const char *hint)
{
    if (listing->count == 0)
        return;
    char *names = listing_text(listing);
    profile_warn(profile, hint, "%s %s%s", before, names, after);
    free(names);
}

static int program_then_most_unnamed(const void *a, const void *b)
{
    const struct module_result *left = a, *right = b;
    if (left->module->is_program != right->module->is_program)
        return right->module->is_program - left->module->is_program;
    if (left->unnamed != right->unnamed)
        return left->unnamed < right->unnamed ? 1 : -1;
    return strcmp(left->module->path, right->module->path);
}

void warn_of_missing_symbols(struct profile *profile, const struct locator *locator,
                             struct module_result *results, size_t count)
{
    if (count > 1)
        qsort(results, count, sizeof *results, program_then_most_unnamed);
    struct listing stripped = {0}, also_absent = {0}, without_alt = {0}, unreadable = {0};
    size_t absent = 0;
    for (const struct module_result *module_result = results; module_result < results + count;
         module_result++) {
        const struct binary *binary = module_result->binary;
        if (binary->files.lacks_alt)
            list(&without_alt, module_result->module);
        if (binary->has_unreadable_dwarf)
            list(&unreadable, module_result->module);
        if (module_result->unnamed == 0)
            continue;
        if (binary->found || is_virtual(module_result->module)) {
            if (binary->stripped && !is_system_runtime(profile, module_result->module))
                list(&stripped, module_result->module);
        } else if (absent++ < LISTED_LIMIT - 1) {
            warn_absent(profile, module_result);
        } else {
            list(&also_absent, module_result->module);
        }
    }
    warn_listed(profile, &also_absent, "also missing or rebuilt:", "", NULL);
    warn_listed(profile, &stripped, "no symbols for some frames in",
                " (stripped), so they are shown as addresses",
                "Build with -g and do not strip, install the debug package, pass --debug-dir DIR, "
                "or set DEBUGINFOD_URLS.");
    warn_listed(profile, &without_alt, "no lines or inlined frames for",
                ": the dwz file that the debug information refers to is missing",
                "Put it in a folder, and pass that with --debug-dir DIR.");
    warn_listed(profile, &unreadable, "no lines or inlined frames for",
                ": the debug information is damaged, or in a form that libdw cannot read",
                "If it is compressed with zstd, run objcopy --decompress-debug-sections on it. "
                "Do not use dwz --dwarf-5.");
    if (locator->debuginfod.lacks_library && stripped.count + absent > 0)
        profile_warn(profile, "Install it (libdebuginfod1 on Debian).",
                     "DEBUGINFOD_URLS is set, but libdebuginfod.so.1 cannot be loaded");
}
