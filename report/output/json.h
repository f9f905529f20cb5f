/* Jansson's constructors return NULL for bad UTF-8 and for infinities. These never do. */
#ifndef OUTPUT_JSON_H
#define OUTPUT_JSON_H

#include <jansson.h>
#include <stdint.h>
#include <stdio.h>

/* A user's text, with bad bytes as U+FFFD. NULL gives null. */
json_t *json_text(const char *text);

/* Bytes and counts: rounded to a whole number. Both give null for what is not finite. */
json_t *json_whole(double value);
json_t *json_fraction(double value);

/* Rounded to the microsecond. */
json_t *json_seconds(double seconds);

/* Sets a key that is a user's text, and takes over the value. */
void json_set_text_key(json_t *object, const char *key, json_t *value);

/* Sets "file" and "line", each only if it is known. */
void json_set_place(json_t *object, const char *file, uint32_t line);

/* Prints a document, indented, with a final line break, and releases it. */
void json_print(FILE *out, json_t *document);

#endif
