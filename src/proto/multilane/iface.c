/* The devices that all connections share, and polling them. */
#include <stdlib.h>

#include "proto/multilane/state.h"

/* Polling a TCP device costs a system call, so one that has long been idle is polled only every IDLE_SKIPS rounds or
 * IDLE_PERIOD, whichever comes first. One of the reserve that has no lane waits for a tick or a sleep.
 * Polling an RDMA device only reads memory, and is never skipped. */
enum {
    IDLE_POLLS = 512,
    IDLE_SKIPS = 256,
    DRAIN_POLLS = 16
};
#define IDLE_PERIOD (20 * MICROSECOND)

static void on_failure(void *arg, endpoint_t *endpoint, bool refused)
{
    multilane_read_clock(arg);
    lane_on_failure(endpoint->owner, refused);
}

static const device_events_t events = {.receive = multilane_on_packet, .failed = on_failure};

comm_status_t multilane_add_device(iface_t *iface, device_t *device)
{
    multilane_t *net = multilane_of(iface);
    comm_status_t status = COMM_OK;

    if (net->count == LIMIT_LANES)
        status = error_set(COMM_ERR_LIMIT, "no room for device %s: a context has at most %d; name fewer in COMM_LANES",
                           device->name, LIMIT_LANES);
    else if (device->address_length > DEVICE_ADDRESS_MAX)
        status = error_set(COMM_ERR_LIMIT, "the address of device %s is too long", device->name);
    if (status != COMM_OK) {
        device->ops->destroy(device);
        return status;
    }
    device->events = &events;
    device->arg = net;
    net->ports[net->count++] = (port_t){.device = device, .idle = IDLE_POLLS};
    return COMM_OK;
}

void multilane_destroy(iface_t *iface)
{
    multilane_t *net = multilane_of(iface);

    one_sided_destroy(net);
    /* That ends the last transfers and exposures, whose registrations may be with any of the devices. */
    for (size_t i = 0; i < net->count; i++)
        net->ports[i].device->ops->stop(net->ports[i].device);
    multilane_finish_transfers(net);
    multilane_free_stages(net);
    for (size_t i = 0; i < net->count; i++)
        net->ports[i].device->ops->destroy(net->ports[i].device);
    map_destroy(&net->tokens);
    map_destroy(&net->conns);
    map_destroy(&net->pairs);
    pool_destroy(&net->records);
    for (size_t i = 0; i < RTX_CLASSES; i++)
        pool_destroy(&net->rtx[i]);
    free(net);
}

bool multilane_has_backlog(iface_t *iface)
{
    const multilane_t *net = multilane_of(iface);
    size_t buffers = 0;

    for (size_t i = 0; i < RTX_CLASSES; i++)
        buffers += net->rtx[i].used;
    /* A retransmit buffer that is on its way has a sent record. */
    return buffers > net->records.used;
}

static size_t multilane_pack(const iface_t *iface, address_t *address, void *devices)
{
    const multilane_t *net = multilane_of(iface);
    char *at = devices;

    for (size_t i = 0; i < net->count; i++) {
        const device_t *device = net->ports[i].device;
        device_header_t header = {.packet_max = (uint32_t)MIN(device->packet_max, UINT32_MAX),
                                  .length = (uint32_t)device->address_length,
                                  .rdma = device->rdma,
                                  .alias = device->alias,
                                  .left_out = device->left_out};

        /* A better reserve is not worth starting the RDMA devices twice. */
        if (device->left_out & LEFT_OUT_CROWDED && !net->ports[0].device->rdma)
            address->flags |= ADDRESS_CROWDED;
        memcpy(header.name, device->name, strnlen(device->name, sizeof header.name - 1));
        memcpy(at, &header, sizeof header);
        memcpy(at + sizeof header, device->address, header.length);
        at += sizeof header + header.length;
    }
    return (size_t)(at - (char *)devices);
}

