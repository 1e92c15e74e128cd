/*
 * The event loop's parts: a clock, tasks and alarms. The clock is a callback and random numbers come from a seed, so
 * many engines can run in one process on simulated time.
 */
#ifndef PROTO_LOOP_LOOP_H
#define PROTO_LOOP_LOOP_H

#include "base/list.h"
#include "proto/loop/counters.h"

/* Work that runs in every progress until it is stopped. */
typedef struct task {
    list_t link;
    /* True if it got anywhere. While no task does, the process may sleep until a frame, a doorbell or an alarm.
     * It may stop or free itself or others. Keep a call to a few hundred KiB of copying: the lock is held. */
    bool (*run)(struct task *task);
} task_t;

/* Work that runs once, in the first progress after its time. */
typedef struct alarm {
    list_t link;
    nanos_t when;
    void (*ring)(struct alarm *alarm);
} alarm_t;

/* Work for a thread of the program's that is in a call, and never for the service thread. Whoever takes it off the
 * loop's list calls `run` without the lock, and then `end` with it. */
typedef struct chore {
    list_t link;
    void (*run)(struct chore *chore);
    void (*end)(struct chore *chore);
} chore_t;

/* Checks descriptors outside the poll loop, such as a listener's socket: before every sleep, and now and then in
 * between. */
typedef struct poller {
    bool (*poll)(struct poller *poller); /* true if it found work */
    nanos_t due;
} poller_t;

typedef struct {
    list_t tasks;
    list_t chores;
    list_t alarms;    /* soonest first */
    poller_t *poller; /* may be NULL */
    nanos_t (*clock)(void *arg);
    void *clock_arg;
    uint64_t seed, draws;
    uint64_t counters[COUNTERS];
} loop_t;

void loop_init(loop_t *loop, nanos_t (*clock)(void *arg), void *clock_arg, uint64_t seed);
/* Both return how much work they found. */
unsigned loop_run_tasks(loop_t *loop);
unsigned loop_run_alarms(loop_t *loop);
/* When the next alarm is due. */
nanos_t loop_deadline(const loop_t *loop);

static inline nanos_t loop_now(const loop_t *loop)
{
    return loop->clock(loop->clock_arg);
}

static inline uint64_t loop_random(loop_t *loop)
{
    return hash_mix(loop->seed, loop->draws++);
}

static inline void task_init(task_t *task, bool (*run)(task_t *task))
{
    list_init(&task->link);
    task->run = run;
}

/* Starting a running task and stopping a stopped one do nothing. */
static inline void task_start(loop_t *loop, task_t *task)
{
    if (list_empty(&task->link))
        list_append(&loop->tasks, &task->link);
}

static inline void task_stop(task_t *task)
{
    list_remove(&task->link);
}

static inline void alarm_init(alarm_t *alarm, void (*ring)(alarm_t *alarm))
{
    list_init(&alarm->link);
    alarm->ring = ring;
}

/* Moves the alarm if it is set. Costs a walk past the alarms that are due later. */
void alarm_set(loop_t *loop, alarm_t *alarm, nanos_t when);

static inline void alarm_clear(alarm_t *alarm)
{
    list_remove(&alarm->link);
}

#endif
