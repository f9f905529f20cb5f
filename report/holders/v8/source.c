#include "report/holders/v8/source.h"

#include "report/holders/v8/scripts.h"
#include "report/holders/v8/tokens.h"

#include <ctype.h>
#include <sys/param.h>

enum { LONGEST_KEY = 80, LONGEST_PARAMETERS = 200, DEEPEST_NESTING = 256 };

enum bracket_kind { BLOCK, CLASS_BODY, LITERAL, ARRAY_LITERAL, INDEX, GROUP, CALL, PARAMETERS };

/* An open bracket. */
struct bracket {
    enum bracket_kind kind;
    owner_id subject;  /* what is indexed or called, or is being declared or written out */
    owner_id target;   /* where the value that is being read goes */
    owner_id result;   /* the value, once it is closed */
    owner_id self;     /* `this` */
    owner_id function; /* what `return` gives to */
    unsigned commas;
};

struct reader {
    struct js_heap *heap;
    enum author author;
    struct tokens tokens;
    struct bracket brackets[DEEPEST_NESTING], *inner;
    size_t too_deep;     /* open brackets past those */
    struct map declared; /* the variables, so far */

    bool has_operand;         /* one has just ended, and is `value` */
    owner_id value, receiver; /* `receiver.value` */
    struct bracket body;      /* what the next brace opens, if it has a subject */
};

static uint32_t name_of(const struct js_heap *heap, struct span key)
{
    return key.size > 0 && key.size <= LONGEST_KEY ? map_find(&heap->names, key.start, key.size)
                                                   : MAP_ABSENT;
}

static void note_name(struct js_heap *heap, owner_id owner, uint32_t name, bool is_set,
                      enum author author)
{
    if (name == MAP_ABSENT)
        return;
    heap->is_set_by_name.items[name] |= is_set;
    spell_key(&heap->spelling, owner, name, author);
}

void note_key(struct js_heap *heap, owner_id owner, struct span key, bool is_set,
              enum author author)
{
    note_name(heap, owner, name_of(heap, key), is_set, author);
}

bool adds_element(struct span method)
{
    return method.size > 0 &&
           token_is_one_of((struct token){TOKEN_WORD, method}, " push unshift add set enqueue ");
}

static void has_key(struct reader *reader, owner_id owner, bool is_set)
{
    note_key(reader->heap, owner, reader->tokens.current.text, is_set, reader->author);
}

static void flows(struct reader *reader, owner_id owner, owner_id source, bool is_call)
{
    spell_flow(&reader->heap->spelling, owner,
               (struct flow){source, .author = reader->author, .is_call = is_call});
}

static owner_id argument_of(owner_id function, unsigned place)
{
    uint64_t pair[] = {function, place};
    return function ? owner_named((struct span){(const char *)pair, sizeof pair}) : NO_OWNER;
}

/* At the start of each statement, argument, element or property. */
static void start_item(struct bracket *bracket)
{
    bracket->target = bracket->kind == CALL ? argument_of(bracket->subject, bracket->commas)
                      : bracket->kind == LITERAL || bracket->kind == ARRAY_LITERAL
                          ? bracket->subject
                          : NO_OWNER;
}

static bool starts_item(const struct reader *reader)
{
    int before = reader->tokens.previous.kind;
    return before == '{' || before == '(' || before == ',';
}

static void end_operand(struct reader *reader, owner_id value, bool is_call)
{
    int next = reader->tokens.next.kind;
    reader->value = value;
    reader->has_operand = true;
    if (next == '.' || next == '[' || next == '(' || next == TOKEN_ARROW)
        return;
    flows(reader, reader->inner->target, value, is_call);
    if (next == TOKEN_ASSIGNMENT)
        reader->inner->target = value;
    else
        reader->receiver = NO_OWNER;
}

static void take_literal_key(struct reader *reader)
{
    owner_id owner = owner_named(reader->tokens.current.text);
    has_key(reader, reader->inner->subject, true);
    reader->receiver = reader->inner->subject;
    reader->inner->target = reader->value = owner;
    reader->has_operand = true;
}

