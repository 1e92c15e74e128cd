#include "core/progress/sleep.h"

#include <errno.h>
#include <linux/futex.h>
#include <poll.h>
#include <sys/epoll.h>
#include <sys/eventfd.h>
#include <sys/syscall.h>
#include <sys/timerfd.h>
#include <unistd.h>

#include "base/system.h"

/* Far longer than a store takes to become visible to another core. */
#define RECHECK_DELAY MILLISECOND

static comm_status_t add_fd(int epoll_fd, int fd)
{
    struct epoll_event event = {.events = EPOLLIN};

    return epoll_ctl(epoll_fd, EPOLL_CTL_ADD, fd, &event) == 0 ? COMM_OK : error_from_errno(errno, "epoll_ctl");
}

comm_status_t sleep_watch(comm_context_t *context, int fd)
{
    if (context->watched_count == COUNT_OF(context->watched))
        return error_set(COMM_ERR_LIMIT, "a context watches at most %zu descriptors", COUNT_OF(context->watched));
    comm_status_t status = add_fd(context->sleep_fd, fd);
    if (status == COMM_OK && context->event_fd >= 0)
        status = add_fd(context->event_fd, fd);
    if (status == COMM_OK)
        context->watched[context->watched_count++] = fd;
    return status;
}

comm_status_t sleep_open(comm_context_t *context)
{
    context->event_fd = context->notify_fd = context->timer_fd = -1;
    context->sleep_fd = epoll_create1(EPOLL_CLOEXEC);
    context->wake_fd = eventfd(0, EFD_CLOEXEC | EFD_NONBLOCK);
    if (context->sleep_fd < 0 || context->wake_fd < 0)
        return error_from_errno(errno, "opening the descriptors to sleep on");
    const comm_status_t status = add_fd(context->sleep_fd, context->wake_fd);
    return status == COMM_OK ? sleep_watch(context, host_fd(context->engine.env.host)) : status;
}

comm_status_t sleep_open_event_fd(comm_context_t *context)
{
    if (context->event_fd >= 0)
        return COMM_OK;
    if (context->notify_fd < 0)
        context->notify_fd = eventfd(0, EFD_CLOEXEC | EFD_NONBLOCK);
    if (context->timer_fd < 0)
        context->timer_fd = timerfd_create(CLOCK_MONOTONIC, TFD_CLOEXEC | TFD_NONBLOCK);
    const int set = context->notify_fd < 0 || context->timer_fd < 0 ? -1 : epoll_create1(EPOLL_CLOEXEC);
    if (set < 0)
        return error_from_errno(errno, "opening the context's descriptor");
    comm_status_t status = add_fd(set, context->notify_fd);
    for (size_t i = 0; i <= context->watched_count && status == COMM_OK; i++)
        status = add_fd(set, i < context->watched_count ? context->watched[i] : context->timer_fd);
    if (status == COMM_OK)
        context->event_fd = set;
    else
        close(set);
    return status;
}

void sleep_close(comm_context_t *context)
{
    const int fds[] = {context->sleep_fd, context->wake_fd, context->event_fd, context->notify_fd, context->timer_fd};

    for (size_t i = 0; i < COUNT_OF(fds); i++)
        if (fds[i] >= 0)
            close(fds[i]);
}

void sleep_wake_event_loop(comm_context_t *context)
{
    if (context->armed)
        eventfd_write(context->notify_fd, 1);
    context->armed = false;
}

void sleep_wake_leader(comm_context_t *context)
{
    leader_state_t asleep = LEADER_ASLEEP;

    if (atomic_load(&context->leader) == LEADER_ASLEEP &&
        atomic_compare_exchange_strong(&context->leader, &asleep, LEADER_WOKEN))
        eventfd_write(context->wake_fd, 1);
}

/* A writer reads our `asleep` flag with no fence after its message; see doorbell_wake. So just as the flag goes up, the
 * writer may miss the flag while we miss the message. One more poll a little later finds that message, and later
 * writers see the flag for as long as it stays up. */
nanos_t sleep_arm(comm_context_t *context)
{
    engine_t *engine = &context->engine;
    const nanos_t now = system_now();

    if (!engine_is_armed(engine))
        context->recheck_at = now + RECHECK_DELAY;
    return engine_arm(engine)
               ? MIN(loop_deadline(&engine->loop), now < context->recheck_at ? context->recheck_at : NEVER)
               : 0;
}

void sleep_as_leader(comm_context_t *context, nanos_t until)
{
    const nanos_t due = sleep_arm(context);
    struct pollfd set = {.fd = context->sleep_fd, .events = POLLIN};
    eventfd_t count;

    if (!due) {
        context->progressed = true;
        sleep_wake_event_loop(context);
        context_leave(context);
        return;
    }
    sleep_wake_ready(context); /* which may set a timer */
    const nanos_t now = system_now();
    until = MIN(MIN(until, due), MIN(loop_deadline(&context->engine.loop), now + SECOND));
    const struct timespec timeout = timespec_of(until > now ? until - now : 0);
    atomic_store(&context->leader, LEADER_ASLEEP);
    lock_unbias(&context->lock);
    context_leave(context);
    if (ppoll(&set, 1, &timeout, NULL) > 0) {
        /* Cleared before the next poll, so that a doorbell rung after that poll is not lost. */
        host_clear_doorbell(context->engine.env.host);
        eventfd_read(context->wake_fd, &count);
    }
    atomic_store(&context->leader, LEADER_NONE);
}

/* Sleeps until futex_wake or `until`, unless the word is not 0. */
static void futex_sleep(_Atomic uint32_t *word, nanos_t until)
{
    const struct timespec time = timespec_of(until);

    syscall(SYS_futex, word, FUTEX_WAIT_BITSET_PRIVATE, 0, until == NEVER ? NULL : &time, NULL, FUTEX_BITSET_MATCH_ANY);
}

static void futex_wake(_Atomic uint32_t *word)
{
    atomic_store(word, 1);
    syscall(SYS_futex, word, FUTEX_WAKE_PRIVATE, 1, NULL, NULL, 0);
}

void sleep_as_follower(comm_context_t *context, waiter_t *waiter, nanos_t until, bool needs_leader)
{
    waiter->needs_leader = needs_leader;
    list_append(&context->followers, &waiter->link);
    context_leave(context);
    futex_sleep(waiter->futex, until);
}

/* The futex is on the follower's stack. It is still there, because the follower needs our lock before it returns. */
static void wake_follower(waiter_t *waiter)
{
    list_remove(&waiter->link);
    futex_wake(waiter->futex);
}

void sleep_wake_ready(comm_context_t *context)
{
    LIST_EACH (node, &context->followers) {
        waiter_t *waiter = CONTAINER_OF(node, waiter_t, link);
        if (waiter->ready(waiter))
            wake_follower(waiter);
    }
}

void sleep_promote_follower(comm_context_t *context)
{
    LIST_EACH (node, &context->followers) {
        waiter_t *waiter = CONTAINER_OF(node, waiter_t, link);
        if (waiter->needs_leader) {
            wake_follower(waiter);
            return;
        }
    }
}
