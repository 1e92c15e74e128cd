/* Regions and accesses on simulated ranks. */
#ifndef TESTS_RMA_FIXTURE_H
#define TESTS_RMA_FIXTURE_H

#include "proto/rma/region.h"
#include "proto/rma/rma.h"
#include "sim/sim.h"

#define PATIENCE (60 * SECOND)

typedef struct {
    int rank;
    char *base;
    bool shared;
    comm_region_t *region;
    comm_key_t key;
} exposed_t;

typedef struct {
    comm_request_t request;
    int ends;
    uint64_t previous;
} access_t;

typedef enum {
    UPSET_NONE,
    UPSET_CUT,
    UPSET_RESET,
    UPSET_DEREGISTER,
    UPSET_KILL_OWNER,
    UPSET_KILL_ORIGIN,
    UPSET_OWNER_LEAVES,
    UPSET_ORIGIN_LEAVES,
    UPSETS
} upset_t;

typedef enum {
    NETWORK_TCP,
    NETWORK_RDMA,
    NETWORK_CARDS, /* with queue pairs */
    NETWORKS
} network_t;

sim_t *two_nodes(uint64_t seed, int ranks, rndv_mode_t mode, network_t network);
/* Something happens to a lane, to rank 0 and its region of `length` bytes, or to `origin`. */
void upset(sim_t *sim, upset_t what, int origin, exposed_t *exposed, size_t length);
/* The error that an access of that rank's may then end with. */
comm_status_t failure_after(upset_t what, int rank, int origin);

/* Zeroed, readable and writable. */
exposed_t expose(sim_t *sim, int rank, size_t length, bool shared);
exposed_t expose_with(sim_t *sim, int rank, size_t length, bool shared, unsigned access);
void deregister(sim_t *sim, exposed_t *exposed);
/* After sim_destroy, or deregister. */
void exposed_free(const exposed_t *exposed);

/* Readies the request, which then counts its ends. */
rma_t *access_prepare(access_t *access, sim_t *sim, int rank);
/* A put that then adds 1 to the region's first word, and a get. */
void start_put(access_t *access, sim_t *sim, int rank, const exposed_t *to, size_t offset, void *from, size_t length);
void start_get(access_t *access, sim_t *sim, int rank, const exposed_t *from, size_t offset, void *to, size_t length);
void start_plain_put(access_t *access, sim_t *sim, int rank, const exposed_t *to, size_t offset, void *from,
                     size_t length);
/* On the region's first word. */
void start_atomic(access_t *access, sim_t *sim, int rank, const exposed_t *on, uint32_t atomic, uint64_t operand,
                  uint64_t expected);

static inline bool all_are(const char *bytes, size_t length, char value)
{
    return !length || (*bytes == value && memcmp(bytes, bytes + 1, length - 1) == 0);
}

static inline uint64_t first_word(const exposed_t *exposed)
{
    return *(const uint64_t *)(const void *)exposed->base;
}

#endif
