#include "preload/runtime/python/interpreter.h"

#include "format/text.h"
#include "preload/host/image.h"
#include "preload/stack/modules.h"
#include "preload/stack/stack.h"

#define EVALUATOR "_PyEval_EvalFrameDefault"

struct python python;

/* From each version's headers. Within a minor version CPython keeps these as they are. */
/* clang-format off */
static const struct python_layout layouts[] = {
    /*    thread      frame           code                    text */
    {10,  24, DIRECT, 24, 32, 96,  0, 112, 104, 40, 120,   0, 48, 72, EVERY_FRAME},
    {11,  56,      8, 48, 32, 56, 68, 128, 112, 72, 136, 184, 48, 72, FLAGGED_FRAME},
    {12,  56,      0,  8,  0, 56, 70, 128, 112, 68, 136, 192, 40, 56, EXTRA_FRAME},
    {13,  72, DIRECT,  8,  0, 56, 70, 128, 112, 68, 136, 200, 40, 56, EXTRA_FRAME},
    {14,  72, DIRECT,  8,  0, 56, 74, 128, 112, 68, 136, 208, 40, 56, EXTRA_FRAME},
};
/* clang-format on */

bool is_python(const struct link_map *image)
{
    return image_symbol(image, PYTHON_MARK) && image_symbol(image, "PyCode_Type");
}

bool python_is_loaded(void)
{
    return python.module != NO_MODULE && module_still_holds(python.module, python.evaluator);
}

void python_version(const struct link_map *image, char *buffer, size_t size)
{
    const char *(*get_version)(void) = image_address_of(image, PYTHON_MARK);
    const char *words = get_version();
    struct fixed_text version = fixed_text_in(buffer, size);
    append_sized(&version, words, strcspn(words, " "));
}

/* An alpha or a beta may lie anywhere between two rows. */
static const struct python_layout *layout_of(const char *version)
{
    const char *rest = after_prefix(version, "3.");
    uint64_t minor = rest && !strpbrk(rest, "ab") ? scan_number(&rest) : 0;
    for (size_t i = 0; i < COUNT_OF(layouts); i++) {
        if (layouts[i].minor == minor)
            return &layouts[i];
    }
    return NULL;
}

/* The program may hold the copy that counts. */
static const void *variable_of(const struct link_map *image, const char *name)
{
    return image_address_of(image_after(NULL), name) ?: image_address_of(image, name);
}

static size_t basic_size(const void *type)
{
    enum { TYPE_BASIC_SIZE = 32 };
    return type ? *(const size_t *)((const char *)type + TYPE_BASIC_SIZE) : 0;
}

/* Free-threaded builds, and those that trace references, have a longer head on every object, types
 * included. Forks of CPython may add fields, which the size of a code object shows. */
static bool is_ordinary_build(const struct link_map *image)
{
    enum { OBJECT_HEAD_SIZE = 16 };
    return basic_size(variable_of(image, "PyBaseObject_Type")) == OBJECT_HEAD_SIZE &&
           (python.layout->code_instructions == 0 ||
            python.layout->code_instructions == basic_size(python.code_type));
}

bool python_bind(const struct link_map *image, const char *version)
{
    const Elf64_Sym *evaluator = image_symbol(image, EVALUATOR);
    const char *name =
        image == image_after(NULL) ? file_name_of(program_path()) : file_name_of(image->l_name);
    python = (struct python){
        .layout = layout_of(version),
        .code_type = variable_of(image, "PyCode_Type"),
        .evaluator = (uintptr_t)image_address_of(image, EVALUATOR),
        .evaluator_size = evaluator ? evaluator->st_size : 0,
        .is_own_image = strstr(name, "python") != NULL,
        .this_thread = image_address_of(image, "PyGILState_GetThisThreadState"),
        .running_thread = image_address_of(image, "PyThreadState_GetUnchecked")
                              ?: image_address_of(image, "_PyThreadState_UncheckedGet"),
        .is_finalizing = image_address_of(image, "Py_IsFinalizing")
                             ?: image_address_of(image, "_Py_IsFinalizing"),
        .line_at = image_address_of(image, "PyCode_Addr2Line"),
        .allocator_name = image_address_of(image, "_PyMem_GetCurrentAllocatorName"),
        .get_allocator = image_address_of(image, "PyMem_GetAllocator"),
        .set_allocator = image_address_of(image, "PyMem_SetAllocator"),
        .get_arena_allocator = image_address_of(image, "PyObject_GetArenaAllocator"),
        .set_arena_allocator = image_address_of(image, "PyObject_SetArenaAllocator"),
    };
    if (python.layout && python.evaluator && python.this_thread && python.running_thread &&
        python.is_finalizing && python.line_at && python.allocator_name && python.get_allocator &&
        python.set_allocator && python.get_arena_allocator && python.set_arena_allocator &&
        is_ordinary_build(image))
        __atomic_store_n(&python.module, module_holding(python.evaluator), __ATOMIC_RELEASE);
    return python.module != NO_MODULE;
}
