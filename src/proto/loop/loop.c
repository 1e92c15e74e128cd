#include "proto/loop/loop.h"

/* A system call this often costs under 1%. Each step of a join's handshake may wait for as long. */
#define POLLER_PERIOD (100 * MICROSECOND)

enum {
    ALARMS_PER_RUN = 1024 /* an alarm may set itself to a time that has come */
};

void loop_init(loop_t *loop, nanos_t (*clock)(void *arg), void *clock_arg, uint64_t seed)
{
    *loop = (loop_t){.clock = clock, .clock_arg = clock_arg, .seed = seed};
    list_init(&loop->tasks);
    list_init(&loop->chores);
    list_init(&loop->alarms);
}

unsigned loop_run_tasks(loop_t *loop)
{
    unsigned count = 0;
    list_t due;

    /* A task may stop any other, so no pointer to one is held across a call. */
    list_move(&due, &loop->tasks);
    while (!list_empty(&due)) {
        task_t *task = CONTAINER_OF(due.next, task_t, link);
        list_remove(&task->link);
        list_append(&loop->tasks, &task->link);
        count += task->run(task);
    }
    return count;
}

void alarm_set(loop_t *loop, alarm_t *alarm, nanos_t when)
{
    list_t *at = &loop->alarms;

    list_remove(&alarm->link);
    alarm->when = when;
    while (at->prev != &loop->alarms && CONTAINER_OF(at->prev, alarm_t, link)->when > when)
        at = at->prev;
    list_append(at, &alarm->link);
}

nanos_t loop_deadline(const loop_t *loop)
{
    return list_empty(&loop->alarms) ? NEVER : CONTAINER_OF(loop->alarms.next, alarm_t, link)->when;
}

unsigned loop_run_alarms(loop_t *loop)
{
    const nanos_t now = loop_now(loop);
    unsigned count = 0;

    if (loop->poller && now >= loop->poller->due) {
        loop->poller->due = now + POLLER_PERIOD;
        count += loop->poller->poll(loop->poller);
    }
    for (; loop_deadline(loop) <= now && count < ALARMS_PER_RUN; count++) {
        alarm_t *alarm = CONTAINER_OF(loop->alarms.next, alarm_t, link);
        alarm_clear(alarm);
        alarm->ring(alarm);
    }
    return count;
}
