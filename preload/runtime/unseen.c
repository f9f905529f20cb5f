#include "preload/runtime/unseen.h"

#include "format/unseen.h"
#include "preload/host/image.h"
#include "preload/record/recorder.h"
#include "preload/runtime/late.h"
#include "preload/stack/modules.h"
#include "preload/track/profiler.h"
#include "preload/track/runtime.h"

static const char *name;
static bool is_stated; /* in this process's recording */

static void state_once(struct stack *stack)
{
    (void)stack;
    if (unlikely(!LOAD_RELAXED(is_stated)) && name) {
        STORE_RELAXED(is_stated, true);
        recorder_fact(FACT_UNSEEN_RUNTIME, name);
    }
}

static void begin_anew(void)
{
    STORE_RELAXED(is_stated, false);
}

void unseen_declare(const char *runtime)
{
    static const struct runtime unseen_runtime = {state_once, begin_anew};
    name = name ?: runtime;
    runtime_attach(&unseen_runtime);
}

static bool has_symbol(const void *image, const char *symbol)
{
    return image_symbol(image, symbol);
}

/* Go's linker gives its note a segment. A program that another linker made has cgo's exports. */
static bool has_go_note(const struct link_map *program)
{
    size_t count;
    const Elf64_Phdr *segments = image_segments(program, &count);
    for (const Elf64_Phdr *segment = segments; segment < segments + count; segment++) {
        const Elf64_Nhdr *note = (const Elf64_Nhdr *)(program->l_addr + segment->p_vaddr);
        if (segment->p_type == PT_NOTE && segment->p_memsz >= sizeof *note + sizeof "Go" &&
            memcmp(note + 1, "Go", sizeof "Go") == 0)
            return true;
    }
    return false;
}

static void examine(const struct link_map *image)
{
    const char *found = unseen_runtime_exporting(&(struct exports){
        .image = image,
        .has = has_symbol,
        .names = {image_table(image, DT_STRTAB), image_number(image, DT_STRSZ)},
        .has_go_mark = image == image_after(NULL) && has_go_note(image),
    });
    if (found)
        unseen_declare(found);
}

void unseen_start_late(void)
{
    struct visit visit;
    if (!profiler_enter(&visit))
        return;
    for (const struct link_map *image = image_after(NULL); image; image = image_after(image))
        examine(image);
    state_once(NULL);
    modules_watch(examine);
    profiler_leave(&visit);
}

void unseen_stop_late(void)
{
}

__attribute__((constructor)) static void look_for_unseen(void)
{
    if (!own_image_came_late())
        unseen_start_late();
}
