/* Lanes on UCP endpoints, and the operations on them. UCX's callbacks only take notes, for ucx_lanes_report. */
#include <errno.h>
#include <stdlib.h>
#include <sys/epoll.h>
#include <unistd.h>

#include "transport/ucp_device.h"

typedef struct ucx_lane {
    lane_t base;
    ucp_ep_h ep; /* NULL if UCX could not make one */
    ucx_address_t peer;
    bool broken, closed;
    size_t operations; /* a closed lane lasts until they have ended */
    list_t keys;
    list_t failing;
    int probe; /* as from net_probe_start, while the lane is failing */
} ucx_lane_t;

struct remote_key {
    list_t link;
    ucp_rkey_h rkey;
};

static ucx_lane_t *lane_of(lane_t *base)
{
    return CONTAINER_OF(base, ucx_lane_t, base);
}

/* UCX reports a refusal, a reset and a time-out alike, so we knock at the peer's port ourselves. */
static COLD void lane_break(ucx_lane_t *lane)
{
    ucx_device_t *device = ucx_device(lane->base.device);
    struct epoll_event event = {.events = EPOLLOUT};

    if (lane->broken)
        return;
    lane->broken = true;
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

comm_status_t ucx_connect(device_t *base, const void *address, size_t length, void *owner, lane_t **result)
{
    ucx_device_t *device = ucx_device(base);
    ucx_address_t peer;

    if (!ucx_address_read(address, length, &peer))
        return error_set(COMM_ERR_INVALID, "a peer's address for %s is malformed", base->name);

    ucx_lane_t *lane = calloc(1, sizeof *lane);
    if (!lane)
        return error_set(COMM_ERR_NO_MEMORY, "no memory for a lane on %s", base->name);
    lane->base = (lane_t){.device = base, .owner = owner};
    lane->peer = peer;
    list_init(&lane->keys);
    list_init(&lane->failing);

    const ucp_ep_params_t params = {.field_mask = UCP_EP_PARAM_FIELD_REMOTE_ADDRESS |
                                                  UCP_EP_PARAM_FIELD_ERR_HANDLING_MODE | UCP_EP_PARAM_FIELD_ERR_HANDLER,
                                    .address = (const void *)((const char *)address + sizeof peer),
                                    .err_mode = UCP_ERR_HANDLING_MODE_PEER,
                                    .err_handler = {on_endpoint_error, lane}};
    const log_t *outer = ucx_divert_log(&device->log);
    const ucs_status_t created = ucp_ep_create(device->worker, &params, &lane->ep);
    ucx_log = outer;
    device->stirred = true;
    if (created == UCS_OK) {
        ucx_sockets_note(device, &peer.net);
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
        ucx_key_close(&lane->base, CONTAINER_OF(node, remote_key_t, link));
}

void ucx_close(lane_t *base)
{
    ucx_lane_t *lane = lane_of(base);
    ucx_device_t *device = ucx_device(base->device);
    const ucp_request_param_t force = {.op_attr_mask = UCP_OP_ATTR_FIELD_FLAGS, .flags = UCP_EP_CLOSE_FLAG_FORCE};

    lane->broken = lane->closed = true;
    lane_end_probe(lane);
    if (!lane->operations)
        lane_drop_keys(lane);
    if (lane->ep) {
        const log_t *outer = ucx_divert_log(&device->log);
        void *request = ucp_ep_close_nbx(lane->ep, &force);

        if (UCS_PTR_IS_PTR(request))
            ucp_request_free(request);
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
    if (--operation->requests == 0) {
        list_remove(&operation->link);
        list_append(&ucx_device(operation->lane->base.device)->finished, &operation->link);
    }
}

/* An operation while it is being handed to UCX. */
typedef struct {
    ucx_operation_t *operation;
    ucp_request_param_t param;
    const log_t *outer_log;
} call_t;

static ALWAYS_INLINE comm_status_t call_begin(call_t *call, ucx_lane_t *lane, lane_op_t *op)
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

comm_status_t ucx_send(lane_t *base, const void *header, size_t header_length, const void *data, size_t length,
                       lane_op_t *op)
{
    ucx_lane_t *lane = lane_of(base);
    call_t call;
    const comm_status_t status = call_begin(&call, lane, op);

    if (UNLIKELY(status != COMM_OK))
        return status;
    call.param.op_attr_mask |= UCP_OP_ATTR_FIELD_FLAGS;
    call.param.flags = UCP_AM_SEND_FLAG_EAGER;
    call_add(&call, ucp_am_send_nbx(lane->ep, UCX_PACKET_ID, header, header_length, data, length, &call.param));
    return call_end(&call);
}

comm_status_t ucx_put(lane_t *base, const void *from, size_t length, uint64_t to, remote_key_t *remote, lane_op_t *op)
{
    ucx_lane_t *lane = lane_of(base);
    call_t call;
    const comm_status_t status = call_begin(&call, lane, op);

    if (status != COMM_OK)
        return status;
    /* The put's own completion only frees the source. */
    if (call_add(&call, ucp_put_nbx(lane->ep, from, length, to, remote->rkey, &call.param)))
        call_add(&call, ucp_ep_flush_nbx(lane->ep, &call.param));
    return call_end(&call);
}

comm_status_t ucx_get(lane_t *base, void *to, size_t length, uint64_t from, remote_key_t *remote, lane_op_t *op)
{
    ucx_lane_t *lane = lane_of(base);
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
    lane_op_t *op = operation->op;
    comm_status_t status = operation->status;

    /* When UCX purges an endpoint it counts unacknowledged puts as done, and lets their flush succeed. */
    if (status == COMM_OK && lane->broken)
        status = lane->closed ? COMM_ERR_CANCELED : COMM_ERR_UNREACHABLE;
    if (status != COMM_OK)
        lane_break(lane);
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

/* A key is UCX's, behind a checksum that also ties it to the address of its device. */
comm_status_t ucx_enroll(device_t *base, void *buffer, size_t length, registration_t **registration, void *key,
                         size_t *key_length)
{
    const ucx_device_t *device = ucx_device(base);
    const ucp_mem_map_params_t params = {.field_mask = UCP_MEM_MAP_PARAM_FIELD_ADDRESS | UCP_MEM_MAP_PARAM_FIELD_LENGTH,
                                         .address = buffer,
                                         .length = length};
    ucp_mem_h memory;
    void *packed;
    size_t packed_length;
    ucs_status_t status = ucp_mem_map(device->context, &params, &memory);

    if (status != UCS_OK)
        return ucx_error(status, base->name, "registering memory");
    status = ucp_rkey_pack(device->context, memory, &packed, &packed_length);
    if (status == UCS_OK) {
        const uint64_t check = ucx_checksum(device->address.check, packed, packed_length);

        *key_length = sizeof check + packed_length;
        if (*key_length <= LANE_KEY_MAX)
            memcpy(mempcpy(key, &check, sizeof check), packed, packed_length);
        else
            status = UCS_ERR_EXCEEDS_LIMIT;
        ucp_rkey_buffer_release(packed);
    }
    if (status != UCS_OK) {
        ucp_mem_unmap(device->context, memory);
        return ucx_error(status, base->name, "packing a key");
    }
    *registration = (registration_t *)memory;
    return COMM_OK;
}

void ucx_withdraw(device_t *base, registration_t *registration)
{
    ucp_mem_unmap(ucx_device(base)->context, (ucp_mem_h)registration);
}

comm_status_t ucx_key_open(lane_t *base, const void *key, size_t length, remote_key_t **result)
{
    ucx_lane_t *lane = lane_of(base);
    const char *name = base->device->name;
    uint64_t check;

    if (lane->broken)
        return error_set(COMM_ERR_UNREACHABLE, "the lane on %s is broken", name);
    if (length <= sizeof check)
        return error_set(COMM_ERR_INVALID, "a peer's key for %s is too short", name);

    const char *packed = (const char *)key + sizeof check;
    memcpy(&check, key, sizeof check);
    if (check != ucx_checksum(lane->peer.check, packed, length - sizeof check))
        return error_set(COMM_ERR_INVALID, "a peer's key for %s is damaged, or from another device", name);

    remote_key_t *remote = malloc(sizeof *remote);
    const ucs_status_t status = remote ? ucp_ep_rkey_unpack(lane->ep, packed, &remote->rkey) : UCS_ERR_NO_MEMORY;
    if (status != UCS_OK) {
        free(remote);
        return ucx_error(status, name, "opening a key");
    }
    list_append(&lane->keys, &remote->link);
    *result = remote;
    return COMM_OK;
}

void ucx_key_close(lane_t *base, remote_key_t *remote)
{
    /* The worker takes its keys with it, should it be destroyed with an operation still pending. */
    if (ucx_device(base->device)->worker)
        ucp_rkey_destroy(remote->rkey);
    list_remove(&remote->link);
    free(remote);
}
