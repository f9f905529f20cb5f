/* Gives JavaScript frames the files, lines and names of their original sources. A script's map is
 * the one that its sourceMappingURL comment holds or names, or else SCRIPT.map. None is fetched. */
#ifndef SYMBOLS_SCRIPTS_H
#define SYMBOLS_SCRIPTS_H

#include "report/profile/profile.h"

/* The scripts that have been looked at. All zeros is an empty one. */
struct scripts {
    struct map paths; /* beside `list` */
    ARRAY(struct script *) list;
};

/* A map that cannot be used leaves a warning in the profile. `sysroot` may be NULL. */
void apply_source_maps(struct scripts *scripts, const char *sysroot, struct profile *profile);

void scripts_free(struct scripts *scripts);

#endif
