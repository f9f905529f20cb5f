#include "report/holders/v8/spelling.h"

#include <ctype.h>

/* Names such as `value` lead everywhere, so only the nearest sources count. */
enum { LONGEST_WAY = 4, MOST_SOURCES = 64 };

owner_id owner_named(struct span name)
{
    if (name.size == 0)
        return NO_OWNER;
    uint64_t hash = hash_bytes(name.start + 1, name.size - 1) + tolower((unsigned char)*name.start);
    return hash_bytes(&hash, sizeof hash) & ~(uint64_t)DEEPEST_ELEMENT;
}

void spell_key(struct spelling *spelling, owner_id owner, uint32_t key, enum author author)
{
    if (owner == NO_OWNER)
        return;
    bool added;
    uint64_t pair[] = {owner, key};
    uint32_t index = map_intern(&spelling->keys, pair, sizeof pair, &added);
    if (added)
        array_push(&spelling->key_authors, 0);
    spelling->key_authors.items[index] |= author;
}

void spell_flow(struct spelling *spelling, owner_id owner, struct flow flow)
{
    if (owner == NO_OWNER || flow.source == NO_OWNER || flow.source == owner)
        return;
    bool added;
    uint32_t index = map_intern(&spelling->owners, &owner, sizeof owner, &added);
    if (added)
        array_push(&spelling->last_flows, 0);
    flow.next = spelling->last_flows.items[index];
    array_push(&spelling->flows, flow);
    spelling->last_flows.items[index] = spelling->flows.count;
}

struct search {
    struct source {
        owner_id owner;
        unsigned authors, distance;
    } sources[MOST_SOURCES];
    size_t count;
};

static void add_source(struct search *search, struct source source)
{
    for (size_t i = 0; i < search->count; i++) {
        if (search->sources[i].owner == source.owner)
            return;
    }
    search->sources[search->count++] = source;
}

/* After `a = b`, the elements of a are those of b too. */
static void add_sources(struct search *search, const struct spelling *spelling, struct source from)
{
    for (unsigned depth = 0; depth <= (from.owner & DEEPEST_ELEMENT); depth++) {
        owner_id outer = from.owner - depth;
        uint32_t index = map_find(&spelling->owners, &outer, sizeof outer);
        uint32_t next = index == MAP_ABSENT ? 0 : spelling->last_flows.items[index];
        while (next && search->count < MOST_SOURCES) {
            const struct flow *flow = &spelling->flows.items[next - 1];
            next = flow->next;
            if (flow->author & from.authors &&
                (flow->source & DEEPEST_ELEMENT) + depth <= DEEPEST_ELEMENT)
                add_source(search, (struct source){flow->source + depth,
                                                   from.authors | (flow->is_call ? BY_PACKAGE : 0),
                                                   from.distance + 1});
        }
    }
}

unsigned who_spells(const struct spelling *spelling, owner_id owner, uint32_t key, unsigned authors)
{
    struct search search = {{{owner, authors, 0}}, 1};
    for (size_t i = 0; i < search.count; i++) {
        struct source source = search.sources[i];
        uint64_t pair[] = {source.owner, key};
        uint32_t index = map_find(&spelling->keys, pair, sizeof pair);
        if (index != MAP_ABSENT && spelling->key_authors.items[index] & source.authors)
            return spelling->key_authors.items[index] & source.authors;
        if (source.distance < LONGEST_WAY)
            add_sources(&search, spelling, source);
    }
    return 0;
}

void spelling_free(struct spelling *spelling)
{
    map_free(&spelling->keys);
    map_free(&spelling->owners);
    map_free(&spelling->symbols);
    array_free(&spelling->key_authors);
    array_free(&spelling->last_flows);
    array_free(&spelling->flows);
    array_free(&spelling->symbol_keys);
}
