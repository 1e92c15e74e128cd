/* Opening a UCP device, and its progress. */
#include "transport/ucx/device.h"

#include <errno.h>
#include <stdlib.h>
#include <sys/epoll.h>
#include <unistd.h>

#define PACKET_MIN (8 * KIB)
#define PACKET_MAX (256 * KIB)

typedef struct {
    list_t link;
    size_t header_length, length;
    char bytes[];
} held_t;

/* Without memory the packet is lost, and the gap costs its lane a new connection. */
static COLD void hold(ucx_device_t *device, const void *header, size_t header_length, const void *data, size_t length)
{
    held_t *held = malloc(sizeof *held + header_length + length);

    if (!held)
        return;
    *held = (held_t){.header_length = header_length, .length = length};
    if (header_length)
        memcpy(held->bytes, header, header_length);
    if (length)
        memcpy(held->bytes + header_length, data, length);
    list_append(&device->held, &held->link);
}

static COLD unsigned release_held(ucx_device_t *device)
{
    device_t *base = &device->base;
    unsigned count = 0;

    LIST_EACH (node, &device->held) {
        held_t *held = CONTAINER_OF(node, held_t, link);

        if (base->events)
            base->events->receive(base->arg, base, held->bytes, held->header_length, held->bytes + held->header_length,
                                  held->length);
        free(held);
        count++;
    }
    list_init(&device->held);
    return count;
}

static ucs_status_t on_packet(void *arg, const void *header, size_t header_length, void *data, size_t length,
                              const ucp_am_recv_param_t *param)
{
    device_t *device = arg;

    if (UNLIKELY(!device->events || (param->recv_attr & UCP_AM_RECV_ATTR_FLAG_RNDV)))
        return UCS_OK;
    if (UNLIKELY(ucx_device(device)->holding))
        hold(ucx_device(device), header, header_length, data, length);
    else
        device->events->receive(device->arg, device, header, header_length, data, length);
    return UCS_OK;
}

void ucx_catch_up(ucx_device_t *device)
{
    device->holding = true;
    ucx_worker_drain(&device->ucx);
    device->holding = false;
}

/* The longest header is what one segment holds. With small segments, UCX joins a packet from two. */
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
    const log_t *outer = ucx_divert_log(&device->log);
    unsigned events = UNLIKELY(!list_empty(&device->held)) ? release_held(device) : 0;

    events += ucp_worker_progress(device->ucx.worker);
    device->stirred = events != 0;
    if (!list_empty(&device->waiting))
        ucx_lanes_resume(device);
    ucx_log = outer;
    if (!list_empty(&device->finished) || !list_empty(&device->failing))
        events += ucx_lanes_report(device);
    if (events)
        ucx_sockets_sweep(device);
    return events;
}

static bool arm(device_t *base)
{
    ucx_device_t *device = ucx_device(base);

    if (device->stirred || !list_empty(&device->finished))
        return false;
    ucx_sockets_sweep(device);
    return ucp_worker_arm(device->ucx.worker) == UCS_OK;
}

static void destroy(device_t *base)
{
    ucx_device_t *device = ucx_device(base);
    const log_t *outer = ucx_divert_log(&device->log);

    base->events = NULL;
    release_held(device);
    if (device->ucx.worker) {
        for (int round = 0; round < UCX_DRAIN_ROUNDS; round++)
            if (!ucp_worker_progress(device->ucx.worker) && list_empty(&device->pending))
                break;
        ucx_lanes_report(device);
    }
    ucx_worker_close(&device->ucx);
    LIST_EACH (node, &device->pending) {
        CONTAINER_OF(node, ucx_operation_t, link)->status = COMM_ERR_CANCELED;
        list_remove(node);
        list_append(&device->finished, node);
    }
    ucx_lanes_report(device);
    ucx_log = outer;
    close(base->fd);
    map_destroy(&device->targets);
    pool_destroy(&device->operations);
    free(device);
}

static const device_ops_t ucx_ops = {.progress = progress,
                                     .arm = arm,
                                     .reach = ucx_reach,
                                     .connect = ucx_connect,
                                     .close = ucx_close,
                                     .sever = ucx_sever,
                                     .deaf = ucx_deaf,
                                     .send = ucx_send,
                                     .register_memory = ucx_register_memory,
                                     .deregister_memory = ucx_deregister_memory,
                                     .key_unpack = ucx_key_unpack,
                                     .key_release = ucx_key_release,
                                     .put = ucx_put,
                                     .get = ucx_get,
                                     .destroy = destroy};

static comm_status_t start(ucx_device_t *device, const adapter_t *adapter, int size, int local_size)
{
    port_set_t older;

    ucx_sockets_list_ports(device, &older);
    comm_status_t status = ucx_worker_open(&device->ucx, &(ucx_worker_params_t){.rdma = device->base.rdma,
                                                                                .device = adapter->name,
                                                                                .size = size,
                                                                                .local_size = local_size,
                                                                                .event_fd = device->base.fd,
                                                                                .receive = on_packet,
                                                                                .arg = &device->base});
    if (status == COMM_OK)
        status = measure_packets(device);
    if (status == COMM_OK)
        status = ucx_address_seal(device);
    if (status != COMM_OK || device->base.rdma)
        return status;
    ucx_sockets_find_listener(device, &older);
    return ucx_address_seal(device);
}

/* UCX's put and get on TCP abort at a reset, but let the code for RDMA be tried without the hardware. */
static bool emulation_wanted(void)
{
    const char *value = getenv("UCX_TCP_PUT_ENABLE");

    return value && (value[0] == 'y' || value[0] == 'Y' || value[0] == '1');
}

comm_status_t ucx_device_open(const adapter_t *adapter, const log_t *log, int size, int local_size, device_t **result)
{
    const int fd = epoll_create1(EPOLL_CLOEXEC);

    if (fd < 0)
        return error_from_errno(errno, "opening a network device");

    ucx_device_t *device = calloc(1, sizeof *device);
    if (!device) {
        close(fd);
        return error_set(COMM_ERR_NO_MEMORY, "no memory for the device %s", adapter->name);
    }
    device->base = (device_t){.ops = &ucx_ops, .rdma = adapter->fabric != FABRIC_TCP, .fd = fd};
    device->base.one_sided = device->base.rdma || emulation_wanted();
    memcpy(device->base.name, adapter->name, sizeof adapter->name);
    device->log = *log;
    device->stirred = true;
    device->address = (ucx_address_t){.stack = net_identify(), .net = adapter->net, .fabric = adapter->fabric};
    pool_init(&device->operations, sizeof(ucx_operation_t), LIMIT_REQUESTS);
    list_init(&device->held);
    list_init(&device->waiting);
    list_init(&device->pending);
    list_init(&device->finished);
    list_init(&device->failing);

    const log_t *outer = ucx_divert_log(&device->log);
    const comm_status_t status = start(device, adapter, size, local_size);
    ucx_log = outer;
    if (status == COMM_OK)
        *result = &device->base;
    else
        destroy(&device->base);
    return status;
}
