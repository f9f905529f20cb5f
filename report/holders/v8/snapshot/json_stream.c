#include "report/holders/v8/snapshot/json_stream.h"

#include "format/javascript.h"
#include "report/base/progress.h"
#include "report/base/text.h"

#include <ctype.h>
#include <sys/stat.h>

enum { BUFFER_SIZE = 256 << 10, END = -1, MOST_DIGITS = 15 };

void json_fail(struct json_stream *json, const char *problem)
{
    if (!json->problem)
        json->problem = problem;
    json->at = json->end;
}

static bool refill(struct json_stream *json)
{
    int size = json->problem ? 0 : gzread(json->file, json->buffer, BUFFER_SIZE), code = Z_OK;
    json->at = json->buffer;
    json->end = json->buffer + (size > 0 ? size : 0);
    *json->end = 0;
    if (size > 0) {
        progress_at(gzoffset(json->file), json->file_size);
    } else if (!json->problem) {
        gzerror(json->file, &code);
        json->is_cut = code == Z_OK || code == Z_BUF_ERROR;
        json_fail(json, code == Z_ERRNO ? "it cannot be read" : "its compression is broken");
    }
    return size > 0;
}

static inline int peek(struct json_stream *json)
{
    return json->at < json->end || refill(json) ? *json->at : END;
}

static inline int take(struct json_stream *json)
{
    return json->at < json->end || refill(json) ? *json->at++ : END;
}

static int peek_past_blanks(struct json_stream *json)
{
    int next;
    while ((next = peek(json)) == '\n' || next == ' ' || next == '\r' || next == '\t')
        json->at++;
    return next;
}

bool json_open(struct json_stream *json, const char *path)
{
    struct stat status;
    *json = (struct json_stream){.file = gzopen(path, "rbe")};
    if (!json->file)
        return false;
    json->file_size = stat(path, &status) == 0 ? status.st_size : 0;
    json->buffer = xcalloc(BUFFER_SIZE + 1, 1);
    array_reserve(&json->text, 1);
    if (refill(json) && starts_with((const char *)json->at, "\xef\xbb\xbf"))
        json->at += 3;
    return true;
}

void json_close(struct json_stream *json)
{
    if (json->file)
        gzclose(json->file);
    free(json->buffer);
    array_free(&json->text);
}

bool json_accept(struct json_stream *json, char character)
{
    bool is_next = peek_past_blanks(json) == character;
    json->at += is_next;
    return is_next;
}

void json_expect(struct json_stream *json, char character)
{
    if (!json_accept(json, character))
        json_fail(json, "it is not well-formed JSON");
}

bool json_more(struct json_stream *json, size_t taken, char closer)
{
    if (json_accept(json, closer))
        return false;
    if (taken > 0)
        json_expect(json, ',');
    return !json->problem;
}

static uint64_t slow_number(struct json_stream *json, bool is_first)
{
    if (json_accept(json, ']'))
        json_fail(json, "a list is shorter than its header says");
    if (!is_first)
        json_expect(json, ',');
    /* Positions that V8 does not know are -1. */
    bool is_negative = json_accept(json, '-');
    uint64_t number = 0;
    int digits = 0;
    for (; digits <= MOST_DIGITS && isdigit(peek(json)); digits++)
        number = 10 * number + (*json->at++ - '0');
    if (digits == 0 || digits > MOST_DIGITS)
        json_fail(json, "a list has something other than a whole number");
    return is_negative ? UINT32_MAX : number;
}

void json_numbers(struct json_stream *json, size_t taken, uint64_t *numbers, size_t count)
{
    for (size_t i = 0; i < count; i++) {
        unsigned char *comma = json->at + (*json->at == '\n');
        if (*comma == ',' && taken + i > 0) {
            unsigned char *first = comma + 1, *at = first;
            uint64_t number = 0;
            for (unsigned digit; (digit = *at - (unsigned)'0') <= 9; at++)
                number = 10 * number + digit;
            if (at > first && at - first <= MOST_DIGITS && at < json->end) {
                numbers[i] = number;
                json->at = at;
                continue;
            }
        }
        numbers[i] = slow_number(json, taken + i == 0);
    }
}

static void keep_bytes(struct json_stream *json, const void *bytes, size_t size)
{
    if (json->text.count > JSON_TEXT_LIMIT)
        return;
    array_reserve(&json->text, json->text.count + size + 1);
    memcpy(json->text.items + json->text.count, bytes, size);
    json->text.count += size;
}

static uint32_t take_escape(struct json_stream *json)
{
    static const char letters[] = "bfnrt", meanings[] = "\b\f\n\r\t";
    int letter = take(json);
    const char *known = letter > 0 ? strchr(letters, letter) : NULL;
    if (letter != 'u')
        return known ? (uint32_t)meanings[known - letters] : letter & 0x7f;
    uint32_t unit = 0;
    for (int i = 0; i < 4; i++)
        unit = unit << 4 | (hex_digit_value((char)take(json)) & 0xf);
    return unit == 0 || (unit >= 0xd800 && unit < 0xe000) ? REPLACEMENT_CHARACTER : unit;
}

void json_read_string(struct json_stream *json, bool keep)
{
    json_expect(json, '"');
    json->text.count = 0;
    while (peek(json) != END) {
        size_t plain = strcspn((const char *)json->at, "\"\\");
        if (keep)
            keep_bytes(json, json->at, plain);
        json->at += plain;
        if (json->at == json->end)
            continue;
        int stop = take(json);
        if (stop == '"')
            break;
        if (stop == 0)
            json_fail(json, "it has a zero byte");
        char bytes[UTF8_MAX_SIZE];
        size_t size = utf8_put(bytes, take_escape(json));
        if (keep)
            keep_bytes(json, bytes, size);
    }
    json->text.items[json->text.count] = '\0';
}

void json_read_value(struct json_stream *json, bool keep)
{
    json->text.count = 0;
    size_t depth = 0;
    bool in_string = false, is_escaped = false;
    for (int next = peek_past_blanks(json); next != END; next = peek(json)) {
        bool closes = next == ']' || next == '}';
        if (!in_string && depth == 0 && (closes || next == ','))
            break;
        if (keep)
            keep_bytes(json, json->at, 1);
        json->at++;
        if (!in_string)
            depth += (next == '[' || next == '{') - closes;
        in_string ^= next == '"' && !is_escaped;
        is_escaped = in_string && next == '\\' && !is_escaped;
    }
    json->text.items[json->text.count] = '\0';
}
