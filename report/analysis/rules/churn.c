/* Memory that costs time rather than space: short-lived blocks, and buffers regrown by realloc. */
#include "report/analysis/findings/block_sizes.h"
#include "report/analysis/rules/advice.h"

#include <math.h>

static const double LEAST_SHARE = 0.2;

/* Either much memory or many calls, and at a pace that takes noticeable time. */
static const double LEAST_BYTES = 256 * MIB, LEAST_BYTES_A_SECOND = 100 * MIB;
static const double LEAST_BLOCKS = 1e6, LEAST_BLOCKS_A_SECOND = 2e5;

/* A buffer that doubles passes through realloc once its final size, in all. */
static const double LEAST_REGROWN = 64 * MIB, REGROWN_TO_FINAL = 4;

/* Time lost ranks below the same amount of memory held. */
static const double WEIGHT = 1.0 / 16;

static bool is_heavy(const struct inquiry *inquiry, double amount, double total, double least,
                     double least_a_second)
{
    return amount >= fmax(least, LEAST_SHARE * total) &&
           amount >= least_a_second * inquiry->seconds * (double)inquiry->processes.count;
}

static void report_churn(struct inquiry *inquiry, struct suspect *suspect, bool by_count)
{
    const double *figures = suspect->figures;
    double bytes = figures[FIGURE_SHORT_LIVED], blocks = figures[FIGURE_SHORT_LIVED_BLOCKS];
    double temporaries = figures[FIGURE_TEMPORARIES];
    struct finding *finding =
        finding_add(inquiry->findings, "churn", SEVERITY_WARNING, WEIGHT * bytes);
    finding->metric = by_count ? METRIC_ALLOC_COUNT : METRIC_ALLOC;
    finding_blame(inquiry, finding, suspect, inquiry->paths[FIGURE_SHORT_LIVED]);
    suspect->busy = true;
    finding->bottleneck =
        xasprintf("%s churns through %s of short-lived blocks.", suspect->name, BYTES(bytes));
    bool is_direct = suspect->language == LANGUAGE_NATIVE || suspect->heap == HEAP_PYTHON;
    char *sizes = describe_sizes(inquiry, suspect, FIGURE_SHORT_LIVED, false);
    finding->cause = xasprintf("%s allocates %s%s and frees them %s. That costs time in the "
                               "allocator, rather than memory.",
                               is_direct ? "It" : "Native code that it calls",
                               temporaries > blocks / 2 ? "temporaries" : "blocks", sizes,
                               temporaries > blocks / 2 ? "at once" : "soon after");
    free(sizes);
    const double *weights = inquiry->paths[FIGURE_SHORT_LIVED];
    bool is_librarys = finding_name_callee(inquiry, finding, suspect, weights) &&
                       suspect->language == LANGUAGE_PYTHON;
    finding->fix = xstrdup(
        is_librarys ? "The blocks are a library's. If their time matters, have it do fewer and "
                      "larger pieces of work, or see whether its buffer size can be set."
                    : advice_on_churn(inquiry->view, heaviest_path(inquiry, suspect, weights)));
    sizes = describe_sizes(inquiry, suspect, FIGURE_SHORT_LIVED, true);
    finding_add_evidence(finding, "About %s blocks%s were freed within " SHORT_LIFE ".",
                         ABOUT(blocks), sizes);
    free(sizes);
    finding_add_evidence(finding, "They are %s of all bytes allocated, and %s of all blocks.",
                         PERCENT(bytes, inquiry->totals[FIGURE_ALLOCATED]),
                         PERCENT(blocks, inquiry->totals[FIGURE_BLOCKS]));
    if (temporaries > 0)
        finding_add_evidence(finding,
                             "About %s were temporary: freed before their thread allocated again.",
                             ABOUT(temporaries));
    if (inquiry->seconds > 0)
        finding_add_evidence(finding, "That is %s, or %s calls a second.",
                             RATE(bytes / inquiry->seconds), ABOUT(blocks / inquiry->seconds));
}

void find_churn(struct inquiry *inquiry)
{
    array_each(suspect, &inquiry->suspects) {
        const double *figures = suspect->figures;
        if (is_collected(suspect->heap) || runtime_advice(suspect->name) || suspect->busy ||
            !mostly_churns(suspect))
            continue;
        bool by_bytes =
            is_heavy(inquiry, figures[FIGURE_SHORT_LIVED], inquiry->totals[FIGURE_ALLOCATED],
                     LEAST_BYTES, LEAST_BYTES_A_SECOND);
        if (by_bytes ||
            is_heavy(inquiry, figures[FIGURE_SHORT_LIVED_BLOCKS], inquiry->totals[FIGURE_BLOCKS],
                     LEAST_BLOCKS, LEAST_BLOCKS_A_SECOND))
            report_churn(inquiry, suspect, !by_bytes);
    }
}

void find_regrowth(struct inquiry *inquiry)
{
    array_each(suspect, &inquiry->suspects) {
        const double *figures = suspect->figures;
        double regrown = figures[FIGURE_REALLOCATED], final = figures[FIGURE_ALLOCATED] - regrown;
        if (regrown < REGROWN_TO_FINAL * final || runtime_advice(suspect->name) ||
            !is_heavy(inquiry, regrown, inquiry->totals[FIGURE_ALLOCATED], LEAST_REGROWN,
                      LEAST_BYTES_A_SECOND / 10))
            continue;
        struct finding *finding =
            finding_add(inquiry->findings, "realloc", SEVERITY_WARNING, WEIGHT * regrown);
        finding->metric = METRIC_ALLOC;
        finding_blame(inquiry, finding, suspect, inquiry->paths[FIGURE_REALLOCATED]);
        suspect->busy = true;
        finding->bottleneck =
            xasprintf("%s grows a buffer by realloc in many small steps.", suspect->name);
        finding->cause = xstrdup("Each realloc may copy the whole buffer, so the work grows with "
                                 "the square of its final size.");
        finding->fix = xstrdup(advice_on_regrowth(
            inquiry->view, heaviest_path(inquiry, suspect, inquiry->paths[FIGURE_REALLOCATED])));
        finding_add_evidence(finding, "About %s calls passed %s through realloc.",
                             ABOUT(figures[FIGURE_REALLOCATIONS]), BYTES(regrown));
        char *sizes = describe_sizes(inquiry, suspect, FIGURE_REALLOCATED, true);
        if (*sizes)
            finding_add_evidence(finding, "They were given blocks%s.", sizes);
        free(sizes);
    }
}
