/* The calls that make a thread, and that let its stack go. */
#include "preload/track/threads.h"

#include "preload/host/next.h"

/* Both end in a jump, and so leave no frame in the new thread's stack. */
static void *start_thread(void *launch)
{
    struct thread_start start = thread_arrived(launch);
    return ((void *(*)(void *))start.routine)(start.argument);
}

static int start_c11_thread(void *launch)
{
    struct thread_start start = thread_arrived(launch);
    return ((thrd_start_t)start.routine)(start.argument);
}

EXPORT int pthread_create(pthread_t *thread, const pthread_attr_t *attributes,
                          void *(*routine)(void *), void *argument)
{
    struct launch *launch =
        thread_launch(attributes, (struct thread_start){routine, argument}, thread);
    if (!launch)
        return resolved_next()->pthread_create(thread, attributes, routine, argument);
    int error = next.pthread_create(launch_thread(launch), attributes, start_thread, launch);
    thread_launched(launch, error == 0);
    return error;
}

EXPORT int thrd_create(thrd_t *thread, thrd_start_t routine, void *argument)
{
    struct launch *launch = thread_launch(NULL, (struct thread_start){routine, argument}, thread);
    if (!launch)
        return resolved_next()->thrd_create(thread, routine, argument);
    int result = next.thrd_create(launch_thread(launch), start_c11_thread, launch);
    thread_launched(launch, result == thrd_success);
    return result;
}

_Static_assert(thrd_success == 0, "both kinds of call report success alike");

static int after_join(struct thread_ticket ticket, int error)
{
    if (error == 0)
        thread_joined(ticket);
    return error;
}

EXPORT int pthread_join(pthread_t thread, void **result)
{
    struct thread_ticket ticket = thread_ticket(thread);
    return after_join(ticket, resolved_next()->pthread_join(thread, result));
}

EXPORT int pthread_tryjoin_np(pthread_t thread, void **result)
{
    struct thread_ticket ticket = thread_ticket(thread);
    return after_join(ticket, resolved_next()->pthread_tryjoin_np(thread, result));
}

EXPORT int pthread_timedjoin_np(pthread_t thread, void **result, const struct timespec *deadline)
{
    struct thread_ticket ticket = thread_ticket(thread);
    return after_join(ticket, resolved_next()->pthread_timedjoin_np(thread, result, deadline));
}

EXPORT int pthread_clockjoin_np(pthread_t thread, void **result, clockid_t clock,
                                const struct timespec *deadline)
{
    struct thread_ticket ticket = thread_ticket(thread);
    return after_join(ticket,
                      resolved_next()->pthread_clockjoin_np(thread, result, clock, deadline));
}

EXPORT int thrd_join(thrd_t thread, int *result)
{
    struct thread_ticket ticket = thread_ticket(thread);
    return after_join(ticket, resolved_next()->thrd_join(thread, result));
}

static int after_detach(struct thread_ticket ticket, int error)
{
    if (error == 0)
        thread_detached(ticket);
    return error;
}

EXPORT int pthread_detach(pthread_t thread)
{
    struct thread_ticket ticket = thread_ticket(thread);
    return after_detach(ticket, resolved_next()->pthread_detach(thread));
}

EXPORT int thrd_detach(thrd_t thread)
{
    struct thread_ticket ticket = thread_ticket(thread);
    return after_detach(ticket, resolved_next()->thrd_detach(thread));
}
