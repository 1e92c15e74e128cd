/* What the parts of the simulator share. */
#ifndef SIM_WORLD_H
#define SIM_WORLD_H

#include "sim/sim.h"

/* A node's way out onto one rail: a token bucket that serves its pipes in turn. */
typedef struct {
    list_t pipes;
    bool busy;
    nanos_t paid_until;   /* when the bytes sent so far would have left at the rail's rate */
    nanos_t filled_until; /* likewise for the way in */
} port_t;

typedef struct {
    int id, ranks;
    bool apart; /* its side of the partition */
    bool mute[LIMIT_LANES];
    port_t ports[LIMIT_LANES];
} node_t;

typedef enum {
    RANK_ABSENT, /* has an address, and never runs */
    RANK_RUNNING,
    RANK_LEAVING,
    RANK_KILLED,
    RANK_GONE /* its engine is destroyed */
} rank_state_t;

typedef struct {
    engine_t engine;
    sim_t *sim;
    node_t *node;
    rank_state_t state;
    bool paused, asleep, runnable;
    nanos_t wake_at, first_lookup;
    size_t deaths_heard;
    bootstrap_t bootstrap;
    host_t host;
    struct sim_device *devices[LIMIT_LANES];
    void *address;
    size_t address_length;
} rank_t;

typedef void (*event_fn)(sim_t *sim, void *arg);

typedef struct {
    nanos_t when;
    uint64_t order;
    event_fn run;
    void *arg;
} event_t;

/* A growing array of pointers. */
typedef struct {
    void **items;
    size_t count;
} pile_t;

struct sim {
    sim_config_t config;
    nanos_t now;
    uint64_t random, serial;
    event_t *events; /* a binary heap */
    size_t event_count, event_capacity;

    map_t rank_map, nodes, segments, registrations;
    pile_t ranks, runnable, deaths, lanes;
    bool networked;

    bool cut[LIMIT_LANES];
    uint64_t dials[LIMIT_LANES];
    uint64_t rail_bytes[LIMIT_LANES], stray_accesses, stray_writes;
    struct {
        map_t pairs, regions;
        list_t requests;
        size_t pins;
        uint64_t resets[LIMIT_LANES];
        sim_qp_counts_t counts;
    } cards; /* queue_pair.c's */
    bool (*tap)(void *arg, const sim_packet_t *packet);
    void *tap_arg;
};

#define SIM_REQUIRE(condition, ...) ((condition) ? (void)0 : sim_abort(__VA_ARGS__))
_Noreturn void sim_abort(const char *format, ...) PRINTF(1, 2);
/* Zeroed; aborts when out of memory. */
void *sim_alloc(size_t size);
void pile_push(pile_t *pile, void *item);
void sim_schedule(sim_t *sim, nanos_t when, event_fn run, void *arg);

/* NULL if it has not been made. */
rank_t *rank_find(const sim_t *sim, int rank);
void rank_wake(rank_t *rank);
void rank_end(rank_t *rank);

static inline bool rank_dead(const rank_t *rank)
{
    return rank->state == RANK_KILLED || rank->state == RANK_GONE;
}

extern const host_ops_t sim_host_ops;

device_t *network_add_device(rank_t *rank, int rail);
/* The rank has died: its lanes break, and so do those to it. */
void network_bury(rank_t *rank);
/* The rank runs again, and accepts the dials that have waited. */
void network_resume(rank_t *rank);
void network_destroy(sim_t *sim);

const struct qp_ops *cards_ops(sim_t *sim);
void cards_destroy(sim_t *sim);

#endif
