/* The file is LEDGER_MAGIC, then fields as in format/codec.h, then a CRC-32 of all that:
 *
 *   reached, stamp, has_pending, pending_reached, pending_window, (key, row)...  */
#include "report/output/push/ledger.h"

#include "report/base/file.h"
#include "report/base/folder.h"
#include "report/base/text.h"
#include "report/output/labels.h"

#include <errno.h>
#include <fcntl.h>
#include <inttypes.h>
#include <libgen.h>
#include <sys/stat.h>
#include <unistd.h>
#include <zlib.h>

#define LEDGER_MAGIC "heapprof push 1\n"
#define STATE_HINT "Name a folder that can be written, and that lasts, with --state DIR."

enum { MAGIC_SIZE = sizeof LEDGER_MAGIC - 1, FIELDS_A_ROW = 7, LEDGER_LIMIT = 1 << 30 };

static char *folder_beside(const char *file)
{
    struct stat status;
    char *real = stat(file, &status) == 0 && S_ISREG(status.st_mode) ? realpath(file, NULL) : NULL;
    char *folder = real ? xasprintf("%s/.heapprof-push", dirname(real)) : NULL;
    free(real);
    return folder;
}

static char *choose_folder(const struct push_settings *settings, const struct process *process)
{
    if (settings->state_folder)
        return xstrdup(settings->state_folder);
    char *beside = folder_beside(process->path);
    if (beside && make_writable_folder(beside))
        return beside;
    free(beside);
    const char *state = getenv("XDG_STATE_HOME");
    return state && *state ? xasprintf("%s/heapprof/push", state)
                           : xasprintf("%s/.local/state/heapprof/push", getenv("HOME") ?: "");
}

/* Another profiler's file may name no process, and is then told by its figures. */
static uint64_t identity_of(const struct process *process, const char *destination)
{
    bool anonymous = process->pid == 0 || process->start == 0;
    uint64_t figures = 0;
    for (size_t i = 0; anonymous && i < process->changes.count; i++)
        figures =
            figures * 31 + hash_bytes(process->changes.items[i].amount, sizeof(struct amount));
    char *text = xasprintf("%s\n%s\n%s\n%ld\n%.6f\n%" PRIx64, destination,
                           process_fact(process, FACT_HOST) ?: "", process->program, process->pid,
                           process->start, figures);
    uint64_t hash = hash_bytes(text, strlen(text));
    free(text);
    return hash;
}

static struct ledger_amount get_amount(struct decoder *in)
{
    double bytes = get_real(in);
    return (struct ledger_amount){bytes, get_real(in)};
}

static void put_amount(struct encoder *out, struct ledger_amount amount)
{
    put_real(out, amount.bytes);
    put_real(out, amount.objects);
}

static bool decode(struct ledger *ledger, struct contents contents)
{
    uint32_t checksum;
    if (contents.size < MAGIC_SIZE + sizeof checksum || !starts_with(contents.bytes, LEDGER_MAGIC))
        return false;
    size_t size = contents.size - sizeof checksum;
    memcpy(&checksum, contents.bytes + size, sizeof checksum);
    if (checksum != crc32_z(0, (const uint8_t *)contents.bytes, size))
        return false;

    struct decoder in = decoder_of(contents.bytes + MAGIC_SIZE, size - MAGIC_SIZE);
    ledger->reached = get_real(&in);
    ledger->stamp = get_real(&in);
    ledger->has_pending = get_number(&in);
    ledger->pending_reached = get_real(&in);
    ledger->pending_window.from = get_real(&in);
    ledger->pending_window.until = get_real(&in);
    while (has_more(&in)) {
        uint32_t index = ledger_row_of(ledger, get_number(&in));
        struct ledger_row *row = &ledger->rows.items[index];
        row->sent = get_amount(&in);
        row->pending_allocated = get_amount(&in);
        row->pending_live = get_amount(&in);
    }
    return !in.failed;
}

static struct contents encode(const struct ledger *ledger)
{
    size_t room = MAGIC_SIZE + (ledger->rows.count + 2) * FIELDS_A_ROW * NUMBER_MAX_SIZE;
    uint8_t *bytes = xcalloc(room, 1);
    struct encoder out = encoder_of(bytes, room);
    put_bytes(&out, LEDGER_MAGIC, MAGIC_SIZE);
    put_real(&out, ledger->reached);
    put_real(&out, ledger->stamp);
    put_number(&out, ledger->has_pending);
    put_real(&out, ledger->pending_reached);
    put_real(&out, ledger->pending_window.from);
    put_real(&out, ledger->pending_window.until);
    for (size_t i = 0; i < ledger->keys.keys.count; i++) {
        struct ledger_row row = ledger->rows.items[i];
        uint64_t key;
        memcpy(&key, ledger->keys.keys.items[i].bytes, sizeof key);
        put_number(&out, key);
        put_amount(&out, row.sent);
        put_amount(&out, row.pending_allocated);
        put_amount(&out, row.pending_live);
    }
    uint32_t checksum = crc32_z(0, bytes, out.at - bytes);
    put_bytes(&out, &checksum, sizeof checksum);
    return (struct contents){(char *)bytes, out.at - bytes};
}

