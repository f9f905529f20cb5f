/* The end of a program that has cleaned up shows next to nothing, which needs saying. */
#ifndef PROFILE_CLEANUP_H
#define PROFILE_CLEANUP_H

#include "report/profile/view.h"

#define AFTER_CLEANUP "That is after a clean-up on the way out. --at teardown shows what was held."

/* Whether no moment was chosen, and one process, or (NONE) all, had by the end freed most of what
 * they held at their teardown. */
bool view_follows_cleanup(const struct view *view, uint32_t process);

#endif
