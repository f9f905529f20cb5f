/* Preloaded into a server, it plants a leak of 12,000 bytes in each of its answers. */
#include <stdlib.h>
#include <string.h>
#include <sys/syscall.h>
#include <sys/uio.h>
#include <unistd.h>

enum { RECEIPT_SIZE = 12000 };

static void *volatile sink;

__attribute__((noinline)) static void keep_receipt(void)
{
    void *receipt = sink = malloc(RECEIPT_SIZE);
    if (receipt)
        memset(sink, 1, RECEIPT_SIZE);
}

ssize_t writev(int file, const struct iovec *parts, int count)
{
    keep_receipt();
    return syscall(SYS_writev, file, parts, count);
}
