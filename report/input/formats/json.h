/* What the formats in JSON share. */
#ifndef INPUT_FORMATS_JSON_H
#define INPUT_FORMATS_JSON_H

#include "report/input/formats/builder.h"

#include <jansson.h>

/* Whether the text starts as a JSON object does, and has this key, given in quotes, somewhere. */
bool is_json_with_key(const struct contents *contents, const char *quoted_key);

/* Returns NULL after a failure. All numbers come as reals. */
json_t *parse_json(struct builder *builder, struct contents *contents);

/* These give "" or `otherwise` if the member is missing or of another type. */
const char *text_member(const json_t *object, const char *key);
double number_member(const json_t *object, const char *key, double otherwise);

#endif
