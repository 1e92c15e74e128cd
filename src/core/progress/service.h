/*
 * The service thread, which makes progress and sends heartbeats while the program is outside the library.
 *
 * It takes the lock at every tick, and whenever its timer says so. That revokes the lock's bias, so the program's next
 * call takes the slow path, where it calls service_on_return. The fast paths do nothing for this thread.
 */
#ifndef CORE_PROGRESS_SERVICE_H
#define CORE_PROGRESS_SERVICE_H

#include <comm/comm.h>
#include <pthread.h>
#include <sched.h>
#include <stdatomic.h>

#include "base/util.h"

typedef enum {
    SERVICE_BEHIND,  /* the program has called since the thread last looked */
    SERVICE_AHEAD,   /* it has not, and the thread waits for its timer */
    SERVICE_WATCHING /* it has not, and the thread also wakes for whatever arrives */
} service_state_t;

/* Under the context's lock. */
typedef struct {
    bool running, stopping;
    _Atomic service_state_t state;
    pthread_t thread;
    int timer_fd;
    nanos_t due;         /* what the timer is set to */
    nanos_t delay;       /* from the program's return to the next look */
    nanos_t ahead_since; /* the first look since the program's last call */
    bool served;         /* since then it has advanced something that the program left pending */
    unsigned absences;   /* of a tick or longer, since a look last paid */
    bool confined;       /* the program has chosen its CPUs */
    nanos_t placed_at;   /* when it last chose its own */
} service_thread_t;

/* Starts none under COMM_PROGRESS=manual. */
comm_status_t service_start(comm_context_t *context);
/* Called without the lock. Does nothing if no thread runs. */
void service_stop(comm_context_t *context);

/* The rest are called with the lock. */

/* The program has made a call, or has woken in one. */
void service_on_return(comm_context_t *context);
/* Part of that: sets `delay` by whether the thread has served during the program's absence. */
void service_pace(service_thread_t *service, nanos_t absence, nanos_t tick);
/* Has the thread look at `when`, or sooner. */
void service_look_by(comm_context_t *context, nanos_t when);
/* False if the process may use none of those CPUs. */
bool service_confine(comm_context_t *context, const cpu_set_t *cpus);

#endif
