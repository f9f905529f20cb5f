#include "preload/host/environment.h"

#include "format/text.h"
#include "preload/base/compiler.h"
#include "preload/base/inherited.h"
#include "preload/base/sys.h"

#include <limits.h>
#include <unistd.h>

/* The loader's pointer to argc, which argv and the variables follow. */
extern void *__libc_stack_end;

enum { HANDED_DOWN_LIMIT = 16 };

static char handed_down_text[4 * PATH_MAX];
static size_t handed_down_size;
static char *handed_down[HANDED_DOWN_LIMIT];
static size_t handed_down_count;

static char *const *given_arguments, *const *given_variables;

void environment_stand_in(char *const *arguments, char *const *variables)
{
    given_arguments = arguments;
    given_variables = variables;
}

char *const *host_arguments(void)
{
    return given_arguments ? given_arguments : (char *const *)__libc_stack_end + 1;
}

static char *const *first_variables(void)
{
    return host_arguments() + *(const long *)__libc_stack_end + 1;
}

char *const *host_variables(void)
{
    return given_variables ? given_variables : environ ? environ : first_variables();
}

static const Elf64_auxv_t *auxiliary_vector(size_t *size)
{
    char *const *word = first_variables();
    while (*word)
        word++;
    while (!*word) /* more than one, if a variable was unset */
        word++;
    const Elf64_auxv_t *vector = (const Elf64_auxv_t *)word, *entry = vector;
    while (entry->a_type != AT_NULL)
        entry++;
    *size = (entry + 1 - vector) * sizeof *entry;
    return vector;
}

const char *host_variable(const char *name)
{
    for (char *const *entry = host_variables(); *entry; entry++) {
        const char *rest = after_prefix(*entry, name);
        if (rest && *rest == '=')
            return rest[1] ? rest + 1 : NULL;
    }
    return NULL;
}

void hand_down(const char *name, const char *value)
{
    if (handed_down_count == COUNT_OF(handed_down) || handed_down_size == sizeof handed_down_text)
        return;
    struct fixed_text entry = fixed_text_in(handed_down_text + handed_down_size,
                                            sizeof handed_down_text - handed_down_size);
    append(&entry, name);
    append(&entry, "=");
    append(&entry, value);
    if (entry.cut)
        return;
    handed_down[handed_down_count++] = entry.start;
    handed_down_size += entry.size + 1;
}

static char **place_for(char **variables, const char *entry)
{
    size_t name_size = strcspn(entry, "=") + 1;
    while (*variables && strncmp(*variables, entry, name_size) != 0)
        variables++;
    return variables;
}

/* An equal entry stays, because servers find room for their title by where the strings lie. */
static void replace(char **place, char *entry)
{
    if (!*place || strcmp(*place, entry) != 0)
        *place = entry;
}

void environment_update(char *entry)
{
    char **place = environ ? place_for(environ, entry) : NULL;
    if (place && *place)
        __atomic_store_n(place, entry, __ATOMIC_RELEASE);
}

void environment_publish(void)
{
    if (!environ)
        return;
    size_t count = 0, missing = 0;
    while (environ[count])
        count++;
    /* In place where possible: Go reads the kernel's array, not `environ`. */
    for (size_t i = 0; i < handed_down_count; i++) {
        char **place = place_for(environ, handed_down[i]);
        if (*place)
            replace(place, handed_down[i]);
        else
            missing++;
    }
    if (missing == 0)
        return;

    /* Some programs look for the auxiliary vector behind the array, so it comes along. */
    size_t vector_size;
    const void *vector = auxiliary_vector(&vector_size);
    size_t array_size = (count + missing + 1) * sizeof *environ;
    char **longer = map_inherited(array_size + vector_size);
    if (!longer)
        return;
    memcpy(longer, environ, count * sizeof *environ);
    memcpy((char *)longer + array_size, vector, vector_size);
    for (size_t i = 0; i < handed_down_count; i++)
        replace(place_for(longer, handed_down[i]), handed_down[i]);
    environ = longer;
}
