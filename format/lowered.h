/* Compilers turn some functions with names into nameless arguments of their helpers:
 *
 *   const load = __name((id) => {...}, "load")                             esbuild, and so tsx
 *   function load(id) { return __awaiter(this, void 0, void 0, function* () {...}) }
 *
 * A source map does not name functions, so the name is read from the code around them. */
#ifndef FORMAT_LOWERED_H
#define FORMAT_LOWERED_H

#include "format/codec.h"

/* How much code on each side is worth a look. */
enum { LOWERED_CONTEXT = 256 };

/* `before` ends at the function's parameters, and `after` starts behind its body. Writes the name,
 * or "". Returns how many characters earlier the parameters are of the function as it was written.
 */
size_t lowered_function(struct span before, struct span after, char name[static LOWERED_CONTEXT]);

static inline bool is_identifier_part(char byte)
{
    unsigned code = (uint8_t)byte;
    return (code | ' ') - 'a' < 26 || code - '0' < 10 || code == '_' || code == '$' ||
           code == '#' || code >= 0x80;
}

#endif
