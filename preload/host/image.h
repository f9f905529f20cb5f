/* Reads the headers and dynamic symbols of loaded programs and libraries. Unlike dlsym, this takes
 * no lock, allocates nothing and leaves dlerror alone. */
#ifndef PRELOAD_IMAGE_H
#define PRELOAD_IMAGE_H

#include <link.h>
#include <stdbool.h>

/* Notes which images were loaded at start-up. Those are never unloaded, so any thread may walk
 * them at any time. Call it before there is a second thread, or under the loader's lock. */
void images_start(void);

/* Whether this library was loaded by dlopen, as `heapprof attach` does, and so displaces nothing.
 */
bool own_image_came_late(void);

/* The start-up images in the loader's order of search. NULL gives the first, the program. */
const struct link_map *image_after(const struct link_map *image);

bool image_is_permanent(const struct link_map *image);
const struct link_map *own_image(void);

/* The value of one DT_ entry, or 0. */
uintptr_t image_number(const struct link_map *image, long tag);

/* The same, for an entry that is an address. */
const void *image_table(const struct link_map *image, long tag);

/* The default version of a symbol that the image defines, or NULL. */
const Elf64_Sym *image_symbol(const struct link_map *image, const char *name);
void *image_address_of(const struct link_map *image, const char *name);

/* The first start-up image that defines a name, among those that follow `after`; or NULL. */
const struct link_map *image_defining(const struct link_map *after, const char *name);

/* The program headers. Returns NULL if they are not mapped. */
const Elf64_Phdr *image_segments(const struct link_map *image, size_t *count);

#endif
