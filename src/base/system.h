/* The clock, the random source and threads. src/proto and src/coll use none of them, so that they can be simulated. */
#ifndef BASE_SYSTEM_H
#define BASE_SYSTEM_H

#include <comm/status.h>
#include <pthread.h>
#include <sched.h>

#include "base/util.h"

nanos_t system_now(void);
/* Cryptographically secure. */
comm_status_t system_random(void *bytes, size_t length);
/* Equal for all processes under one running kernel. Where /proc does not tell, it goes by the host name. */
uint64_t system_boot_id(void);
/* As pthread_create. The thread, and those that it starts, take none of the program's signals. */
int system_start_thread(pthread_t *thread, void *(*run)(void *arg), void *arg);
/* A condition variable whose waits go by system_now. The wait returns false once the deadline has passed. */
void system_cond_init(pthread_cond_t *cond);
bool system_cond_wait(pthread_cond_t *cond, pthread_mutex_t *lock, nanos_t deadline);
/* The CPUs that any other thread of this process may use. False if there is none, or they cannot be told. */
bool system_cpus_of_other_threads(cpu_set_t *cpus);
/* Whether a debugger, or another tracer, is attached to this process. */
bool system_is_traced(void);
/* Whether a tracer has that process stopped. */
bool system_is_held(pid_t pid);

#endif
