/* The target's side of one-sided access: its exposed regions, who holds their keys, and its ends of the queue pairs. */
#include <stdlib.h>

#include "proto/multilane/one_sided.h"

enum {
    KEY_TRIES = 8
};

struct exposed_region {
    multilane_t *net;
    uint64_t name;
    void *base;
    size_t length;
    qp_region_t *handles[LIMIT_LANES]; /* as net->ports; each is made for the first origin that needs it */
    region_keys_t keys;
    list_t grants;
    remote_region_t *own; /* as the loopback knows it, if a card does its atomics */
};

/* An origin holds a region's keys. */
typedef struct {
    list_t sibling; /* in the region's list; once that is revoked, in the retired ones until the origin has answered */
    list_t in_target;
    conn_t *conn;
    uint64_t name;
    region_keys_t keys;
} grant_t;

typedef struct {
    list_t sibling;
    uint64_t number;
    const device_t *device;
    queue_pair_t *qp;
} responder_t;

/* What one origin has of ours. */
typedef struct target {
    list_t grants, responders;
} target_t;

/* A card reuses keys, and an origin that has not heard of a revocation would then reach the new region. */
static bool is_retired_key(const multilane_t *net, size_t port, uint64_t key)
{
    LIST_EACH (node, &net->one_sided.retired) {
        const region_keys_t *keys = &CONTAINER_OF(node, grant_t, sibling)->keys;

        if (keys->devices >> port & 1 && qp_keys_match(keys->keys[port], key))
            return true;
    }
    return false;
}

static void close_on(exposed_region_t *region, size_t port)
{
    device_t *device = region->net->ports[port].device;

    if (region->handles[port])
        device->qp_ops->close_region(device, region->handles[port]);
    region->handles[port] = NULL;
    region->keys.devices &= ~(1U << port);
}

/* A card is apt to give out the key that it got back last, so those that will not do are kept until the end. */
static bool open_on(exposed_region_t *region, size_t port, bool atomics)
{
    device_t *device = region->net->ports[port].device;
    const qp_ops_t *ops = device->qp_ops;
    uint64_t *key = &region->keys.keys[port];
    qp_region_t *unfit[KEY_TRIES];
    size_t count = 0;

    while (ops && !region->handles[port] && count < KEY_TRIES) {
        qp_region_t *handle = ops->open_region(device, region->base, region->length, atomics, key);

        if (!handle)
            break;
        if (is_retired_key(region->net, port, *key)) {
            unfit[count++] = handle;
        } else {
            region->handles[port] = handle;
            region->keys.devices |= 1U << port;
        }
    }
    while (count)
        ops->close_region(device, unfit[--count]);
    return region->handles[port] != NULL;
}

/* Two cards' atomics are not atomic with each other, so one card does all of a region's, our own among them. */
static bool choose_atomic_device(exposed_region_t *region)
{
    multilane_t *net = region->net;

    if (!net->one_sided.loopback && !(net->one_sided.loopback = origin_new(net, NULL)))
        return false;
    for (size_t port = 0; port < net->count && !region->keys.atomics; port++) {
        if (open_on(region, port, true) && pair_open_loopback(net->one_sided.loopback, port))
            region->keys.atomics = 1U << port;
        else
            close_on(region, port);
    }
    if (!region->keys.atomics || !(region->own = origin_add_region(net->one_sided.loopback, region->name)))
        return false;
    region->own->state = REMOTE_KNOWN;
    region->own->keys = region->keys;
    return true;
}

static bool has_queue_pairs(const multilane_t *net)
{
    for (size_t port = 0; port < net->count; port++)
        if (net->ports[port].device->qp_ops)
            return true;
    return false;
}

exposed_region_t *multilane_expose_region(iface_t *iface, uint64_t name, void *buffer, size_t length, bool atomics)
{
    multilane_t *net = multilane_of(iface);
    exposed_region_t *region = length && has_queue_pairs(net) ? malloc(sizeof *region) : NULL;

    if (!region)
        return NULL;
    *region = (exposed_region_t){
        .net = net, .name = name, .base = buffer, .length = length, .keys.address = (uintptr_t)buffer};
    list_init(&region->grants);
    if (map_put(&net->one_sided.regions, name, region) && (!atomics || choose_atomic_device(region)))
        return region;
    multilane_revoke_region(region);
    return NULL;
}

void multilane_revoke_region(exposed_region_t *region)
{
    multilane_t *net = region->net;

    for (size_t port = 0; port < net->count; port++)
        close_on(region, port);
    LIST_EACH (node, &region->grants) {
        list_remove(node);
        list_append(&net->one_sided.retired, node);
        one_sided_post(CONTAINER_OF(node, grant_t, sibling)->conn,
                       (frame_t){.kind = ONE_SIDED_FORGET, .id = region->name}, NULL);
    }
    if (region->own)
        origin_forget_region(net->one_sided.loopback, region->own);
    map_remove(&net->one_sided.regions, region->name);
    free(region);
}

