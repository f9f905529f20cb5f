/* The key of the note that says why a JVM's recording has no Java frames. */
#ifndef PRELOAD_JVM_NOTE_H
#define PRELOAD_JVM_NOTE_H

#define NOTE_JVM "jvm"

#endif