static void take_member(struct reader *reader)
{
    struct token word = reader->tokens.current;
    owner_id object = reader->receiver = reader->value;
    has_key(reader, object, reader->tokens.next.kind == TOKEN_ASSIGNMENT);
    end_operand(reader, token_is_one_of(word, " prototype ") ? object : owner_named(word.text),
                false);
}

/* A class or a function without a name has that of where it goes. */
static bool take_keyword(struct reader *reader)
{
    struct tokens *tokens = &reader->tokens;
    struct bracket *inner = reader->inner;
    struct token word = tokens->current;
    if (!token_is_one_of(word, " class extends return let const var function if for while switch "
                               "catch of in new await yield async static else "))
        return false;
    if (token_is_one_of(word, " class ")) {
        bool is_named =
            tokens->next.kind == TOKEN_WORD && !token_is_one_of(tokens->next, " extends ");
        owner_id class = is_named ? owner_named(tokens->next.text) : inner->target;
        reader->body = (struct bracket){CLASS_BODY, class, .self = class};
    } else if (token_is_one_of(word, " extends ")) {
        inner->target = reader->body.subject;
    } else if (token_is_one_of(word, " return ")) {
        inner->target = inner->function;
    } else if (token_is_one_of(word, " let const var ") && tokens->next.kind == TOKEN_WORD) {
        inner->target = NO_OWNER;
        if (inner > reader->brackets || !token_is_one_of(word, " var "))
            map_intern(&reader->declared, tokens->next.text.start, tokens->next.text.size, NULL);
    }
    reader->has_operand = false;
    return true;
}

/* `this[kItems]`, after `kItems = Symbol('items')`. */
static void take_symbol_key(struct reader *reader, owner_id variable)
{
    const struct spelling *spelling = &reader->heap->spelling;
    uint32_t symbol = map_find(&spelling->symbols, &variable, sizeof variable);
    if (symbol != MAP_ABSENT)
        note_name(reader->heap, reader->inner->subject, spelling->symbol_keys.items[symbol], true,
                  reader->author);
}

static void take_variable(struct reader *reader)
{
    struct tokens *tokens = &reader->tokens;
    struct bracket *inner = reader->inner;
    struct span word = tokens->current.text;
    owner_id owner = owner_named(word);
    bool is_assigned = tokens->next.kind == TOKEN_ASSIGNMENT;
    if (token_is_one_of(tokens->current, " this _this self that "))
        owner = inner->self;
    else if (token_is_one_of(tokens->current, " global window "))
        owner = owner_named(span_of(GLOBAL_OBJECT));
    else if (inner->kind == CLASS_BODY && !inner->target)
        has_key(reader, inner->self, true);
    else if (inner->kind == INDEX && tokens->previous.kind == '[' && tokens->next.kind == ']')
        take_symbol_key(reader, owner);
    else if (inner->kind == PARAMETERS && starts_item(reader)) {
        flows(reader, owner, argument_of(inner->subject, inner->commas), false);
        map_intern(&reader->declared, word.start, word.size, NULL);
    } else if (is_assigned && reader->author == BY_PROGRAM && tokens->previous.kind != ',' &&
               map_find(&reader->declared, word.start, word.size) == MAP_ABSENT)
        has_key(reader, owner_named(span_of(GLOBAL_OBJECT)), false);
    if (token_is_one_of(tokens->current, " this ") && inner->kind == CALL &&
        inner->subject == owner_named(span_of("call")))
        flows(reader, owner, inner->result, true); /* Base.call(this) */
    if (!token_is_one_of(tokens->previous, " function "))
        reader->receiver = NO_OWNER;
    end_operand(reader, owner, false);
}

static void take_word(struct reader *reader)
{
    if (reader->tokens.previous.kind == '.') {
        take_member(reader);
        return;
    }
    if (reader->inner->kind == LITERAL && starts_item(reader)) {
        take_literal_key(reader);
        return;
    }
    /* A statement without its semicolon. */
    if (reader->has_operand && reader->inner->kind <= CLASS_BODY)
        start_item(reader->inner);
    if (!take_keyword(reader))
        take_variable(reader);
}

