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

/* The first terms of the Cornish-Fisher expansion. */
double student_quantile(double z, double freedom)
{
    double z2 = z * z;
    return z *
           (1 + (z2 + 1) / (4 * freedom) + (5 * z2 * z2 + 16 * z2 + 3) / (96 * freedom * freedom));
}

/* n samples stand sqrt(n) deviations out. Solves mean - 1.645 * sqrt(mean) = z^2. */
double smallest_visible(double z, double interval)
{
    double half = 1.645 / 2, root = half + sqrt(half * half + z * z);
    return root * root * interval;
}

double share_born_before(unsigned bucket, double lag, double width)
{
    double reach = age_bucket_limit_us(bucket) / 1e6 - lag;
    if (reach <= 0)
        return 0;
    return reach >= width ? 1 : reach / width;
}

double change_variance(double before, double after, double died)
{
    died = fmax(fmin(died, before), before - after);
    return fmax(0, after - before + 2 * died);
}
