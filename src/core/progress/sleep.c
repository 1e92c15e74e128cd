#include "core/progress/sleep.h"

#include <errno.h>
#include <linux/futex.h>
#include <poll.h>
#include <sys/epoll.h>
#include <sys/eventfd.h>
#include <sys/syscall.h>
#include <unistd.h>

#include "base/system.h"

/* Far longer than a store stays in flight; see arena_wake. */
#define FIRST_SLEEP MILLISECOND

static struct timespec to_timespec(nanos_t time)
{
    return (struct timespec){.tv_sec = (time_t)(time / SECOND), .tv_nsec = (long)(time % SECOND)};
}

comm_status_t sleep_add_fd(int epoll_fd, int fd)
{
    struct epoll_event event = {.events = EPOLLIN};

    return epoll_ctl(epoll_fd, EPOLL_CTL_ADD, fd, &event) == 0 ? COMM_OK : error_from_errno(errno, "epoll_ctl");
}

comm_status_t sleep_watch(comm_context_t *context, int fd)
{
    const comm_status_t status = sleep_add_fd(context->sleep_fd, fd);

    return status == COMM_OK && context->event_fd >= 0 ? sleep_add_fd(context->event_fd, fd) : status;
}

comm_status_t sleep_open(comm_context_t *context)
{
    context->event_fd = context->news_fd = context->timer_fd = -1;
    context->sleep_fd = epoll_create1(EPOLL_CLOEXEC);
    context->kick_fd = eventfd(0, EFD_CLOEXEC | EFD_NONBLOCK);
    if (context->sleep_fd < 0 || context->kick_fd < 0)
        return error_from_errno(errno, "opening the descriptors to sleep on");
    const comm_status_t status = sleep_add_fd(context->sleep_fd, context->kick_fd);
    return status == COMM_OK ? sleep_watch(context, host_fd(context->engine.host)) : status;
}

void sleep_close(comm_context_t *context)
{
    const int fds[] = {context->sleep_fd, context->kick_fd, context->event_fd, context->news_fd, context->timer_fd};

    for (size_t i = 0; i < COUNT_OF(fds); i++)
        if (fds[i] >= 0)
            close(fds[i]);
}

void sleep_tell_program(comm_context_t *context)
{
    if (context->armed)
        eventfd_write(context->news_fd, 1);
    context->armed = false;
}

void sleep_kick(comm_context_t *context)
{
    park_t asleep = PARK_ASLEEP;

    if (atomic_load(&context->park) == PARK_ASLEEP &&
        atomic_compare_exchange_strong(&context->park, &asleep, PARK_KICKED))
        eventfd_write(context->kick_fd, 1);
}

comm_status_t context_enter_slowly(comm_context_t *context, const char *call)
{
    if (context->forked)
        return error_set(COMM_ERR_INVALID, "%s: the context was inherited through fork; a child needs its own", call);
    lock_acquire(&context->lock);
    lock_consider_bias(&context->lock);
    context_count_call(context);
    /* Whoever sleeps withdrew the bias first, so the first call after that comes this way. */
    if (UNLIKELY(context->armed || atomic_load(&context->park) == PARK_ASLEEP)) {
        engine_disarm(&context->engine);
        sleep_kick(context);
        sleep_tell_program(context);
    }
    /* The service thread stops standing in at any call, even if it is awake just now and others rely on it. */
    if (UNLIKELY(!list_empty(&context->nappers)))
        sleep_hand_over(context);
    return COMM_OK;
}

bool sleep_park(comm_context_t *context, nanos_t until)
{
    engine_t *engine = &context->engine;
    const bool first = !atomic_load(&engine->arena.header->asleep);
    eventfd_t kicks;

    if (!engine_arm(engine)) {
        context->news = true;
        sleep_tell_program(context);
        context_leave(context);
        return true;
    }
    sleep_wake_ready(context);
    const nanos_t now = system_now();
    until = MIN(MIN(until, engine_deadline(engine)), now + (first ? FIRST_SLEEP : SECOND));
    const struct timespec span = to_timespec(until > now ? until - now : 0);
    struct pollfd set = {.fd = context->sleep_fd, .events = POLLIN};

    atomic_store(&context->park, PARK_ASLEEP);
    lock_unbias(&context->lock);
    context_leave(context);
    if (ppoll(&set, 1, &span, NULL) > 0) {
        /* Before the next look at the rings, so that a later ring is kept. */
        host_clear_doorbell(engine->host);
        eventfd_read(context->kick_fd, &kicks);
    }
    atomic_store(&context->park, PARK_NONE);
    return false;
}

void futex_sleep(_Atomic uint32_t *word, nanos_t until)
{
    const struct timespec time = to_timespec(until);

    syscall(SYS_futex, word, FUTEX_WAIT_BITSET_PRIVATE, 0, until == NEVER ? NULL : &time, NULL, FUTEX_BITSET_MATCH_ANY);
    atomic_store(word, 0);
}

void futex_wake(_Atomic uint32_t *word)
{
    atomic_store(word, 1);
    syscall(SYS_futex, word, FUTEX_WAKE_PRIVATE, 1, NULL, NULL, 0);
}

void sleep_nap(comm_context_t *context, waiter_t *waiter, nanos_t until, bool deep)
{
    waiter->deep = deep;
    list_append(&context->nappers, &waiter->link);
    context_leave(context);
    futex_sleep(waiter->futex, until);
}

/* The napper needs the lock that we hold before it can leave, so its futex is still there. */
static void wake(waiter_t *waiter)
{
    list_remove(&waiter->link);
    futex_wake(waiter->futex);
}

void sleep_wake_ready(comm_context_t *context)
{
    LIST_EACH (node, &context->nappers) {
        waiter_t *waiter = CONTAINER_OF(node, waiter_t, link);
        if (waiter->ready(waiter))
            wake(waiter);
    }
}

void sleep_hand_over(comm_context_t *context)
{
    waiter_t *heir = NULL;

    LIST_EACH (node, &context->nappers) {
        waiter_t *waiter = CONTAINER_OF(node, waiter_t, link);
        /* The service thread answers more slowly than a waiting one, so it is the last choice. */
        if (waiter->deep && (!heir || heir->futex == &context->service_futex))
            heir = waiter;
    }
    if (heir)
        wake(heir);
}
