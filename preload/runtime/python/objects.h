/* The python heap: what goes through PyObject_Malloc and PyMem_Malloc. It shares the countdown and
 * the live table with malloc. Neither pymalloc's arenas nor the large blocks that it passes to
 * malloc are recorded a second time. */
#ifndef PRELOAD_PYTHON_OBJECTS_H
#define PRELOAD_PYTHON_OBJECTS_H

/* Once for each interpreter. The objects are seen from its next arena on. */
void python_objects_start(void);

/* For one that has chosen its allocators: from now on, and no longer. */
void python_objects_resume(void);
void python_objects_suspend(void);

#endif
