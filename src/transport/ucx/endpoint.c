/* Lanes on UCP endpoints, and the operations on them. UCX's callbacks only take notes, for ucx_lanes_report. */
#include <errno.h>
#include <stdlib.h>
#include <sys/epoll.h>
#include <unistd.h>

#include "transport/ucx/device.h"

static void operation_finish(ucx_operation_t *operation, comm_status_t status)
{
    operation->status = status;
    list_remove(&operation->link);
    list_append(&ucx_device(operation->lane->base.device)->finished, &operation->link);
}

static void lane_stop(ucx_lane_t *lane, comm_status_t status)
{
    lane->broken = true;
    LIST_EACH (node, &lane->backlog)
        operation_finish(CONTAINER_OF(node, ucx_operation_t, link), status);
    list_remove(&lane->waiting);
}

/* UCX reports a refusal, a reset and a time-out alike, so we knock at the peer's port ourselves. */
static COLD void lane_break(ucx_lane_t *lane)
{
    ucx_device_t *device = ucx_device(lane->base.device);
    struct epoll_event event = {.events = EPOLLOUT};

    if (lane->broken)
        return;
    lane_stop(lane, COMM_ERR_UNREACHABLE);
    lane->probe = lane->peer.net.port ? net_probe_start(&lane->peer.net) : -ENOTSUP;
    if (lane->probe >= 0 && epoll_ctl(device->base.fd, EPOLL_CTL_ADD, lane->probe, &event)) {
        close(lane->probe);
        lane->probe = -ENOMEM;
    }
    list_append(&device->failing, &lane->failing);
    device->stirred = true;
}

static void lane_end_probe(ucx_lane_t *lane)
{
    if (!list_empty(&lane->failing) && lane->probe >= 0) {
        epoll_ctl(lane->base.device->fd, EPOLL_CTL_DEL, lane->probe, NULL);
        close(lane->probe);
    }
    list_remove(&lane->failing);
}

static void on_endpoint_error(void *lane, ucp_ep_h ep, ucs_status_t status)
{
    (void)ep, (void)status;
    lane_break(lane);
}

comm_status_t ucx_connect(device_t *base, const void *address, size_t length, void *owner, endpoint_t **result)
{
    ucx_device_t *device = ucx_device(base);
    ucx_address_t peer;

    if (!ucx_address_read(address, length, &peer))
        return error_set(COMM_ERR_INVALID, "a peer's address for %s is malformed", base->name);

    ucx_lane_t *lane = calloc(1, sizeof *lane);
    if (!lane)
        return error_set(COMM_ERR_NO_MEMORY, "no memory for a lane on %s", base->name);
    lane->base = (endpoint_t){.device = base, .owner = owner};
    lane->peer = peer;
    lane->socket = -1;
    list_init(&lane->keys);
    list_init(&lane->backlog);
    list_init(&lane->waiting);
    list_init(&lane->failing);

    const ucp_ep_params_t params = {.field_mask = UCP_EP_PARAM_FIELD_REMOTE_ADDRESS |
                                                  UCP_EP_PARAM_FIELD_ERR_HANDLING_MODE | UCP_EP_PARAM_FIELD_ERR_HANDLER,
                                    .address = (const void *)((const char *)address + sizeof peer),
                                    .err_mode = UCP_ERR_HANDLING_MODE_PEER,
                                    .err_handler = {on_endpoint_error, lane}};
    const log_t *outer = ucx_divert_log(&device->log);
    /* A new TCP endpoint takes over a connection from its peer. UCX aborts if that one turns out to have been reset. */
    if (!base->rdma)
        ucx_catch_up(device);
    const int next = base->rdma ? -1 : net_descriptor_next(base->fd);
    const ucs_status_t created = ucp_ep_create(device->ucx.worker, &params, &lane->ep);
    ucx_log = outer;
    device->stirred = true;
    if (created == UCS_OK) {
        ucx_sockets_note(lane, next);
    } else {
        const comm_status_t status = ucx_error(created, base->name, "connecting");

        if (status != COMM_ERR_UNREACHABLE && status != COMM_ERR_IO) {
            lane_end_probe(lane);
            free(lane);
            return status;
        }
        lane->ep = NULL;
        lane_break(lane);
    }
    *result = &lane->base;
    return COMM_OK;
}

static void lane_drop_keys(ucx_lane_t *lane)
{
    LIST_EACH (node, &lane->keys)
        ucx_key_release(&lane->base, CONTAINER_OF(node, remote_key_t, link));
}