void multilane_own_atomic(exposed_region_t *region, channel_access_t *access)
{
    rdma_origin_t *loopback = region->net->one_sided.loopback;

    pair_open_loopback(loopback, (size_t)__builtin_ctz(region->keys.atomics));
    origin_start(loopback, region->own, access);
}

static comm_status_t on_ask(conn_t *conn, uint64_t name)
{
    exposed_region_t *region = map_get(&conn->net->one_sided.regions, name);

    if (!region) {
        one_sided_post(conn, (frame_t){.kind = ONE_SIDED_FORGET, .id = name}, NULL);
        return COMM_OK;
    }
    grant_t *grant = malloc(sizeof *grant);
    uint32_t ports = 0;
    if (!grant)
        return COMM_ERR_NO_MEMORY;
    EACH_LANE (lane, conn)
        ports |= (uint32_t)lane->rdma << lane->local;
    for (size_t port = 0; ports >> port; port++)
        if (ports >> port & 1)
            open_on(region, port, false);
    *grant = (grant_t){.conn = conn, .name = name, .keys = region->keys};
    list_append(&region->grants, &grant->sibling);
    list_append(&conn->one_sided.target->grants, &grant->in_target);
    one_sided_post(conn, (frame_t){.kind = ONE_SIDED_KEYS, .length = sizeof grant->keys, .id = name}, &grant->keys);
    return COMM_OK;
}

static void grant_free(grant_t *grant)
{
    list_remove(&grant->sibling);
    list_remove(&grant->in_target);
    free(grant);
}

static void on_forgotten(const conn_t *conn, uint64_t name)
{
    LIST_EACH (node, &conn->net->one_sided.retired) {
        grant_t *grant = CONTAINER_OF(node, grant_t, sibling);

        if (grant->conn == conn && grant->name == name) {
            grant_free(grant);
            return;
        }
    }
}

static void responder_free(const conn_t *conn, responder_t *responder)
{
    if (responder->qp)
        responder->device->qp_ops->destroy(responder->qp);
    conn->base.iface->silent_writers--;
    list_remove(&responder->sibling);
    free(responder);
}

static comm_status_t on_open(conn_t *conn, const frame_t *frame, const void *body)
{
    qp_address_t ours, theirs;

    if (frame->length != sizeof theirs || frame->pad >= conn->net->count)
        return COMM_ERR_INVALID;
    memcpy(&theirs, body, sizeof theirs);

    device_t *device = conn->net->ports[frame->pad].device;
    responder_t *responder = malloc(sizeof *responder);
    if (!responder)
        return COMM_ERR_NO_MEMORY;
    *responder = (responder_t){
        .number = frame->id, .device = device, .qp = device->qp_ops ? device->qp_ops->create(device, &ours) : NULL};
    list_append(&conn->one_sided.target->responders, &responder->sibling);
    conn->base.iface->silent_writers++;

    /* The origin answers a refusal with a close. */
    const bool opened = responder->qp && device->qp_ops->connect(responder->qp, &theirs);
    one_sided_post(conn, (frame_t){.kind = ONE_SIDED_OPENED, .length = opened ? sizeof ours : 0, .id = frame->id},
                   &ours);
    return COMM_OK;
}

comm_status_t target_on_frame(conn_t *conn, const frame_t *frame, const void *body)
{
    target_t *target = conn->one_sided.target;

    if (!target) {
        if (!(target = conn->one_sided.target = malloc(sizeof *target)))
            return COMM_ERR_NO_MEMORY;
        list_init(&target->grants);
        list_init(&target->responders);
    }
    switch (frame->kind) {
    case ONE_SIDED_OPEN:
        return on_open(conn, frame, body);
    case ONE_SIDED_CLOSE:
        LIST_EACH (node, &target->responders)
            if (CONTAINER_OF(node, responder_t, sibling)->number == frame->id)
                responder_free(conn, CONTAINER_OF(node, responder_t, sibling));
        return COMM_OK;
    case ONE_SIDED_ASK:
        return on_ask(conn, frame->id);
    case ONE_SIDED_FORGOTTEN:
        on_forgotten(conn, frame->id);
        return COMM_OK;
    default:
        return COMM_ERR_INVALID;
    }
}

void target_free(conn_t *conn)
{
    target_t *target = conn->one_sided.target;

    if (!target)
        return;
    LIST_EACH (node, &target->responders)
        responder_free(conn, CONTAINER_OF(node, responder_t, sibling));
    LIST_EACH (node, &target->grants)
        grant_free(CONTAINER_OF(node, grant_t, in_target));
    free(target);
}
