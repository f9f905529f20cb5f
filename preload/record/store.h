/* The recording's bytes, wherever they are. They start in memory. Once saved, the header and the
 * journal are a shared mapping of the file, and the rest is written with pwrite. A failure stops
 * the recording. Needs the archive's lock, but for store_size, store_peek and store_commit. */
#ifndef PRELOAD_STORE_H
#define PRELOAD_STORE_H

#include "format/layout.h"

/* The header, the identity and a full journal would end at `fixed_size`. */
void store_start(size_t fixed_size);

bool store_is_saved(void);

/* Whether others can tell that its writer lives. */
bool store_is_locked(void);

/* Whether store_commit needs nothing that writing blocks may change. */
bool store_can_be_shared(void);

/* Moves to a file, unless it has one. Returns 0 or a negative errno, and stops nothing. */
long store_save(void);

/* Moves back into memory and removes the file. Returns false if the file stays. */
bool store_withdraw(void);

/* For a process about to lose the right to open the file: keeps it open, and makes room that needs
 * no descriptor in case the host closes that too. */
void store_prepare_for_confinement(void);

/* How large the recording can get: the cap, or the room that needs no file. */
uint64_t store_capacity(void);
uint64_t store_size(void);

/* Runs work that reads and writes blocks, with the file opened once for all of it. */
bool store_batch(bool (*work)(void));

bool store_write(uint64_t offset, const void *bytes, size_t size);
bool store_read(uint64_t offset, void *bytes, size_t size);

/* Reads a word that another process may have written. A failure gives 0, and stops nothing. */
sealed_word store_peek(uint64_t offset);

/* Stores a word in one piece, after everything that was written before it. */
bool store_publish(uint64_t offset, sealed_word word);

/* Makes the recording at least this long, with zeros. */
bool store_extend(uint64_t size);

/* Writes entries within the journal's extended part, and then publishes the commit word. `now` is
 * in microseconds. */
bool store_commit(uint64_t offset, const uint8_t *entries, size_t size, sealed_word word,
                  uint64_t now);

/* Cuts the recording to `size`, with its journal now ending at `fixed_size`. */
void store_trim(uint64_t size, size_t fixed_size);

/* Unmaps and frees everything. */
void store_release(void);

/* In a forked child, which has inherited no memory. */
void store_forget(void);

#endif
