/* An engine's devices: polling them, and the tick that all links share. */
#include <stdlib.h>

#include "proto/link_state.h"

/* Polling a device costs a system call. One that has long been idle gets it only every so many rounds, or so often. */
enum {
    IDLE_POLLS = 512,
    IDLE_SKIPS = 256,
    DRAIN_POLLS = 16
};
#define IDLE_PERIOD (20 * MICROSECOND)

static void on_failure(void *arg, endpoint_t *lane, bool refused)
{
    links_read_clock(arg);
    path_on_failure(lane->owner, refused);
}

static const device_events_t events = {.receive = links_on_packet, .failed = on_failure};

void links_rouse(links_t *links)
{
    for (size_t i = 0; i < links->count; i++)
        links->ports[i].skips = 0;
}

static void on_tick(alarm_t *alarm)
{
    links_t *links = CONTAINER_OF(alarm, links_t, tick);

    /* Nobody is judged before what has come is read, nor for the time that we were away ourselves. */
    for (int i = 0; i < DRAIN_POLLS; i++) {
        links_rouse(links);
        if (!links_progress(links))
            break;
    }
    const nanos_t now = links_read_clock(links);
    const nanos_t elapsed = MIN(now - links->ticked_at, 2 * LINK_TICK);

    links->ticked_at = now;
    LIST_EACH (node, &links->all)
        link_tick(CONTAINER_OF(node, link_t, sibling), elapsed);
    links_expire_windows(links, now);
    links_progress(links);
    if (!list_empty(&links->all) || !list_empty(&links->lingering))
        alarm_set(links->engine, alarm, now + LINK_TICK);
}

static links_t *links_new(engine_t *engine)
{
    links_t *links = calloc(1, sizeof *links);

    if (!links)
        return NULL;
    links->engine = engine;
    list_init(&links->dirty);
    list_init(&links->finished);
    list_init(&links->knocks);
    list_init(&links->all);
    list_init(&links->lingering);
    list_init(&links->pins);
    pool_init(&links->flights, sizeof(flight_t), SIZE_MAX);
    pool_init(&links->transfers, sizeof(transfer_t), SIZE_MAX);
    cargo_pools_init(links);
    alarm_init(&links->tick, on_tick);
    return links;
}

comm_status_t links_add(engine_t *engine, device_t *device)
{
    if (!engine->links)
        engine->links = links_new(engine);

    links_t *links = engine->links;
    comm_status_t status = COMM_OK;

    if (!links)
        status = error_set(COMM_ERR_NO_MEMORY, "no memory for device %s", device->name);
    else if (links->count == LIMIT_LANES)
        status = error_set(COMM_ERR_LIMIT, "no room for device %s: a context has at most %d; name fewer in COMM_LANES",
                           device->name, LIMIT_LANES);
    else if (device->address_length > DEVICE_ADDRESS_MAX)
        status = error_set(COMM_ERR_LIMIT, "the address of device %s is too long", device->name);
    if (status != COMM_OK) {
        device->ops->destroy(device);
        return status;
    }
    device->events = &events;
    device->arg = links;
    links->ports[links->count++] = (port_t){.device = device, .idle = IDLE_POLLS};
    return COMM_OK;
}

void links_destroy(links_t *links)
{
    if (!links)
        return;
    links_expire_windows(links, NEVER);
    for (size_t i = 0; i < links->count; i++)
        links->ports[i].device->ops->destroy(links->ports[i].device);
    links_finish_transfers(links);
    alarm_clear(&links->tick);
    map_destroy(&links->tokens);
    map_destroy(&links->windows);
    pool_destroy(&links->flights);
    pool_destroy(&links->transfers);
    for (size_t i = 0; i < CARGO_CLASSES; i++)
        pool_destroy(&links->cargo[i]);
    free(links);
}

size_t links_pack(const links_t *links, void *address)
{
    char *at = address;

    for (size_t i = 0; links && i < links->count; i++) {
        const device_t *device = links->ports[i].device;
        device_card_t card = {.packet_max = (uint32_t)MIN(device->packet_max, UINT32_MAX),
                              .length = (uint32_t)device->address_length,
                              .one_sided = device->one_sided};

        memcpy(card.name, device->name, strnlen(device->name, sizeof card.name - 1));
        memcpy(at, &card, sizeof card);
        memcpy(at + sizeof card, device->address, card.length);
        at += sizeof card + card.length;
    }
    return (size_t)(at - (char *)address);
}

static unsigned poll_ports(links_t *links)
{
    unsigned handled = 0;
    nanos_t now = 0;

    for (port_t *port = links->ports; port < links->ports + links->count; port++) {
        if (port->idle >= IDLE_POLLS) {
            now = now ? now : engine_now(links->engine);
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

static bool has_work(const links_t *links)
{
    return !list_empty(&links->dirty) || !list_empty(&links->finished) || !list_empty(&links->knocks);
}

static NOINLINE void serve(links_t *links)
{
    list_t dirty;

    links_read_clock(links);
    links_admit(links);
    /* A link that is touched again meanwhile waits for the next round, so that this one is bounded. */
    list_init(&dirty);
    list_move(&dirty, &links->dirty);
    while (!list_empty(&dirty)) {
        link_t *link = CONTAINER_OF(dirty.next, link_t, dirty);

        list_remove(&link->dirty);
        link_serve(link);
    }
    links_finish_transfers(links);
}

unsigned links_progress(links_t *links)
{
    links->busy = true;
    unsigned handled = poll_ports(links);

    if (has_work(links)) {
        serve(links);
        handled++;
    }
    links->busy = false;
    return handled;
}

bool links_arm(links_t *links)
{
    links_rouse(links);
    if (has_work(links))
        return false;
    for (size_t i = 0; i < links->count; i++)
        if (!links->ports[i].device->ops->arm(links->ports[i].device))
            return false;
    return true;
}
