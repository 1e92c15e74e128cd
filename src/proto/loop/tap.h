/* How a profile hears of what the protocols do. There is no tap unless a profile or a trace was asked for. */
#ifndef PROTO_LOOP_TAP_H
#define PROTO_LOOP_TAP_H

#include "base/util.h"

struct comm_request;
struct peer;

typedef struct tap {
    /* A send has started, or a receive has met its message. */
    void (*message)(struct tap *tap, const struct comm_request *request);
    /* A lane to that rank has changed. `event` is a lasting string. */
    void (*lane)(struct tap *tap, const char *lane, int rank, const char *event, bool failure);
    /* The peer's channel is about to be closed. */
    void (*closing)(struct tap *tap, const struct peer *peer);
} tap_t;

#endif
