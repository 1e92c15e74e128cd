/*
 * The sequence of a group's collective calls at one member: their numbers and running hash, and from which one on they
 * fail. Earlier calls still finish, and every member is told of the failure.
 *
 * Mismatched calls never exchange data, since tags and slot flags carry the running hash; they stall instead. A member
 * that stalls exchanges reports with those it waits for, and both compare their histories.
 */
#ifndef COLL_EXEC_SEQUENCE_H
#define COLL_EXEC_SEQUENCE_H

#include "coll/exec/signature.h"
#include "coll/sched/advance.h"
#include "proto/engine.h"

#define SEQUENCE_STALL (50 * MILLISECOND)

/* The kinds of FRAME_COLL. `id` is the group, `source` the sender's rank, and the body a report_t. */
typedef enum {
    COLL_FRAME_REPORT,
    COLL_FRAME_QUERY /* the sender has stalled, and wants a report back */
} coll_frame_t;

typedef struct {
    uint64_t failed_from; /* calls from this one on fail; UINT64_MAX while all is well */
    uint64_t finished;    /* calls that have ended: all that were started, or all but one */
    history_t history;
    int32_t status, culprit; /* of the failure */
    char cause[400];
} report_t;

/* Finds the stalled calls of all a context's groups, at a bounded cost for each call and for each tick. */
typedef struct {
    loop_t *loop;
    alarm_t alarm;
    bool hurried;   /* the alarm is at most SEQUENCE_STALL away */
    list_t recent;  /* sequences that every tick looks at */
    list_t stalled; /* those that have asked once already; a tick looks at a few, in turn */
} stall_monitor_t;

void stall_monitor_init(stall_monitor_t *monitor, loop_t *loop);
void stall_monitor_destroy(stall_monitor_t *monitor);

typedef struct sequence sequence_t;
/* Lists the members for which the running call waits, and returns their number. */
typedef size_t sequence_awaited_fn(const sequence_t *sequence, int ranks[AWAITED_MAX]);

struct sequence {
    comm_group_t *group; /* NULL after sequence_close */
    uint64_t hash;       /* of the latest call and all before it */
    report_t own;
    task_t *parked; /* runs the call, and is stopped until something happens to it; or NULL */

    stall_monitor_t *monitor;
    list_t watched;   /* in one of its lists, or none */
    bool recent;      /* in which */
    bool retrying;    /* the last query was held back */
    uint64_t timed;   /* calls started at the last tick */
    nanos_t due, gap; /* of the next query; the gap doubles while one call stalls */
    list_t ahead;     /* reports of members that have finished calls which we have not */
    size_t ahead_count;
    sequence_awaited_fn *awaited;
};

void sequence_init(sequence_t *sequence, comm_group_t *group, stall_monitor_t *monitor, sequence_awaited_fn *awaited);
/* The group is being freed. Sends the members we know a last report, and cancels all calls. */
void sequence_close(sequence_t *sequence);

/* The number of the running call, from 0. */
static inline uint64_t sequence_current(const sequence_t *sequence)
{
    return sequence->own.history.started - 1;
}

/* Whether the running call must fail. */
static inline bool sequence_has_failed(const sequence_t *sequence)
{
    return sequence->own.history.started > sequence->own.failed_from;
}

/* Fails calls from `from` on, here and at every member, unless they fail already. Safe anywhere: the running call
 * ends in its next step. The text is shown at every member, so it names ranks by number. */
COLD void sequence_fail(sequence_t *sequence, uint64_t from, comm_status_t status, int culprit, const char *format, ...)
    PRINTF(5, 6);
/* The next four fail the running call. This one, for an error met in dealing with that member. */
COLD void sequence_fail_member(sequence_t *sequence, comm_status_t status, int rank, const char *cause);
/* For a block from that member whose length is not what we expect. */
COLD void sequence_fail_length(sequence_t *sequence, int rank, size_t sent, size_t expected);
COLD void sequence_fail_memory(sequence_t *sequence);
/* If the group is revoked or has a failed member. */
COLD void sequence_check_group(sequence_t *sequence);
/* Ends a request with the sequence's failure. */
COLD void sequence_fail_request(const sequence_t *sequence, comm_request_t *request);

static ALWAYS_INLINE void sequence_begin_call(sequence_t *sequence, const coll_call_t *call)
{
    sequence->hash = history_add(&sequence->own.history, sequence->hash, call, sequence->group->size);
    if (UNLIKELY(sequence->group->revoked || sequence->group->failed))
        sequence_check_group(sequence);
}

static inline void sequence_end_call(sequence_t *sequence)
{
    sequence->own.finished++;
}

/* The running call is blocked: fails it if it waits for a member that has left, or has finished it. */
void sequence_check_blocked(sequence_t *sequence);

/* Has the monitor look at the running call. It goes on looking after the call has ended, which keeps this cheap. */
COLD void sequence_start_watch(sequence_t *sequence);

static inline void sequence_watch(sequence_t *sequence)
{
    if (UNLIKELY(!sequence->recent))
        sequence_start_watch(sequence);
}

/* Stops `task` until sequence_wake, which a failure or a report also calls. */
static inline void sequence_park(sequence_t *sequence, task_t *task)
{
    sequence->parked = task;
    task_stop(task);
}

static inline void sequence_wake(sequence_t *sequence)
{
    if (sequence->parked)
        task_start(sequence->monitor->loop, sequence->parked);
    sequence->parked = NULL;
}

/* A FRAME_COLL from a member. `sequence` is NULL if there was no memory for one. */
comm_status_t sequence_on_frame(sequence_t *sequence, comm_group_t *group, peer_t *peer, const frame_t *frame,
                                const void *body);
/* Tells the members that there is no memory for a sequence, so that all the group's collectives fail. */
COLD void sequence_report_no_memory(comm_group_t *group);

#endif