static bool load(struct ledger *ledger, struct error *error)
{
    if (access(ledger->path, F_OK) != 0 && errno == ENOENT)
        return true;
    struct contents contents;
    if (!read_whole_file(ledger->path, LEDGER_LIMIT, &contents, error))
        return false;
    bool whole = decode(ledger, contents);
    free(contents.bytes);
    return whole || fail_with_hint(error, "--again sends this process anew from its start.",
                                   "%s: the note of what was pushed is damaged", ledger->path);
}

/* Locks one byte of a shared file. A lock on the ledger itself would be lost when it is saved. */
static bool take_lock(struct ledger *ledger, const char *folder, uint64_t identity)
{
    if (!make_writable_folder(folder))
        return false;
    ledger->folder = open(folder, O_RDONLY | O_DIRECTORY | O_CLOEXEC);
    if (ledger->folder < 0)
        return false;
    ledger->lock = openat(ledger->folder, "lock", O_RDWR | O_CREAT | O_NOFOLLOW | O_CLOEXEC, 0666);
    if (ledger->lock < 0)
        return false;
    struct flock byte = {.l_type = F_WRLCK, .l_start = (off_t)(identity >> 2), .l_len = 1};
    /* Some cluster file systems have no locks, and there a second push goes unnoticed. */
    return fcntl(ledger->lock, F_OFD_SETLK, &byte) == 0 || errno != EAGAIN;
}

enum push_result ledger_open(struct ledger *ledger, const struct push_settings *settings,
                             const char *destination, const struct process *process,
                             struct error *error)
{
    uint64_t identity = identity_of(process, destination);
    char *folder = choose_folder(settings, process);
    char *program = xasprintf("%.64s", *process->program ? process->program : process->format);
    keep_only_word_characters(program, "-");
    *ledger = (struct ledger){
        .reached = -1,
        .path = xasprintf("%s/%s.%ld.%016" PRIx64, folder, program, process->pid, identity),
        .folder = -1,
        .lock = -1,
    };

    enum push_result result = PUSH_NOTHING_NEW;
    if (take_lock(ledger, folder, identity)) {
        result = settings->again || load(ledger, error) ? PUSH_NOTHING_NEW : PUSH_REJECTED;
    } else if (errno == EAGAIN) {
        error_set(error, "%s: another heapprof is pushing it to this server", process->path);
        result = PUSH_BUSY;
    } else {
        error_set(error, "%s: cannot note what was pushed: %s", folder, strerror(errno));
        error_hint(error, STATE_HINT);
        result = PUSH_UNAVAILABLE;
    }
    free(program);
    free(folder);
    return result;
}

uint32_t ledger_row_of(struct ledger *ledger, uint64_t key)
{
    bool added;
    uint32_t index = map_intern(&ledger->keys, &key, sizeof key, &added);
    if (added)
        array_push(&ledger->rows, (struct ledger_row){0});
    return index;
}

static bool write_new_file(const char *path, struct contents contents)
{
    unlink(path);
    FILE *out = fopen(path, "wxe");
    if (!out)
        return false;
    bool written = fwrite(contents.bytes, 1, contents.size, out) == contents.size &&
                   fflush(out) == 0 && fsync(fileno(out)) == 0;
    return fclose(out) == 0 && written;
}

bool ledger_save(const struct ledger *ledger, struct error *error)
{
    struct contents contents = encode(ledger);
    char *temporary = xasprintf("%s.new", ledger->path);
    bool saved = write_new_file(temporary, contents) && rename(temporary, ledger->path) == 0;
    if (saved) {
        fsync(ledger->folder);
    } else {
        error_set(error, "%s: cannot note what was pushed: %s", ledger->path, strerror(errno));
        error_hint(error, STATE_HINT);
        unlink(temporary);
    }
    free(temporary);
    free(contents.bytes);
    return saved;
}

void ledger_close(struct ledger *ledger)
{
    if (ledger->lock >= 0)
        close(ledger->lock);
    if (ledger->folder >= 0)
        close(ledger->folder);
    map_free(&ledger->keys);
    array_free(&ledger->rows);
    free(ledger->path);
}
