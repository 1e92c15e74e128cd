/*
 * The simulator: many engines in one process on a virtual clock, so that every run replays from its seed.
 *
 * Ranks of one node talk through real rings. Nodes are joined by rails, and each rank has one device on each rail of
 * its node. The devices are as awkward as transport/device.h allows. Breaking a transport's contract aborts the test.
 */
#ifndef SIM_SIM_H
#define SIM_SIM_H

#include "proto/engine.h"
#include "sim/seeds.h"

typedef struct sim sim_t;

typedef struct {
    uint64_t rate;          /* bytes a second out of each node; 0 for no limit */
    size_t burst;           /* bytes that pass at once after a lull */
    nanos_t delay, jitter;  /* one way; each packet takes up to `jitter` longer */
    size_t overhead;        /* bytes that a packet costs beyond its own; if set, `rate` limits the way in as well */
    size_t packet_max;      /* 0 for 64 KiB */
    uint32_t pinned_weight; /* as if from COMM_LANES */
    bool rdma;              /* it has put and get, which need no progress at their target */
    bool unguarded;         /* closing an endpoint does not stop the peer's puts and gets, as with DC */
    nanos_t closing;        /* otherwise it does after so long */
    bool reserve;           /* its devices are those of the reserve */
    bool silent_deaths;     /* the end of a process breaks no lane and refuses no dial, as on RDMA */
    size_t mtu;             /* a longer packet never arrives, and holds up its lane; 0 for no limit */
    nanos_t dial_time;      /* a dial takes up to this much longer, as when its peer is short of processor time */
    size_t backlog;         /* dials that a paused rank's device can hold, closed ones too; 0 for any number */
    nanos_t retry;          /* a held lane tries again after this, and twice as long each time; 0 for at once */
    bool queue_pairs;       /* with `rdma`: it has those of transport/queue_pair.h too */
    bool unroutable;        /* looks REACH_ROUTED, and carries nothing */
} sim_rail_t;

#define SIM_MBIT ((uint64_t)125000) /* as a rate */

/* The arrays must outlive the simulation. */
typedef struct {
    uint64_t seed;
    int ranks;
    int per_node;     /* rank r is on node r / per_node... */
    const int *nodes; /* ...or on nodes[r], unless this is NULL */
    int rails;
    sim_rail_t rail[LIMIT_LANES];
    const unsigned *node_rails; /* for each node, a bit for each rail that it is on; NULL for all */
    bool cross_routed;          /* devices on different rails look REACH_ROUTED, though nothing passes */
    settings_t settings;
    size_t ring_size;
    size_t segment_max;   /* a longer segment cannot be attached */
    bool reads_forbidden; /* no rank may read another's private memory */
    nanos_t lookup_time;  /* the launcher takes up to this long to fetch an address */
    bool report_deaths;   /* the launcher tells every rank of a kill */
    const int *present;   /* the only ranks that run, or NULL for all; the others have addresses but never answer */
    int present_count;
} sim_config_t;

/* Default settings, no logging unless COMMTEST_LOG is set, 64 KiB rings, and one rail of 10 Gbit/s and 20 us. */
sim_config_t sim_config(uint64_t seed, int ranks, int per_node);
/* Every rank has been through engine_start. */
sim_t *sim_create(const sim_config_t *config);
/* Destroys the engines that are left, killed ones too, so their pending requests and buffers must still exist. */
void sim_destroy(sim_t *sim);

/* ---- Ranks ---- */

/* An idle rank sleeps until its doorbell, a device or an alarm wakes it. These two wake it as well, so call one of them
 * whenever you start something on a rank; a pointer kept across a run does not. */
engine_t *sim_engine(sim_t *sim, int rank);
comm_group_t *sim_world(sim_t *sim, int rank);
/* For predicates: wakes nobody. */
const engine_t *sim_peek(const sim_t *sim, int rank);
/* Neither killed nor through finalize. */
bool sim_alive(const sim_t *sim, int rank);

