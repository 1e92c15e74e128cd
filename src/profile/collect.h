/*
 * Brings the parts of a profile to one rank, after finalize's barrier. Each rank sends its part to the lowest rank that
 * it does not know to have failed, and stays until that has them all. If that rank fails first, the next one collects.
 */
#ifndef PROFILE_COLLECT_H
#define PROFILE_COLLECT_H

#include "profile/part.h"
#include "proto/engine.h"

typedef enum {
    COLLECT_IDLE,
    COLLECT_WAITING,
    COLLECT_RELEASING, /* this rank has all that it will get, and is telling the others */
    COLLECT_RELEASED   /* another rank will report */
} collect_state_t;

typedef struct {
    void *bytes;
    size_t length, filled;
    bool whole;
} incoming_t;

typedef struct {
    peers_t *peers;
    collect_state_t state;
    int collector;  /* -1 until our part has been sent */
    part_t **parts; /* by world rank; NULL until one is whole */
    incoming_t *incoming;
    int count; /* of other ranks that have been heard out */
    alarm_t alarm;
    nanos_t leave_by;
} collect_t;

/* Before any rank can be in finalize. False when out of memory. */
bool collect_init(collect_t *collect, peers_t *peers);
void collect_destroy(collect_t *collect);
/* Once this rank has put its own part into `parts`, if it has one. */
void collect_start(collect_t *collect);
/* Whether this rank may go. If the state is COLLECT_RELEASING, it has to report. */
bool collect_done(collect_t *collect);

#endif
