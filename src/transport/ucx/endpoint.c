/* Endpoints and the operations on them. UCX's callbacks only record results; ucx_device_report runs the caller's. */
#include <errno.h>
#include <stdlib.h>

#include "transport/os/net_socket.h"
#include "transport/ucx/device.h"

void ucx_operation_finish(ucx_operation_t *operation, comm_status_t status)
{
    operation->status = status;
    list_remove(&operation->link);
    list_append(&ucx_device(operation->endpoint->base.device)->finished, &operation->link);
}

void ucx_endpoint_fail(ucx_endpoint_t *endpoint)
{
    ucx_device_t *device = ucx_device(endpoint->base.device);

    if (endpoint->state != UCX_ENDPOINT_OPEN)
        return;
    endpoint->state = UCX_ENDPOINT_FAILED;
    quirks_tcp_drop_backlog(endpoint, COMM_ERR_UNREACHABLE);
    quirks_tcp_probe_start(endpoint);
    list_append(&device->failing, &endpoint->failing);
    device->maybe_busy = true;
}

static void endpoint_end_failing(ucx_endpoint_t *endpoint)
{
    quirks_tcp_probe_end(endpoint);
    list_remove(&endpoint->failing);
}

static void on_endpoint_error(void *endpoint, ucp_ep_h ep, ucs_status_t status)
{
    (void)ep, (void)status;
    ucx_endpoint_fail(endpoint);
}

comm_status_t ucx_connect(device_t *base, const void *address, size_t length, void *owner, endpoint_t **result)
{
    ucx_device_t *device = ucx_device(base);
    ucx_address_t peer;

    if (!ucx_address_read(address, length, &peer))
        return error_set(COMM_ERR_INVALID, "a peer's address for %s is malformed", base->name);

    ucx_endpoint_t *endpoint = calloc(1, sizeof *endpoint);
    if (!endpoint)
        return error_set(COMM_ERR_NO_MEMORY, "no memory for an endpoint on %s", base->name);
    endpoint->base = (endpoint_t){.device = base, .owner = owner};
    endpoint->peer = peer;
    endpoint->socket.fd = endpoint->tcp.probe = -1;
    list_init(&endpoint->keys);
    list_init(&endpoint->tcp.backlog);
    list_init(&endpoint->tcp.backlogged);
    list_init(&endpoint->failing);

    const ucp_ep_params_t params = {.field_mask = UCP_EP_PARAM_FIELD_REMOTE_ADDRESS |
                                                  UCP_EP_PARAM_FIELD_ERR_HANDLING_MODE | UCP_EP_PARAM_FIELD_ERR_HANDLER,
                                    .address = (const void *)((const char *)address + sizeof peer),
                                    .err_mode = UCP_ERR_HANDLING_MODE_PEER,
                                    .err_handler = {on_endpoint_error, endpoint}};
    const log_t *outer = ucx_log_divert(&device->log);
    if (!base->rdma)
        quirks_tcp_catch_up(device);
    const int next = base->rdma ? -1 : net_descriptor_next(base->fd);
    const ucs_status_t created = ucp_ep_create(device->ucx.worker, &params, &endpoint->ep);
    ucx_log = outer;
    device->maybe_busy = true;
    if (created == UCS_OK) {
        quirks_sockets_note(endpoint, next);
    } else {
        const comm_status_t status = ucx_error(created, base->name, "connecting");

        if (status != COMM_ERR_UNREACHABLE && status != COMM_ERR_IO) {
            endpoint_end_failing(endpoint);
            free(endpoint);
            return status;
        }
        endpoint->ep = NULL;
        ucx_endpoint_fail(endpoint);
    }
    *result = &endpoint->base;
    return COMM_OK;
}

static void endpoint_drop_keys(ucx_endpoint_t *endpoint)
{
    LIST_EACH (node, &endpoint->keys)
        ucx_key_release(&endpoint->base, CONTAINER_OF(node, remote_key_t, link));
}

void ucx_close(endpoint_t *base)
{
    ucx_endpoint_t *endpoint = ucx_endpoint(base);
    ucx_device_t *device = ucx_device(base->device);

    endpoint->state = UCX_ENDPOINT_CLOSED;
    quirks_tcp_drop_backlog(endpoint, COMM_ERR_CANCELED);
    endpoint_end_failing(endpoint);
    quirks_sockets_forget(endpoint);
    if (endpoint->flush)
        ucp_request_free(endpoint->flush);
    if (!endpoint->operations)
        endpoint_drop_keys(endpoint);
    if (endpoint->ep) {
        const log_t *outer = ucx_log_divert(&device->log);
        const ucp_request_param_t force = {.op_attr_mask = UCP_OP_ATTR_FIELD_FLAGS, .flags = UCP_EP_CLOSE_FLAG_FORCE};
        void *request = ucp_ep_close_nbx(endpoint->ep, &force);

        if (UCS_PTR_IS_PTR(request))
            ucp_request_free(request);
        ucx_log = outer;
    }
    quirks_guard_close(endpoint);
    device->maybe_busy = true;
    if (!endpoint->operations)
        free(endpoint);
}

