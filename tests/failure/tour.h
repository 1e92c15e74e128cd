/*
 * A tour of every protocol on three simulated ranks, for tests that do it harm on the way. The ranks behave as a
 * program must: one whose message fails revokes the group, and one that cannot agree or shrink finalizes.
 */
#ifndef FAILURE_TOUR_H
#define FAILURE_TOUR_H

#include "sim/sim.h"

enum {
    TOUR_RANKS = 3,
    TOUR_LAYOUTS = 7
};

typedef enum {
    TOUR_MESSAGES,
    TOUR_COLLECTIVES,
    TOUR_SPLIT,
    TOUR_REMOTE,
    TOUR_RECOVERY,
    TOUR_RECOVERY_AFTER_DEATH,
    TOUR_STOPS
} tour_stop_t;

typedef struct {
    uint32_t errors;  /* a bit for each -status that an operation ended with */
    const char *hung; /* the step that did not end, or NULL */
    bool wrong;       /* an operation succeeded with the wrong data */
} tour_result_t;

/* Rings, links in each rendezvous mode, or both. */
sim_config_t tour_config(unsigned layout);
/* Its ranks are ready for collectives and recovery, as comm_init leaves them. */
sim_t *tour_create(const sim_config_t *config);
/* Makes that stop and finalizes, each step within `patience`. Destroys the simulation. */
tour_result_t tour_run(sim_t *sim, tour_stop_t stop, nanos_t patience);

#endif
