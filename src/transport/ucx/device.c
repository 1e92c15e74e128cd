/* Opening a UCP device, and its progress. */
#include "transport/ucx/device.h"

#include <errno.h>
#include <stdlib.h>
#include <sys/epoll.h>
#include <unistd.h>

#include "transport/ucx/card.h"

#define PACKET_MIN (8 * KIB)
#define PACKET_MAX (256 * KIB)

static ucs_status_t on_packet(void *arg, const void *header, size_t header_length, void *data, size_t length,
                              const ucp_am_recv_param_t *param)
{
    device_t *device = arg;

    if (UNLIKELY(!device->events || (param->recv_attr & UCP_AM_RECV_ATTR_FLAG_RNDV)))
        return UCS_OK;
    ucx_device(device)->guards.arrived_by = param->recv_attr & UCP_AM_RECV_ATTR_FIELD_REPLY_EP ? param->reply_ep : NULL;
    if (UNLIKELY(ucx_device(device)->tcp.holding))
        quirks_tcp_hold(ucx_device(device), header, header_length, data, length);
    else
        device->events->receive(device->arg, device, header, header_length, data, length);
    return UCS_OK;
}

/* UCX gives the size of its segments only as the longest header. It splits a packet that does not fit in one. */
static comm_status_t measure_packets(ucx_device_t *device)
{
    ucp_worker_attr_t attributes = {.field_mask = UCP_WORKER_ATTR_FIELD_MAX_AM_HEADER};

    if (ucp_worker_query(device->ucx.worker, &attributes) != UCS_OK || attributes.max_am_header < DEVICE_HEADER_MAX)
        return ucx_error(UCS_ERR_UNSUPPORTED, device->base.name, "starting UCX");
    const size_t room = attributes.max_am_header - DEVICE_HEADER_MAX;
    device->base.packet_max = MAX(PACKET_MIN, MIN(PACKET_MAX, room / KIB * KIB));
    device->ucx.short_only &= room >= PACKET_MIN;
    return COMM_OK;
}

static unsigned progress(device_t *base)
{
    ucx_device_t *device = ucx_device(base);
    const log_t *outer = ucx_log_divert(&device->log);
    unsigned events = UNLIKELY(!list_empty(&device->tcp.held)) ? quirks_tcp_release_held(device) : 0;

    events += ucp_worker_progress(device->ucx.worker);
    device->maybe_busy = events != 0;
    if (!list_empty(&device->tcp.backlogged))
        quirks_tcp_send_backlogs(device);
    ucx_log = outer;
    if (!list_empty(&device->finished) || !list_empty(&device->failing))
        events += ucx_device_report(device);
    if (device->card)
        events += ucx_card_progress(device->card);
    if (UNLIKELY(!list_empty(&device->guards.closing)))
        events += quirks_guard_report(device);
    if (events) {
        device->rdma.pause = 0;
        quirks_sockets_sweep(device);
    }
    return events;
}

static bool arm(device_t *base)
{
    ucx_device_t *device = ucx_device(base);

    if (device->maybe_busy || !list_empty(&device->finished))
        return false;
    if (device->card && !ucx_card_arm(device->card))
        return false;
    quirks_sockets_sweep(device);
    quirks_rdma_arm(device);
    return ucp_worker_arm(device->ucx.worker) == UCS_OK;
}

static void stop(device_t *base)
{
    ucx_device_t *device = ucx_device(base);
    const log_t *outer = ucx_log_divert(&device->log);

    base->events = NULL;
    quirks_tcp_release_held(device);
    if (device->ucx.worker) {
        for (int round = 0; round < UCX_DRAIN_ROUNDS; round++)
            if (!ucp_worker_progress(device->ucx.worker) && list_empty(&device->pending))
                break;
        ucx_device_report(device);
        ucp_worker_destroy(device->ucx.worker);
        device->ucx.worker = NULL;
    }
    LIST_EACH (node, &device->pending)
        ucx_operation_finish(CONTAINER_OF(node, ucx_operation_t, link), COMM_ERR_CANCELED);
    ucx_device_report(device);
    quirks_guard_report(device);
    ucx_log = outer;
}

