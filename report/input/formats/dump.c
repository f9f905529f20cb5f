#include "report/input/formats/dump.h"

#include "report/base/text.h"
#include "report/base/units.h"
#include "report/input/memory_map.h"

#include <ctype.h>
#include <math.h>

enum { MAX_MAPPINGS = 1000000, MAX_VARIABLE_NAME = 64 };

static const char *past_blanks(const char *text)
{
    return text + strspn(text, " \t");
}

bool take_literal(const char **text, const char *literal)
{
    const char *start = past_blanks(*text);
    if (!starts_with(start, literal))
        return false;
    *text = start + strlen(literal);
    return true;
}

bool take_decimal(const char **text, double *number)
{
    const char *start = past_blanks(*text);
    if (!isdigit((unsigned char)start[start[0] == '-']))
        return false;
    *number = strtoll(start, (char **)text, 10);
    return true;
}

bool take_hexadecimal(const char **text, uint64_t *number)
{
    const char *start = past_blanks(*text);
    if (!isxdigit((unsigned char)start[0]))
        return false;
    *number = strtoull(start, (char **)text, 16);
    return true;
}

static bool take_pair(const char **text, struct counts *counts)
{
    return take_decimal(text, &counts->objects) && take_literal(text, ":") &&
           take_decimal(text, &counts->bytes);
}

bool take_counts(const char **text, struct counts *live, struct counts *allocated)
{
    return take_pair(text, live) && take_literal(text, "[") && take_pair(text, allocated) &&
           take_literal(text, "]");
}

struct amount unbiased(struct counts counts, double interval)
{
    double scale = 1;
    if (interval > 0 && counts.objects != 0 && counts.bytes != 0)
        scale = 1 / (1 - exp(-fabs(counts.bytes / counts.objects) / interval));
    return sampled_amount(counts.bytes * scale, counts.objects * scale, interval);
}

struct amount unbiased_whole(struct counts counts, double interval)
{
    struct amount amount = unbiased(counts, interval > 1 ? interval : 0);
    amount.bytes = trunc(amount.bytes);
    amount.objects = trunc(amount.objects);
    return amount;
}

static const char *past_line(const char *text)
{
    const char *end = strchrnul(text, '\n');
    return *end ? end + 1 : end;
}

const char *dump_header(const struct contents *contents)
{
    bool in_symbols = false;
    for (const char *line = contents->bytes;; line = past_line(line)) {
        line += strspn(line, " \t\n");
        if (starts_with(line, "---"))
            in_symbols = starts_with(line, "--- symbol");
        else if (*line == '\0' || (!in_symbols && *line != '#' && *line != '%'))
            return line;
    }
}

void dump_add_symbol(struct dump *dump, uint64_t address, uint32_t location)
{
    if (map_intern(&dump->symbol_index, &address, sizeof address, NULL) == dump->symbols.count)
        array_push(&dump->symbols, location);
}

uint32_t dump_symbol(const struct dump *dump, uint64_t address)
{
    uint32_t index = map_find(&dump->symbol_index, &address, sizeof address);
    return index == MAP_ABSENT ? NONE : dump->symbols.items[index];
}

/* Cuts off the innermost of the names that "--" joins. */
static char *take_inlined_name(const char *names, char **end)
{
    char *at = *end;
    *at = '\0';
    for (; at - names >= 3; at--) {
        bool is_operator = at - names >= 10 && starts_with(at - 10, "operator--");
        if (*at != '\0' && *at != '-' && starts_with(at - 2, "--") && !is_operator) {
            *end = at - 2;
            return at;
        }
    }
    *end = NULL;
    return (char *)names;
}

static void read_symbol(struct dump *dump, uint64_t address, char *names)
{
    ARRAY(struct frame) frames = {0};
    for (char *end = names + strlen(names); end && !dump->builder->failed;) {
        struct function function = {.name = take_inlined_name(names, &end)};
        array_push(&frames, (struct frame){.function = builder_function(dump->builder, function)});
    }
    dump_add_symbol(dump, address, builder_location(dump->builder, frames.items, frames.count));
    array_free(&frames);
}

/* Takes the lines that come before the header. */
static void read_symbols(struct dump *dump, const char *header)
{
    while (past_line(dump->lines.rest) <= header && *dump->lines.rest && !dump->builder->failed) {
        const char *line = take_line(&dump->lines.rest);
        uint64_t address;
        dump->lines.number++;
        if (starts_with(line, "0x") && take_hexadecimal(&line, &address) && *line)
            read_symbol(dump, address, (char *)past_blanks(line));
    }
}

static const char *past_word(const char *text)
{
    text = past_blanks(text);
    return text + strcspn(text, " \t");
}

/* What follows the range: "r-xp OFFSET DEVICE INODE PATH". */
static bool parse_long_mapping(char *rest, struct mapping *mapping)
{
    const char *at = past_word(rest);
    mapping->has_code = memchr(rest, 'x', at - rest);
    if (!take_hexadecimal(&at, &mapping->file_offset))
        return false;
    char *path = (char *)past_blanks(past_word(past_word(at)));
    cut_deleted_mark(path);
    mapping->path = path;
    return true;
}

/* What follows the range: "PATH (@OFFSET) BUILD_ID", of which the last two may be missing. */
static void parse_short_mapping(char *rest, struct mapping *mapping)
{
    char *path_end = (char *)past_word(rest);
    const char *at = path_end;
    if (take_literal(&at, "(@") && take_hexadecimal(&at, &mapping->file_offset))
        take_literal(&at, ")");
    mapping->build_id = past_blanks(at);
    mapping->path = rest;
    *path_end = '\0';
}

