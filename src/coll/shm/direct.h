/*
 * A long allreduce between comm_alloc buffers, in which members read each other's buffers in place of slots.
 *
 * It needs no agreement beforehand. A member exports its two buffers and names them behind each FLAG_POSTED. Behind
 * FLAG_SHARED each member says whose it has mapped. From then on the owner leaves that member's pieces out of its
 * slots, and says so. The result is the same bits either way.
 *
 * Between distant cores a line of another's buffer costs more than two copies with streaming stores. So the first
 * member times both ways, and while it exports nothing, nobody maps anything.
 */
#ifndef COLL_SHM_DIRECT_H
#define COLL_SHM_DIRECT_H

#include "proto/memory/heap.h"
#include "proto/peer/peer.h"
#include "proto/rndv/chooser.h"

/* Behind a slot's flag. */
typedef struct {
    uint64_t id;      /* of the export of `in`; that of `out` is the next. 0 if there are none. */
    uint64_t omitted; /* a bit for each member that has to read from those */
    uint64_t mapped;  /* a bit for each member whose exports the writer has mapped */
} direct_label_t;

typedef struct {
    iface_t *exporter; /* set while our buffers are exported */
    direct_label_t own;
    uint64_t readers;   /* a bit for each member that has mapped ours */
    chooser_t *chooser; /* set if the call is timed */
    nanos_t began;      /* when all members had come */
} direct_t;

/* Exports the buffers if both are from comm_alloc, unless `chooser`, which may be NULL, prefers the slots. `peer` is
 * any other member. */
void direct_begin(direct_t *direct, peer_t *peer, const heap_t *heap, const void *in, const void *out, size_t length,
                  chooser_t *chooser);
/* Takes them back. Does nothing if they are not exported. */
void direct_end(direct_t *direct);
/* Where a member's export lies here, or NULL. What was read from there counts only if it is still there afterwards. */
const char *direct_map(const peer_t *peer, uint64_t id, size_t length);

#endif
