/*
 * How much of each outgoing ring is used, and so costs memory. A window starts as one page, and widens in two ways: as
 * far as unread frames need, so that a narrow window never holds back a send; and by doubling while the ring is busy,
 * out of a budget that all of a context's rings share. If that covers every ring of the node, the first step is to the
 * whole. Past the budget, idle rings give their pages back.
 */
#ifndef PROTO_SHM_WINDOW_H
#define PROTO_SHM_WINDOW_H

#include "base/list.h"
#include "proto/shm/ring.h"
#include "transport/host.h"

typedef struct {
    host_t *host;
    size_t budget;
    size_t granted; /* out of the budget */
    size_t total;   /* of all windows, past their first page */
    bool roomy;     /* the budget covers a whole ring to every rank on the node */
    list_t wide;    /* the windows of more than a page */
} windows_t;

typedef struct {
    windows_t *windows;
    ring_writer_t *ring;
    list_t link;
    size_t granted, counted; /* its parts of `granted` and `total` */
    size_t carried;          /* in the laps since it last doubled */
    uint64_t idle_tail;      /* where the ring's tail has been since `idle_since` */
    nanos_t idle_since;
} window_t;

void windows_init(windows_t *windows, host_t *host, size_t ring_size, size_t ranks);
/* Call now and then. It costs nothing within the budget. */
void windows_reclaim(windows_t *windows, nanos_t now);

void window_open(window_t *window, windows_t *windows, ring_writer_t *ring);
void window_close(window_t *window);
/* After ring_reserve has failed; it may write a jump. A `bulk` record, of at most a page or a quarter of the window and
 * its header, waits for room rather than widen it. */
void *window_reserve(window_t *window, size_t length, bool bulk);

#endif
