/*
 * A put, get or atomic that a channel's hardware does on a peer's exposed region, with no help from the peer's
 * processor. It is a short cut: whatever a channel declines or cannot finish, the caller sends to the peer as frames.
 */
#ifndef PROTO_CHANNEL_ACCESS_H
#define PROTO_CHANNEL_ACCESS_H

#include <comm/remote.h>

#include "base/limits.h"
#include "base/list.h"

/* A long-lived local buffer that peers may access by its name. */
typedef struct exposed_region exposed_region_t;

typedef enum {
    ACCESS_PUT,
    ACCESS_GET,
    ACCESS_ATOMIC,
    ACCESS_COMPARE_SWAP
} access_kind_t;

typedef struct channel_access {
    access_kind_t kind;
    uint64_t region, offset; /* the name that it was exposed under, and a place that the caller has checked */
    void *buffer;
    size_t length; /* of a put or get; not 0 */
    comm_atomic_t atomic;
    uint64_t operand, expected, previous;
    /*
     * Runs once, perhaps inside the call that starts the access, and from then on nothing touches `buffer`.
     *   COMM_OK               it has taken effect
     *   COMM_ERR_UNSUPPORTED  send it as frames; a put or get may be partial, and an atomic was not applied
     *   COMM_ERR_IO           an atomic was lost on its way there or back, and may have been applied
     * After those two errors, nothing of it takes effect once the peer has a frame that is committed later.
     * Any other error says that the channel was closed, or its accesses were canceled.
     */
    void (*done)(struct channel_access *access, comm_status_t status);

    /* The rest is the channel's. */
    list_t link;
    struct remote_region *target;
    size_t next; /* the first byte that has not been posted */
    uint32_t pieces, pins_tried;
    comm_status_t status;
    struct qp_pin *pins[LIMIT_LANES];
} channel_access_t;

#endif
