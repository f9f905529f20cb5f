/* The WHEN of --at, --from and --to. */
#include "report/profile/view.h"
#include "tests/fuzz/fuzz.h"

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
    struct profile profile = {0};
    struct process *process = profile_add_process(&profile, "input", "heapprof");
    process->start = 1935666000; /* 2031-05-04T13:00:00Z */
    process->duration = 7200;
    process->state = PROCESS_ENDED;
    process->has = HAS_ALLOC | HAS_LIVE;
    array_push(&process->marks, (struct mark){60, strings_add(&profile.strings, "warm")});

    struct view view;
    struct error error;
    char *text = as_text(data, size);
    double time;
    CHECK(view_open(&view, &profile, &(struct selection){0}, &error));
    if (view_parse_time(&view, text, &time, &error))
        CHECK(time >= 0 && time <= view.duration);
    view_close(&view);
    profile_free(&profile);
    free(text);
    return 0;
}
