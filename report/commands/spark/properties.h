/* Java's properties files, in which Spark keeps its settings. */
#ifndef COMMANDS_SPARK_PROPERTIES_H
#define COMMANDS_SPARK_PROPERTIES_H

/* Calls `set` for each property, in order. A file that cannot be read has none. */
void read_properties(const char *path,
                     void (*set)(void *context, const char *key, const char *value), void *context);

#endif
