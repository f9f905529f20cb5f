/* Where the stacks are. glibc puts a thread's descriptor at the top of its stack, and keeps both
 * for the next thread when it ends:
 *
 *   [ guard | unused ... | frames | thread-local storage | descriptor ] */
#include "report/holders/native/reading.h"

#include <sys/param.h>

enum { SMALLEST_STACK = 16 << 10, DESCRIPTOR_ALIGNMENT = 64 };

static bool may_be_stack(const struct mapping *mapping)
{
    return mapping->is_writable && !mapping->path[0] &&
           mapping->end - mapping->start >= SMALLEST_STACK;
}

void want_thread_descriptors(struct image *image)
{
    image->wanted_near_threads += DESCRIPTOR_SIZE;
    array_each(mapping, &image->target->mappings) {
        if (may_be_stack(mapping))
            array_push(&image->wanted, (struct range){mapping->end - PAGE_BYTES, mapping->end});
    }
}

/* A descriptor has the start and size of the stack that it lies at the top of. */
static struct range stack_around(const struct image *image, uint64_t descriptor)
{
    for (struct words at =
             words_of(image, (struct range){descriptor, descriptor + DESCRIPTOR_SIZE});
         words_next(&at);) {
        uint64_t size = image_word(image, at.address + 8), end = at.value + size;
        if (at.value != 0 && at.value < descriptor && size < at.value && size >= SMALLEST_STACK &&
            end > at.address && end - descriptor <= 2ULL * PAGE_BYTES)
            return (struct range){at.value, end};
    }
    return (struct range){0};
}

struct range stack_of(const struct reading *reading, const struct thread *thread)
{
    const struct target *target = reading->target;
    struct range stack = stack_around(&reading->image, thread->pointer + DESCRIPTOR_OFFSET);
    const struct mapping *first = target_mapping(target, target->first_stack);
    uint64_t pointer = thread->registers[STACK_REGISTER];
    if (!stack.end && first &&
        (thread->id == target->pid || (pointer >= first->start && pointer < first->end)))
        return (struct range){first->start, first->end};
    return stack;
}

/* On x86-64 a descriptor begins with its own address. Returns 0 if there is none. */
static uint64_t descriptor_at_top(const struct image *image, const struct mapping *mapping)
{
    for (uint64_t at = mapping->end - PAGE_BYTES; at < mapping->end; at += DESCRIPTOR_ALIGNMENT) {
        if (image_word(image, at) == at && image_word(image, at + 16) == at)
            return at;
    }
    return 0;
}

void find_stacks(struct reading *reading)
{
    bool are_all_known = reading->target->threads.count > 0 && reading->target->missing == 0;
    array_each(thread, &reading->target->threads) {
        array_push(&reading->stacks, stack_of(reading, thread));
        are_all_known &= thread->is_complete;
    }
    ranges_normalize(&reading->stacks);
    struct ranges ended = {0};
    array_each(mapping, &reading->target->mappings) {
        uint64_t descriptor = are_all_known && may_be_stack(mapping)
                                  ? descriptor_at_top(&reading->image, mapping)
                                  : 0;
        if (!descriptor || ranges_have(&reading->stacks, descriptor))
            continue;
        struct range stack = stack_around(&reading->image, descriptor);
        array_push(&ended, stack);
        array_push(&reading->ended_threads, (struct range){descriptor, stack.end});
    }
    array_each(stack, &ended)
        array_push(&reading->stacks, *stack);
    ranges_normalize(&reading->stacks);
    array_free(&ended);
}
