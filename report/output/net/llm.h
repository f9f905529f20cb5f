/* Asks a language model about the findings, through OpenAI's chat completions interface. */
#ifndef OUTPUT_LLM_H
#define OUTPUT_LLM_H

#include "report/analysis/findings/findings.h"

struct llm {
    const char *url, *model;
    const char *key; /* or NULL */
};

/* Reads HEAPPROF_LLM_URL, HEAPPROF_LLM_MODEL and HEAPPROF_LLM_KEY. There is no default server.
 * After a failure `model` is still safe to use. */
bool llm_from_environment(struct llm *llm, struct error *error);

/* The whole body of the request, which the caller frees. Its summary has a bounded size, and holds
 * the findings and the view's leading functions: no command line, environment or source code. */
char *llm_request(const struct llm *llm, const struct view *view, const struct findings *findings);

struct llm_answer {
    char *text; /* a stranger's; the caller frees it */
    bool is_cut_off;
};

bool llm_ask(const struct llm *llm, const char *request, struct llm_answer *answer,
             struct error *error);

#endif
