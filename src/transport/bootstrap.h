/* How the ranks of a job find each other: through PMIx, PMI-1, the caller's allgather, or not at all. */
#ifndef TRANSPORT_BOOTSTRAP_H
#define TRANSPORT_BOOTSTRAP_H

#include "base/settings.h"
#include "transport/host.h"

enum {
    SMALL_JOB = 128 /* up to this size, start-up may cost each rank something for every other */
};

typedef struct bootstrap bootstrap_t;

/* The caller serialises the calls on one bootstrap. Failures set the thread's error line. */
typedef struct {
    /* Collective, once: makes `address` visible to the job, or names the ranks missing after COMM_INIT_TIMEOUT.
     * A rank whose set-up failed passes a NULL address, so that the others fail too instead of waiting;
     * they quote its error line, which stays as it was. */
    comm_status_t (*exchange)(bootstrap_t *bootstrap, const void *address, size_t length);
    /* A copy of that rank's address, which the caller frees. Needs no help from that rank. Unless told to `wait`, it
     * never blocks: COMM_PENDING means that the launcher has been asked, and the caller calls again later.
     * Any number may be pending, also at close. A small job, or one on a single node, never sees COMM_PENDING. */
    comm_status_t (*lookup)(bootstrap_t *bootstrap, int rank, bool wait, void **address, size_t *length);
    /* Equal for two ranks exactly when they share a node, and the same answer on every rank. Never blocks. */
    uint64_t (*node_of)(bootstrap_t *bootstrap, int rank);
    /* A rank whose death the launcher has reported, each once; -1 when there is no more. Cheap, never blocks. */
    int (*next_death)(bootstrap_t *bootstrap);
    /* Asks the launcher, if any, to end the job. May return. */
    void (*abort)(bootstrap_t *bootstrap, int exit_code);
    /* Local. Frees the bootstrap. */
    void (*close)(bootstrap_t *bootstrap);
} bootstrap_ops_t;

struct bootstrap {
    const bootstrap_ops_t *ops;
    int rank, size;
    int local_size; /* ranks on this node */

    /* For launch.h. */
    enum {
        BOOTSTRAP_OTHER,
        BOOTSTRAP_ALONE,
        BOOTSTRAP_PMIX
    } launcher;
    bool may_spawn_far; /* new ranks could land on another node */
    bool knows_application;
    int application;
    int universe; /* 0 if it is not known */
};

/* Collective. Takes `oob` if it is not NULL, else what the launcher serves, else a job of one.
 * `place` tells nodes apart where no launcher does. */
comm_status_t bootstrap_open(const oob_t *oob, const settings_t *settings, host_place_t place, bootstrap_t **bootstrap);
/* Of the PMIx library in use, such as "4.2.2". */
const char *bootstrap_version(void);

#endif
