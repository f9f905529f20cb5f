/* Knows the functions that only pass a request on to the allocator, or are the allocator. */
#ifndef PROFILE_ALLOCATOR_H
#define PROFILE_ALLOCATOR_H

#include "report/profile/profile.h"

bool is_allocator_function(const struct profile *profile, const struct function *function);

#endif
