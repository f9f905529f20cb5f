#include "report/input/formats/json.h"

#include "report/base/text.h"
#include "report/base/units.h"

#include <ctype.h>

/* jansson takes some 200 bytes for an object, however small, and 40 for any other value. */
enum { MAX_CONTAINERS = 4000000, MAX_VALUES = 20000000, ESCAPE_SIZE = 6 };

static const char *past_space(const char *text)
{
    return text + strspn(text, " \t\n");
}

bool is_json_with_key(const struct contents *contents, const char *quoted_key)
{
    const char *text = past_space(contents->bytes);
    if (text[0] != '{' || *past_space(text + 1) != '"')
        return false;
    while ((text = strstr(text, quoted_key))) {
        text = past_space(text + strlen(quoted_key));
        if (*text == ':')
            return true;
    }
    return false;
}

/* The UTF-16 unit of a \u escape, or -1 for anything else. */
static long escaped_unit(const char *at)
{
    char digits[5] = "";
    if (!starts_with(at, "\\u"))
        return -1;
    for (int i = 0; i < 4; i++) {
        if (!isxdigit((unsigned char)(digits[i] = at[2 + i])))
            return -1;
    }
    return strtol(digits, NULL, 16);
}

/* JavaScript's strings may hold zeros and half characters, which jansson refuses. Returns how many
 * bytes the escape takes. */
static size_t repair_escape(char *at)
{
    static const char replacement[ESCAPE_SIZE] = {'\\', 'u', 'f', 'f', 'f', 'd'};
    long unit = escaped_unit(at);
    if (unit < 0)
        return at[1] ? 2 : 1;
    if ((unit & 0xfc00) == 0xd800 && (escaped_unit(at + ESCAPE_SIZE) & 0xfc00) == 0xdc00)
        return 2 * ESCAPE_SIZE;
    if (unit == 0 || (unit & 0xf800) == 0xd800)
        memcpy(at, replacement, sizeof replacement);
    return ESCAPE_SIZE;
}

static char *past_string(char *at)
{
    for (at++; *(at += strcspn(at, "\"\\")) == '\\';)
        at += repair_escape(at);
    return *at ? at + 1 : at;
}

static bool check_and_repair(struct builder *builder, char *at)
{
    size_t containers = 0, values = 0;
    while (*at && containers <= MAX_CONTAINERS && values <= MAX_VALUES) {
        containers += *at == '{' || *at == '[';
        values += *at == ',';
        at = *at == '"' ? past_string(at) : at + 1;
    }
    if (containers > MAX_CONTAINERS)
        return builder_fail(builder, "has more than the limit of %s JSON objects and arrays",
                            format_count(MAX_CONTAINERS).text);
    if (values > MAX_VALUES)
        return builder_fail(builder, "has more than the limit of %s JSON values",
                            format_count(MAX_VALUES).text);
    return true;
}

json_t *parse_json(struct builder *builder, struct contents *contents)
{
    if (!check_and_repair(builder, contents->bytes))
        return NULL;
    json_error_t problem;
    json_t *root = json_loads(contents->bytes, JSON_DECODE_INT_AS_REAL, &problem);
    if (!root && json_error_code(&problem) == json_error_invalid_utf8) {
        char *valid = text_valid_utf8(contents->bytes);
        root = json_loads(valid, JSON_DECODE_INT_AS_REAL, &problem);
        free(valid);
    }
    if (root)
        return root;
    if (json_error_code(&problem) == json_error_stack_overflow)
        builder_fail(builder, "is nested deeper than the limit of %s levels",
                     format_count(JSON_PARSER_MAX_DEPTH).text);
    else if (json_error_code(&problem) == json_error_premature_end_of_input)
        builder_fail(builder, "its JSON is cut short");
    else
        builder_fail(builder, "its JSON is damaged at line %d, column %d: %s", problem.line,
                     problem.column, problem.text);
    return NULL;
}

const char *text_member(const json_t *object, const char *key)
{
    const char *text = json_string_value(json_object_get(object, key));
    return text ? text : "";
}

double number_member(const json_t *object, const char *key, double otherwise)
{
    const json_t *member = json_object_get(object, key);
    return json_is_number(member) ? json_number_value(member) : otherwise;
}
