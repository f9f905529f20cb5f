#include "report/symbols/scripts.h"

#include "format/javascript.h"
#include "format/source_map.h"
#include "report/base/file.h"
#include "report/base/text.h"
#include "report/symbols/elf_file.h"
#include "report/symbols/source_map.h"

#include <ctype.h>
#include <unistd.h>

enum { FILE_LIMIT = 512 << 20, NAME_SEGMENTS = 8 };

struct script {
    struct source_map map;
    char *map_path;            /* its sources are relative to this */
    char *problem;             /* or NULL */
    char *code;                /* one byte for each UTF-16 unit, so that a column is an index */
    ARRAY(size_t) line_starts; /* and then the end */
};

/* Returns NULL for anything but a regular file of text. */
static char *read_script_file(const char *sysroot, const char *path)
{
    int file = open_regular_file(sysroot, path, &(struct stat){0});
    if (file < 0)
        return NULL;
    struct contents contents;
    bool is_text = read_descriptor(file, path, FILE_LIMIT, &contents, &(struct error){0}) &&
                   normalize_text(&contents);
    close(file);
    if (is_text)
        return contents.bytes;
    free(contents.bytes);
    return NULL;
}

/* The last comment wins, and only blanks, comments and the end of a loader's wrapper may follow it.
 */
static char *map_url_in(const char *code)
{
    static const char marker[] = "# sourceMappingURL=";
    const char *last = NULL;
    for (const char *found = code; (found = strstr(found, marker)); found++) {
        if (found - code >= 2 && found[-2] == '/' && (found[-1] == '/' || found[-1] == '*'))
            last = found + strlen(marker);
    }
    if (!last)
        return NULL;
    size_t size = strcspn(last, " \t\r\n*\"'`");
    const char *rest = last + size + strspn(last + size, " \t\r\n});");
    return !*rest || *rest == '/' || *rest == '*' ? xasprintf("%.*s", (int)size, last) : NULL;
}

static char *data_url_contents(const char *url)
{
    const char *data = url + strcspn(url, ",");
    bool is_base64 = memmem(url, data - url, ";base64", strlen(";base64"));
    data += *data == ',';
    char *text = xstrdup(data), *out = text;
    if (!is_base64) {
        url_to_path(text, text);
        return text;
    }
    for (unsigned bits = 0, count = 0; base64_value(*data) >= 0; data++) {
        bits = (bits << 6 | base64_value(*data)) & 0xffff;
        if ((count += 6) >= 8)
            *out++ = (char)(bits >> (count -= 8));
    }
    *out = '\0';
    return text;
}

/* A URL of another scheme, such as webpack://app/src/a.ts, is left as it is. */
static char *resolve_url(const char *base, const char *url)
{
    if (starts_with(url, "file:///"))
        url += strlen("file://");
    else if (strstr(url, "://"))
        return xstrdup(url);
    int folder_size = url[0] == '/' ? 0 : (int)(file_name_of(base) - base);
    char *path = xasprintf("%.*s%s", folder_size, base, url);
    url_to_path(path + folder_size, path + folder_size);
    normalize_path(path);
    return path;
}

static void index_code(struct script *script, char *code)
{
    char *out = script->code = code;
    array_push(&script->line_starts, 0);
    for (const char *in = code; *in;) {
        uint32_t character = utf8_take(&in);
        *out++ = (char)(character < 0x80 ? character : '_');
        if (character > 0xffff)
            *out++ = '_';
        if (character == '\n' || character == 0x2028 || character == 0x2029)
            array_push(&script->line_starts, out - code);
    }
    *out = '\0';
    array_push(&script->line_starts, out - code);
}

static char *read_map(struct script *script, const char *sysroot, const char *path,
                      const char *code)
{
    char *url = map_url_in(code), *text = NULL;
    if (url && starts_with(url, "data:")) {
        script->map_path = xstrdup(path);
        text = data_url_contents(url);
    } else {
        bool is_local = url && (!strstr(url, "://") || starts_with(url, "file:///"));
        script->map_path = is_local ? resolve_url(path, url) : xasprintf("%s.map", path);
        text = read_script_file(sysroot, script->map_path);
    }
    free(url);
    return text;
}

