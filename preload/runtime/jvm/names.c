#include "preload/runtime/jvm/names.h"

#include "preload/base/compiler.h"

static bool is_separator(char letter)
{
    return letter == '/' || letter == '.' || letter == '+';
}

/* A generated class's name ends in a serial number or an address, which would make the same code
 * look new in each run: App$$Lambda$14/0x0000000800c03000, LambdaForm$MH+0x00007f2c94001000. */
static struct span without_serial_number(struct span name)
{
    static const char lambda[] = "$$Lambda";
    const char *found = memmem(name.start, name.size, lambda, strlen(lambda));
    if (found)
        return (struct span){name.start, found - name.start + strlen(lambda)};
    for (size_t i = 0; i + 1 < name.size; i++) {
        if (is_separator(name.start[i]) && name.start[i + 1] >= '0' && name.start[i + 1] <= '9')
            return (struct span){name.start, i};
    }
    return name;
}

static void append_class(struct fixed_text *text, struct span name)
{
    if (name.size >= 2 && name.start[name.size - 1] == ';')
        name = (struct span){name.start + 1, name.size - 2};
    name = without_serial_number(name);
    size_t first = text->size;
    append_sized(text, name.start, name.size);
    for (char *slash = text->start + first; (slash = strchr(slash, '/'));)
        *slash = '.';
}

void java_place_name(struct java_place *place, struct span class_name, struct span method,
                     struct span file)
{
    struct fixed_text text = fixed_text_in(place->function, sizeof place->function);
    append_class(&text, class_name);
    append(&text, ".");
    append_sized(&text, method.start, method.size);
    text = fixed_text_in(place->file, sizeof place->file);
    append_sized(&text, file.start, file.size);
}

static const char *primitive_named(char letter)
{
    static const char *const names[] = {
        ['B'] = "byte", ['C'] = "char", ['D'] = "double", ['F'] = "float",
        ['I'] = "int",  ['J'] = "long", ['S'] = "short",  ['Z'] = "boolean",
    };
    return (unsigned char)letter < COUNT_OF(names) ? names[(unsigned char)letter] : NULL;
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
