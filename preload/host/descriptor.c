#include "preload/host/descriptor.h"

#include "preload/base/compiler.h"
#include "preload/base/sys.h"

/* Just under the usual limit. A higher number would make the kernel copy a larger table of
 * descriptors at each fork. */
enum { USUAL_LIMIT = 1024, USUAL_ROOM = 16, LOWEST_NUMBER = 3 };

/* The kernel gives the lowest free number from the one that is asked for. So where it would go on
 * past the usual limit, the search starts with room for all of ours. */
static long high_copy_of(int low)
{
    uint64_t limit = sys_limit(RLIMIT_NOFILE), gap = limit > USUAL_LIMIT ? USUAL_ROOM : 1;
    limit = LESSER(limit, USUAL_LIMIT);
    long high = -EMFILE;
    for (; high == -EMFILE && gap <= limit / 2; gap *= 2)
        high = SYS(SYS_fcntl, low, F_DUPFD_CLOEXEC, GREATER(limit - gap, LOWEST_NUMBER));
    return high;
}

void descriptors_make_room(void)
{
    int low = sys_open("/", O_PATH, 0);
    if (low < 0)
        return;
    long high = high_copy_of(low);
    sys_close(low);
    if (high >= 0)
        sys_close((int)high);
}

int descriptor_keep(struct descriptor *descriptor, int low)
{
    long high = high_copy_of(low);
    sys_close(low);
    if (high < 0)
        return (int)high;

    struct stat status;
    if (!sys_fstat((int)high, &status)) {
        sys_close((int)high);
        return -EIO;
    }
    *descriptor = (struct descriptor){(int)high, status.st_dev, status.st_ino};
    return (int)high;
}

int descriptor_number(struct descriptor *descriptor)
{
    struct stat status;
    if (descriptor->number > 0 && sys_fstat(descriptor->number, &status) &&
        status.st_dev == descriptor->device && status.st_ino == descriptor->inode)
        return descriptor->number;
    descriptor->number = 0;
    return -1;
}

void descriptor_close(struct descriptor *descriptor)
{
    if (descriptor_number(descriptor) >= 0)
        sys_close(descriptor->number);
    descriptor->number = 0;
}
