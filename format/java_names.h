/* Turns the JVM's spellings of classes and methods into those of Java source, in UTF-8. */
#ifndef FORMAT_JAVA_NAMES_H
#define FORMAT_JAVA_NAMES_H

#include "format/codec.h"
#include "format/text.h"

enum { JAVA_NAME_SIZE = 512, JAVA_FILE_SIZE = 128 };

/* A place in a method. Longer names are cut. */
struct java_place {
    char function[JAVA_NAME_SIZE]; /* java.util.ArrayList.add */
    char file[JAVA_FILE_SIZE];     /* ArrayList.java, or empty */
    uint32_t line;                 /* 0 if unknown */
};

/* From a class's name in either form: java/util/List or Ljava/util/List; */
void java_place_name(struct java_place *place, struct span class_name, struct span method,
                     struct span file);

/* From a signature: [[I gives int[][]. */
void java_type_name(char name[JAVA_NAME_SIZE], const char *signature);

/* Finds the line of a bytecode index among entries that come in any order. Starts as zeros. */
struct line_search {
    int64_t start;
    uint32_t line;
};

static inline void line_search_offer(struct line_search *search, int64_t bytecode_index,
                                     int64_t start, uint32_t line)
{
    if (start <= bytecode_index && start >= search->start)
        *search = (struct line_search){start, line};
}

#endif
