/*
 * When a peer's endpoint can no longer reach our memory. Keys cannot tell, since UCX's cache keeps them valid. A queue
 * pair that is gone can, but UCX says neither which of ours a peer is connected to nor when it has destroyed one.
 */
#include <stdio.h>
#include <stdlib.h>
#include <ucs/vfs/base/vfs_obj.h>

#include "transport/ucx/device.h"

enum {
    FLAGGED_PACKETS = 16 /* one would do, but a receiver that is short of memory may need another */
};

typedef struct ucx_guard {
    list_t link;
    device_op_t *op;
    char path[32]; /* in UCX's tree of objects */
} ucx_guard_t;

/* Only the RC transports give each peer a queue pair of its own. With DC, UD or SRD, a closed endpoint stops nothing.
 * UCX: 1.13 names an endpoint's transports only in this text. */
static bool has_own_queue_pair(ucx_endpoint_t *endpoint)
{
    char *text = NULL;
    size_t length;
    FILE *stream = endpoint->guard.examined ? NULL : open_memstream(&text, &length);

    if (stream) {
        ucp_ep_print_info(endpoint->ep, stream);
        endpoint->guard.examined = fclose(stream) == 0;
        endpoint->guard.connected_transport =
            endpoint->guard.examined && strstr(text, ":rc_") && !strstr(text, ":dc_") && !strstr(text, ":srd/");
        free(text);
    }
    return endpoint->guard.connected_transport;
}

/* UCX pairs the nth endpoint that we make to a worker with the nth that it makes to us. Once one side has dialled more
 * often than the other, each ends in a hidden endpoint instead, which cannot be closed. A packet with this flag tells
 * its receiver which it is. It costs 8 bytes, so only the first few packets without data have it.
 * UCX: 1.13 to 1.22.
 * Test: counts in tests/rdma. */
uint32_t quirks_guard_send_flags(ucx_endpoint_t *endpoint)
{
    if (endpoint->guard.packets == FLAGGED_PACKETS)
        return 0;
    endpoint->guard.packets++;
    return has_own_queue_pair(endpoint) ? UCP_AM_SEND_FLAG_REPLY : 0;
}

/* A forced close returns at once, while the queue pair may live on: until the next progress, or for seconds if its
 * send queue is full. UCX takes an endpoint out of its tree of objects only after it has put all of its queue pairs
 * into the error state, so we enter the endpoint there and watch for that.
 * UCX: 1.13 to 1.22.
 * Test: delayed_writes in tests/rdma. */
bool quirks_guard_start(endpoint_t *base, device_op_t *op)
{
    ucx_endpoint_t *endpoint = ucx_endpoint(base);

    if (endpoint->state != UCX_ENDPOINT_OPEN || ucx_device(base->device)->guards.arrived_by != endpoint->ep ||
        endpoint->guard.record || !has_own_queue_pair(endpoint))
        return false;

    ucx_guard_t *guard = malloc(sizeof *guard);
    ucs_vfs_path_info_t info;
    if (!guard)
        return false;
    snprintf(guard->path, sizeof guard->path, "/comm-%p", (void *)guard);
    if (ucs_vfs_obj_add_dir(NULL, endpoint->ep, "%s", guard->path + 1) != UCS_OK ||
        ucs_vfs_path_get_info(guard->path, &info) != UCS_OK) {
        free(guard);
        return false;
    }
    guard->op = op;
    endpoint->guard.record = guard;
    return true;
}

void quirks_guard_close(ucx_endpoint_t *endpoint)
{
    if (endpoint->guard.record)
        list_append(&ucx_device(endpoint->base.device)->guards.closing, &endpoint->guard.record->link);
}

unsigned quirks_guard_report(ucx_device_t *device)
{
    unsigned ended = 0;

    LIST_EACH (node, &device->guards.closing) {
        ucx_guard_t *guard = CONTAINER_OF(node, ucx_guard_t, link);
        ucs_vfs_path_info_t info;

        if (device->ucx.worker && ucs_vfs_path_get_info(guard->path, &info) != UCS_ERR_NO_ELEM)
            continue;
        list_remove(node);
        guard->op->done(guard->op, COMM_OK);
        free(guard);
        ended++;
    }
    return ended;
}
