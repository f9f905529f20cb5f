/* Leaks for three seconds, into a global list and by losing blocks, some in cycles. Then idles. */
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

struct session {
    struct session *next;
    char data[8000];
};

struct session *sessions;
static void *volatile sink;

__attribute__((noinline)) static void keep_session(void)
{
    struct session *session = malloc(sizeof *session);
    memset(session->data, 1, sizeof session->data);
    session->next = sessions;
    sessions = session;
}

__attribute__((noinline)) static void lose_reply(void)
{
    sink = memset(malloc(6000), 1, 6000);
    sink = NULL;
}

__attribute__((noinline)) static void lose_pair(void)
{
    struct session *first = sink = calloc(1, sizeof(struct session));
    first->next = calloc(1, sizeof(struct session));
    first->next->next = first;
    sink = NULL;
}

int main(void)
{
    for (int i = 0; i < 3000; i++, usleep(1000)) {
        keep_session();
        lose_reply();
        lose_pair();
    }
    if (write(STDOUT_FILENO, "idle\n", 5) > 0)
        pause();
}
