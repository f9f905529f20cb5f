/* What stands out in a profile, in plain words. Findings own their text, all of which may hold
 * users' names. */
#ifndef ANALYSIS_FINDINGS_H
#define ANALYSIS_FINDINGS_H

#include "report/analysis/growth/leaks.h"
#include "report/analysis/ranking/diff.h"

enum severity { SEVERITY_NOTE, SEVERITY_WARNING, SEVERITY_CRITICAL };

/* One way to reach a finding's function. */
struct finding_path {
    ARRAY(char *) names; /* the user's own, root first, ending with the function */
    double value;        /* in bytes, unless the input is unitless */
    double share;        /* of the function's figure, from 0 to 1 */
};

struct finding {
    const char *rule; /* "leak", "hog", "churn", ...: stable, for programs */
    enum severity severity;
    double weight;  /* orders findings of one severity */
    char *function; /* "" if it concerns the whole process or machine */
    char *label;    /* the same, told apart from its namesakes */
    char *file;     /* "" if unknown */
    uint32_t line;
    uint32_t process;   /* the one that it concerns, or NONE for all */
    long pid;           /* of that one, or 0 */
    char *whose;        /* which of several processes it concerns, in words; or NULL */
    bool is_shared;     /* by other processes than that one, which has the most of it */
    enum metric metric; /* the flame graph that shows it best */
    enum heap heap;

    char *bottleneck; /* what is wrong, in one sentence */
    char *cause;
    char *fix;
    ARRAY(char *) evidence;           /* a short sentence each */
    ARRAY(struct finding_path) paths; /* largest first */
    /* The same, of variables and fields, if they were asked for. */
    ARRAY(struct finding_path) holders;
};

struct findings {
    ARRAY(struct finding) list; /* worst first; empty when nothing stands out */
    ARRAY(char *) remarks;      /* what was looked at, and what could not be judged */
    char *summary; /* of an empty list, if there is more to say than that nothing stands out */
};

/* `leaks` is leaks_find()'s result for the same view. */
void explain_view(const struct view *view, const struct leaks *leaks, struct findings *findings);
void explain_diff(const struct diff *diff, struct findings *findings);
void findings_free(struct findings *findings);

/* Whether the values count something other than bytes, whatever the metric. */
bool view_is_unitless(const struct view *view);

/* "note", "warning" or "critical". */
const char *severity_name(enum severity severity);

#endif
