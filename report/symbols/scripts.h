/* Gives JavaScript frames the files, lines and names of their original sources. A script's map is
 * the one that its sourceMappingURL comment holds or names, or else SCRIPT.map. None is fetched. */
#ifndef SYMBOLS_SCRIPTS_H
#define SYMBOLS_SCRIPTS_H

#include "report/profile/profile.h"

/* A function's name, and where its parameters are. Lines and columns count from 1. */
struct script_place {
    const char *name, *file;
    uint32_t line, column;
};

/* Reads the map of the script with this code, which may be NULL. So may `sysroot`. */
struct script *script_open(const char *sysroot, const char *path, const char *code);
void script_close(struct script *script);

/* Returns false, and leaves the place as it is, if no map has it. */
bool script_find_original(const struct script *script, struct strings *strings,
                          struct script_place *place);

/* The scripts that have been looked at. All zeros is an empty one. */
struct scripts {
    struct map paths; /* beside `list` */
    ARRAY(struct script *) list;
};

/* A map that cannot be used leaves a warning in the profile. `sysroot` may be NULL. */
void apply_source_maps(struct scripts *scripts, const char *sysroot, struct profile *profile);

void scripts_free(struct scripts *scripts);

#endif
