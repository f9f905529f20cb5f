#include "report/analysis/ranking/blame.h"

#include "report/base/text.h"

#include <ctype.h>
#include <math.h>

enum role {
    ROLE_USER,
    ROLE_SYSTEM_LIBRARY, /* installed with the system: zlib, SQLite, libxml2 */
    ROLE_WRAPPER,
};

/* A function with this many callers, whose blocks differ this much in size, allocates whatever it
 * is asked to. */
enum { WRAPPER_CALLERS = 8, WRAPPER_SIZE_SPREAD = 16, WRAPPER_LINES = 2 };

/* Wrappers of wrappers are found one round at a time. */
enum { SHAPE_ROUNDS = 3 };

/* Under so many frames of a system library, it is the library that runs the program. */
enum { THIN_PROGRAM_DEPTH = 8 };

static const char *const LIBRARY_PREFIXES[] = {
    /* C and C++ */
    "std::", "__gnu_cxx::", "__cxa_", "__cxxabiv1::", "operator new",
    "boost::", "absl::", "fmt::", "__libc_", "__GI_", "_IO_", "_dl_", "_obstack_", "_gfortran",
    /* Rust */
    "alloc::", "core::", "hashbrown::", "__rust_", "__rdl_", "__rg_", "__rustc",
    /* The JVM's languages, and Go */
    "java.", "javax.", "jdk.", "sun.", "com.sun.", "java/", "jdk/", "sun/", "scala.", "kotlin.",
    "runtime.",
    /* Node's native side */
    "v8::", "node::", "Builtins_"};

static const char *const LIBRARY_SOURCES[] = {"/include/c++/", "/rustc/", "/lib/rustlib/",
                                              "/rust/deps/"};

static const char *const LIBRARY_MODULES[] = {
    "libc.so",    "libc-2.",     "libstdc++", "libc++",      "libgcc_s",    "libstd-",
    "libpthread", "libgfortran", "ld-linux",  "libjemalloc", "libtcmalloc", "libmimalloc"};

/* These run the user's code, but none of their own frames is the user's to change. */
static const char *const INTERPRETERS[] = {"python", "libpython", "libruby", "libperl", "php"};

/* After at most a short prefix, these are wrappers: xmalloc, g_strdup, checked_calloc. */
static const char *const ALLOCATOR_NAMES[] = {
    "malloc",   "malloc0",  "calloc",  "realloc", "reallocarray", "zalloc",
    "memalign", "strdup",   "strndup", "memdup",  "asprintf",     "vasprintf",
    "nmalloc",  "2realloc", "getline", "wcsdup",  "getdelim"};

enum { SHORT_PREFIX = 3 };

static const char *const WRAPPER_PREFIXES[] = {"safe_", "checked_", "must_",
                                               "wrap_", "__wrap_",  "CRYPTO_"};

#define matches_any(text, patterns, test) matches(text, patterns, COUNT_OF(patterns), test)

static bool matches(const char *text, const char *const *patterns, size_t count,
                    bool (*test)(const char *, const char *))
{
    for (size_t i = 0; i < count; i++)
        if (test(text, patterns[i]))
            return true;
    return false;
}

static bool contains(const char *text, const char *part)
{
    return strstr(text, part) != NULL;
}

static bool equals(const char *text, const char *other)
{
    return strcmp(text, other) == 0;
}

bool is_entry_point(const char *name)
{
    static const char *const NAMES[] = {"main",   "_start", "start_thread",      "clone",
                                        "clone3", "MAIN__", "__libc_start_main", "[cut]"};
    return matches_any(name, NAMES, equals) || ends_with(name, "::main");
}

const struct function *step_function(const struct view *view, const struct step *step)
{
    const struct profile *profile = view->profile;
    if (step->frame == NONE)
        return NULL;
    return &profile->functions.items[profile->frames.items[step->frame].function];
}

struct place step_place(const struct view *view, const struct step *step)
{
    if (step->frame == NONE)
        return (struct place){"", 0};
    const struct frame *frame = &view->profile->frames.items[step->frame];
    return (struct place){*frame->file ? frame->file : step_function(view, step)->file,
                          frame->line};
}

const char *step_module(const struct view *view, const struct step *step)
{
    const struct function *function = step_function(view, step);
    if (!function || function->module == NONE)
        return "";
    return view->profile->modules.items[function->module].path;
}

