#include "report/holders/v8/tokens.h"

#include "format/lowered.h"
#include "format/text.h"

#include <ctype.h>

bool token_is_one_of(struct token token, const char *words)
{
    return token.kind == TOKEN_WORD && is_among_words(token.text.start, token.text.size, words);
}

static bool take(struct tokens *tokens, const char *text)
{
    size_t size = strlen(text);
    bool is_next = (size_t)(tokens->end - tokens->at) >= size && !memcmp(tokens->at, text, size);
    tokens->at += is_next ? size : 0;
    return is_next;
}

static void skip_blanks(struct tokens *tokens)
{
    for (;;) {
        while (tokens->at < tokens->end && (unsigned char)*tokens->at <= ' ')
            tokens->at++;
        const char *closer = take(tokens, "//") ? "\n" : take(tokens, "/*") ? "*/" : NULL;
        if (!closer)
            return;
        const char *found = memmem(tokens->at, tokens->end - tokens->at, closer, strlen(closer));
        tokens->at = found ? found + strlen(closer) : tokens->end;
    }
}

/* Only a template goes past its line, so a misread quote spoils no more than that. */
static struct span take_quoted(struct tokens *tokens, char quote)
{
    const char *start = tokens->at, *at = start;
    while (at < tokens->end && *at != quote && (*at != '\n' || quote == '`'))
        at += *at == '\\' && at + 1 < tokens->end ? 2 : 1;
    tokens->at = at + (at < tokens->end);
    return (struct span){start, at - start};
}

static bool may_divide(struct token before)
{
    return (before.kind == TOKEN_WORD && !token_is_one_of(before, " return typeof case ")) ||
           before.kind == TOKEN_CONSTANT || before.kind == ')' || before.kind == ']';
}

static int take_punctuation(struct tokens *tokens)
{
    static const struct {
        const char *text;
        int kind;
    } marks[] = {
        {"===", TOKEN_OPERATOR},
        {"==", TOKEN_OPERATOR},
        {"!==", TOKEN_OPERATOR},
        {"!=", TOKEN_OPERATOR},
        {"<=", TOKEN_OPERATOR},
        {">=", TOKEN_OPERATOR},
        {"...", TOKEN_OPERATOR},
        {"=>", TOKEN_ARROW},
        {"=", TOKEN_ASSIGNMENT},
        {"?\?=", TOKEN_ASSIGNMENT},
        {"||=", TOKEN_ASSIGNMENT},
        {"+=", TOKEN_ASSIGNMENT},
        {"?.", '.'},
    };
    for (size_t i = 0; i < sizeof marks / sizeof *marks; i++) {
        if (*tokens->at == *marks[i].text && take(tokens, marks[i].text))
            return marks[i].kind;
    }
    return *tokens->at++;
}

static struct token take_token(struct tokens *tokens)
{
    skip_blanks(tokens);
    if (tokens->at == tokens->end)
        return (struct token){.kind = TOKEN_END};
    const char *start = tokens->at;
    bool is_string = *start == '"' || *start == '\'';
    if (is_string || *start == '`' || (*start == '/' && !may_divide(tokens->current))) {
        tokens->at++;
        return (struct token){is_string ? TOKEN_STRING : TOKEN_CONSTANT,
                              take_quoted(tokens, *start)};
    }
    if (!is_identifier_part(*start))
        return (struct token){take_punctuation(tokens), {start, 1}};
    while (tokens->at < tokens->end && is_identifier_part(*tokens->at))
        tokens->at++;
    return (struct token){isdigit((unsigned char)*start) ? TOKEN_CONSTANT : TOKEN_WORD,
                          {start, tokens->at - start}};
}

void tokens_advance(struct tokens *tokens)
{
    tokens->previous = tokens->current;
    tokens->current = tokens->next;
    tokens->next = take_token(tokens);
}
