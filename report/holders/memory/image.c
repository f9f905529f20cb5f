#include "report/holders/memory/image.h"

#include "format/layout.h"
#include "report/base/progress.h"
#include "report/base/text.h"

#include <pthread.h>
#include <sched.h>
#include <sys/param.h>

#define SPAN_BYTES (1ULL << SPAN_BITS)

/* What one read takes stays in the processor's cache until it is hashed. */
enum { BATCH_PAGES = 64 };

/* Smaller mappings are kept whole: they hold the libraries' variables. Larger ones may be mostly
 * unused, and are asked where their pages are. */
enum { SMALL_MAPPING = 64 << 10, LARGE_MAPPING = 128 << 20 };

/* Pages that changed since the draft are kept whole, up to this much and an eighth of the rest. */
enum { CHANGED_ALLOWANCE = 16 << 20 };

/* One mapping's part of one span. */
struct piece {
    const struct mapping *mapping;
    struct range range;
    uint64_t mapped_end; /* of this mapping and those that follow without a gap */
};

struct pass {
    struct image *image;
    bool is_draft, is_filter_new;
    ARRAY(struct piece) pieces;
    size_t next_piece; /* these two are shared by the readers */
    int64_t allowance;
};

struct reader {
    struct pass *pass;
    struct arena *arena;
    pthread_t thread;
    uint64_t (*buffer)[PAGE_WORDS];
};

bool may_hold_pointers(const struct mapping *mapping)
{
    bool is_device =
        starts_with(mapping->path, "/dev/") && !starts_with(mapping->path, "/dev/zero") &&
        !starts_with(mapping->path, "/dev/shm/") && !starts_with(mapping->path, "/dev/hugepages/");
    return !is_device && !ends_with(mapping->path, FORMAT_SUFFIX) &&
           (mapping->is_writable || !mapping->is_shared);
}

static void add_pieces(struct pass *pass, const struct mapping *mapping, uint64_t mapped_end)
{
    struct image *image = pass->image;
    for (uint64_t start = mapping->start, end; start < mapping->end; start = end) {
        /* Pages of the draft may be gone by now, and must be looked at all the same. */
        size_t next = ranges_from(&image->present, start);
        uint64_t drafted = next < image->present.count ? image->present.items[next].start : ~0ULL;
        if (mapping->end - mapping->start > LARGE_MAPPING && drafted > start)
            start = MIN(image->target->kind->skip_absent(image->target, mapping, start), drafted);
        if (start >= mapping->end)
            break;
        end = MIN(rounddown(start, SPAN_BYTES) + SPAN_BYTES, mapping->end);
        array_push(&pass->pieces, (struct piece){mapping, {start, end}, mapped_end});
        uint32_t directory = start >> DIRECTORY_BITS;
        if (!image->directories[directory]) {
            image->directories[directory] = xcalloc(SPAN_PAGES, sizeof(struct page **));
            array_push(&image->used_directories, directory);
        }
    }
}

static void list_pieces(struct pass *pass)
{
    const struct target *target = pass->image->target;
    const struct mapping *last = target->mappings.items;
    array_each(mapping, &target->mappings) {
        last = MAX(last, mapping);
        while (last < array_last(&target->mappings) && last->end == last[1].start)
            last++;
        if (may_hold_pointers(mapping))
            add_pieces(pass, mapping, last->end);
    }
}

/* Two mappings may share a span, and so may their readers. */
static struct page **slot_of(struct image *image, uint64_t address)
{
    struct page ***place =
        &image->directories[address >> DIRECTORY_BITS][(address >> SPAN_BITS) % SPAN_PAGES];
    struct page **span = __atomic_load_n(place, __ATOMIC_ACQUIRE);
    if (!span) {
        struct page **fresh = xcalloc(SPAN_PAGES, sizeof *fresh);
        if (__atomic_compare_exchange_n(place, &span, fresh, false, __ATOMIC_ACQ_REL,
                                        __ATOMIC_ACQUIRE))
            span = fresh;
        else
            free(fresh);
    }
    return &span[(address >> PAGE_BITS) % SPAN_PAGES];
}

