/* A C++ object's class, from its vtable. This works in a stripped program too. */
#ifndef HOLDERS_VTABLES_H
#define HOLDERS_VTABLES_H

#include "report/holders/names/types.h"

/* `word` is an object's first. Returns UNKNOWN_TYPE if it points into no vtable. The block that
 * std::make_shared makes is a FORM_NODE, named "T from make_shared". */
uint32_t type_by_vtable(struct types *types, const struct image *image, uint64_t word);

#endif
