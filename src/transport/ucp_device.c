/* Opening a UCP device, and its progress. */
#include "transport/ucp_device.h"

#include <errno.h>
#include <signal.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/epoll.h>
#include <unistd.h>

#define PACKET_MIN (8 * KIB)
#define PACKET_MAX (256 * KIB)

enum {
    DRAIN_ROUNDS = 1000 /* of progress, to work off what is waiting */
};

/* Our choices where UCX's defaults do not suit. The same UCX_* variable in the environment wins. */
static const struct {
    const char *transport, *key, *value;
    bool rdma_too;
} tuning[] = {
    {"", "KEEPALIVE_INTERVAL", "inf", true}, /* links have their own, far quicker */
    {"", "ADAPTIVE_PROGRESS", "n", true},
    {"", "MAX_EAGER_RAILS", "1", true}, /* keeps packets in order */
    {"", "RCACHE_ENABLE", "n", false},  /* it would hook the process's memory calls */
    {"TCP_", "PUT_ENABLE", "n", false},
    {"TCP_", "CONN_NB", "y", false},
    /* An event can fail another endpoint, and UCX aborts if that one's event comes later in the same batch. */
    {"TCP_", "MAX_POLL", "1", false},
    {"TCP_", "TX_SEG_SIZE", "257k", false}, /* a packet with its headers */
    {"TCP_", "RX_SEG_SIZE", "257k", false},
    {"TCP_", "TX_BUFS_GROW", "2", false}, /* an endpoint holds a segment only while it is in mid-packet */
    {"TCP_", "RX_BUFS_GROW", "2", false},
};

static bool ucx_is_at_least(unsigned wanted_minor)
{
    unsigned major, minor, release;

    ucp_get_version(&major, &minor, &release);
    return major > 1 || minor >= wanted_minor;
}

/* Prefers "short" sends, which on TCP write straight from the caller's buffer and copy only what the socket refuses.
 * True if every packet will be one; ucx_send then waits for ever on any other kind, so the environment has no say.
 * From 1.16 on UCX chooses by cost, and its older protocols are on their way out. */
static bool configure_short_sends(ucp_config_t *config)
{
    return ucp_config_modify(config, "ZCOPY_THRESH", "inf") == UCS_OK &&
           ucp_config_modify(config, "RNDV_THRESH", "inf") == UCS_OK && !ucx_is_at_least(16) &&
           ucp_config_modify(config, "PROTO_ENABLE", "n") == UCS_OK;
}

static ucs_status_t configure(ucp_config_t *config, const adapter_t *adapter)
{
    const bool tcp = adapter->fabric == FABRIC_TCP;
    const bool prefixed = ucx_is_at_least(17); /* keys carry the name of their transport */
    char variable[64];
    ucs_status_t status = ucp_config_modify(config, "NET_DEVICES", adapter->name);

    if (status == UCS_OK && (tcp || !getenv("UCX_TLS")))
        status = ucp_config_modify(config, "TLS", tcp ? "tcp" : "ib");
    for (size_t i = 0; status == UCS_OK && i < COUNT_OF(tuning); i++) {
        snprintf(variable, sizeof variable, "UCX_%s%s", tuning[i].transport, tuning[i].key);
        if (getenv(variable) || !(tcp || tuning[i].rdma_too))
            continue;
        status = ucp_config_modify(config, prefixed ? variable + strlen("UCX_") : tuning[i].key, tuning[i].value);
    }
    /* Newer versions pass over bridges, and older ones do not know the key. */
    if (status == UCS_OK && tcp && prefixed && !getenv("UCX_TCP_BRIDGE_ENABLE"))
        (void)ucp_config_modify(config, "TCP_BRIDGE_ENABLE", "y");
    return status;
}

static ucs_status_t open_context(ucx_device_t *device, const adapter_t *adapter, int size, int local_size)
{
    const ucp_params_t params = {.field_mask = UCP_PARAM_FIELD_FEATURES | UCP_PARAM_FIELD_ESTIMATED_NUM_EPS |
                                               UCP_PARAM_FIELD_ESTIMATED_NUM_PPN,
                                 .features = UCP_FEATURE_AM | UCP_FEATURE_RMA | UCP_FEATURE_WAKEUP,
                                 .estimated_num_eps = (size_t)size,
                                 .estimated_num_ppn = (size_t)local_size};
    ucp_config_t *config;
    ucs_status_t status = ucp_config_read(NULL, NULL, &config);

    if (status != UCS_OK)
        return status;
    device->short_only = !device->base.rdma && configure_short_sends(config);
    status = configure(config, adapter);
    if (status == UCS_OK)
        status = ucp_init(&params, config, &device->context);
    ucp_config_release(config);
    return status;
}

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
    for (int round = 0; round < DRAIN_ROUNDS && ucp_worker_progress(device->worker); round++)
        continue;
    device->holding = false;
}

