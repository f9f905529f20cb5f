#include "report/output/file.h"

#include "report/base/file.h"
#include "report/base/text.h"
#include "report/profile/keys.h"

#include <errno.h>
#include <fcntl.h>
#include <signal.h>
#include <sys/stat.h>
#include <sys/xattr.h>
#include <unistd.h>

#define KIND_ATTRIBUTE "user.heapprof.output"

enum { HEAD_SIZE = 64 * 1024, SIGNED_SIZE = 1024 };

static const struct {
    const char *name, *start;
} kinds[] = {
    [OUTPUT_FOLDED] = {"folded", ""},
    [OUTPUT_PPROF] = {"pprof", "\x1f\x8b"},
    [OUTPUT_SPEEDSCOPE] = {"speedscope", "{"},
    [OUTPUT_SVG] = {"SVG", "<?xml"},
    [OUTPUT_HTML] = {"HTML", "<!"},
    [OUTPUT_SNAPSHOT] = {"snapshot", FORMAT_MAGIC},
};

static bool is_snapshot(const char *head, size_t size)
{
    struct file_header header;
    if (size < sizeof header)
        return false;
    memcpy(&header, head, sizeof header);
    size -= sizeof header;
    struct decoder identity =
        decoder_of(head + sizeof header, header.identity_size < size ? header.identity_size : size);
    for (struct record record; get_record(&identity, &record);) {
        struct span key = get_text(&record.fields);
        if (record.kind == RECORD_FACT && span_is(key, FACT_SNAPSHOT))
            return true;
    }
    return false;
}

/* The last line may have been cut by the size of the head. */
static bool looks_folded(const char *head, size_t size)
{
    const char *line = head;
    for (const char *end; (end = strchr(line, '\n')); line = end + 1) {
        const char *space = memrchr(line, ' ', end - line);
        if (!space || space + 1 == end || space + 1 + strspn(space + 1, "-0123456789") != end)
            return false;
    }
    return size == HEAD_SIZE ? strlen(head) == size : line == head + size;
}

/* On a filesystem without extended attributes, the looks of the file must do. */
static bool is_our_folded(int file, const char *head, size_t size)
{
    bool may_be_ours =
        fgetxattr(file, KIND_ATTRIBUTE, NULL, 0) >= 0 || (errno == ENOTSUP && strchr(head, ';'));
    return may_be_ours && looks_folded(head, size);
}

static bool is_earlier_output(const char *path, enum output_kind kind)
{
    int file = open(path, O_RDONLY | O_CLOEXEC);
    if (file < 0)
        return false;
    char *head = xcalloc(HEAD_SIZE + 1, 1);
    ssize_t size = read(file, head, HEAD_SIZE);
    bool ours;
    if (size < 0 || !starts_with(head, kinds[kind].start))
        ours = false;
    else if (kind == OUTPUT_SNAPSHOT)
        ours = is_snapshot(head, size);
    else if (kind == OUTPUT_FOLDED)
        ours = is_our_folded(file, head, size);
    else
        ours = memmem(head, SIGNED_SIZE, OUTPUT_SIGNATURE, strlen(OUTPUT_SIGNATURE));
    free(head);
    close(file);
    return ours;
}

static bool may_replace(const char *path, const struct stat *existing, enum output_kind kind,
                        const struct profile *inputs, struct error *error)
{
    const char *hint = "Choose another name, or remove the file first.";
    array_each(process, &inputs->processes) {
        struct stat input;
        if (stat(process->path, &input) == 0 && is_same_file(&input, existing))
            return fail_with_hint(error, "Choose another name.", "%s: will not overwrite an input",
                                  path);
    }
    if (existing->st_size > 0 && !is_earlier_output(path, kind))
        return fail_with_hint(error, hint,
                              "%s: will not overwrite a file that is not heapprof's %s output",
                              path, kinds[kind].name);
    return true;
}