void sim_kill(sim_t *sim, int rank);
/* As by SIGSTOP and SIGCONT. */
void sim_pause(sim_t *sim, int rank);
void sim_resume(sim_t *sim, int rank);
/* Starts the rank's finalize. Its engine is destroyed in a later run, as soon as leave_done allows. */
void sim_leave(sim_t *sim, int rank);
/* Every live rank resumes and leaves. False if some are still there after `limit`. */
bool sim_finalize(sim_t *sim, nanos_t limit);

/* ---- Running; each `limit` is a span of virtual time ---- */

nanos_t sim_now(const sim_t *sim);
/* One round of progress on one rank or, if all sleep, a jump to the next event. False if there is none. */
bool sim_step(sim_t *sim);
/* Asks `done` after every step. False if the limit came first. */
bool sim_run_until(sim_t *sim, bool (*done)(void *arg), void *arg, nanos_t limit);
void sim_run_for(sim_t *sim, nanos_t span);
/* The request's status, which is COMM_PENDING if the limit came first. */
comm_status_t sim_wait(sim_t *sim, const comm_request_t *request, nanos_t limit);
/* Whether all have ended, those of killed ranks aside. */
bool sim_wait_all(sim_t *sim, const comm_request_t *requests, size_t count, nanos_t limit);

/* ---- The network ---- */

void sim_set_rate(sim_t *sim, int rail, uint64_t rate);
/* For what is sent from now on. */
void sim_set_delay(sim_t *sim, int rail, nanos_t delay);
/* Nothing passes and nobody is told. What a lane held goes on after the restore, perhaps even if it was closed. */
void sim_cut(sim_t *sim, int rail);
void sim_restore(sim_t *sim, int rail);
/* Likewise, but only for what leaves the node of this rank. */
void sim_cut_one_way(sim_t *sim, int rail, int rank);
void sim_set_mtu(sim_t *sim, int rail, size_t mtu);
/* Every lane on the rail fails, and loses some of its packets. New lanes work. */
void sim_reset(sim_t *sim, int rail);
/* Silence between the nodes of these ranks and all other nodes, until the heal. */
void sim_partition(sim_t *sim, const int *ranks, int count);
void sim_heal(sim_t *sim);

/* Bytes of packets, puts and gets that the rail has carried. */
uint64_t sim_rail_bytes(const sim_t *sim, int rail);
/* Endpoints that have been made on the rail. */
uint64_t sim_dials(const sim_t *sim, int rail);
/* Puts and gets that reached memory whose registration was withdrawn. Such a put has no effect here, and such a get
 * succeeds with garbage. */
uint64_t sim_stray_accesses(const sim_t *sim);
/* The puts among them. */
uint64_t sim_stray_writes(const sim_t *sim);

typedef struct {
    uint64_t copies, atomics; /* writes and reads, and atomics, that have taken effect */
    uint64_t refused;         /* for their key */
    uint64_t pairs, regions;  /* that exist now */
} sim_qp_counts_t;

/* Of all queue pairs. */
sim_qp_counts_t sim_qp_counts(const sim_t *sim);

typedef struct {
    int from, to, rail; /* `from` is -1 for an injected packet */
    void *header, *data;
    size_t header_length, length;
} sim_packet_t;

/* `tap` sees each packet just before its receiver does, may change its bytes, and returns false to drop it. */
void sim_tap(sim_t *sim, bool (*tap)(void *arg, const sim_packet_t *packet), void *arg);
/* Hands a copy to rank `to` in its next progress. */
void sim_inject(sim_t *sim, const sim_packet_t *packet);

/* ---- Chance ---- */

uint64_t sim_random(sim_t *sim);
/* In [0, bound), or 0 if that is empty. */
uint64_t sim_below(sim_t *sim, uint64_t bound);
/* The same, from a state of the caller's: for choices made before there is a simulation. */
uint64_t sim_draw(uint64_t *state, uint64_t bound);

#endif
