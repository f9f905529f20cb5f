/* An object's properties look alike whether the code named them or the data did. So a name is
 * shown only if a script spells it out: as a word outside comments, or as the whole of a string.
 * Data may well be such a word, so a plain object's key must also be one that the code sets. */
#ifndef HOLDERS_V8_CODE_WORDS_H
#define HOLDERS_V8_CODE_WORDS_H

#include "format/codec.h"
#include "report/holders/v8/heap.h"

/* Sets `spellings`, for the names that the heap has by now. The source is UTF-8. */
void mark_words_of_source(struct js_heap *heap, const char *source, size_t size);
void mark_word(struct js_heap *heap, struct span word, enum spelling spelling);

#endif
