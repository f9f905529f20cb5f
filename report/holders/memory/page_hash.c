/* UMAC's NH. It runs while the process is paused, so it takes the widest multiplier there is. */
#include "report/holders/memory/digest.h"

static uint64_t keys[PAGE_WORDS] __attribute__((aligned(32)));

void page_hash_start(void)
{
    for (uint64_t i = 0; i < PAGE_WORDS; i++)
        keys[i] = hash_bytes(&i, sizeof i);
}

#if defined(__x86_64__)
#include <immintrin.h>

__attribute__((target("avx2"))) static uint64_t hash_with_avx2(const uint64_t *words)
{
    __m256i sum = _mm256_setzero_si256();
#pragma GCC unroll 4
    for (size_t i = 0; i < PAGE_WORDS; i += 4) {
        __m256i keyed = _mm256_add_epi32(_mm256_loadu_si256((const __m256i *)&words[i]),
                                         _mm256_load_si256((const __m256i *)&keys[i]));
        sum = _mm256_add_epi64(sum, _mm256_mul_epu32(keyed, _mm256_srli_epi64(keyed, 32)));
    }
    return (uint64_t)sum[0] + (uint64_t)sum[1] + (uint64_t)sum[2] + (uint64_t)sum[3];
}
#endif

uint64_t page_hash(const uint64_t words[PAGE_WORDS])
{
#if defined(__x86_64__)
    if (__builtin_cpu_supports("avx2"))
        return hash_with_avx2(words);
#endif
    unsigned __int128 sum = 0;
    for (size_t i = 0; i < PAGE_WORDS; i += 2)
        sum += (unsigned __int128)(words[i] + keys[i]) * (words[i + 1] + keys[i + 1]);
    return (uint64_t)sum ^ (uint64_t)(sum >> 64);
}
