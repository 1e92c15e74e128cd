/*
 * A device's card as UCT shows it, for transport/queue_pair.h. UCP cannot serve there: its cache keeps a key valid
 * after the memory is unmapped, a forced close returns while the queue pair lives, and it emulates all atomics in
 * software unless the card has every one of them. So the first use opens the card again, with a protection domain of
 * its own.
 */
#ifndef TRANSPORT_UCX_CARD_H
#define TRANSPORT_UCX_CARD_H

#include <uct/api/uct.h>

#include "transport/queue_pair.h"
#include "transport/ucx/device.h"

enum {
    CARD_DEPTH = 128 /* with so much work under way, only an idle queue pair may post; this bounds the copy buffers */
};

typedef struct ucx_card {
    ucx_device_t *device;
    uct_component_h component;
    uct_md_h md;
    ucs_async_context_t *async;
    uct_worker_h worker;
    uct_iface_h iface; /* NULL if the card could not be opened */
    size_t inline_max, device_address_length;
    bool atomics, locked;
    struct ucs_rcache *cache; /* of pinned buffers; may be NULL */

    /* queue_pair.c's. */
    pool_t requests;
    list_t finished;
    size_t outstanding;
    unsigned idle_polls;
} ucx_card_t;

/* ---- card.c ---- */

/* Opens it at the first call. NULL if that has failed. */
ucx_card_t *ucx_card(device_t *base);
/* After every queue pair and region is gone. */
void ucx_card_close(ucx_card_t *card);
qp_region_t *ucx_open_region(device_t *base, void *buffer, size_t length, bool atomics, uint64_t *key);
void ucx_close_region(device_t *base, qp_region_t *region);

/* ---- card_cache.c ---- */

void ucx_cache_open(ucx_card_t *card);
void ucx_cache_close(ucx_card_t *card);
qp_pin_t *ucx_pin(device_t *base, void *buffer, size_t length);
void ucx_unpin(device_t *base, qp_pin_t *pin);
uct_mem_h ucx_pin_handle(const qp_pin_t *pin);

/* ---- queue_pair.c ---- */

extern const qp_ops_t ucx_qp_ops;

void ucx_card_init_requests(ucx_card_t *card);
/* As the device's `progress` and `arm`. */
unsigned ucx_card_progress(ucx_card_t *card);
bool ucx_card_arm(ucx_card_t *card);

#endif
