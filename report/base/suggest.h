/* Finds the word that a mistyped one was meant to be. */
#ifndef BASE_SUGGEST_H
#define BASE_SUGGEST_H

#include "report/base/error.h"

#include <stddef.h>

/* Returns NULL if none of the words is close. */
const char *closest_word(const char *typed, const char *const *words, size_t count);

/* Sets the error's hint to "Did you mean ...?" if a word is close, and lists the choices. */
void hint_choices(struct error *error, const char *typed, const char *const *words, size_t count);

/* Sets *index to the word's place. `what` names it in the error: "--format". */
bool choose_word(const char *what, const char *typed, const char *const *words, size_t count,
                 size_t *index, struct error *error);

#endif