bool runs_under_interpreter(const struct view *view, uint32_t path)
{
    const struct path *own = &view->paths.items[path];
    for (uint32_t i = 0; i < own->depth; i++)
        if (matches_any(file_name_of(step_module(view, &own->steps[i])), INTERPRETERS, starts_with))
            return true;
    return false;
}

static bool is_library_name(const char *name)
{
    /* Rust writes a trait's method as <Type as Trait>::method. It is the library's if the type is,
     * or if the type is a parameter or built in, and so has no path. */
    if (*name == '<') {
        const char *trait = strstr(name, " as "), *path = strstr(name, "::");
        name = trait && path > trait ? trait + strlen(" as ") : name + 1;
    }
    return matches_any(name, LIBRARY_PREFIXES, starts_with);
}

static bool is_wrapper_name(const char *name)
{
    size_t size = strlen(name);
    for (size_t i = 0; i < COUNT_OF(ALLOCATOR_NAMES); i++) {
        if (!ends_with(name, ALLOCATOR_NAMES[i]))
            continue;
        size_t prefix = size - strlen(ALLOCATOR_NAMES[i]);
        if (prefix <= SHORT_PREFIX || matches_any(name, WRAPPER_PREFIXES, starts_with))
            return true;
    }
    return false;
}

/* pool_alloc and sqlite3Malloc may be wrappers, or the one place where a program allocates. */
static bool sounds_like_wrapper(const char *name)
{
    static const char *const PARTS[] = {"malloc", "calloc", "realloc", "strdup"};
    static const char *const ENDINGS[] = {"alloc", "allocate", "alloc_bytes", "alloc_or_die"};
    char lower[128] = "";
    size_t size = strlen(name), start = size < sizeof lower ? 0 : size - sizeof lower + 1;
    for (size_t i = start; i < size; i++)
        lower[i - start] = (char)tolower((unsigned char)name[i]);
    return matches_any(lower, PARTS, contains) || matches_any(lower, ENDINGS, ends_with);
}

static enum role role_of(const struct view *view, const struct name *name)
{
    if (name->function == NONE)
        return ROLE_WRAPPER;
    const struct function *function = &view->profile->functions.items[name->function];
    if (function->language == LANGUAGE_JS)
        return !*function->file || starts_with(function->file, "node:") ? ROLE_WRAPPER : ROLE_USER;
    if (is_library_name(name->text))
        return ROLE_WRAPPER;
    if (function->language == LANGUAGE_JAVA)
        return ROLE_USER;
    if (is_wrapper_name(name->text) || matches_any(function->file, LIBRARY_SOURCES, contains))
        return ROLE_WRAPPER;
    if (function->module == NONE)
        return ROLE_USER;
    const struct module *module = &view->profile->modules.items[function->module];
    if (matches_any(file_name_of(module->path), LIBRARY_MODULES, starts_with))
        return ROLE_WRAPPER;
    if (matches_any(file_name_of(module->path), INTERPRETERS, starts_with))
        return ROLE_SYSTEM_LIBRARY;
    bool installed = starts_with(module->path, "/usr/lib") || starts_with(module->path, "/lib");
    return installed && !module->is_program ? ROLE_SYSTEM_LIBRARY : ROLE_USER;
}

size_t own_names(const struct view *view, uint32_t path, uint32_t last, const char **names)
{
    size_t count = 0;
    for (uint32_t i = 0; i <= last; i++) {
        const struct name *name = &view->names.items[view->paths.items[path].steps[i].name];
        if (i == last || name->function == NONE || role_of(view, name) != ROLE_WRAPPER)
            names[count++] = name->text;
    }
    return count;
}

/* shop::Order::Order, or shop::Box<int>::Box. */
static bool is_constructor(const char *name)
{
    const char *method = strrchr(name, ':');
    if (!method || !method[1])
        return false;
    size_t size = strcspn(++method, "<");
    for (const char *type = name; (type = memmem(type, method - type, method, size)); type++)
        if ((type == name || type[-1] == ':') && (type[size] == ':' || type[size] == '<'))
            return true;
    return false;
}

/* A constructor that a container calls, or a closure that an iterator does, only runs because of
 * the function that filled the container. */
static bool runs_for_a_container(const struct view *view, const enum role *roles,
                                 const struct step *step)
{
    const char *name = step_name(view, step);
    return roles[step[-1].name] == ROLE_WRAPPER &&
           (is_constructor(name) ||
            (contains(name, "{closure") && contains(step_name(view, step - 1), "iter")));
}

