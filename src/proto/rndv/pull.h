/*
 * A sink that takes data from its source's buffer by itself, where the channel can pull. It does so in place of a CTS
 * if that has proved quicker, and after one whenever the source is not sending. It pulls from the end and DATA frames
 * come from the start, so the two meet wherever the source comes back.
 */
#ifndef PROTO_RNDV_PULL_H
#define PROTO_RNDV_PULL_H

#include "proto/peer/peer.h"
#include "proto/rndv/chooser.h"

typedef struct pull pull_t;

typedef struct {
    /* Bytes [from, to) are all that the transfer still lacks. */
    void (*lacks)(const pull_t *pull, size_t *from, size_t *to);
    /* The last `length` of them have been pulled. It may end the transfer. */
    void (*pulled)(pull_t *pull, size_t length);
    /* Nothing more can be pulled, and the source has had no CTS. */
    void (*stalled)(pull_t *pull);
} pull_events_t;

struct pull {
    list_t link;                 /* in its peer's queue, while there may be something to pull */
    const pull_events_t *events; /* NULL before it begins and after it ends */
    const transfer_t *transfer;
    chooser_t *chooser; /* NULL if it is not timed */
    nanos_t began;
    size_t length, pulled; /* of the whole, and of its end that has been pulled */
    copy_way_t way;
};

/* For a transfer into one piece of memory, on a channel that can pull. Chooses `way`. */
void pull_begin(pull_t *pull, peer_t *peer, const transfer_t *transfer, const pull_events_t *events);
/* Does nothing unless it has begun, and has not ended. */
void pull_end(pull_t *pull, peer_t *peer, bool complete);
/* Once the peer has no transfers left. */
void pull_forget_peer(peer_t *peer);

#endif
