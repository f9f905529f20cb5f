#include "report/base/suggest.h"

#include <ctype.h>
#include <stdint.h>
#include <stdio.h>
#include <string.h>
#include <strings.h>
#include <sys/param.h>

enum { LONGEST_WORD = 64, MOST_LISTED = 12, SHORTEST_PREFIX = 3 };

/* Insertions, deletions, replacements and swaps of neighbours, whatever the case. */
static size_t edit_distance(const char *a, const char *b)
{
    size_t a_size = strlen(a), b_size = strlen(b);
    if (a_size > LONGEST_WORD || b_size > LONGEST_WORD)
        return SIZE_MAX;
    uint8_t cost[LONGEST_WORD + 1][LONGEST_WORD + 1] = {{0}};
    for (size_t i = 0; i <= LONGEST_WORD; i++)
        cost[i][0] = cost[0][i] = i;
    for (size_t i = 1; i <= a_size; i++) {
        for (size_t j = 1; j <= b_size; j++) {
            bool differ = tolower((unsigned char)a[i - 1]) != tolower((unsigned char)b[j - 1]);
            cost[i][j] = MIN(MIN(cost[i - 1][j], cost[i][j - 1]) + 1, cost[i - 1][j - 1] + differ);
            if (i > 1 && j > 1 && a[i - 1] == b[j - 2] && a[i - 2] == b[j - 1])
                cost[i][j] = MIN(cost[i][j], cost[i - 2][j - 2] + 1);
        }
    }
    return cost[a_size][b_size];
}

const char *closest_word(const char *typed, const char *const *words, size_t count)
{
    size_t size = strlen(typed), allowed = 1 + size / 5, best_distance = allowed + 1;
    const char *best = NULL;
    for (size_t i = 0; i < count; i++) {
        size_t distance = edit_distance(typed, words[i]), shared = MIN(size, strlen(words[i]));
        if (shared >= SHORTEST_PREFIX && strncasecmp(typed, words[i], shared) == 0)
            distance = MIN(distance, allowed);
        if (distance < best_distance) {
            best_distance = distance;
            best = words[i];
        }
    }
    return best;
}

void hint_choices(struct error *error, const char *typed, const char *const *words, size_t count)
{
    const char *closest = closest_word(typed, words, count);
    FILE *hint = fmemopen(error->hint, sizeof error->hint, "w");
    if (!hint)
        return;
    if (closest)
        fprintf(hint, "Did you mean '%s'? ", closest);
    for (size_t i = 0; i < MIN(count, MOST_LISTED); i++)
        fprintf(hint, "%s%s", i == 0 ? "The choices are: " : ", ", words[i]);
    if (count > 0)
        fputs(count > MOST_LISTED ? " and more." : ".", hint);
    fclose(hint);
    error->hint[sizeof error->hint - 1] = '\0';
}

bool choose_word(const char *what, const char *typed, const char *const *words, size_t count,
                 size_t *index, struct error *error)
{
    for (*index = 0; *index < count; ++*index) {
        if (strcmp(typed, words[*index]) == 0)
            return true;
    }
    error_set(error, "%s cannot be '%s'", what, typed);
    hint_choices(error, typed, words, count);
    return false;
}
