/* The recording's bytes, wherever they are. They start in memory, so that a tiny process leaves no
 * file. Once saved, the header and journal are a shared mapping of the file, where that is safe,
 * and the rest is written with pwrite. A failure stops the recording. Takes no lock. */
#ifndef PRELOAD_STORE_H
#define PRELOAD_STORE_H

#include "format/layout.h"

/* `size` bytes, zeroed, make up the header, the identity and the journal. */
bool store_start(size_t size);

bool store_is_saved(void);

/* Moves to a file, unless it has one. */
bool store_save(void);

/* Makes room that will need no descriptor, for a process about to lose the right to open the file.
 */
void store_reserve(void);

/* How large the recording can get: the cap, or what was reserved if the file is out of reach. */
uint64_t store_capacity(void);

bool store_write(uint64_t offset, const void *bytes, size_t size);
bool store_read(uint64_t offset, void *bytes, size_t size);

/* Stores a word in one piece, after everything that was written before it. */
bool store_publish(uint64_t offset, sealed_word word);

/* In a forked child. */
void store_forget(void);

#endif
