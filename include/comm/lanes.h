/* The lanes that lead to a peer, and their shares of the traffic. */
#ifndef COMM_LANES_H
#define COMM_LANES_H

#include <comm/status.h>

COMM_BEGIN_DECLS

#define COMM_WEIGHT_SHIFT 16

typedef struct {
    char name[32]; /* "shm", or the device's name */
    int up;
    uint32_t weight;     /* the weights of a peer's live lanes sum to 1 << COMM_WEIGHT_SHIFT */
    uint64_t bytes_sent; /* what this lane has carried to the peer, headers aside */
    uint64_t reserved[10];
} comm_lane_info_t;

/* Fills up to `capacity` entries of the caller's array and sets `count` to the number of lanes open to that member.
 * Lanes open at first use, so there are none before it. */
comm_status_t comm_lanes(comm_group_t *group, int rank, size_t capacity, comm_lane_info_t *lanes, size_t *count);

COMM_END_DECLS

#endif
