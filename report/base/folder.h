/* Makes the folders that a command writes to. */
#ifndef BASE_FOLDER_H
#define BASE_FOLDER_H

#include <stdbool.h>

/* Makes the folder and any that are missing above it. Returns false, with errno set, unless files
 * can then be made in it. */
bool make_writable_folder(const char *path);

#endif
