#include "report/analysis/statistics.h"

#include <math.h>

double normal_tail(double z)
{
    return erfc(z / M_SQRT2) / 2;
}

double normal_quantile(double tail)
{
    double low = -10, high = 10;
    while (high - low > 1e-6) {
        double middle = (low + high) / 2;
        *(normal_tail(middle) > tail ? &low : &high) = middle;
    }
    return high;
}

/* Growth of m intervals gives a Poisson number n of samples, which stands sqrt(n) deviations out.
 * So it shows if n >= z², and 19 times in 20 if m - 1.645 sqrt(m) = z²: a quadratic in sqrt(m). */
double smallest_visible(double z, double interval)
{
    double half = 1.645 / 2, root = half + sqrt(half * half + z * z);
    return root * root * interval;
}

/* A free at s seconds into the width is of a block from before the moment only if its age is over
 * lag + s. With s uniform, and every age at the bucket's limit, that is (limit - lag)/width. */
double share_born_before(unsigned bucket, double lag, double width)
{
    double reach = age_bucket_limit_us(bucket) / 1e6 - lag;
    if (reach <= 0)
        return 0;
    return reach >= width ? 1 : reach / width;
}

/* Blocks are sampled independently, and the change is (born and still alive) - (died). The first
 * has the variance after - (before - died), so the sum is after - before + 2 died. No more can have
 * died than was there, and no less than went missing. */
double change_variance(double before, double after, double died)
{
    died = fmax(fmin(died, before), before - after);
    return fmax(0, after - before + 2 * died);
}
