/* Which steps of a path the code spells out.
 *
 * In the heap, a property that the code named looks like one that the data did, and data may be any
 * word. So a key is shown only if a script has it on that very object. Objects are known by the
 * names that they go by, and are followed from one name to the next:
 *
 *   const entry = { body };     entry has the key body
 *   history.push(entry);        the elements of history come from entry
 *   counts[role] = [];          counts has no key, whatever `role` is */
#ifndef HOLDERS_V8_SPELLING_H
#define HOLDERS_V8_SPELLING_H

#include "format/codec.h"
#include "report/base/map.h"

/* Whose code it is, as bits. One name means different things in each. */
enum author { BY_PROGRAM = 1, BY_PACKAGE = 2, BY_RUNTIME = 4, BY_ANYONE = 7 };

/* What the code calls some objects: the hash of a name, above a count of containers. */
typedef uint64_t owner_id;
enum { NO_OWNER = 0, DEEPEST_ELEMENT = 3 };

static inline owner_id elements_of(owner_id owner)
{
    return owner && owner % (DEEPEST_ELEMENT + 1) < DEEPEST_ELEMENT ? owner + 1 : NO_OWNER;
}

/* The first letter may have either case, since `user` is commonly a User. */
owner_id owner_named(struct span name);

/* `owner` takes its objects from `source`. */
struct flow {
    owner_id source;
    uint32_t next; /* of the same owner, plus 1 */
    uint8_t author;
    bool is_call; /* which may lead into a package */
};

/* Keys are numbers of a heap's names. All zeros is an empty one. */
struct spelling {
    struct map keys; /* pairs of an owner and a key, beside `key_authors` */
    ARRAY(uint8_t) key_authors;
    struct map owners; /* beside `last_flows` */
    ARRAY(uint32_t) last_flows;
    ARRAY(struct flow) flows;
    struct map symbols; /* the variables that have one, beside `symbol_keys` */
    ARRAY(uint32_t) symbol_keys;
};

/* These two pass over NO_OWNER. */
void spell_key(struct spelling *spelling, owner_id owner, uint32_t key, enum author author);
void spell_flow(struct spelling *spelling, owner_id owner, struct flow flow);

/* Which of these authors have the key on the owner, or on what that comes from. 0 for none. */
unsigned who_spells(const struct spelling *spelling, owner_id owner, uint32_t key,
                    unsigned authors);

void spelling_free(struct spelling *spelling);

#endif
