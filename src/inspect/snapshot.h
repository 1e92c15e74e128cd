/*
 * A snapshot: what one rank is doing at one moment. It crosses the wire as it is. Ranks in its fields are world ranks.
 * Its texts are written by the rank itself, which alone has its groups' names and a layer's words.
 */
#ifndef INSPECT_SNAPSHOT_H
#define INSPECT_SNAPSHOT_H

#include "base/limits.h"
#include "base/util.h"
#include "proto/rma/lock.h"

enum {
    SNAPSHOT_VERSION = 2,
    SNAPSHOT_RANKS = 16,
    SNAPSHOT_GROUPS = 16,
    SNAPSHOT_LOCKS = 16,
    SNAPSHOT_CALLS = 6,
    SNAPSHOT_LANES = LIMIT_LANES + 1
};

typedef enum {
    RANK_UNREACHED, /* nobody got as far as asking it */
    RANK_SILENT,    /* it did not answer in time */
    RANK_LOST,      /* `doing` says why */
    RANK_RUNNING,   /* this and the rest come from the rank itself */
    RANK_WAITING,
    RANK_POLLING,
    RANK_STATES
} rank_state_t;

typedef enum {
    SNAPSHOT_ANY = 1,        /* one of the things that it waits for is enough */
    SNAPSHOT_MOVING = 2,     /* data that it waits for is on its way */
    SNAPSHOT_FINALIZING = 4, /* it has entered the barrier of finalize */
    SNAPSHOT_NEW_STALL = 8   /* it has stalled, and no report has covered that */
} snapshot_flag_t;

/* In place of a rank. */
enum {
    AWAITS_ANYONE = -1,
    AWAITS_UNKNOWN = -2, /* a rank of another job, or something that is no rank's call */
    AWAITS_REGION = -3   /* one of `owner`, who serves it whatever its program does, and knows who holds its lock */
};

typedef struct {
    uint32_t count;
    int32_t ranks[SNAPSHOT_RANKS];
} rank_set_t;

/* The `group` of the barrier of finalize, which counts as a collective. */
#define SNAPSHOT_FINALIZE UINT64_MAX

typedef struct {
    uint32_t version, state, flags;
    int32_t rank, pid, owner;
    uint32_t group_count, lane_count, call_count, lock_count;
    uint64_t receives; /* that have been looked at for a near miss */
    nanos_t taken_at;  /* by its own clock */
    nanos_t waited;    /* or, if it runs, the time since it was last seen to communicate */
    uint64_t started;  /* messages and collectives so far */

    uint64_t anyone_in; /* the group that AWAITS_ANYONE is limited to, or 0 */
    rank_set_t awaited; /* those that have to make a call, its collective aside */
    rank_set_t missing; /* those that its collective needs next */
    struct {
        uint64_t group, number; /* from 1; 0 if it waits in none */
        char text[256];
    } collective;
    struct {
        uint64_t id, collectives; /* that it has called */
        int32_t needs;            /* next, if this is a creation; or AWAITS_UNKNOWN */
    } groups[SNAPSHOT_GROUPS]; /* the world; creations under way, each like a group with one collective; the newest */
    lock_wait_t locks[SNAPSHOT_LOCKS]; /* at its own regions */
    struct {
        char name[LIMIT_DEVICE_NAME];
        uint64_t bytes_sent;
    } lanes[SNAPSHOT_LANES];

    char host[64];
    char call[48]; /* a layer's name for the call that waits, or empty */
    char doing[640];
    char near_miss[384];
    char calls[SNAPSHOT_CALLS][128]; /* oldest first */
} snapshot_t;

void snapshot_init(snapshot_t *snapshot, int rank, rank_state_t state);
/* Whether one from elsewhere makes sense in a job of that size. If so, its texts have been made printable. */
bool snapshot_check(snapshot_t *snapshot, int size);
bool rank_set_has(const rank_set_t *set, int rank);
/* Adds it unless it is there. When the set is full, AWAITS_UNKNOWN stands for the rest. */
void rank_set_add(rank_set_t *set, int rank);

static inline bool snapshot_answered(const snapshot_t *snapshot)
{
    return snapshot->state >= RANK_RUNNING;
}

static inline bool snapshot_waits(const snapshot_t *snapshot)
{
    return snapshot->state >= RANK_WAITING;
}

#endif
