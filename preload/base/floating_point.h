/* The library's arithmetic must neither trap nor leave its flags for the host to see. */
#ifndef PRELOAD_FLOATING_POINT_H
#define PRELOAD_FLOATING_POINT_H

#include "preload/base/compiler.h"

#include <stdint.h>

/* Returns the state to restore. */
static inline uint64_t mask_floating_point(void)
{
#ifdef __x86_64__
    const uint32_t all_masked = 0x1f80;
    uint32_t saved;
    __asm__ volatile("stmxcsr %0" : "=m"(saved)::"memory");
    if (unlikely((saved & all_masked) != all_masked))
        __asm__ volatile("ldmxcsr %0" ::"m"(all_masked) : "memory");
#else
    uint64_t saved;
    __asm__ volatile("mrs %0, fpsr" : "=r"(saved)::"memory");
#endif
    return saved;
}

static inline void restore_floating_point(uint64_t state)
{
#ifdef __x86_64__
    uint32_t saved = (uint32_t)state;
    __asm__ volatile("ldmxcsr %0" ::"m"(saved) : "memory");
#else
    __asm__ volatile("msr fpsr, %0" ::"r"(state) : "memory");
#endif
}

#endif
