/* Plain names: what a programmer calls a function, free of all that a compiler adds to it. */
#ifndef SYMBOLS_NAMES_H
#define SYMBOLS_NAMES_H

#include <stdbool.h>

bool is_mangled(const char *symbol);
bool demangles(const char *symbol);

/* For a mangled symbol: whether it is static, or in an anonymous namespace. */
bool has_internal_linkage(const char *symbol);

/* From a linker's symbol: "_ZN2ns4Type4growEm.cold" gives "ns::Type::grow". The caller frees it. */
char *plain_name(const char *symbol);

/* From a qualified C++ name as debug information spells it. The caller frees it. */
char *plain_cpp_name(const char *name);

#define ANONYMOUS_NAMESPACE "(anonymous namespace)"

/* Compilers number lambdas differently, and the numbers shift with each edit. */
#define LAMBDA "{lambda}"

#endif
