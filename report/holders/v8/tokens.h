/* JavaScript's tokens, as far as source.c tells them apart. Comments are passed over. */
#ifndef HOLDERS_V8_TOKENS_H
#define HOLDERS_V8_TOKENS_H

#include "format/codec.h"

/* Any other token is of the kind of its one character. `?.` is a dot. */
enum token_kind {
    TOKEN_END,
    TOKEN_WORD = 256,
    TOKEN_STRING,
    TOKEN_CONSTANT,   /* a number, a template or a regular expression */
    TOKEN_ASSIGNMENT, /* =, and ??= and its kin */
    TOKEN_ARROW,
    TOKEN_OPERATOR, /* of several characters */
};

struct token {
    int kind;
    struct span text; /* of a string, without its quotes */
};

/* Set `at` and `end`, and zero the rest. */
struct tokens {
    const char *at, *end;
    struct token previous, current, next;
};

/* Moves on by one. The first call only fills in `next`. */
void tokens_advance(struct tokens *tokens);

/* `words` has a space before and after each. */
bool token_is_one_of(struct token token, const char *words);

#endif
