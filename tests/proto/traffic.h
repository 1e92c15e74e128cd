/* Sends and receives on simulated ranks, with buffers that show what happened to them. */
#ifndef TESTS_PROTO_TRAFFIC_H
#define TESTS_PROTO_TRAFFIC_H

#include "proto/tag/message.h"
#include "sim/sim.h"

#define PATIENCE (20 * SECOND)

typedef struct {
    comm_request_t request;
    unsigned char *buffer; /* a receive's has a guard byte past its capacity */
    size_t size;
    uint64_t salt;
    int ends; /* how often it has ended */
} traffic_t;

/* A send frees its buffer as it ends, so that the sanitizers see any later use. */
void traffic_send(traffic_t *op, comm_group_t *group, int dest, uint64_t tag, size_t length, uint64_t salt);
void traffic_send_with(traffic_t *op, comm_group_t *group, int dest, uint64_t tag, size_t length, uint64_t salt,
                       unsigned flags);
/* False if no such message waits. */
bool traffic_claim(traffic_t *op, comm_group_t *group, const match_key_t *key, size_t capacity);
/* Does nothing unless it is a claim without a buffer. */
void traffic_receive_claimed(traffic_t *op);
void traffic_receive(traffic_t *op, comm_group_t *group, int source, uint64_t tag, uint64_t mask, size_t capacity);
/* Whether a receive holds as much of that message as fits, and nothing else. */
bool traffic_holds(const traffic_t *op, size_t length, uint64_t salt);
void traffic_free(traffic_t *ops, size_t count);
/* One group of all ranks, on that rank. */
comm_group_t *traffic_group(sim_t *sim, int rank, uint64_t id);

#endif
