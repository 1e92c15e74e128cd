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

/* Zeroed, readable and writable. */
exposed_t expose(sim_t *sim, int rank, size_t length, bool shared);
exposed_t expose_with(sim_t *sim, int rank, size_t length, bool shared, unsigned access);
void deregister(sim_t *sim, exposed_t *exposed);
/* After sim_destroy, or deregister. */
void exposed_free(const exposed_t *exposed);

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
