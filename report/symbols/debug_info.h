/* Functions, inlined calls, files and lines, from DWARF. */
#ifndef SYMBOLS_DEBUG_INFO_H
#define SYMBOLS_DEBUG_INFO_H

#include "report/profile/profile.h"
#include "report/symbols/addresses.h"
#include "report/symbols/elf_file.h"

struct source_frame {
    struct function function; /* its name and file are NULL if unknown */
    const char *file;         /* likewise */
    uint32_t line, column;
};

struct source_frames {
    ARRAY(struct source_frame) all;
};

struct debug_info;

/* `alt` is the file that dwz moved common DIEs to, or a closed one. Takes over both files,
 * also when it returns NULL because libdw cannot read them. The frames' texts will belong to
 * `strings`. */
struct debug_info *debug_info_open(struct elf_file *file, struct elf_file *alt,
                                   struct strings *strings);
void debug_info_close(struct debug_info *info);

/* Appends each address's frames, innermost first, and sets its item of `found` to their place.
 * Leaves the items of addresses that it knows nothing of. */
void debug_info_find(struct debug_info *info, struct addresses addresses,
                     struct source_frames *frames, struct index_range *found);

/* gold keeps no symbol for a static function that it folded into another, but leaves both of their
 * DIEs at one address. This lists every function that claims an address, in order of address. */
struct claim {
    uint64_t address;
    struct function function;
};

struct claims {
    ARRAY(struct claim) all;
};

struct claims debug_info_claims(struct debug_info *info, struct addresses addresses);

#endif
