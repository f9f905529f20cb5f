/* Children often refer back to their parent. If nothing else holds them, that changes no holder,
 * and the parent need not be treated as the way into a cycle. */
#ifndef HOLDERS_JVM_BACK_REFERENCES_H
#define HOLDERS_JVM_BACK_REFERENCES_H

#include "report/holders/jvm/dump.h"

/* Whether all the holds that an object still awaits come from what it alone holds. `states` is 0
 * for the objects that no hold has come to. It looks only so far, and then says no. */
bool awaits_only_back_references(const struct java_dump *dump, const uint32_t *awaited,
                                 const uint32_t *states, uint32_t object);

#endif
