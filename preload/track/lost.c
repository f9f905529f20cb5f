#include "preload/track/lost.h"

#include "format/beacon.h"
#include "preload/base/sys.h"
#include "preload/host/errand.h"
#include "preload/host/next.h"
#include "preload/track/live.h"

#include <sys/socket.h>
#include <sys/un.h>

/* A larger block is most often fresh from the kernel, and clearing it would make it resident. */
enum { LARGEST_WIPE = 128 * 1024 };

void *lost_wipe(void *block, size_t size)
{
    if (block && size < LARGEST_WIPE)
        memset(block, 0, size);
    return block;
}

static bool receive(int socket, void *buffer, size_t size)
{
    for (char *at = buffer; size > 0;) {
        long got = SYS(SYS_read, socket, at, size);
        if (got <= 0 && got != -EINTR)
            return false;
        at += GREATER(got, 0);
        size -= GREATER(got, 0);
    }
    return true;
}

/* Once `run` has ended, anyone could take the name. */
static bool connect_to_command(int socket)
{
    struct sockaddr_un address = {.sun_family = AF_UNIX};
    size_t size = strlen(settings.lost_socket);
    memcpy(address.sun_path + 1, settings.lost_socket, size);
    struct ucred peer;
    socklen_t peer_size = sizeof peer;
    if (SYS(SYS_connect, socket, &address, offsetof(struct sockaddr_un, sun_path) + 1 + size) !=
            0 ||
        SYS(SYS_getsockopt, socket, SOL_SOCKET, SO_PEERCRED, &peer, &peer_size) != 0 ||
        (peer.uid != 0 && peer.uid != SYS(SYS_geteuid)))
        return false;
    SYS(SYS_prctl, PR_SET_PTRACER, peer.pid);
    return true;
}

static void record_lost(const void *block)
{
    struct sample sample;
    if (!live_take(block, &sample))
        return;
    recorder_lost(&sample);
    live_insert(block, &sample);
}

static bool converse(int socket, struct lost_verdict *verdict)
{
    const void *thread = __builtin_thread_pointer(), *blocks[64] = {0};
    if (!connect_to_command(socket) ||
        SYS(SYS_sendto, socket, &thread, sizeof thread, MSG_NOSIGNAL) != sizeof thread ||
        !receive(socket, verdict, sizeof *verdict))
        return false;
    for (uint64_t left = verdict->count, count; left > 0; left -= count) {
        count = LESSER(left, COUNT_OF(blocks));
        if (!receive(socket, blocks, count * sizeof *blocks))
            return false;
        for (size_t i = 0; i < count; i++)
            record_lost(blocks[i]);
    }
    return true;
}

static long ask_command(void *unused)
{
    (void)unused;
    long socket = SYS(SYS_socket, AF_UNIX, SOCK_STREAM | SOCK_CLOEXEC, 0);
    if (socket < 0)
        return socket;
    struct lost_verdict verdict = {0};
    if (converse((int)socket, &verdict)) {
        verdict.doubt[sizeof verdict.doubt - 1] = '\0';
        recorder_fact(FACT_LOST, verdict.doubt[0] ? verdict.doubt : LOST_CHECKED);
    }
    sys_close((int)socket);
    return 0;
}

void lost_check(void)
{
    /* A process with no live sample has lost none. Most forked children are such. */
    if (settings.lost_socket[0] && recorder_totals(HEAP_MALLOC).live_bytes == 0)
        recorder_fact(FACT_LOST, LOST_CHECKED);
    else if (settings.lost_socket[0])
        run_errand(ask_command, NULL);
}
