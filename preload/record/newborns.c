#include "preload/record/newborns.h"

#include "format/text.h"
#include "preload/base/compiler.h"
#include "preload/base/sys.h"
#include "preload/host/errand.h"
#include "preload/host/lineage.h"
#include "preload/host/settings.h"

#include <sys/file.h>

/* In place of a birth. */
enum { VACANT, BEING_CHANGED };

/* Some of the pid tells apart two that are born in one microsecond. */
enum { PID_BITS = 12 };

static uint64_t own_birth(void)
{
    return lineage.start_wall_us << PID_BITS | lineage.pid % (1 << PID_BITS);
}

static bool change(struct newborn *place, uint64_t from, uint64_t to)
{
    return __atomic_compare_exchange_n(&place->birth, &from, to, false, __ATOMIC_ACQ_REL,
                                       __ATOMIC_RELAXED);
}

void newborns_add(struct newborn list[NEWBORN_LIMIT], const char *name)
{
    for (struct newborn *place = list; place < list + NEWBORN_LIMIT; place++) {
        if (strlen(name) < sizeof place->name && change(place, VACANT, BEING_CHANGED)) {
            memcpy(place->name, name, strlen(name) + 1);
            change(place, BEING_CHANGED, own_birth());
            return;
        }
    }
}

void newborns_remove(struct newborn list[NEWBORN_LIMIT])
{
    for (struct newborn *place = list; place < list + NEWBORN_LIMIT; place++)
        change(place, own_birth(), VACANT);
}

static bool is_young(uint64_t born)
{
    return sys_clock_us(CLOCK_REALTIME) - (born >> PID_BITS) < BRIEF_LIFE_US;
}

/* A descendant with fewer rights may have written the name, so the file must show that it is an
 * unfinished recording, and has only just been written. */
static bool is_abandoned(int file)
{
    struct file_header header = {0};
    struct ending ending;
    struct stat status;
    return SYS(SYS_flock, file, LOCK_SH | LOCK_NB) == 0 && sys_fstat(file, &status) &&
           (uint64_t)status.st_mtime + 2 >= sys_clock_us(CLOCK_REALTIME) / 1000000 &&
           sys_transfer(SYS_pread64, file, 0, &header, sizeof header) == 0 &&
           memcmp(header.magic, FORMAT_MAGIC, sizeof header.magic) == 0 &&
           unseal_ending(header.ending, &ending) && ending.kind == ENDING_NONE;
}

static bool remove_if_dead(int folder, struct newborn *place)
{
    uint64_t born = __atomic_load_n(&place->birth, __ATOMIC_ACQUIRE);
    if (born <= BEING_CHANGED)
        return false;
    char name[sizeof place->name + 1] = "";
    memcpy(name, place->name, sizeof place->name);
    int file =
        is_young(born) && !strchr(name, '/')
            ? (int)SYS(SYS_openat, folder, name, O_RDONLY | O_NOFOLLOW | O_NONBLOCK | O_CLOEXEC)
            : -ENOENT;
    bool is_dead = file >= 0 && is_abandoned(file);
    if (file >= 0)
        sys_close(file);
    return (file < 0 || is_dead) && change(place, born, VACANT) && is_dead && is_young(born) &&
           SYS(SYS_unlinkat, folder, name, 0) == 0;
}

static long sweep(void *list)
{
    int folder = sys_open(settings.folder, O_PATH | O_DIRECTORY, 0), removed = 0;
    if (folder < 0)
        return folder;
    for (size_t i = 0; i < NEWBORN_LIMIT; i++)
        removed += remove_if_dead(folder, (struct newborn *)list + i);
    sys_close(folder);
    return removed;
}

int newborns_sweep(struct newborn list[NEWBORN_LIMIT])
{
    bool is_empty = true;
    for (size_t i = 0; i < NEWBORN_LIMIT; i++)
        is_empty &= LOAD_RELAXED(list[i].birth) == VACANT;
    long removed = is_empty ? 0 : run_errand(sweep, list);
    return (int)GREATER(removed, 0);
}
