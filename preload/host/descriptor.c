#include "preload/host/descriptor.h"

#include "preload/base/compiler.h"
#include "preload/base/sys.h"

/* Just under the usual limit. A higher number would make the kernel copy a larger table of
 * descriptors at each fork. */
enum { USUAL_LIMIT = 1024, LOWEST_NUMBER = 3 };

int descriptor_keep(struct descriptor *descriptor, int low)
{
    uint64_t limit = sys_limit(RLIMIT_NOFILE);
    limit = LESSER(limit, USUAL_LIMIT);
    long high = -EMFILE;
    for (uint64_t gap = 1; high == -EMFILE && gap <= limit / 2; gap *= 2)
        high = SYS(SYS_fcntl, low, F_DUPFD_CLOEXEC, GREATER(limit - gap, LOWEST_NUMBER));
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