static ucs_status_t open_worker(ucx_device_t *device)
{
    const ucp_worker_params_t params = {.field_mask =
                                            UCP_WORKER_PARAM_FIELD_THREAD_MODE | UCP_WORKER_PARAM_FIELD_EVENT_FD,
                                        .thread_mode = UCS_THREAD_MODE_SERIALIZED,
                                        .event_fd = device->base.fd};
    const ucp_am_handler_param_t handler = {.field_mask =
                                                UCP_AM_HANDLER_PARAM_FIELD_ID | UCP_AM_HANDLER_PARAM_FIELD_FLAGS |
                                                UCP_AM_HANDLER_PARAM_FIELD_CB | UCP_AM_HANDLER_PARAM_FIELD_ARG,
                                            .id = UCX_PACKET_ID,
                                            .flags = UCP_AM_FLAG_WHOLE_MSG,
                                            .cb = on_packet,
                                            .arg = &device->base};
    ucp_worker_attr_t attributes = {.field_mask = UCP_WORKER_ATTR_FIELD_MAX_AM_HEADER};
    ucs_status_t status = ucp_worker_create(device->context, &params, &device->worker);

    if (status == UCS_OK)
        status = ucp_worker_query(device->worker, &attributes);
    if (status != UCS_OK)
        return status;
    if (attributes.max_am_header < LANE_HEADER_MAX)
        return UCS_ERR_UNSUPPORTED;
    /* The longest header is what one segment holds. With small segments, UCX joins a packet from two. */
    const size_t room = attributes.max_am_header - LANE_HEADER_MAX;
    device->base.packet_max = MAX(PACKET_MIN, MIN(PACKET_MAX, room / KIB * KIB));
    device->short_only &= room >= PACKET_MIN;
    return ucp_worker_set_am_recv_handler(device->worker, &handler);
}

static unsigned progress(device_t *base)
{
    ucx_device_t *device = ucx_device(base);
    const log_t *outer = ucx_divert_log(&device->log);
    unsigned events = UNLIKELY(!list_empty(&device->held)) ? release_held(device) : 0;

    events += ucp_worker_progress(device->worker);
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
    return ucp_worker_arm(device->worker) == UCS_OK;
}

static void destroy(device_t *base)
{
    ucx_device_t *device = ucx_device(base);
    const log_t *outer = ucx_divert_log(&device->log);

    base->events = NULL;
    release_held(device);
    if (device->worker) {
        for (int round = 0; round < DRAIN_ROUNDS; round++)
            if (!ucp_worker_progress(device->worker) && list_empty(&device->pending))
                break;
        ucx_lanes_report(device);
        ucp_worker_destroy(device->worker);
    }
    LIST_EACH (node, &device->pending) {
        CONTAINER_OF(node, ucx_operation_t, link)->status = COMM_ERR_CANCELED;
        list_remove(node);
        list_append(&device->finished, node);
    }
    device->worker = NULL;
    ucx_lanes_report(device);
    if (device->context)
        ucp_cleanup(device->context);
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
                                     .enroll = ucx_enroll,
                                     .withdraw = ucx_withdraw,
                                     .key_open = ucx_key_open,
                                     .key_close = ucx_key_close,
                                     .put = ucx_put,
                                     .get = ucx_get,
                                     .destroy = destroy};

static comm_status_t start(ucx_device_t *device, const adapter_t *adapter, int size, int local_size)
{
    sigset_t all, before;

    /* UCX would blame the device, or abort. */
    if (ucx_lacks_descriptors(UCX_START_DESCRIPTORS))
        return error_from_errno(EMFILE, "starting UCX");
    /* UCX starts its thread in here, which inherits the mask and so never takes the program's signals. */
    sigfillset(&all);
    pthread_sigmask(SIG_SETMASK, &all, &before);
    ucs_status_t opened = open_context(device, adapter, size, local_size);
    if (opened == UCS_OK)
        opened = open_worker(device);
    pthread_sigmask(SIG_SETMASK, &before, NULL);
    if (opened != UCS_OK)
        return ucx_error(opened, adapter->name, "starting UCX");

    const comm_status_t status = ucx_address_seal(device);
    if (status != COMM_OK || device->base.rdma)
        return status;
    ucx_sockets_find_listener(device);
    return ucx_address_seal(device);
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

    ucx_prepare();
    const log_t *outer = ucx_divert_log(&device->log);
    const comm_status_t status = start(device, adapter, size, local_size);
    ucx_log = outer;
    if (status == COMM_OK)
        *result = &device->base;
    else
        destroy(&device->base);
    return status;
}
