/* Workarounds for the ways in which UCX's TCP endpoints connect, queue and fail. */
#include <errno.h>
#include <stdlib.h>
#include <sys/epoll.h>
#include <unistd.h>

#include "transport/ucx/device.h"

typedef struct {
    list_t link;
    size_t header_length, length;
    char bytes[];
} held_packet_t;

/* A new endpoint takes over a connection that its peer has made, and UCX aborts if that one turns out to have been
 * reset. So UCX first works off its events. Our own events may not run inside `connect`, and packets are held.
 * UCX: 1.13; not seen in 1.22.
 * Test: device/connects_to_a_peer_that_has_dialled_and_hung_up. */
void quirks_tcp_catch_up(ucx_device_t *device)
{
    device->tcp.holding = true;
    for (int round = 0; round < UCX_DRAIN_ROUNDS && ucp_worker_progress(device->ucx.worker); round++)
        continue;
    device->tcp.holding = false;
}

/* Without memory the packet is lost, and the gap costs its lane a new connection. */
void quirks_tcp_hold(ucx_device_t *device, const void *header, size_t header_length, const void *data, size_t length)
{
    held_packet_t *held = malloc(sizeof *held + header_length + length);

    if (!held)
        return;
    *held = (held_packet_t){.header_length = header_length, .length = length};
    if (header_length)
        memcpy(held->bytes, header, header_length);
    if (length)
        memcpy(held->bytes + header_length, data, length);
    list_append(&device->tcp.held, &held->link);
}

unsigned quirks_tcp_release_held(ucx_device_t *device)
{
    device_t *base = &device->base;
    unsigned count = 0;

    LIST_EACH (node, &device->tcp.held) {
        held_packet_t *held = CONTAINER_OF(node, held_packet_t, link);

        if (base->events)
            base->events->receive(base->arg, base, held->bytes, held->header_length, held->bytes + held->header_length,
                                  held->length);
        free(held);
        count++;
    }
    list_init(&device->tcp.held);
    return count;
}

/* Sends the packet whole, or leaves it alone and returns UCS_ERR_NO_RESOURCE. */
static ucs_status_t send_now(const ucx_endpoint_t *endpoint, const void *header, size_t header_length, const void *data,
                             size_t length)
{
    static const ucp_request_param_t at_once = {.op_attr_mask = UCP_OP_ATTR_FLAG_FORCE_IMM_CMPL};
    ucs_status_ptr_t result =
        ucp_am_send_nbx(endpoint->ep, UCX_MESSAGE_ID, header, header_length, data, length, &at_once);

    return UCS_PTR_STATUS(result);
}

/* A send that UCX has to queue starts its wireup exchange, and UCX aborts if an endpoint fails with the answer to that
 * still unsent. So we queue packets ourselves.
 * UCX: 1.13; used before 1.16.
 * Test: device/a_peer_may_go_at_any_moment. */
comm_status_t quirks_tcp_send(ucx_endpoint_t *endpoint, const void *header, size_t header_length, const void *data,
                              size_t length, device_op_t *op)
{
    ucx_device_t *device = ucx_device(endpoint->base.device);
    ucx_operation_t *packet;

    if (LIKELY(list_empty(&endpoint->tcp.backlog) && endpoint->state == UCX_ENDPOINT_OPEN)) {
        const log_t *outer = ucx_log_divert(&device->log);
        const ucs_status_t sent = send_now(endpoint, header, header_length, data, length);

        ucx_log = outer;
        if (LIKELY(sent == UCS_OK && endpoint->state == UCX_ENDPOINT_OPEN))
            return COMM_OK;
        if (sent != UCS_OK && sent != UCS_ERR_NO_RESOURCE) {
            const comm_status_t status = ucx_error(sent, device->base.name, "sending");

            ucx_endpoint_fail(endpoint);
            return status;
        }
    }

    const comm_status_t status = ucx_operation_new(endpoint, op, &packet);
    if (status != COMM_OK)
        return status;
    packet->header = header;
    packet->header_length = header_length;
    packet->data = data;
    packet->length = length;
    if (list_empty(&endpoint->tcp.backlog))
        list_append(&device->tcp.backlogged, &endpoint->tcp.backlogged);
    list_append(&endpoint->tcp.backlog, &packet->link);
    endpoint->operations++;
    return COMM_PENDING;
}

static void send_backlog(ucx_endpoint_t *endpoint)
{
    while (!list_empty(&endpoint->tcp.backlog)) {
        ucx_operation_t *packet = CONTAINER_OF(endpoint->tcp.backlog.next, ucx_operation_t, link);
        const ucs_status_t status =
            send_now(endpoint, packet->header, packet->header_length, packet->data, packet->length);

        if (status == UCS_ERR_NO_RESOURCE)
            return;
        if (status == UCS_OK)
            ucx_operation_finish(packet, COMM_OK);
        else
            ucx_endpoint_fail(endpoint);
    }
    list_remove(&endpoint->tcp.backlogged);
}

void quirks_tcp_send_backlogs(ucx_device_t *device)
{
    LIST_EACH (node, &device->tcp.backlogged)
        send_backlog(CONTAINER_OF(node, ucx_endpoint_t, tcp.backlogged));
}

void quirks_tcp_drop_backlog(ucx_endpoint_t *endpoint, comm_status_t status)
{
    LIST_EACH (node, &endpoint->tcp.backlog)
        ucx_operation_finish(CONTAINER_OF(node, ucx_operation_t, link), status);
    list_remove(&endpoint->tcp.backlogged);
}

/* UCX reports a refusal, a reset and a time-out alike, and only a refusal shows that the peer is gone. So we connect to
 * the peer's port ourselves.
 * UCX: 1.13 to 1.22.
 * Test: quirks/a_broken_connection_to_a_live_peer_is_no_refusal, and expect_death beside it. */
void quirks_tcp_probe_start(ucx_endpoint_t *endpoint)
{
    struct epoll_event event = {.events = EPOLLOUT};
    int probe = endpoint->peer.net.port ? net_probe_start(&endpoint->peer.net) : -ENOTSUP;

    if (probe >= 0 && epoll_ctl(endpoint->base.device->fd, EPOLL_CTL_ADD, probe, &event)) {
        close(probe);
        probe = -ENOMEM;
    }
    endpoint->tcp.probe = probe;
}

int quirks_tcp_probe_result(const ucx_endpoint_t *endpoint)
{
    return endpoint->tcp.probe < 0 ? -endpoint->tcp.probe : net_probe_result(endpoint->tcp.probe);
}

void quirks_tcp_probe_end(ucx_endpoint_t *endpoint)
{
    if (endpoint->tcp.probe < 0)
        return;
    epoll_ctl(endpoint->base.device->fd, EPOLL_CTL_DEL, endpoint->tcp.probe, NULL);
    close(endpoint->tcp.probe);
    endpoint->tcp.probe = -ENOTSUP;
}
