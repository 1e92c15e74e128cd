/*
 * Chooses how long messages from one peer on this node are copied, by timing whole transfers. No way wins everywhere:
 * it depends on the processor, on whether the two cores share a cache, which in a virtual machine changes by the
 * second, and on the length. The bytes that arrive are the same in every way.
 */
#ifndef PROTO_RNDV_CHOOSER_H
#define PROTO_RNDV_CHOOSER_H

#include "base/util.h"

typedef enum {
    COPY_PIPELINE,  /* the source copies into the ring while the sink copies out */
    COPY_STREAMING, /* the same, with non-temporal stores into the ring */
    COPY_PULL,      /* the sink copies from the source's buffer, once */
    COPY_WAYS
} copy_way_t;

/* For one class of lengths and one kind of memory. Starts zeroed. */
typedef struct {
    uint32_t cost[COPY_WAYS];  /* nanoseconds for a MiB; 0 until it has been tried */
    uint32_t since[COPY_WAYS]; /* transfers since it was last used */
    bool pulls;                /* COPY_PULL is among its ways; the owner sets this */
    copy_way_t way;            /* in use */
    unsigned trial;            /* transfers left in its trial, if it is on one */
} chooser_t;

/* For a transfer that has succeeded. May change the way in use. */
void chooser_record(chooser_t *chooser, copy_way_t way, size_t length, nanos_t time);

#endif
