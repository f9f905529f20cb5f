#include "preload/track/sampler.h"

#include "preload/base/hash.h"
#include "preload/host/lineage.h"
#include "preload/host/settings.h"

enum { MANTISSA_BITS = 52, EXPONENT_BIAS = 1023, VARIANCE_BITS = 9 };

static const double LN_2 = 0.6931471805599453;

static uint64_t seed, threads_seeded, bytes_so_far, bytes_expected;

void sampler_start(void)
{
    bool repeatable = settings.seed && lineage.is_first;
    seed = repeatable ? settings.seed
                      : hash_add(hash_add(lineage.start_wall_us, lineage.pid), (uintptr_t)&seed);
    threads_seeded = bytes_so_far = bytes_expected = 0;
    this_thread.random = 0;
}

/* The generator known as wyrand. */
static uint64_t random_bits(void)
{
    if (unlikely(this_thread.random == 0))
        this_thread.random = hash_add(hash_add(0, seed), ADD_RELAXED(threads_seeded, 1));
    uint64_t state = this_thread.random += 0xa0761d6478bd642fULL;
    unsigned __int128 product = (unsigned __int128)state * (state ^ 0xe7037ed1a0b428dbULL);
    return (uint64_t)product ^ (uint64_t)(product >> 64);
}

/* In (0, 1). */
static double random_fraction(void)
{
    return ((double)(int64_t)(random_bits() >> 12) + 0.5) * 0x1p-52;
}

/* libm would be one more library in the host. These two are good to 1 part in 10^9. */
static double natural_log(double x)
{
    uint64_t bits;
    memcpy(&bits, &x, sizeof bits);
    int exponent = (int)(bits >> MANTISSA_BITS) - EXPONENT_BIAS;
    bits -= (uint64_t)exponent << MANTISSA_BITS;
    memcpy(&x, &bits, sizeof x);
    /* ln x = 2 atanh((x - 1) / (x + 1)), and x is now in [1, 2). */
    double z = (x - 1) / (x + 1), sum = 0;
#pragma GCC unroll 10
    for (int power = 19; power > 0; power -= 2)
        sum = sum * z * z + 2.0 / power;
    return exponent * LN_2 + z * sum;
}

/* 1 - exp(-x), for x up to about 40, without cancellation when x is small. */
static double chance_of(double x)
{
    int halvings = 0;
    for (; x > 0x1p-6; halvings++)
        x /= 2;
    double chance = x * (1 - x / 2 * (1 - x / 3 * (1 - x / 4 * (1 - x / 5))));
    for (; halvings > 0; halvings--)
        chance *= 2 - chance;
    return chance;
}

/* Up or down at random, so that the mean is exact. */
static uint64_t rounded_fairly(double value)
{
    return (uint64_t)(int64_t)(value + random_fraction());
}

/* With few bits it is short in the file, and sums of them are exact, so that frees cancel. */
static double shortened(double variance)
{
    const uint64_t step = 1ULL << (MANTISSA_BITS - VARIANCE_BITS + 1);
    uint64_t bits;
    memcpy(&bits, &variance, sizeof bits);
    bits = (bits + step / 2) & ~(step - 1);
    memcpy(&variance, &bits, sizeof bits);
    return variance;
}

struct weight sampler_weigh(uint64_t size, uint64_t interval)
{
    enum { CERTAIN_ABOVE = 24 }; /* intervals; the chance of a miss is then 4 in 10^11 */
    if (interval <= 1 || size == 0 || size / CERTAIN_ABOVE > interval)
        return (struct weight){size, OBJECT_UNIT, 0, 0};
    double chance = chance_of((double)(int64_t)size / (double)(int64_t)interval);
    double objects = 1 / chance, bytes = (double)(int64_t)size * objects;
    struct weight weight = {.bytes_variance = shortened(bytes * bytes * (1 - chance)),
                            .objects_variance = shortened(objects * objects * (1 - chance))};
    /* Their ratio must round to the size. So the coarser is rounded, and the other follows it. */
    if (size < OBJECT_UNIT) {
        weight.bytes = rounded_fairly(bytes);
        weight.objects = (weight.bytes * OBJECT_UNIT + size / 2) / size;
    } else {
        weight.objects = rounded_fairly(objects * OBJECT_UNIT);
        weight.bytes = (size * weight.objects + OBJECT_UNIT / 2) / OBJECT_UNIT;
    }
    return weight;
}

void sampler_expect(uint64_t bytes)
{
    STORE_RELAXED(bytes_expected, bytes);
}

static uint64_t present_interval(void)
{
    if (settings.interval != INTERVAL_AUTO)
        return settings.interval;
    uint64_t bytes = LOAD_RELAXED(bytes_so_far), expected = LOAD_RELAXED(bytes_expected);
    uint64_t share = GREATER(bytes, expected) / AUTO_INTERVAL_SHARE;
    return LESSER(GREATER(share, 1), AUTO_INTERVAL_LIMIT);
}

uint64_t sampler_draw(uint64_t interval)
{
    if (interval == 1)
        return 0;
    return 1 + (int64_t)(-natural_log(random_fraction()) * (double)(int64_t)interval);
}

static void draw(void)
{
    this_thread.interval = present_interval();
    this_thread.countdown = sampler_draw(this_thread.interval);
}

bool sampler_take(size_t size, struct weight *weight)
{
    /* A countdown that was never drawn is always due. That must not favour this allocation. */
    if (unlikely(this_thread.interval == 0)) {
        draw();
        if (!sampler_due(size))
            return false;
    }
    *weight = sampler_weigh(size, this_thread.interval);
    if (this_thread.interval < AUTO_INTERVAL_LIMIT && settings.interval == INTERVAL_AUTO)
        ADD_RELAXED(bytes_so_far, weight->bytes);
    draw();
    return true;
}