void ucx_close(endpoint_t *base)
{
    ucx_lane_t *lane = ucx_lane(base);
    ucx_device_t *device = ucx_device(base->device);

    lane->closed = true;
    lane_stop(lane, COMM_ERR_CANCELED);
    lane_end_probe(lane);
    ucx_sockets_forget(lane);
    if (!lane->operations)
        lane_drop_keys(lane);
    if (lane->ep) {
        const log_t *outer = ucx_divert_log(&device->log);

        ucx_endpoint_close(lane->ep);
        ucx_log = outer;
    }
    device->stirred = true;
    if (!lane->operations)
        free(lane);
}

static void on_request_done(void *request, ucs_status_t status, void *arg)
{
    ucx_operation_t *operation = arg;

    ucp_request_free(request);
    if (operation->status == COMM_OK)
        operation->status = ucx_status(status);
    if (--operation->requests == 0)
        operation_finish(operation, operation->status);
}

/* An operation while it is being handed to UCX. */
typedef struct {
    ucx_operation_t *operation;
    ucp_request_param_t param;
    const log_t *outer_log;
} call_t;

static ALWAYS_INLINE comm_status_t call_begin(call_t *call, ucx_lane_t *lane, device_op_t *op)
{
    ucx_device_t *device = ucx_device(lane->base.device);

    if (UNLIKELY(lane->broken))
        return error_set(COMM_ERR_UNREACHABLE, "the lane on %s is broken", device->base.name);
    call->operation = pool_get(&device->operations);
    if (UNLIKELY(!call->operation))
        return error_set(COMM_ERR_NO_MEMORY, "no memory for an operation on %s", device->base.name);
    *call->operation = (ucx_operation_t){.op = op, .lane = lane};
    list_init(&call->operation->link);
    call->param = (ucp_request_param_t){.op_attr_mask = UCP_OP_ATTR_FIELD_CALLBACK | UCP_OP_ATTR_FIELD_USER_DATA,
                                        .cb.send = on_request_done,
                                        .user_data = call->operation};
    /* The call holds a count of its own, since one request may end while the next is being posted. */
    call->operation->requests = 1;
    call->outer_log = ucx_divert_log(&device->log);
    return COMM_OK;
}

/* Takes what UCX returned; false for an error. */
static ALWAYS_INLINE bool call_add(const call_t *call, ucs_status_ptr_t request)
{
    ucx_operation_t *operation = call->operation;

    if (UNLIKELY(UCS_PTR_IS_ERR(request))) {
        operation->status = ucx_error(UCS_PTR_STATUS(request), operation->lane->base.device->name, "sending");
        lane_break(operation->lane);
        return false;
    }
    operation->requests += request != NULL;
    return true;
}

static ALWAYS_INLINE comm_status_t call_end(const call_t *call)
{
    ucx_operation_t *operation = call->operation;
    ucx_lane_t *lane = operation->lane;
    ucx_device_t *device = ucx_device(lane->base.device);
    const comm_status_t status = operation->status;

    ucx_log = call->outer_log;
    if (--operation->requests) {
        list_append(&device->pending, &operation->link);
        lane->operations++;
        device->stirred = true;
        return COMM_PENDING;
    }
    pool_put(&device->operations, operation);
    return UNLIKELY(lane->broken) && status == COMM_OK
               ? error_set(COMM_ERR_UNREACHABLE, "the lane on %s broke", device->base.name)
               : status;
}

/* Sends the packet whole, or leaves it alone and returns UCS_ERR_NO_RESOURCE. */
static ALWAYS_INLINE ucs_status_ptr_t send_short(const ucx_operation_t *packet)
{
    static const ucp_request_param_t at_once = {.op_attr_mask = UCP_OP_ATTR_FLAG_FORCE_IMM_CMPL};

    return ucp_am_send_nbx(packet->lane->ep, UCX_MESSAGE_ID, packet->header, packet->header_length, packet->data,
                           packet->length, &at_once);
}

static void lane_resume(ucx_lane_t *lane)
{
    while (!list_empty(&lane->backlog)) {
        ucx_operation_t *packet = CONTAINER_OF(lane->backlog.next, ucx_operation_t, link);
        ucs_status_ptr_t result = send_short(packet);
        const ucs_status_t status = UCS_PTR_STATUS(result);

        if (status == UCS_ERR_NO_RESOURCE)
            return;
        if (status == UCS_OK)
            operation_finish(packet, COMM_OK);
        else
            lane_break(lane);
    }
    list_remove(&lane->waiting);
}

