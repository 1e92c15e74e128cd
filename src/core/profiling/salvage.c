#include "core/profiling/salvage.h"

#include <errno.h>
#include <poll.h>
#include <semaphore.h>
#include <signal.h>
#include <stdatomic.h>
#include <unistd.h>

#include "base/error.h"
#include "base/system.h"

enum {
    PATIENCE_MS = 10000
};

static const int signals[] = {SIGTERM, SIGINT, SIGABRT};

static pthread_mutex_t lifetime = PTHREAD_MUTEX_INITIALIZER; /* guards the thread's start and end */
static pthread_mutex_t mutex = PTHREAD_MUTEX_INITIALIZER;    /* guards `all`, and is held while one is saved */
static list_t all = {&all, &all};
static pthread_t thread;
static sem_t wake;
static _Atomic pid_t owner; /* of the thread, which a forked child lacks; 0 if there is none */
static _Atomic int fatal_signal;
static _Atomic bool asked, saved;

static void die_by(int number)
{
    signal(number, SIG_DFL);
    kill(getpid(), number);
}

static void *run(void *unused)
{
    while (sem_wait(&wake) != 0)
        continue;
    pthread_mutex_lock(&mutex);
    LIST_EACH (node, &all)
        CONTAINER_OF(node, salvage_t, link)->save(CONTAINER_OF(node, salvage_t, link), !fatal_signal);
    if (fatal_signal) {
        die_by(fatal_signal);
        _exit(128 + fatal_signal); /* the first process of a container survives its own signals */
    }
    saved = asked;
    pthread_mutex_unlock(&mutex);
    return unused;
}

void salvage_now(void)
{
    if (owner != getpid())
        return;
    asked = true;
    sem_post(&wake);
    for (int waited = 0; !saved && owner && waited < PATIENCE_MS; waited++)
        poll(NULL, 0, 1);
}

bool salvage_is_signalled(void)
{
    return fatal_signal != 0;
}

/* After the program's exit handlers, which may still finalize. */
static __attribute__((destructor)) void at_exit(void)
{
    salvage_now();
}

/* The interrupted thread may hold a context's lock, so it goes on unless it is in abort. A second signal kills. */
static void on_signal(int number)
{
    const int error = errno;

    if (number == SIGABRT)
        salvage_now();
    if (number == SIGABRT || owner != getpid() || atomic_exchange(&fatal_signal, number) || saved)
        die_by(number);
    else
        sem_post(&wake);
    errno = error;
}

static void swap_handlers(void (*from)(int), void (*to)(int))
{
    for (size_t i = 0; i < COUNT_OF(signals); i++) {
        struct sigaction now;
        if (sigaction(signals[i], NULL, &now) == 0 && now.sa_handler == from)
            sigaction(signals[i], &(struct sigaction){.sa_handler = to, .sa_flags = SA_RESTART}, NULL);
    }
}

comm_status_t salvage_add(salvage_t *salvage)
{
    int error = 0;

    pthread_mutex_lock(&lifetime);
    pthread_mutex_lock(&mutex);
    if (owner != getpid()) {
        list_init(&all);
        fatal_signal = 0;
        sem_init(&wake, 0, 0);
        error = system_start_thread(&thread, run, NULL);
    }
    if (!error) {
        owner = getpid();
        list_append(&all, &salvage->link);
        swap_handlers(SIG_DFL, on_signal);
    }
    pthread_mutex_unlock(&mutex);
    pthread_mutex_unlock(&lifetime);
    return error ? error_from_errno(error, "cannot start the profile's thread") : COMM_OK;
}

void salvage_remove(salvage_t *salvage, void (*last)(salvage_t *salvage))
{
    pthread_mutex_lock(&lifetime);
    pthread_mutex_lock(&mutex);
    last(salvage);
    list_remove(&salvage->link);
    const bool none = list_empty(&all);
    pthread_mutex_unlock(&mutex);
    if (none) {
        swap_handlers(on_signal, SIG_DFL);
        sem_post(&wake);
        pthread_join(thread, NULL);
        owner = 0;
    }
    pthread_mutex_unlock(&lifetime);
}
