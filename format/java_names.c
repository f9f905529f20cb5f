#include "format/java_names.h"

#include "format/utf8.h"

enum { SURROGATE_SIZE = 3 };

/* The UTF-16 unit that three bytes spell, or 0 if they cannot be a surrogate's. */
static unsigned surrogate_at(const char *bytes)
{
    return bytes[0] == '\xed' ? 0xd000 | (bytes[1] & 0x3f) << 6 | (bytes[2] & 0x3f) : 0;
}

/* The JVM's "modified UTF-8" spells a character above U+FFFF as two surrogates. */
static void append_name(struct fixed_text *text, struct span name)
{
    const char *copied = name.start, *end = name.start + name.size;
    for (const char *at = copied; end - at >= 2 * SURROGATE_SIZE; at++) {
        unsigned character = join_surrogates(surrogate_at(at), surrogate_at(at + SURROGATE_SIZE));
        if (!character || at < copied)
            continue;
        char bytes[LONGEST_CHARACTER];
        append_sized(text, copied, at - copied);
        append_sized(text, bytes, put_utf8(bytes, character));
        copied = at + 2 * SURROGATE_SIZE;
    }
    append_sized(text, copied, end - copied);
}

static bool is_one_of(char letter, const char *letters)
{
    return letter != '\0' && strchr(letters, letter);
}

/* Drops the end of a name, if that is one of `separators` and then a number. */
static struct span without_number(struct span name, const char *separators)
{
    size_t at = name.size;
    while (at > 0 && is_one_of(name.start[at - 1], "0123456789abcdefx"))
        at--;
    bool has_number = at > 0 && at < name.size && is_one_of(name.start[at - 1], separators) &&
                      is_one_of(name.start[at], "0123456789");
    return has_number ? (struct span){name.start, at - 1} : name;
}

static bool ends_with(struct span name, const char *ending)
{
    size_t size = strlen(ending);
    return name.size >= size && memcmp(name.start + name.size - size, ending, size) == 0;
}

/* A generated class's name ends in an address or a serial number, and a lambda's may have both.
 * They would make the same code look new in each run: App$$Lambda$14/0x0000000800c03000,
 * LambdaForm$MH+0x00007f2c94001000. */
static struct span without_serial_number(struct span name)
{
    name = without_number(name, "/.+");
    struct span lambda = without_number(name, "$");
    return ends_with(lambda, "$$Lambda") ? lambda : name;
}

static void append_class(struct fixed_text *text, struct span name)
{
    if (name.size >= 2 && ends_with(name, ";"))
        name = (struct span){name.start + 1, name.size - 2};
    name = without_serial_number(name);
    size_t first = text->size;
    append_name(text, name);
    for (char *slash = text->start + first; (slash = strchr(slash, '/'));)
        *slash = '.';
}

void java_place_name(struct java_place *place, struct span class_name, struct span method,
                     struct span file)
{
    struct fixed_text text = fixed_text_in(place->function, sizeof place->function);
    append_class(&text, class_name);
    append(&text, ".");
    append_name(&text, method);
    text = fixed_text_in(place->file, sizeof place->file);
    append_name(&text, file);
}

static const char *primitive_named(char letter)
{
    static const char *const names[] = {
        ['B'] = "byte", ['C'] = "char", ['D'] = "double", ['F'] = "float",
        ['I'] = "int",  ['J'] = "long", ['S'] = "short",  ['Z'] = "boolean",
    };
    return letter > 0 && letter <= 'Z' ? names[(int)letter] : NULL;
}

void java_type_name(char name[JAVA_NAME_SIZE], const char *signature)
{
    struct fixed_text text = fixed_text_in(name, JAVA_NAME_SIZE);
    size_t dimensions = strspn(signature, "[");
    const char *primitive = primitive_named(signature[dimensions]);
    if (primitive)
        append(&text, primitive);
    else
        append_class(&text, span_of(signature + dimensions));
    for (; dimensions > 0; dimensions--)
        append(&text, "[]");
}
