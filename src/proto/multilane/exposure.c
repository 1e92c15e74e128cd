/*
 * Buffers that a peer reads or writes by RDMA. Such an access carries no token, so after the loss of a lane an exposure
 * stays until our endpoint of that lane is closed and the device has worked off what had come by it.
 */
#include <stdlib.h>

#include "proto/multilane/state.h"

#define LINGER CONN_TICK

/* Each device makes its memory handle for the first exposure that needs it. */
struct registration {
    list_t sibling; /* in net->registrations, unless it is one exposure's own */
    multilane_t *net;
    char *base;
    size_t length, references;
    struct {
        memory_handle_t *handle;
        size_t key_length;
        char key[DEVICE_KEY_MAX];
    } devices[LIMIT_LANES]; /* as net->ports */
};

typedef struct {
    exposure_t base;
    list_t sibling; /* in conn->exposures, then in net->lingering */
    conn_t *conn;   /* NULL once that is closed */
    registration_t *registration;
    nanos_t opened_at, safe_at;
} exposed_t;

static registration_t *registration_new(multilane_t *net, void *buffer, size_t length)
{
    registration_t *registration = malloc(sizeof *registration);

    if (registration) {
        *registration = (registration_t){.net = net, .base = buffer, .length = length, .references = 1};
        list_init(&registration->sibling);
    }
    return registration;
}

static void registration_release(registration_t *registration)
{
    if (--registration->references)
        return;
    for (size_t i = 0; i < registration->net->count; i++) {
        device_t *device = registration->net->ports[i].device;

        if (registration->devices[i].handle)
            device->ops->deregister_memory(device, registration->devices[i].handle);
    }
    free(registration);
}

registration_t *multilane_register(iface_t *iface, void *buffer, size_t length)
{
    registration_t *registration = registration_new(multilane_of(iface), buffer, length);

    if (registration)
        list_append(multilane_of(iface)->registrations.next, &registration->sibling);
    return registration;
}

void multilane_deregister(registration_t *registration)
{
    list_remove(&registration->sibling);
    registration_release(registration);
}

static registration_t *registration_for(multilane_t *net, void *buffer, size_t length)
{
    LIST_EACH (node, &net->registrations) {
        registration_t *registration = CONTAINER_OF(node, registration_t, sibling);
        const size_t offset = (uintptr_t)buffer - (uintptr_t)registration->base;

        if (offset < registration->length && length <= registration->length - offset) {
            registration->references++;
            return registration;
        }
    }
    return registration_new(net, buffer, length);
}

static bool register_with(registration_t *registration, size_t port)
{
    device_t *device = registration->net->ports[port].device;
    memory_handle_t *handle = registration->devices[port].handle;

    if (!handle && device->ops->register_memory(device, registration->base, registration->length, &handle,
                                                registration->devices[port].key,
                                                &registration->devices[port].key_length) != COMM_OK)
        return false;
    registration->devices[port].handle = handle;
    return true;
}

static void exposed_free(exposed_t *exposed)
{
    registration_release(exposed->registration);
    list_remove(&exposed->sibling);
    free(exposed);
}

size_t conn_expose(channel_t *channel, void *buffer, size_t length, void *key, exposure_t **exposure)
{
    conn_t *conn = conn_of(channel);
    key_header_t header = {.address = (uintptr_t)buffer, .length = length};
    exposed_t *exposed = malloc(sizeof *exposed);
    registration_t *registration = exposed ? registration_for(conn->net, buffer, length) : NULL;
    size_t used = sizeof header;
    unsigned devices = 0;

    if (!registration) {
        free(exposed);
        return 0;
    }
    *exposed = (exposed_t){.base.iface = channel->iface,
                           .conn = conn,
                           .registration = registration,
                           .opened_at = multilane_read_clock(conn->net)};
    list_append(&conn->exposures, &exposed->sibling);
    EACH_LANE (lane, conn)
        devices |= (unsigned)lane->rdma << lane->local;
    for (size_t i = 0; i < conn->net->count; i++) {
        if (!(devices >> i & 1))
            continue;
        if (!register_with(registration, i)) {
            exposed_free(exposed);
            return 0;
        }
        header.key_lengths[i] = (uint16_t)registration->devices[i].key_length;
        memcpy((char *)key + used, registration->devices[i].key, header.key_lengths[i]);
        used += header.key_lengths[i];
    }
    header.check = key_header_check(&header);
    memcpy(key, &header, sizeof header);
    *exposure = &exposed->base;
    return used;
}

void conn_orphan_exposures(conn_t *conn)
{
    LIST_EACH (node, &conn->exposures) {
        exposed_t *exposed = CONTAINER_OF(node, exposed_t, sibling);

        exposed->conn = NULL;
        exposed->safe_at = conn->net->now + LINGER;
        list_remove(node);
    }
}

bool multilane_revoke(exposure_t *exposure)
{
    exposed_t *exposed = CONTAINER_OF(exposure, exposed_t, base);
    multilane_t *net = multilane_of(exposure->iface);
    const conn_t *conn = exposed->conn;
    const nanos_t now = multilane_read_clock(net);

    if (conn && conn->lost_at && conn->lost_at >= exposed->opened_at)
        exposed->safe_at = (conn->troubled ? now : conn->lost_at) + LINGER;
    if (exposed->safe_at <= now) {
        exposed_free(exposed);
        return true;
    }
    list_remove(&exposed->sibling);
    list_append(&net->lingering, &exposed->sibling);
    return false;
}

void multilane_expire_exposures(multilane_t *net, nanos_t now)
{
    LIST_EACH (node, &net->lingering) {
        exposed_t *exposed = CONTAINER_OF(node, exposed_t, sibling);
        const exposure_t exposure = exposed->base;

        if (exposed->safe_at <= now) {
            exposed_free(exposed);
            exposure.revoked(exposure.arg);
        }
    }
}