/*   a['key']   a.on('key', ...   Object.defineProperty(a, 'key', {   kKey = Symbol('key') */
static void take_string(struct reader *reader)
{
    struct tokens *tokens = &reader->tokens;
    struct bracket *inner = reader->inner;
    struct spelling *spelling = &reader->heap->spelling;
    if (inner->kind == LITERAL && starts_item(reader)) {
        take_literal_key(reader);
        return;
    }
    if (inner->kind == INDEX && tokens->previous.kind == '[' && tokens->next.kind == ']') {
        has_key(reader, inner->subject, true);
        inner->result = owner_named(tokens->current.text);
    } else if (inner->kind == CALL && inner->subject == owner_named(span_of("Symbol"))) {
        bool added;
        map_intern(&spelling->symbols, &inner[-1].target, sizeof(owner_id), &added);
        if (added)
            array_push(&spelling->symbol_keys, name_of(reader->heap, tokens->current.text));
        has_key(reader, NO_OWNER, true);
    } else if (inner->kind == CALL && inner->subject == owner_named(span_of("defineProperty"))) {
        has_key(reader, reader->value, true);
    } else if (inner->kind == CALL && tokens->previous.kind == '(') {
        has_key(reader, reader->receiver, false);
    }
    end_operand(reader, NO_OWNER, false);
}

static struct bracket within(const struct bracket *outer, enum bracket_kind kind, owner_id subject)
{
    struct bracket bracket = {kind, subject, .self = outer->self, .function = outer->function};
    start_item(&bracket);
    return bracket;
}

/* Those with brackets in their defaults are missed. */
static bool opens_parameters(const struct tokens *tokens)
{
    const char *at = tokens->current.text.start + 1;
    const char *end = at + MIN(tokens->end - at, LONGEST_PARAMETERS);
    while (at < end && *at != '(' && *at != ')')
        at++;
    if (at == end || *at == '(' ||
        token_is_one_of(tokens->previous, " if for while switch catch await "))
        return false;
    struct tokens ahead = {at + 1, .end = tokens->end};
    tokens_advance(&ahead);
    return ahead.next.kind == '{' || ahead.next.kind == TOKEN_ARROW;
}

/* A function with a capital is a constructor. Another is a method of what it is given to. */
static struct bracket open_parameters(struct reader *reader)
{
    const struct bracket *outer = reader->inner;
    struct token name = reader->tokens.previous;
    owner_id function = token_is_one_of(name, " constructor ") ? outer->self
                        : reader->has_operand                  ? reader->value
                                                               : outer->target;
    struct bracket bracket = within(outer, PARAMETERS, function);
    bracket.function = function;
    if (reader->has_operand && name.kind == TOKEN_WORD && isupper((unsigned char)*name.text.start))
        bracket.self = function;
    else if (outer->kind != CALL && (reader->has_operand || token_is_one_of(name, " function ")))
        bracket.self = reader->receiver ?: outer->target ?: outer->self;
    return bracket;
}

static struct bracket open_call(struct reader *reader)
{
    const struct bracket *outer = reader->inner;
    struct token before = reader->tokens.previous;
    struct token method =
        reader->receiver && before.kind == TOKEN_WORD ? before : (struct token){0};
    owner_id receiver = reader->receiver, elements = elements_of(receiver);
    if (adds_element(method.text))
        return within(outer, ARRAY_LITERAL, elements);
    if (token_is_one_of(method, " map from fill "))
        return within(outer, ARRAY_LITERAL, elements_of(outer->target));
    if (token_is_one_of(method, " assign freeze seal "))
        return within(outer, ARRAY_LITERAL, outer->target);
    struct bracket call =
        within(outer, CALL, token_is_one_of(method, " for ") ? receiver : reader->value);
    call.result = token_is_one_of(method, " get at pop shift ") ? elements
                  : token_is_one_of(method, " call apply ")     ? receiver
                  : receiver == owner_named(span_of("JSON"))    ? NO_OWNER
                                                                : reader->value;
    return call;
}

static struct bracket open_parenthesis(struct reader *reader)
{
    if (opens_parameters(&reader->tokens))
        return open_parameters(reader);
    if (reader->has_operand)
        return open_call(reader);
    struct bracket group = within(reader->inner, GROUP, NO_OWNER);
    if (!token_is_one_of(reader->tokens.previous, " if for while switch "))
        group.target = reader->inner->target;
    return group;
}

