/* Spellings of the attributes that the library leans on. */
#ifndef PRELOAD_COMPILER_H
#define PRELOAD_COMPILER_H

#define likely(condition) __builtin_expect(!!(condition), 1)
#define unlikely(condition) __builtin_expect(!!(condition), 0)

#define EXPORT __attribute__((visibility("default")))
#define HIDDEN __attribute__((visibility("hidden")))
#define NOINLINE __attribute__((noinline))
#define COLD __attribute__((cold, noinline))
#define FLATTEN __attribute__((flatten)) /* inlines all that it calls, but for those two */

#define COUNT_OF(items) (sizeof(items) / sizeof((items)[0]))
#define LESSER(a, b) ((a) < (b) ? (a) : (b))
#define GREATER(a, b) ((a) > (b) ? (a) : (b))

/* For flags and counters that threads share, and that order nothing else. */
#define LOAD_RELAXED(variable) __atomic_load_n(&(variable), __ATOMIC_RELAXED)
#define STORE_RELAXED(variable, value) __atomic_store_n(&(variable), value, __ATOMIC_RELAXED)
#define ADD_RELAXED(variable, value) __atomic_add_fetch(&(variable), value, __ATOMIC_RELAXED)

#endif