static bool is_blank(const uint64_t *words)
{
    return words[0] == 0 && memcmp(words, words + 1, PAGE_BYTES - sizeof *words) == 0;
}

static void take_page(struct reader *reader, const struct piece *piece, uint64_t address,
                      const uint64_t *words)
{
    struct pass *pass = reader->pass;
    struct image *image = pass->image;
    /* A core has zeros for the pages that were never written. */
    if (!image->target->proc_id && is_blank(words))
        return;
    struct page **slot = slot_of(image, address), *old = *slot;
    uint64_t hash = page_hash(words);
    bool is_same = old && old->hash == hash;
    bool is_wanted = piece->mapping->end - piece->mapping->start <= SMALL_MAPPING ||
                     ranges_have(&image->wanted, address);
    /* A heap may have grown since its mapping was listed for the draft. */
    uint64_t room = piece->mapped_end - address;
    if (is_same &&
        (old->is_whole || (!is_wanted && !pass->is_filter_new && room < old->room_for_more)))
        return;
    /* A page that changed may be one that would have been wanted. */
    if (is_wanted || (!pass->is_draft && !is_same &&
                      __atomic_sub_fetch(&pass->allowance, PAGE_BYTES, __ATOMIC_RELAXED) > 0))
        *slot = page_copy(words, reader->arena);
    else
        *slot = page_digest(words, address, room, &image->filter, reader->arena);
    (*slot)->hash = hash;
}

static void read_piece(struct reader *reader, const struct piece *piece)
{
    struct image *image = reader->pass->image;
    const struct target *target = image->target;
    uint8_t states[SPAN_PAGES];
    size_t count = (piece->range.end - piece->range.start) / PAGE_BYTES;
    target->kind->survey(target, piece->mapping, piece->range.start, count, states);
    bool only_wanted = !reader->pass->is_draft && !target->kind->pause;
    for (size_t i = 0, got; i < count; i += MAX(got, 1)) {
        uint64_t address = piece->range.start + i * PAGE_BYTES;
        size_t run = 1;
        got = 0;
        if (only_wanted && !ranges_have(&image->wanted, address))
            continue;
        if (states[i] != PAGE_ABSENT) {
            while (run < BATCH_PAGES && i + run < count && states[i + run] == states[i])
                run++;
            got = target->kind->read(target, address, reader->buffer, run * PAGE_BYTES, states[i]) /
                  PAGE_BYTES;
        }
        for (size_t page = 0; page < got; page++)
            take_page(reader, piece, address + page * PAGE_BYTES, reader->buffer[page]);
        if (got == 0 && !reader->pass->is_draft && ranges_have(&image->present, address))
            *slot_of(image, address) = NULL;
    }
}

static void *read_pieces(void *argument)
{
    struct reader *reader = argument;
    struct pass *pass = reader->pass;
    reader->buffer = or_die(aligned_alloc(PAGE_BYTES, (size_t)BATCH_PAGES * PAGE_BYTES));
    for (size_t next;
         (next = __atomic_fetch_add(&pass->next_piece, 1, __ATOMIC_RELAXED)) < pass->pieces.count;)
        read_piece(reader, &pass->pieces.items[next]);
    free(reader->buffer);
    return NULL;
}

static void read_all(struct pass *pass)
{
    list_pieces(pass);
    cpu_set_t processors;
    size_t wanted =
        sched_getaffinity(0, sizeof processors, &processors) == 0 ? CPU_COUNT(&processors) : 1;
    struct reader readers[MOST_READERS];
    for (size_t i = 0; i < MOST_READERS; i++)
        readers[i] = (struct reader){.pass = pass, .arena = &pass->image->arenas[i]};
    size_t count = 1;
    while (count < MIN(wanted, MOST_READERS) &&
           pthread_create(&readers[count].thread, NULL, read_pieces, &readers[count]) == 0)
        count++;
    read_pieces(&readers[0]);
    while (--count > 0)
        pthread_join(readers[count].thread, NULL);
}

