/* What the standard libraries of C++ and Rust hide from DWARF: their containers point at untyped
 * bytes or at the bare links of a node, and only a template argument says what is there. */
#ifndef HOLDERS_CONTAINERS_H
#define HOLDERS_CONTAINERS_H

#include <stdbool.h>

enum disguise {
    DISGUISES_NODES, /* its pointers lead to nodes: some links, and then the element */
    DISGUISES_ARRAY, /* its pointer leads to elements, or just past them */
    DISGUISES_VALUE, /* its bytes are an element */
};

struct container_rule {
    const char *name;
    enum disguise disguise;
    unsigned argument;  /* the template argument that is the element's type, from 0 */
    unsigned link_size; /* of a node */
};

/* These take a type's qualified name. A user does not want to see a library's members. */
bool is_library_type(const char *name);

/* A type's or variable's name as the source has it: "std::string". The caller frees it. */
char *familiar_name(const char *name);

/* These return NULL for any other type. */
const struct container_rule *container_rule(const char *name);
const char *container_name(const char *name);
const char *weak_pointer_name(const char *name);

#endif
