/*
 * Buffers that a peer reads or writes by RDMA, and when they may be given back.
 *
 * Such an access carries no token, may spend any time in the network, and finds its key valid in the device's cache.
 * Only the end of the queue pair stops it. A lane has a guard if its device will tell us of that end, and each packet
 * says whether it has. The peer writes only by such lanes, and believes a read by any other only on our word.
 */
#include <stdlib.h>

#include "proto/multilane/state.h"

typedef struct guard {
    device_op_t op;
    list_t sibling; /* in net->closing, from the lane's loss until its queue pair is gone */
    multilane_t *net;
    uint64_t conn_id, loss; /* the latter is its number among net->losses */
} guard_t;

typedef struct {
    exposure_t base;
    list_t sibling; /* in conn->exposures, then in net->lingering */
    registration_t *registration;
    uint64_t conn_id, losses; /* the latter is net->losses as of its revocation */
    bool orphaned;            /* the connection is closed */
} exposed_t;

static void exposed_free(exposed_t *exposed)
{
    registration_release(exposed->registration);
    list_remove(&exposed->sibling);
    free(exposed);
}

size_t conn_expose(channel_t *channel, void *buffer, size_t length, void *key, exposure_t **exposure)
{
    conn_t *conn = conn_of(channel);
    key_header_t header = {.address = (uintptr_t)buffer, .length = length};
    exposed_t *exposed = malloc(sizeof *exposed);
    registration_t *registration = exposed ? registration_get(conn->net, buffer, length, true) : NULL;
    size_t used = sizeof header;
    unsigned devices = 0;

    if (!registration) {
        free(exposed);
        return 0;
    }
    *exposed = (exposed_t){.base.iface = channel->iface, .registration = registration, .conn_id = conn->id};
    list_append(&conn->exposures, &exposed->sibling);
    EACH_LANE (lane, conn)
        devices |= (unsigned)lane->rdma << lane->local;
    for (size_t i = 0; i < conn->net->count; i++) {
        if (!(devices >> i & 1))
            continue;
        header.key_lengths[i] = (uint16_t)registration_pack(registration, i, (char *)key + used);
        if (!header.key_lengths[i]) {
            exposed_free(exposed);
            return 0;
        }
        used += header.key_lengths[i];
    }
    header.check = key_header_check(&header);
    memcpy(key, &header, sizeof header);
    *exposure = &exposed->base;
    return used;
}

void conn_orphan_exposures(conn_t *conn)
{
    LIST_EACH (node, &conn->exposures) {
        CONTAINER_OF(node, exposed_t, sibling)->orphaned = true;
        list_remove(node);
    }
}

/* Whether a lane that was lost before its revocation still has a queue pair. */
static bool is_reachable(const multilane_t *net, const exposed_t *exposed)
{
    LIST_EACH (node, &net->closing) {
        const guard_t *guard = CONTAINER_OF(node, guard_t, sibling);

        if (guard->conn_id == exposed->conn_id && guard->loss <= exposed->losses)
            return true;
    }
    return false;
}

/* The peer's word covers its reads, since it believes none that come later. It covers the writes that succeeded, but
 * one that failed may still land; then the lane was given up at both ends before the word came. */
bool multilane_revoke(exposure_t *exposure)
{
    exposed_t *exposed = CONTAINER_OF(exposure, exposed_t, base);
    multilane_t *net = multilane_of(exposure->iface);

    exposed->losses = net->losses;
    if (!(exposure->written || exposed->orphaned) || !is_reachable(net, exposed)) {
        exposed_free(exposed);
        return true;
    }
    list_remove(&exposed->sibling);
    list_append(&net->lingering, &exposed->sibling);
    return false;
}

static void on_queue_pair_gone(device_op_t *op, comm_status_t status)
{
    guard_t *guard = CONTAINER_OF(op, guard_t, op);
    multilane_t *net = guard->net;

    (void)status;
    list_remove(&guard->sibling);
    free(guard);
    LIST_EACH (node, &net->lingering) {
        exposed_t *exposed = CONTAINER_OF(node, exposed_t, sibling);
        const exposure_t exposure = exposed->base;

        if (!is_reachable(net, exposed)) {
            exposed_free(exposed);
            exposure.revoked(exposure.arg);
        }
    }
}

void lane_try_guard(lane_t *lane)
{
    conn_t *conn = lane->conn;
    guard_t *guard = malloc(sizeof *guard);

    if (!guard)
        return;
    *guard = (guard_t){.op.done = on_queue_pair_gone, .net = conn->net, .conn_id = conn->id};
    if (!lane_device(lane)->ops->guard(lane->endpoint, &guard->op)) {
        free(guard);
        return;
    }
    lane->guard = guard;
    lane->ack = ACK_NOW;
    conn_touch(conn);
}

void lane_retire_guard(lane_t *lane)
{
    guard_t *guard = lane->guard;

    lane->guard = NULL;
    lane->peer_guards = false;
    if (guard) {
        guard->loss = ++guard->net->losses;
        list_append(&guard->net->closing, &guard->sibling);
    }
}
