/*
 * Watches the program's threads for the inspector: which are blocked, and whether it polls in vain.
 *
 * Polling is sampled. The first fruitless poll after each tick says what it was for, and the others cost one test.
 * A program polls in vain for as long as it keeps that up, and neither starts nor completes anything.
 */
#ifndef CORE_PROGRESS_WATCH_H
#define CORE_PROGRESS_WATCH_H

#include "core/progress/top_server.h"
#include "inspect/inspector.h"

typedef struct {
    bool seen;               /* since the last tick */
    stall_mark_t mark;       /* of this run of polls */
    nanos_t since, last;     /* its first and latest tick; `since` is 0 if there is no run */
    nanos_t gap;             /* the longest between two of its ticks */
    uint64_t activity;       /* changes when the program gets anywhere */
    const char *call;        /* a layer's name, or NULL */
    comm_request_t *request; /* in the pool, where it stays readable after its end; NULL for a probe */
    uint64_t probe_group;
    match_key_t probe_key;
} polling_t;

typedef struct {
    polling_t polling;
    nanos_t active_at; /* the last tick that found the program waiting, polling or further on */
    inspector_t inspector;
    top_server_t server;
} watch_t;

/* After engine_init, and before engine_destroy. */
void watch_init(comm_context_t *context);
void watch_destroy(comm_context_t *context);

/* Unless `polling.seen`: a test of this request of the pool, or a probe, has found nothing. */
COLD void watch_note_test(comm_context_t *context, comm_request_t *request);
COLD void watch_note_probe(comm_context_t *context, uint64_t group, const match_key_t *key);

#endif