/* Others may read the result only if they may read every input. */
static mode_t mode_for(const struct profile *inputs)
{
    mode_t mask = umask(0), mode = 0666 & ~mask;
    umask(mask);
    array_each(process, &inputs->processes) {
        struct stat input;
        if (stat(process->path, &input) != 0)
            input.st_mode = 0;
        if (!(input.st_mode & S_IRGRP))
            mode &= ~S_IRWXG;
        if (!(input.st_mode & S_IROTH))
            mode &= ~S_IRWXO;
    }
    return mode;
}

static const char *volatile unfinished;

static void remove_unfinished(int number)
{
    if (unfinished)
        unlink(unfinished);
    signal(number, SIG_DFL);
    raise(number);
}

static void remove_if_interrupted(const char *path)
{
    static const int numbers[] = {SIGINT, SIGTERM, SIGHUP, SIGXFSZ};
    unfinished = path;
    for (size_t i = 0; i < COUNT_OF(numbers); i++) {
        struct sigaction present;
        if (sigaction(numbers[i], NULL, &present) == 0 && present.sa_handler == SIG_DFL)
            signal(numbers[i], numbers[i] == SIGXFSZ ? SIG_IGN : remove_unfinished);
    }
}

static void release(struct output *output)
{
    unfinished = NULL;
    free(output->target);
    free(output->temporary);
    *output = (struct output){0};
}

static bool cannot_write(const char *path, struct error *error)
{
    return fail(error, "%s: cannot write: %s", path, strerror(errno));
}

static bool open_temporary(struct output *output, enum output_kind kind, mode_t mode,
                           struct error *error)
{
    /* Resolved, so that a link goes on pointing at the result. */
    char *resolved = realpath(output->path, NULL);
    output->target = resolved ? resolved : xstrdup(output->path);
    int folder_size = (int)(file_name_of(output->target) - output->target);
    output->temporary = xasprintf("%.*s.heapprof-XXXXXX", folder_size, output->target);
    int file = mkostemp(output->temporary, O_CLOEXEC);
    output->stream = file < 0 ? NULL : fdopen(file, "w");
    if (!output->stream) {
        cannot_write(output->path, error);
        release(output);
        return false;
    }
    remove_if_interrupted(output->temporary);
    if (kind == OUTPUT_FOLDED)
        fsetxattr(file, KIND_ATTRIBUTE, kinds[kind].name, strlen(kinds[kind].name), 0);
    fchmod(file, mode);
    return true;
}

bool output_open(struct output *output, const char *path, enum output_kind kind,
                 const struct profile *inputs, struct error *error)
{
    *output = (struct output){.stream = stdout, .path = "standard output"};
    if (!path || strcmp(path, "-") == 0 || strcmp(path, "/dev/stdout") == 0)
        return true;
    output->path = path;
    struct stat existing;
    if (stat(path, &existing) != 0) {
        if (errno != ENOENT || *path == '\0')
            return cannot_write(path, error);
        if (lstat(path, &existing) == 0)
            return fail(error, "%s: will not overwrite a link that leads nowhere", path);
        return open_temporary(output, kind, mode_for(inputs), error);
    }
    if (!S_ISREG(existing.st_mode) || starts_with(path, "/dev/fd/")) {
        output->stream = fopen(path, "ae");
        return output->stream || cannot_write(path, error);
    }
    if (!may_replace(path, &existing, kind, inputs, error))
        return false;
    if (access(path, W_OK) != 0)
        return cannot_write(path, error);
    return open_temporary(output, kind, existing.st_mode & 0666, error);
}

bool output_finish(struct output *output, struct error *error)
{
    bool written = fflush(output->stream) == 0 && !ferror(output->stream);
    if (output->stream != stdout)
        written = fclose(output->stream) == 0 && written;
    if (written && output->temporary)
        written = rename(output->temporary, output->target) == 0;
    if (!written) {
        cannot_write(output->path, error);
        if (output->temporary)
            unlink(output->temporary);
    }
    release(output);
    return written;
}

void output_discard(struct output *output)
{
    if (output->stream != stdout)
        fclose(output->stream);
    if (output->temporary)
        unlink(output->temporary);
    release(output);
}
