/*
 * The engine: all protocol state of one context. It has no thread, lock or clock of its own, and reaches the outside
 * only through the transport interfaces, so many of them can run in one process on simulated time.
 */
#ifndef PROTO_ENGINE_H
#define PROTO_ENGINE_H

#include "base/error.h"
#include "base/list.h"
#include "base/map.h"
#include "base/pool.h"
#include "proto/heap.h"
#include "proto/link.h"
#include "proto/wire.h"
#include "transport/arena.h"
#include "transport/bootstrap.h"

/* Work that runs in every progress until it is stopped. */
typedef struct task {
    list_t link;
    /* True if it got anywhere. While no task does, the process may sleep until a frame, a peer_wake or an alarm.
     * It may stop or free itself or others. Keep a call to a few hundred KiB of copying: the lock is held. */
    bool (*run)(struct task *task);
} task_t;

/* Work that runs once, in the first progress after its time. */
typedef struct alarm {
    list_t link;
    nanos_t when;
    void (*ring)(struct alarm *alarm);
} alarm_t;

/* Looks at what the engine does not poll: before every sleep, and about once a millisecond in between. */
typedef struct sentry {
    bool (*look)(struct sentry *sentry); /* true if it found work */
    nanos_t due;
} sentry_t;

/* How a module above hears of changes. Any callback may be NULL. */
typedef struct observer {
    list_t link;
    /* The peer has failed or is in finalize. */
    void (*peer_lost)(struct observer *observer, peer_t *peer);
    /* A member has failed or closed, or the group was revoked. */
    void (*group_changed)(struct observer *observer, comm_group_t *group);
    /* The group is about to go: end what is pending on it, and let go of it. Finalize frees every group. */
    void (*group_freed)(struct observer *observer, comm_group_t *group);
    /* The engine is about to go, and all groups and peers have. */
    void (*destroyed)(struct observer *observer);
} observer_t;

typedef struct {
    settings_t settings;
    bootstrap_t *bootstrap; /* both outlive the engine */
    host_t *host;
    nanos_t (*clock)(void *arg);
    void *clock_arg;
    uint64_t random[3]; /* the job's id if this is rank 0, our secret, and the seed of engine_random */
    size_t ring_size;   /* of each shared-memory ring; 0 to choose by the ranks on the node */
} engine_params_t;

enum {
    ENGINE_CAUSES = 8
};

struct engine {
    /* What every small message touches. */
    peer_t **polled; /* peers with a ring to us */
    size_t polled_count, polled_capacity;
    comm_group_t *recent_group;
    size_t credit_free;
    pool_t requests;
    links_t *links; /* NULL until a network device is added */
    list_t tasks;
    unsigned polls;
    arena_t arena;

    settings_t settings;
    log_t log;
    proc_t self;
    uint64_t secret; /* on our card; peers show it to be let in */
    bootstrap_t *bootstrap;
    host_t *host;
    nanos_t (*clock)(void *arg);
    void *clock_arg;
    uint64_t random_state;

    comm_group_t *world, *alone;
    map_t groups, peers, transfers;
    list_t group_list, peer_list, observers, alarms;
    list_t joined_groups; /* those with members of other jobs */
    int watched;          /* how many ranks after us the one that we watch is; see news.h */
    list_t upcalls;       /* see upcall.h */
    uint64_t failed_requests;
    uint64_t last_transfer;
    size_t credit_initial;
    pool_t arrivals;
    heap_t heap;
    frame_handler_t handlers[FRAME_TYPES]; /* a module above sets those of its own types */

    alarm_t tick;
    sentry_t *sentry; /* may be NULL */
    nanos_t ticked_at;
    nanos_t fresh_from; /* what was heard before this may date from before an absence of ours */
    int leave_stage;    /* 0 until finalize; see leave.h */
    nanos_t leave_deadline;

    char causes[ENGINE_CAUSES][ERROR_LINE_MAX]; /* why recent requests failed */
    uint32_t last_cause;

    struct coll *coll; /* the modules above keep their state here */
    struct rma *rma;

    /* Queues one control frame when there is no memory, since losing one costs the peer. */
    bool reserve_taken;
    _Alignas(max_align_t) char reserve[FRAME_BODY_MIN + CACHE_LINE];
};

/* Start-up: init, links_add for each device, engine_pack_address to the bootstrap's exchange, then start.
 * Destroy follows a successful init, whatever came between. */
comm_status_t engine_init(engine_t *engine, const engine_params_t *params);
#define ENGINE_ADDRESS_MAX (LINKS_ADDRESS_MAX + 128)
size_t engine_pack_address(const engine_t *engine, void *card);
comm_status_t engine_start(engine_t *engine);
void engine_destroy(engine_t *engine);

/* One bounded round of work; nonzero if anything happened, alarms aside. It looks at those only now and then. */
unsigned engine_progress(engine_t *engine);
/* Runs the alarms that are due; nonzero if there were any. */
unsigned engine_run_alarms(engine_t *engine);
/* When the next alarm is due. */
nanos_t engine_deadline(const engine_t *engine);
/* Asks peers to ring our doorbell and arms the devices. False, and disarmed, if there was work after all. */
bool engine_arm(engine_t *engine);
void engine_disarm(engine_t *engine);

static inline nanos_t engine_now(const engine_t *engine)
{
    return engine->clock(engine->clock_arg);
}

static inline uint64_t engine_random(engine_t *engine)
{
    return hash_mix(engine->secret, engine->random_state++);
}

static inline void engine_observe(engine_t *engine, observer_t *observer)
{
    list_append(&engine->observers, &observer->link);
}

static inline void task_init(task_t *task, bool (*run)(task_t *task))
{
    list_init(&task->link);
    task->run = run;
}

/* Starting a running task and stopping a stopped one do nothing. */
static inline void task_start(engine_t *engine, task_t *task)
{
    if (list_empty(&task->link))
        list_append(&engine->tasks, &task->link);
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
void alarm_set(engine_t *engine, alarm_t *alarm, nanos_t when);

static inline void alarm_clear(alarm_t *alarm)
{
    list_remove(&alarm->link);
}

#endif