static unsigned poll_ports(multilane_t *net)
{
    unsigned handled = 0;
    nanos_t now = 0;

    for (port_t *port = net->ports; port < net->ports + net->count; port++) {
        if (port->idle >= IDLE_POLLS && !port->device->rdma) {
            if (port->skips && port->device->reserve && !port->endpoints)
                continue;
            now = now ? now : loop_now(net->base.env->loop);
            if (port->skips && now - port->polled_at < IDLE_PERIOD) {
                port->skips--;
                continue;
            }
            port->skips = IDLE_SKIPS;
            port->polled_at = now;
        }
        const unsigned count = port->device->ops->progress(port->device);

        port->idle = count ? 0 : port->idle + (port->idle < IDLE_POLLS);
        handled += count;
    }
    return handled;
}

static bool has_work(const multilane_t *net)
{
    return !list_empty(&net->dirty) || !list_empty(&net->finished) || !list_empty(&net->requests);
}

static NOINLINE void serve(multilane_t *net)
{
    list_t dirty;

    multilane_read_clock(net);
    multilane_accept(net);
    /* A connection that is touched again meanwhile waits for the next round, so that this one is bounded. */
    list_init(&dirty);
    list_move(&dirty, &net->dirty);
    while (!list_empty(&dirty)) {
        conn_t *conn = CONTAINER_OF(dirty.next, conn_t, dirty);

        list_remove(&conn->dirty);
        conn_serve(conn);
    }
    multilane_finish_transfers(net);
}

static unsigned multilane_poll(iface_t *iface)
{
    multilane_t *net = multilane_of(iface);

    net->polling = true;
    unsigned handled = poll_ports(net);
    if (has_work(net)) {
        serve(net);
        handled++;
    }
    net->polling = false;
    return handled;
}

static void skip_none(multilane_t *net)
{
    for (size_t i = 0; i < net->count; i++)
        net->ports[i].skips = 0;
}

unsigned multilane_poll_all(multilane_t *net)
{
    skip_none(net);
    return multilane_poll(&net->base);
}

static bool multilane_arm(iface_t *iface)
{
    multilane_t *net = multilane_of(iface);

    skip_none(net);
    if (has_work(net))
        return false;
    for (size_t i = 0; i < net->count; i++)
        if (!net->ports[i].device->ops->arm(net->ports[i].device))
            return false;
    return true;
}

/* Reads what has come, so that no peer is judged silent because we were slow to look. */
static void multilane_tick(iface_t *iface)
{
    multilane_t *net = multilane_of(iface);

    for (int i = 0; i < DRAIN_POLLS && multilane_poll_all(net); i++)
        continue;
}

static bool multilane_reaches(const iface_t *iface, proc_t proc, const address_t *address, size_t length)
{
    (void)iface;
    (void)proc;
    (void)address;
    return length != 0;
}

static const iface_ops_t ops = {.pack = multilane_pack,
                                .reaches = multilane_reaches,
                                .open = conn_open,
                                .poll = multilane_poll,
                                .arm = multilane_arm,
                                .tick = multilane_tick,
                                .stop = transfer_stop,
                                .revoke = multilane_revoke,
                                .expose_region = multilane_expose_region,
                                .revoke_region = multilane_revoke_region,
                                .own_atomic = multilane_own_atomic,
                                .cancel_accesses = multilane_cancel_accesses,
                                .register_buffer = multilane_register,
                                .deregister_buffer = multilane_deregister};

iface_t *multilane_create(const env_t *env)
{
    multilane_t *net = calloc(1, sizeof *net);

    if (!net)
        return NULL;
    net->base = (iface_t){.ops = &ops, .env = env, .tick_period = CONN_TICK};
    list_init(&net->dirty);
    list_init(&net->finished);
    list_init(&net->requests);
    list_init(&net->line);
    list_init(&net->stages);
    list_init(&net->closing);
    list_init(&net->lingering);
    list_init(&net->registrations);
    pool_init(&net->records, sizeof(sent_t), SIZE_MAX);
    rtx_pools_init(net);
    one_sided_init(net);
    return &net->base;
}