static bool parse_mapping(char *line, struct mapping *mapping)
{
    const char *at = line;
    *mapping = (struct mapping){.build_id = "", .has_code = true};
    if (!take_hexadecimal(&at, &mapping->start) || !take_literal(&at, "-") ||
        !take_hexadecimal(&at, &mapping->end))
        return false;
    take_literal(&at, ":");
    char *rest = line + (past_blanks(at) - line);
    if (strspn(rest, "rwxps-") == 4 && past_word(rest) == rest + 4)
        return parse_long_mapping(rest, mapping);
    parse_short_mapping(rest, mapping);
    return true;
}

/* A line "build=/srv/out" lets later paths start with "$build". */
struct variables {
    struct map names;
    ARRAY(const char *) values;
};

static void define_variable(struct variables *variables, const char *line)
{
    size_t size = strcspn(line, "=");
    if (line[size] == '\0' || size > MAX_VARIABLE_NAME || variables->values.count > MAX_MAPPINGS)
        return;
    uint32_t index = map_intern(&variables->names, line, size, NULL);
    if (index >= variables->values.count)
        array_push(&variables->values, NULL);
    variables->values.items[index] = line + size + 1;
}

static char *expanded_path(const struct variables *variables, const char *path)
{
    size_t size = strcspn(path, "/");
    uint32_t index = path[0] == '$' ? map_find(&variables->names, path + 1, size - 1) : MAP_ABSENT;
    if (index >= variables->values.count)
        return xstrdup(path);
    return xasprintf("%s%s", variables->values.items[index], path + size);
}

static int by_start(const void *left, const void *right)
{
    const struct mapping *a = left, *b = right;
    return (a->start > b->start) - (a->start < b->start);
}

static void read_memory_map(struct dump *dump, char *text)
{
    struct variables variables = {0};
    struct strings paths = {0};
    ARRAY(struct mapping) all = {0};
    for (char *line; !dump->builder->failed && (line = take_line(&text));) {
        struct mapping mapping;
        if (!parse_mapping(line, &mapping)) {
            define_variable(&variables, line);
            continue;
        }
        char *path = expanded_path(&variables, mapping.path);
        mapping.path =
            builder_spend_text(dump->builder, strlen(path)) ? strings_add(&paths, path) : "";
        array_push(&all, mapping);
        free(path);
        if (all.count > MAX_MAPPINGS)
            builder_fail(dump->builder, "has more than the limit of %s mappings",
                         format_count(MAX_MAPPINGS).text);
    }
    restore_remapped_code(all.items, all.count);
    bool has_program = false;
    array_each(mapping, &all) {
        if (!mapping->has_code)
            continue;
        mapping->is_program = !has_program;
        array_push(&dump->mappings, make_mapping(dump->builder, *mapping));
        has_program |= array_last(&dump->mappings)->is_program;
    }
    array_sort(&dump->mappings, by_start);
    array_free(&all);
    strings_free(&paths);
    map_free(&variables.names);
    array_free(&variables.values);
}

void dump_open(struct dump *dump, struct builder *builder, struct contents *contents)
{
    *dump = (struct dump){.builder = builder, .lines = {.rest = contents->bytes}};
    read_symbols(dump, dump_header(contents));
    char *map = strstr(dump->lines.rest, "MAPPED_LIBRARIES:");
    if (!map)
        map = strstr(dump->lines.rest, "--- Memory map:");
    if (map) {
        read_memory_map(dump, (char *)past_line(map));
        *map = '\0';
    }
}

void dump_close(struct dump *dump)
{
    if (dump->has_addresses && dump->mappings.count == 0 && dump->symbols.count == 0 &&
        !dump->builder->failed) {
        profile_warn(dump->builder->profile, "Its frames have no names, and stacks may be missing.",
                     "%s: ends without a memory map, so it may be cut short",
                     dump->builder->process->path);
    }
    array_free(&dump->mappings);
    map_free(&dump->symbol_index);
    array_free(&dump->symbols);
}

static int compare_address(const void *key, const void *item)
{
    const uint64_t *address = key;
    const struct mapping *mapping = item;
    return *address < mapping->start ? -1 : *address >= mapping->end;
}

static struct mapping *mapping_at(struct dump *dump, uint64_t address)
{
    if (dump->mappings.count == 0)
        return NULL;
    return bsearch(&address, dump->mappings.items, dump->mappings.count, sizeof(struct mapping),
                   compare_address);
}

/* jeprof lists a caller's symbol under its return address less one, but the leaf's as it is. */
static uint32_t symbol_at(const struct dump *dump, uint64_t return_address)
{
    uint32_t location = dump_symbol(dump, return_address - 1);
    return location != NONE ? location : dump_symbol(dump, return_address);
}

bool dump_set_stack(struct dump *dump, const char *addresses)
{
    struct builder *builder = dump->builder;
    builder->stack.count = 0;
    dump->has_addresses = true;
    for (uint64_t address; !builder->failed && take_hexadecimal(&addresses, &address);) {
        struct mapping *mapping = mapping_at(dump, address - 1);
        bool is_last = *past_blanks(addresses) == '\0';
        if (address == 0 ||
            (builder->stack.count == 0 && mapping && mapping->is_allocator && !is_last))
            continue;
        uint32_t symbol = symbol_at(dump, address);
        builder_push(builder,
                     symbol != NONE ? symbol : mapped_location(builder, mapping, address - 1));
    }
    return *past_blanks(addresses) == '\0';
}
