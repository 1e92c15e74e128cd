/*
 * The hang analysis: a pure function of the job's snapshots. Those are not taken at one instant, so only waits that
 * have lasted a while count. A rank is deadlocked if nothing that the other ranks may yet do can end its wait.
 */
#ifndef INSPECT_DIAGNOSIS_H
#define INSPECT_DIAGNOSIS_H

#include "inspect/snapshot.h"

enum {
    NOBODY = -1,
    ABSENTEES_KEPT = 32,
    MEETINGS_MAX = 256
};

/* A collective call in which some ranks wait. */
typedef struct {
    int example; /* a rank that waits in it */
    int waiting;
    int absent; /* ranks that have not called it, or that it needs and that do not answer */
    int absentees[ABSENTEES_KEPT];
} meeting_t;

typedef struct {
    bool blocked; /* it has waited long enough to count, and no data is on its way */
    bool deadlocked;
    rank_set_t awaited; /* its snapshot's, with a rank or AWAITS_UNKNOWN for AWAITS_REGION */
    int meeting;        /* an index, or NOBODY */
    int next;           /* a rank that it waits for, or NOBODY; a deadlocked one if it is so itself */
    int holds_up;       /* if it has no `next`: how many ranks' chains of waits end here */
    int end;            /* of its own chain, or NOBODY if that runs into a cycle */
} verdict_t;

typedef struct {
    const snapshot_t *snapshots;
    int size;
    int cycle; /* the lowest rank of a cycle that `next` leads round, of deadlocked ranks if there is one; or NOBODY */
    int meeting_count;
    meeting_t meetings[MEETINGS_MAX];
    verdict_t ranks[];
} diagnosis_t;

/* Waits shorter than `settled` do not count. The caller frees the result, which is NULL when out of memory. */
diagnosis_t *diagnose(const snapshot_t *snapshots, int size, nanos_t settled);

#endif