static bool is_managed(const struct view *view, const struct step *step)
{
    const struct function *function = step_function(view, step);
    return function && function->language != LANGUAGE_NATIVE;
}

static bool is_named(const struct view *view, const struct step *step)
{
    const struct function *function = step_function(view, step);
    return function && !function->unnamed;
}

static uint32_t blame_path(const struct view *view, const enum role *roles, const struct path *path)
{
    uint32_t user = NONE, library = NONE, managed = NONE;
    for (uint32_t i = 0; i < path->depth; i++) {
        enum role role = roles[path->steps[i].name];
        if (role == ROLE_USER && is_managed(view, &path->steps[i]))
            managed = i;
        else if (role == ROLE_USER && !equals(step_name(view, &path->steps[i]), "_start") &&
                 (user == NONE || !runs_for_a_container(view, roles, &path->steps[i])))
            user = i;
        else if (role == ROLE_SYSTEM_LIBRARY &&
                 (library == NONE || is_named(view, &path->steps[i])))
            library = i;
    }
    /* Native memory that JavaScript or Java asked for is theirs to answer for. */
    if (managed != NONE)
        return managed;
    if (user == NONE)
        return library != NONE ? library : path->depth - 1;
    bool thin = library != NONE && library > user + THIN_PROGRAM_DEPTH &&
                is_entry_point(step_name(view, &path->steps[user]));
    return thin ? library : user;
}

/* How a function that is blamed for some paths is used. */
struct usage {
    uint32_t callers, lines;
    double smallest, largest; /* mean size of a path's blocks */
    bool managed;
};

static bool is_new(struct map *seen, uint32_t name, uint32_t kind, uint32_t value)
{
    bool added;
    map_intern(seen, (uint32_t[]){name, kind, value}, 3 * sizeof(uint32_t), &added);
    return added;
}

static struct usage *usages_of(const struct view *view, const struct totals *totals,
                               const uint32_t *steps)
{
    struct usage *usages = xcalloc(view->names.count, sizeof *usages);
    struct map seen = {0};
    for (size_t i = 0; i < view->paths.count; i++) {
        const struct step *step = &view->paths.items[i].steps[steps[i]];
        struct usage *usage = &usages[step->name];
        usage->managed |= is_managed(view, step);
        usage->lines += is_new(&seen, step->name, 0, step_place(view, step).line);
        if (steps[i] > 0 && step[-1].name != step->name)
            usage->callers += is_new(&seen, step->name, 1, step[-1].name);
        if (totals[i].allocated.objects > 0) {
            double size = totals[i].allocated.bytes / totals[i].allocated.objects;
            usage->smallest = usage->smallest > 0 ? fmin(usage->smallest, size) : size;
            usage->largest = fmax(usage->largest, size);
        }
    }
    map_free(&seen);
    return usages;
}

static bool is_used_like_wrapper(const char *name, const struct usage *usage)
{
    if (usage->managed || usage->callers < 2)
        return false;
    return sounds_like_wrapper(name) ||
           (usage->callers >= WRAPPER_CALLERS && usage->lines <= WRAPPER_LINES &&
            usage->largest > WRAPPER_SIZE_SPREAD * usage->smallest);
}

/* Returns whether it found any. */
static bool mark_wrappers(const struct view *view, const struct totals *totals,
                          const uint32_t *steps, enum role *roles)
{
    struct usage *usages = usages_of(view, totals, steps);
    bool found = false;
    for (size_t i = 0; i < view->names.count; i++) {
        if (roles[i] != ROLE_WRAPPER &&
            is_used_like_wrapper(view->names.items[i].text, &usages[i])) {
            roles[i] = ROLE_WRAPPER;
            found = true;
        }
    }
    free(usages);
    return found;
}

uint32_t *blame_steps(const struct view *view)
{
    enum role *roles = xcalloc(view->names.count, sizeof *roles);
    for (size_t i = 0; i < view->names.count; i++)
        roles[i] = role_of(view, &view->names.items[i]);

    struct totals *totals = view_totals(view, NONE, -INFINITY, INFINITY);
    uint32_t *steps = xcalloc(view->paths.count, sizeof *steps);
    int round = 0;
    do {
        for (size_t i = 0; i < view->paths.count; i++)
            steps[i] = blame_path(view, roles, &view->paths.items[i]);
    } while (round++ < SHAPE_ROUNDS && mark_wrappers(view, totals, steps, roles));
    free(totals);
    free(roles);
    return steps;
}