static void list_present(struct image *image, struct pass *pass)
{
    image->present.count = image->size = 0;
    array_each(piece, &pass->pieces) {
        for (uint64_t at = piece->range.start; at < piece->range.end; at += PAGE_BYTES) {
            if (!image_page(image, at))
                continue;
            image->size += PAGE_BYTES;
            if (image->present.count > 0 && array_last(&image->present)->end == at)
                array_last(&image->present)->end += PAGE_BYTES;
            else
                array_push(&image->present, (struct range){at, at + PAGE_BYTES});
        }
    }
    array_free(&pass->pieces);
}

void image_draft(struct image *image, struct target *target)
{
    PROGRESS("Copying the memory");
    *image = (struct image){.target = target};
    image->directories = xcalloc(ADDRESS_LIMIT >> DIRECTORY_BITS, sizeof *image->directories);
    page_hash_start();
    filter_add_mappings(&image->filter, target);
    struct pass pass = {.image = image, .is_draft = true};
    read_all(&pass);
    list_present(image, &pass);
}

bool image_finish(struct image *image, struct error *error)
{
    struct target *target = image->target;
    if (target->kind->pause && !target->kind->pause(target, error))
        return false;
    uint64_t near = image->wanted_near_threads;
    array_each(thread, &target->threads) {
        if (thread->pointer > near && thread->pointer < ADDRESS_LIMIT)
            array_push(&image->wanted,
                       (struct range){thread->pointer - near, thread->pointer + near});
    }
    array_each(range, &image->wanted)
        range->start = rounddown(range->start, PAGE_BYTES);
    ranges_normalize(&image->wanted);

    struct pass pass = {.image = image,
                        .is_filter_new = !filter_has_mappings(&image->filter, target),
                        .allowance = (int64_t)(CHANGED_ALLOWANCE + image->size / 8)};
    filter_add_mappings(&image->filter, target);
    read_all(&pass);
    bool done = !target->kind->resume || target->kind->resume(target, error);
    list_present(image, &pass);
    return done;
}

void image_free(struct image *image)
{
    array_each(number, &image->used_directories) {
        for (size_t i = 0; i < SPAN_PAGES; i++)
            free(image->directories[*number][i]);
        free(image->directories[*number]);
    }
    free(image->directories);
    for (size_t i = 0; i < MOST_READERS; i++)
        arena_free(&image->arenas[i]);
    array_free(&image->used_directories);
    array_free(&image->present);
    array_free(&image->wanted);
}

enum { GROUP_BYTES = 64 * 8 };

static void enter_group(struct words *words, uint64_t skipped)
{
    size_t group = words->group % PAGE_BYTES / GROUP_BYTES;
    uint64_t kept = words->page->kept[group];
    words->bits = kept & ~skipped;
    words->next = words->page->words + words->page->before[group] + count_bits(kept & skipped);
}

struct words words_of(const struct image *image, struct range range)
{
    uint64_t start = roundup(MIN(range.start, ADDRESS_LIMIT), 8);
    struct words words = {.image = image,
                          .page = image_page(image, start),
                          .group = rounddown(start, GROUP_BYTES),
                          .end = MIN(range.end, ADDRESS_LIMIT)};
    if (words.page)
        enter_group(&words, (1ULL << start % GROUP_BYTES / 8) - 1);
    return words;
}

bool words_refill(struct words *words)
{
    const struct ranges *present = &words->image->present;
    while (!words->bits) {
        words->group += GROUP_BYTES;
        if (words->group >= words->end)
            return false;
        if (words->group % PAGE_BYTES == 0)
            words->page = image_page(words->image, words->group);
        if (words->page) {
            enter_group(words, 0);
            continue;
        }
        size_t next = ranges_from(present, words->group);
        if (next == present->count)
            return false;
        words->group = present->items[next].start - GROUP_BYTES;
    }
    return true;
}

uint64_t image_bytes_within(const struct image *image, struct range range)
{
    uint64_t bytes = 0;
    const struct range *present = image->present.items;
    for (size_t i = ranges_from(&image->present, range.start);
         i < image->present.count && present[i].start < range.end; i++)
        bytes += MIN(present[i].end, range.end) - MAX(present[i].start, range.start);
    return bytes;
}
