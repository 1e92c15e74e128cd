#include "base/system.h"

#include <errno.h>
#include <signal.h>
#include <time.h>
#include <unistd.h>

#include "base/error.h"

nanos_t system_now(void)
{
    struct timespec now;

    clock_gettime(CLOCK_MONOTONIC, &now);
    return (nanos_t)now.tv_sec * SECOND + (nanos_t)now.tv_nsec;
}

comm_status_t system_random(void *bytes, size_t length)
{
    return getentropy(bytes, length) == 0 ? COMM_OK : error_from_errno(errno, "getentropy");
}

int system_start_thread(pthread_t *thread, void *(*run)(void *arg), void *arg)
{
    sigset_t all, before;

    sigfillset(&all);
    pthread_sigmask(SIG_SETMASK, &all, &before);
    const int error = pthread_create(thread, NULL, run, arg);
    pthread_sigmask(SIG_SETMASK, &before, NULL);
    return error;
}
