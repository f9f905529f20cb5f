#include "preload/host/settings.h"

#include "format/text.h"
#include "preload/base/sys.h"
#include "preload/host/environment.h"

static const uint64_t KIB = 1024, MIB = 1024 * 1024, GIB = 1024 * 1024 * 1024;

struct settings settings;

static char lower(char letter)
{
    return (char)(letter >= 'A' && letter <= 'Z' ? letter | ' ' : letter);
}

/* strcasecmp needs a locale, which the first allocation may come too early for. */
static bool is_word(const char *text, const char *word)
{
    for (; *word && lower(*text) == *word; word++)
        text++;
    return !*word && !text[strspn(text, " \r\n")];
}

/* 4096, 512K, 1.5M, 2MiB or "2 MB". */
static bool parse_size(const char *text, uint64_t least, uint64_t most, uint64_t *size)
{
    const char *digits = text += strspn(text, " ");
    uint64_t whole = scan_number(&text), thousandths = 0, unit = 1;
    if (text == digits || whole > most)
        return false;
    if (*text == '.') {
        for (uint64_t place = 100; *++text >= '0' && *text <= '9'; place /= 10)
            thousandths += (*text - '0') * place;
    }
    text += strspn(text, " ");
    const char *units = "kmg", *letter = *text ? strchr(units, lower(*text)) : NULL;
    if (letter) {
        unit = 1ULL << 10 * (letter - units + 1);
        text++;
    }
    if (!is_word(text, "") && !is_word(text, "b") && !(letter && is_word(text, "ib")))
        return false;
    if (whole > most / unit || (thousandths && !letter))
        return false;
    *size = whole * unit + thousandths * unit / 1000;
    return *size >= least && *size <= most;
}

static bool parse_switch(const char *text, bool *on)
{
    *on =
        is_word(text, "1") || is_word(text, "on") || is_word(text, "true") || is_word(text, "yes");
    return *on || is_word(text, "0") || is_word(text, "off") || is_word(text, "false") ||
           is_word(text, "no");
}

bool make_absolute(char absolute[PATH_MAX], const char *path)
{
    struct fixed_text text = fixed_text_in(absolute, PATH_MAX - NAME_MAX);
    if (*path != '/') {
        if (SYS(SYS_getcwd, absolute, text.capacity) <= 0 || *absolute != '/')
            return false;
        text.size = strlen(absolute);
        while (after_prefix(path, "./"))
            path += 1 + strspn(path + 1, "/");
        if (!*path || strcmp(path, ".") == 0)
            return true;
        if (text.size > 1)
            append(&text, "/");
    }
    append(&text, path);
    return !text.cut;
}

static bool read_folder(const char *text)
{
    settings.folder_was_given = true;
    return make_absolute(settings.folder, text);
}

static bool read_interval(const char *text)
{
    return is_word(text, "auto") || parse_size(text, 1, 64 * GIB, &settings.interval);
}

static bool read_max_size(const char *text)
{
    return parse_size(text, 64 * KIB, 32 * GIB, &settings.max_size);
}

static bool read_max_folder(const char *text)
{
    return parse_size(text, MIB, 1024 * 1024 * GIB, &settings.max_folder);
}

static bool read_seed(const char *text)
{
    settings.seed = 2 * scan_number(&text) + 1;
    return !*text;
}

static bool read_tags(const char *text)
{
    for (const char *tag = text; *(tag += strspn(tag, ", ")); tag += strcspn(tag, ",")) {
        if (*tag == '=' || tag[strcspn(tag, "=,")] != '=')
            return false;
    }
    struct fixed_text tags = fixed_text_in(settings.tags, sizeof settings.tags);
    append(&tags, text);
    return !tags.cut;
}

static bool read_keep_arguments(const char *text)
{
    return parse_switch(text, &settings.keep_arguments);
}

static bool read_quiet(const char *text)
{
    return parse_switch(text, &settings.quiet);
}

static bool read_runtimes(const char *text)
{
    return parse_switch(text, &settings.runtimes);
}

static bool read_unwinder(const char *text)
{
    settings.libunwind = is_word(text, "libunwind");
    return settings.libunwind || is_word(text, "builtin");
}

static bool read_lost(const char *text)
{
    struct fixed_text name = fixed_text_in(settings.lost_socket, sizeof settings.lost_socket);
    append(&name, text);
    return !name.cut;
}

#define VARIABLE(name, read, wanted)                        \
    {                                                       \
        name, read, name " must be " wanted ", but it is: " \
    }

static const struct {
    const char *name;
    bool (*read)(const char *text);
    const char *complaint;
} variables[] = {
    VARIABLE("HEAPPROF_OUT", read_folder, "a folder with a path under 3,800 bytes"),
    VARIABLE("HEAPPROF_INTERVAL", read_interval, "auto or a size from 1 to 64G, such as 512K"),
    VARIABLE("HEAPPROF_MAX_SIZE", read_max_size, "a size from 64K to 32G, such as 64M"),
    VARIABLE("HEAPPROF_MAX_FOLDER", read_max_folder, "a size of at least 1M, such as 1G"),
    VARIABLE("HEAPPROF_TAGS", read_tags, "key=value,key=value in under 2,048 bytes"),
    VARIABLE("HEAPPROF_ARGS", read_keep_arguments, "0 or 1"),
    VARIABLE("HEAPPROF_QUIET", read_quiet, "0 or 1"),
    VARIABLE("HEAPPROF_RUNTIMES", read_runtimes, "0 or 1"),
    VARIABLE("HEAPPROF_UNWINDER", read_unwinder, "builtin or libunwind"),
    VARIABLE("HEAPPROF_LOST", read_lost, "left to heapprof run --lost"),
    VARIABLE("HEAPPROF_SEED", read_seed, "a whole number"),
};

struct bad_setting settings_read(void)
{
    settings.max_size = 64 * MIB;
    settings.max_folder = GIB;
    settings.runtimes = true;
    const char *temporary = host_variable("TMPDIR");
    if (!temporary || !make_absolute(settings.temporary, temporary))
        make_absolute(settings.temporary, "/tmp");
    if (!make_absolute(settings.folder, "."))
        make_absolute(settings.folder, settings.temporary);

    for (size_t i = 0; i < COUNT_OF(variables); i++) {
        const char *value = host_variable(variables[i].name);
        if (value && !variables[i].read(value))
            return (struct bad_setting){variables[i].complaint, value};
    }
    return (struct bad_setting){0};
}