static void destroy(device_t *base)
{
    ucx_device_t *device = ucx_device(base);
    const log_t *outer = ucx_log_divert(&device->log);

    stop(base);
    ucx_card_close(device->card);
    ucx_worker_close(&device->ucx);
    ucx_log = outer;
    quirks_rdma_close(device);
    close(base->fd);
    quirks_sockets_close(device);
    pool_destroy(&device->operations);
    free(device);
}

static const device_ops_t ucx_ops = {.progress = progress,
                                     .arm = arm,
                                     .reach = ucx_reach,
                                     .connect = ucx_connect,
                                     .close = ucx_close,
                                     .sever = quirks_sockets_sever,
                                     .deaf = quirks_sockets_deaf,
                                     .stalled = ucx_stalled,
                                     .send = ucx_send,
                                     .register_memory = ucx_register_memory,
                                     .deregister_memory = ucx_deregister_memory,
                                     .key_unpack = ucx_key_unpack,
                                     .key_release = ucx_key_release,
                                     .put = ucx_put,
                                     .get = ucx_get,
                                     .guard = quirks_guard_start,
                                     .stop = stop,
                                     .destroy = destroy};

static comm_status_t start(ucx_device_t *device, const nic_t *nic)
{
    port_set_t older;
    comm_status_t status = quirks_rdma_open(device, nic);

    if (status == COMM_OK)
        status = quirks_address_begin(nic);
    if (status != COMM_OK)
        return status;
    quirks_sockets_list_ports(device, &older);
    status = ucx_worker_open(&device->ucx, &(ucx_worker_params_t){.rdma = device->base.rdma,
                                                                  .device = nic->name,
                                                                  .event_fd = device->base.fd,
                                                                  .receive = on_packet,
                                                                  .arg = &device->base});
    quirks_address_end();
    if (status == COMM_OK)
        status = measure_packets(device);
    if (status == COMM_OK)
        status = ucx_address_pack(device);
    if (status != COMM_OK || device->base.rdma)
        return status;
    quirks_sockets_find_listener(device, &older);
    return ucx_address_pack(device);
}

comm_status_t ucx_device_open(const nic_t *nic, const log_t *log, device_t **result)
{
    const int fd = epoll_create1(EPOLL_CLOEXEC);

    if (fd < 0)
        return error_from_errno(errno, "opening a network device");

    ucx_device_t *device = calloc(1, sizeof *device);
    if (!device) {
        close(fd);
        return error_set(COMM_ERR_NO_MEMORY, "no memory for the device %s", nic->name);
    }
    device->base = (device_t){.ops = &ucx_ops, .rdma = nic->fabric != FABRIC_TCP, .fd = fd};
    device->base.loopback = net_is_loopback(&nic->net);
    device->base.qp_ops = device->base.rdma ? &ucx_qp_ops : NULL;
    memcpy(device->base.name, nic->name, sizeof nic->name);
    device->log = *log;
    device->rdma.timer = -1;
    device->maybe_busy = true;
    device->address = (ucx_address_t){.stack = net_identify(), .net = nic->net, .fabric = nic->fabric};
    pool_init(&device->operations, sizeof(ucx_operation_t), LIMIT_REQUESTS);
    list_init(&device->tcp.held);
    list_init(&device->tcp.backlogged);
    list_init(&device->guards.closing);
    list_init(&device->pending);
    list_init(&device->finished);
    list_init(&device->failing);

    const log_t *outer = ucx_log_divert(&device->log);
    const comm_status_t status = start(device, nic);
    ucx_log = outer;
    if (status == COMM_OK)
        *result = &device->base;
    else
        destroy(&device->base);
    return status;
}
