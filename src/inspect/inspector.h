/*
 * A rank's part in inspecting the job: it answers gathers, and sees that a stall gets one report.
 *
 * A rank that has stalled tells its parent in a binomial tree, which tells its own, up to rank 0. One that gets no
 * acknowledgement tries its further ancestors and then ranks 1, 2 and so on, and is the reporter if it comes to itself.
 * The reporter gathers, and reports if it finds a stall that no report has covered. A second gather then tells the
 * ranks so: most of them have not stalled yet, but are about to.
 */
#ifndef INSPECT_INSPECTOR_H
#define INSPECT_INSPECTOR_H

#include "inspect/gather.h"
#include "proto/engine.h"

typedef struct inspector inspector_t;

/* Of one wait. */
typedef enum {
    STALL_UNSEEN,
    STALL_SEEN, /* by a gather, which may not lead to a report */
    STALL_REPORTED
} stall_mark_t;

/* What only the owner of the engine knows: which threads wait, and for what. */
typedef struct {
    /* Adds that to a snapshot from capture_engine, sets SNAPSHOT_NEW_STALL by `has_new_stall`, and then passes each
     * wait to stall_mark. */
    void (*add_waits)(inspector_t *inspector, snapshot_t *snapshot, inspect_frame_t purpose);
    /* At each tick: whether a wait that has not been reported has lasted for COMM_STALL_REPORT. */
    bool (*has_new_stall)(inspector_t *inspector, nanos_t now);
    /* Writes a report of several lines. */
    void (*report)(inspector_t *inspector, const char *text);
} inspector_events_t;

struct inspector {
    engine_t *engine;
    const inspector_events_t *events;
    gatherer_t gatherer;
    int told;          /* the rank whose acknowledgement we wait for, or COMM_NO_RANK */
    bool past_root;    /* rank 0 has been tried */
    bool reporting;    /* our own gather for a report is under way */
    bool again;        /* another has been asked for meanwhile */
    nanos_t told_due;  /* when to give that rank up */
    nanos_t calm_till; /* a report is on its way, so there is no need to tell anyone again before this */
};

void inspector_init(inspector_t *inspector, engine_t *engine, const inspector_events_t *events);
/* Before the engine's own. */
void inspector_destroy(inspector_t *inspector);
/* At each liveness tick. */
void inspector_tick(inspector_t *inspector, nanos_t now);

/* How long a wait must have lasted to count as part of a stall. */
static inline nanos_t stall_settled(const engine_t *engine)
{
    return MIN(engine->env.settings.stall_report / 2, SECOND);
}

/* What becomes of a wait's mark as a gather comes by. */
stall_mark_t stall_mark(const engine_t *engine, stall_mark_t mark, nanos_t waited, inspect_frame_t purpose);

#endif