/* On RDMA a flush ends when the peer's card has acknowledged everything, which takes nothing of its processor. */
bool ucx_stalled(endpoint_t *base)
{
    ucx_endpoint_t *endpoint = ucx_endpoint(base);
    ucx_device_t *device = ucx_device(base->device);

    if (endpoint->state != UCX_ENDPOINT_OPEN)
        return true;
    if (!device->base.rdma)
        return quirks_sockets_stalled(endpoint);
    if (endpoint->flush && ucp_request_check_status(endpoint->flush) == UCS_INPROGRESS)
        return true;
    if (endpoint->flush)
        ucp_request_free(endpoint->flush);

    const log_t *outer = ucx_log_divert(&device->log);
    void *request = ucp_ep_flush_nbx(endpoint->ep, &(ucp_request_param_t){0});
    ucx_log = outer;
    endpoint->flush = UCS_PTR_IS_PTR(request) ? request : NULL;
    device->maybe_busy = true;
    return false;
}

static void on_request_done(void *request, ucs_status_t status, void *arg)
{
    ucx_operation_t *operation = arg;

    ucp_request_free(request);
    if (operation->status == COMM_OK)
        operation->status = ucx_status(status);
    if (--operation->requests == 0)
        ucx_operation_finish(operation, operation->status);
}

comm_status_t ucx_operation_new(ucx_endpoint_t *endpoint, device_op_t *op, ucx_operation_t **result)
{
    ucx_device_t *device = ucx_device(endpoint->base.device);

    if (UNLIKELY(endpoint->state != UCX_ENDPOINT_OPEN))
        return error_set(COMM_ERR_UNREACHABLE, "the connection on %s is broken", device->base.name);

    ucx_operation_t *operation = pool_get(&device->operations);
    if (UNLIKELY(!operation))
        return error_set(COMM_ERR_NO_MEMORY, "no memory for an operation on %s", device->base.name);
    *operation = (ucx_operation_t){.op = op, .endpoint = endpoint};
    list_init(&operation->link);
    *result = operation;
    return COMM_OK;
}

/* An operation while it is being handed to UCX. */
typedef struct {
    ucx_operation_t *operation;
    ucp_request_param_t param;
    const log_t *outer_log;
} call_t;

static ALWAYS_INLINE comm_status_t call_begin(call_t *call, ucx_endpoint_t *endpoint, device_op_t *op)
{
    const comm_status_t status = ucx_operation_new(endpoint, op, &call->operation);

    if (UNLIKELY(status != COMM_OK))
        return status;
    call->param = (ucp_request_param_t){.op_attr_mask = UCP_OP_ATTR_FIELD_CALLBACK | UCP_OP_ATTR_FIELD_USER_DATA,
                                        .cb.send = on_request_done,
                                        .user_data = call->operation};
    /* The call holds a count of its own, since one request may end while the next is being posted. */
    call->operation->requests = 1;
    call->outer_log = ucx_log_divert(&ucx_device(endpoint->base.device)->log);
    return COMM_OK;
}

/* Takes what UCX returned; false for an error. */
static ALWAYS_INLINE bool call_add(const call_t *call, ucs_status_ptr_t request)
{
    ucx_operation_t *operation = call->operation;

    if (UNLIKELY(UCS_PTR_IS_ERR(request))) {
        operation->status = ucx_error(UCS_PTR_STATUS(request), operation->endpoint->base.device->name, "sending");
        ucx_endpoint_fail(operation->endpoint);
        return false;
    }
    operation->requests += request != NULL;
    return true;
}

static ALWAYS_INLINE comm_status_t call_end(const call_t *call)
{
    ucx_operation_t *operation = call->operation;
    ucx_endpoint_t *endpoint = operation->endpoint;
    ucx_device_t *device = ucx_device(endpoint->base.device);
    const comm_status_t status = operation->status;

    ucx_log = call->outer_log;
    if (--operation->requests) {
        list_append(&device->pending, &operation->link);
        endpoint->operations++;
        device->maybe_busy = true;
        return COMM_PENDING;
    }
    pool_put(&device->operations, operation);
    return UNLIKELY(endpoint->state != UCX_ENDPOINT_OPEN) && status == COMM_OK
               ? error_set(COMM_ERR_UNREACHABLE, "the connection on %s broke", device->base.name)
               : status;
}

