/* The part of the constructor that a library which was loaded late needs too. */
#ifndef PRELOAD_LIFECYCLE_H
#define PRELOAD_LIFECYCLE_H

/* Has exit() end the recording. Once for each executed program. */
void watch_for_exit(void);

#endif