struct script *script_open(const char *sysroot, const char *path, const char *code)
{
    struct script *script = xcalloc(1, sizeof *script);
    char *text = code ? read_map(script, sysroot, path, code) : NULL;
    struct error error = {0};
    if (text && source_map_parse(&script->map, text, script->map_path, &error))
        index_code(script, xstrdup(code));
    else if (text)
        script->problem = xstrdup(error.message);
    free(text);
    return script;
}

void script_close(struct script *script)
{
    source_map_free(&script->map);
    array_free(&script->line_starts);
    free(script->map_path);
    free(script->problem);
    free(script->code);
    free(script);
}

static const struct script *script_at(struct scripts *scripts, const char *sysroot,
                                      const char *path)
{
    bool added;
    uint32_t index = map_intern(&scripts->paths, path, strlen(path), &added);
    if (added) {
        char *code = read_script_file(sysroot, path);
        array_push(&scripts->list, script_open(sysroot, path, code));
        free(code);
    }
    return scripts->list.items[index];
}

/* NULL if the script has no such place. */
static const char *code_at(const struct script *script, size_t line, size_t column)
{
    const size_t *starts = script->line_starts.items;
    bool exists = line + 1 < script->line_starts.count && column < starts[line + 1] - starts[line];
    return exists ? script->code + starts[line] + column : NULL;
}

static bool starts_with_word(const char *code, const char *word)
{
    if (!code || !starts_with(code, word))
        return false;
    char next = code[strlen(word)];
    return !isalnum((unsigned char)next) && next != '_' && next != '$';
}

/* A map has no names for functions, only for words. So look just before the parameters for the word
 * that the function is named by, as in `function a(`, `a(` or `b.a = async (`. */
static const char *original_name(const struct script *script, const struct segment *start,
                                 const char *name)
{
    const char *dot = strrchr(name, '.'), *word = dot ? dot + 1 : name;
    size_t before = start - script->map.segments.items;
    for (size_t back = 0; back <= before && back < NAME_SEGMENTS; back++) {
        const struct segment *segment = start - back;
        if (segment->name &&
            starts_with_word(code_at(script, segment->line, segment->column), word))
            return segment->name;
    }
    return name;
}

bool script_find_original(const struct script *script, struct strings *strings,
                          struct script_place *place)
{
    if (place->line == 0 || place->column == 0 ||
        !code_at(script, place->line - 1, place->column - 1))
        return false;
    const struct segment *segment =
        source_map_find(&script->map, place->line - 1, place->column - 1);
    if (!segment || !segment->source)
        return false;
    char *path = resolve_url(script->map_path, segment->source);
    *place = (struct script_place){
        strings_add(strings, original_name(script, segment, place->name)),
        strings_add(strings, path), segment->original_line + 1, segment->original_column + 1};
    free(path);
    return true;
}

static void map_frame(const struct script *script, struct profile *profile, struct frame *frame)
{
    struct function function = profile->functions.items[frame->function];
    struct script_place place = {function.name, frame->file, frame->line, frame->column};
    /* A profile can be symbolized again, and a frame that stays in its file would move again. */
    if (!script_find_original(script, &profile->strings, &place) || place.file == frame->file)
        return;
    *frame = (struct frame){NONE, place.file, place.line, place.column};
    function.name = place.name;
    function.file = place.file;
    function.line = function.line ? frame->line : 0;
    function.column = function.column ? frame->column : 0;
    frame->function = profile_add_function(profile, function);
}

void apply_source_maps(struct scripts *scripts, const char *sysroot, struct profile *profile)
{
    array_each(frame, &profile->frames) {
        if (profile->functions.items[frame->function].language != LANGUAGE_JS ||
            frame->file[0] != '/')
            continue;
        const struct script *script = script_at(scripts, sysroot, frame->file);
        if (script->problem)
            profile_warn(profile, "Its functions are shown where they are in the generated code.",
                         "%s", script->problem);
        else if (script->code)
            map_frame(script, profile, frame);
    }
}

void scripts_free(struct scripts *scripts)
{
    array_each(script, &scripts->list)
        script_close(*script);
    array_free(&scripts->list);
    map_free(&scripts->paths);
}
