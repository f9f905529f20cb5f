/* Builds one pprof message: the tables of strings, mappings, functions and locations that its
 * samples need, and no more. pprof.c decides what the samples are. */
#ifndef OUTPUT_PPROF_MESSAGE_H
#define OUTPUT_PPROF_MESSAGE_H

#include "report/profile/view.h"

enum { PPROF_MAX_COLUMNS = 5 };

struct pprof_column {
    const char *name, *unit;
};

struct pprof_header {
    struct pprof_column columns[PPROF_MAX_COLUMNS];
    size_t column_count;
    const char *default_column;
    struct pprof_column period_column;
    int64_t period;
    int64_t start_ns, duration_ns;
};

struct pprof_message;

/* `max_frames` is the limit on a stack, or 0. */
struct pprof_message *pprof_message_new(const struct view *view, const struct pprof_header *header,
                                        size_t max_frames);
void pprof_message_free(struct pprof_message *message);

/* `values` has an item for each column. The path NONE gives the stack "[other]". */
void pprof_message_add(struct pprof_message *message, uint32_t path, const int64_t *values,
                       const struct pair *labels, size_t label_count);

/* Returns the encoded bytes, which the caller frees. */
uint8_t *pprof_message_pack(struct pprof_message *message, size_t *size);

#endif