static struct bracket open_square(struct reader *reader)
{
    struct bracket *outer = reader->inner;
    bool is_key =
        outer->kind == CLASS_BODY ? !outer->target : outer->kind == LITERAL && starts_item(reader);
    if (!is_key && !reader->has_operand)
        return within(outer, ARRAY_LITERAL, elements_of(outer->target));
    struct bracket index = within(outer, INDEX, is_key ? outer->subject : reader->value);
    index.result = elements_of(index.subject);
    if (is_key)
        outer->target = index.result;
    return index;
}

static struct bracket open_brace(struct reader *reader)
{
    const struct bracket *outer = reader->inner;
    struct token before = reader->tokens.previous;
    struct bracket body = reader->body;
    reader->body = (struct bracket){0};
    if (body.kind == CLASS_BODY)
        return body;
    if (before.kind == TOKEN_ARROW)
        return (struct bracket){BLOCK, .self = outer->self, .function = outer->target};
    if (before.kind == ')' && body.kind == PARAMETERS)
        return within(&body, BLOCK, NO_OWNER);
    bool is_value = before.kind == TOKEN_ASSIGNMENT || before.kind == TOKEN_OPERATOR ||
                    (before.kind < TOKEN_WORD && before.kind && strchr(":(,[?|&", before.kind)) ||
                    token_is_one_of(before, " return ");
    return within(outer, is_value ? LITERAL : BLOCK, is_value ? outer->target : NO_OWNER);
}

static void open_bracket(struct reader *reader, struct bracket bracket)
{
    if (reader->inner == &reader->brackets[DEEPEST_NESTING - 1])
        reader->too_deep++;
    else
        *++reader->inner = bracket;
    reader->has_operand = false;
}

static void close_bracket(struct reader *reader)
{
    struct bracket closed = *reader->inner;
    if (reader->too_deep > 0)
        reader->too_deep--;
    else if (reader->inner > reader->brackets)
        reader->inner--;
    if (closed.kind == PARAMETERS && reader->body.kind != CLASS_BODY)
        reader->body = closed;
    /* As in `(cache ??= []).push(item)`. */
    if (closed.kind == GROUP)
        closed.result = closed.target != reader->inner->target ? closed.target : reader->value;
    /* What is done to one result says nothing of the others. */
    if (closed.kind == CALL && closed.result == closed.subject && reader->tokens.next.kind == '.')
        closed.result = NO_OWNER;
    reader->receiver = NO_OWNER;
    end_operand(reader, closed.result, closed.kind == CALL);
    reader->has_operand = closed.kind != BLOCK || reader->inner->kind <= CLASS_BODY;
}

static void take_token(struct reader *reader)
{
    int kind = reader->tokens.current.kind;
    switch (kind) {
    case TOKEN_WORD:
        take_word(reader);
        break;
    case TOKEN_STRING:
        take_string(reader);
        break;
    case TOKEN_CONSTANT:
        end_operand(reader, NO_OWNER, false);
        break;
    case '(':
        open_bracket(reader, open_parenthesis(reader));
        break;
    case '[':
        open_bracket(reader, open_square(reader));
        break;
    case '{':
        open_bracket(reader, open_brace(reader));
        break;
    case ')':
    case ']':
    case '}':
        close_bracket(reader);
        break;
    case ',':
    case ';':
        reader->inner->commas += kind == ',';
        start_item(reader->inner);
        reader->receiver = NO_OWNER;
        reader->has_operand = false;
        break;
    case TOKEN_ARROW:
        reader->body = (struct bracket){0};
        reader->has_operand = false;
        break;
    default:
        reader->has_operand &= kind == '.';
    }
}

void read_source(struct js_heap *heap, const char *file, struct span source)
{
    struct reader *reader = xcalloc(1, sizeof *reader);
    reader->heap = heap;
    reader->author = author_of(file);
    reader->tokens = (struct tokens){source.start, .end = source.start + source.size};
    reader->inner = reader->brackets;
    for (tokens_advance(&reader->tokens); reader->tokens.next.kind != TOKEN_END;) {
        tokens_advance(&reader->tokens);
        take_token(reader);
    }
    map_free(&reader->declared);
    free(reader);
}