void ucx_lanes_resume(ucx_device_t *device)
{
    LIST_EACH (node, &device->waiting)
        lane_resume(CONTAINER_OF(node, ucx_lane_t, waiting));
}

static comm_status_t call_defer(const call_t *call)
{
    ucx_lane_t *lane = call->operation->lane;

    ucx_log = call->outer_log;
    if (list_empty(&lane->backlog))
        list_append(&ucx_device(lane->base.device)->waiting, &lane->waiting);
    list_append(&lane->backlog, &call->operation->link);
    lane->operations++;
    return COMM_PENDING;
}

/* A send that UCX has to queue starts its wireup exchange, and older versions abort if an endpoint fails with the
 * answer still unsent. So with those we queue TCP packets ourselves. */
comm_status_t ucx_send(endpoint_t *base, const void *header, size_t header_length, const void *data, size_t length,
                       device_op_t *op)
{
    ucx_lane_t *lane = ucx_lane(base);
    call_t call;
    const comm_status_t status = call_begin(&call, lane, op);

    if (UNLIKELY(status != COMM_OK))
        return status;
    if (ucx_device(base->device)->ucx.short_only) {
        ucx_operation_t *packet = call.operation;

        packet->header = header;
        packet->header_length = header_length;
        packet->data = data;
        packet->length = length;
        if (!list_empty(&lane->backlog))
            return call_defer(&call);

        ucs_status_ptr_t result = send_short(packet);
        if (UCS_PTR_STATUS(result) == UCS_ERR_NO_RESOURCE && !lane->broken)
            return call_defer(&call);
        call_add(&call, result);
        return call_end(&call);
    }
    call.param.op_attr_mask |= UCP_OP_ATTR_FIELD_FLAGS;
    call.param.flags = UCP_AM_SEND_FLAG_EAGER;
    call_add(&call, ucp_am_send_nbx(lane->ep, UCX_MESSAGE_ID, header, header_length, data, length, &call.param));
    return call_end(&call);
}

comm_status_t ucx_put(endpoint_t *base, const void *from, size_t length, uint64_t to, remote_key_t *remote,
                      device_op_t *op)
{
    ucx_lane_t *lane = ucx_lane(base);
    call_t call;
    const comm_status_t status = call_begin(&call, lane, op);

    if (status != COMM_OK)
        return status;
    /* The put's own completion only frees the source. */
    if (call_add(&call, ucp_put_nbx(lane->ep, from, length, to, remote->rkey, &call.param)))
        call_add(&call, ucp_ep_flush_nbx(lane->ep, &call.param));
    return call_end(&call);
}

comm_status_t ucx_get(endpoint_t *base, void *to, size_t length, uint64_t from, remote_key_t *remote, device_op_t *op)
{
    ucx_lane_t *lane = ucx_lane(base);
    call_t call;
    const comm_status_t status = call_begin(&call, lane, op);

    if (status != COMM_OK)
        return status;
    call_add(&call, ucp_get_nbx(lane->ep, to, length, from, remote->rkey, &call.param));
    return call_end(&call);
}

static void operation_report(ucx_device_t *device, ucx_operation_t *operation)
{
    ucx_lane_t *lane = operation->lane;
    device_op_t *op = operation->op;
    comm_status_t status = operation->status;

    /* When UCX purges an endpoint it counts unacknowledged puts as done, and lets their flush succeed. */
    if (status == COMM_OK && lane->broken)
        status = lane->closed ? COMM_ERR_CANCELED : COMM_ERR_UNREACHABLE;
    if (status != COMM_OK)
        lane_break(lane); /* NOLINT(clang-analyzer-unix.Malloc): each operation holds its lane */
    list_remove(&operation->link);
    pool_put(&device->operations, operation);
    if (--lane->operations == 0 && lane->closed) {
        lane_drop_keys(lane);
        free(lane);
    }
    op->done(op, status);
}

unsigned ucx_lanes_report(ucx_device_t *device)
{
    unsigned events = 0;

    for (; !list_empty(&device->finished); events++)
        operation_report(device, CONTAINER_OF(device->finished.next, ucx_operation_t, link));
    LIST_EACH (node, &device->failing) {
        ucx_lane_t *lane = CONTAINER_OF(node, ucx_lane_t, failing);
        const int answer = lane->probe < 0 ? -lane->probe : net_probe_result(lane->probe);

        if (answer == EINPROGRESS)
            continue;
        lane_end_probe(lane);
        device->base.events->failed(device->base.arg, &lane->base, answer == ECONNREFUSED);
        events++;
    }
    return events;
}
