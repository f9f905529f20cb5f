/* From an offset in a type to the member that is there, looking through containers. */
#ifndef HOLDERS_MEMBERS_H
#define HOLDERS_MEMBERS_H

#include "report/holders/names/types.h"

/* All zeros if nothing is known. */
struct member member_at(struct types *types, uint32_t type, uint64_t offset);

#endif
