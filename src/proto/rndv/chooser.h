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

/* For one class of lengths and one kind of memory. Starts zeroed, but for what its owner sets. */
typedef struct {
    unsigned barred;           /* the owner's: a bit for each way that is not to be tried */
    bool settles_slowly;       /* the owner's: a trial takes several samples, however long they are */
    copy_way_t way;            /* in use; the owner may set the first */
    unsigned trial;            /* samples left in its trial, if it is on one */
    uint32_t cost[COPY_WAYS];  /* nanoseconds for a MiB; 0 until it has been tried */
    uint32_t since[COPY_WAYS]; /* samples since it was last used */
    size_t length;             /* of the transfers in the next sample so far, and their time */
    nanos_t time;
} chooser_t;

/* For a transfer that has succeeded. May change the way in use. `more`: another is under way behind it. Such transfers
 * overlap, so only the time of the whole stream means anything, and it makes one sample. */
void chooser_record(chooser_t *chooser, copy_way_t way, size_t length, nanos_t time, bool more);

#endif