comm_status_t ucx_send(endpoint_t *base, const void *header, size_t header_length, const void *data, size_t length,
                       device_op_t *op)
{
    ucx_endpoint_t *endpoint = ucx_endpoint(base);
    call_t call;

    if (ucx_device(base->device)->ucx.short_only)
        return quirks_tcp_send(endpoint, header, header_length, data, length, op);

    const comm_status_t status = call_begin(&call, endpoint, op);
    if (UNLIKELY(status != COMM_OK))
        return status;
    call.param.op_attr_mask |= UCP_OP_ATTR_FIELD_FLAGS;
    call.param.flags = UCP_AM_SEND_FLAG_EAGER | (base->device->rdma && !length ? quirks_guard_send_flags(endpoint) : 0);
    call.operation->header = header;
    call.operation->header_length = header_length;
    call.operation->data = data;
    call.operation->length = length;
    call_add(&call, base->device->rdma ? quirks_rdma_send(call.operation, &call.param)
                                       : ucp_am_send_nbx(endpoint->ep, UCX_MESSAGE_ID, header, header_length, data,
                                                         length, &call.param));
    return call_end(&call);
}

/* UCX 1.13 ignores the handle, and finds the same registration in its cache. */
static ucp_request_param_t with_handle(ucp_request_param_t param, const memory_handle_t *local)
{
    if (local) {
        param.op_attr_mask |= UCP_OP_ATTR_FIELD_MEMH;
        param.memh = local->memh;
    }
    return param;
}

comm_status_t ucx_put(endpoint_t *base, const void *from, size_t length, memory_handle_t *local, uint64_t to,
                      remote_key_t *remote, device_op_t *op)
{
    ucx_endpoint_t *endpoint = ucx_endpoint(base);
    call_t call;
    const comm_status_t status = call_begin(&call, endpoint, op);

    if (status != COMM_OK)
        return status;
    const ucp_request_param_t param = with_handle(call.param, local);
    /* A put's completion only means that its source may be reused, and a flush that the peer's card has the data. The
     * card answers a read once that is in memory. */
    if (call_add(&call, ucp_put_nbx(endpoint->ep, from, length, to, remote->rkey, &param)) && length &&
        call_add(&call,
                 ucp_get_nbx(endpoint->ep, &call.operation->read_back, 1, to + length - 1, remote->rkey, &call.param)))
        call_add(&call, ucp_ep_flush_nbx(endpoint->ep, &call.param));
    return call_end(&call);
}

comm_status_t ucx_get(endpoint_t *base, void *to, size_t length, memory_handle_t *local, uint64_t from,
                      remote_key_t *remote, device_op_t *op)
{
    ucx_endpoint_t *endpoint = ucx_endpoint(base);
    call_t call;
    const comm_status_t status = call_begin(&call, endpoint, op);

    if (status != COMM_OK)
        return status;
    const ucp_request_param_t param = with_handle(call.param, local);
    call_add(&call, ucp_get_nbx(endpoint->ep, to, length, from, remote->rkey, &param));
    return call_end(&call);
}

static void operation_report(ucx_device_t *device, ucx_operation_t *operation)
{
    ucx_endpoint_t *endpoint = operation->endpoint;
    device_op_t *op = operation->op;
    comm_status_t status = operation->status;

    /* Success is not trusted once the endpoint is down, since UCX may then have dropped the data. */
    if (status == COMM_OK && endpoint->state != UCX_ENDPOINT_OPEN)
        status = endpoint->state == UCX_ENDPOINT_CLOSED ? COMM_ERR_CANCELED : COMM_ERR_UNREACHABLE;
    if (status != COMM_OK)
        ucx_endpoint_fail(endpoint); /* NOLINT(clang-analyzer-unix.Malloc): each operation holds its endpoint */
    list_remove(&operation->link);
    pool_put(&device->operations, operation);
    if (--endpoint->operations == 0 && endpoint->state == UCX_ENDPOINT_CLOSED) {
        endpoint_drop_keys(endpoint);
        free(endpoint);
    }
    op->done(op, status);
}

unsigned ucx_device_report(ucx_device_t *device)
{
    unsigned events = 0;

    for (; !list_empty(&device->finished); events++)
        operation_report(device, CONTAINER_OF(device->finished.next, ucx_operation_t, link));
    LIST_EACH (node, &device->failing) {
        ucx_endpoint_t *endpoint = CONTAINER_OF(node, ucx_endpoint_t, failing);
        const int answer = quirks_tcp_probe_result(endpoint);

        if (answer == EINPROGRESS)
            continue;
        endpoint_end_failing(endpoint);
        device->base.events->failed(device->base.arg, &endpoint->base, answer == ECONNREFUSED);
        events++;
    }
    return events;
}
