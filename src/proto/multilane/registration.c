/* A local buffer's registrations with the devices. Each covers the whole buffer, so that a device's cache finds it
 * again. */
#include <stdlib.h>

#include "proto/multilane/state.h"

/* Each device makes its memory handle when that is first needed. */
struct registration {
    list_t sibling; /* in net->registrations, if it is long-lived */
    multilane_t *net;
    char *base;
    size_t length, references;
    bool keyed;
    memory_handle_t *handles[LIMIT_LANES]; /* as net->ports */
    struct {
        size_t length;
        char bytes[DEVICE_KEY_MAX];
    } keys[]; /* likewise, if it is keyed */
};

static registration_t *registration_new(multilane_t *net, void *buffer, size_t length, bool keyed)
{
    registration_t *registration =
        malloc(sizeof *registration + (keyed ? LIMIT_LANES * sizeof *registration->keys : 0));

    if (registration) {
        *registration = (registration_t){.net = net, .base = buffer, .length = length, .references = 1, .keyed = keyed};
        list_init(&registration->sibling);
    }
    return registration;
}

registration_t *registration_get(multilane_t *net, void *buffer, size_t length, bool keyed)
{
    LIST_EACH (node, &net->registrations) {
        registration_t *registration = CONTAINER_OF(node, registration_t, sibling);
        const size_t offset = (uintptr_t)buffer - (uintptr_t)registration->base;

        if (offset < registration->length && length <= registration->length - offset) {
            registration->references++;
            return registration;
        }
    }
    return registration_new(net, buffer, length, keyed);
}

void registration_release(registration_t *registration)
{
    if (--registration->references)
        return;
    for (size_t i = 0; i < registration->net->count; i++) {
        device_t *device = registration->net->ports[i].device;

        if (registration->handles[i])
            device->ops->deregister_memory(device, registration->handles[i]);
    }
    free(registration);
}

memory_handle_t *registration_handle(registration_t *registration, size_t port)
{
    device_t *device = registration->net->ports[port].device;
    const bool keyed = registration->keyed;
    memory_handle_t *handle = registration->handles[port];

    if (!handle && device->ops->register_memory(device, registration->base, registration->length, &handle,
                                                keyed ? registration->keys[port].bytes : NULL,
                                                keyed ? &registration->keys[port].length : NULL) != COMM_OK)
        return NULL;
    registration->handles[port] = handle;
    return handle;
}

size_t registration_pack(registration_t *registration, size_t port, void *key)
{
    if (!registration_handle(registration, port))
        return 0;
    memcpy(key, registration->keys[port].bytes, registration->keys[port].length);
    return registration->keys[port].length;
}

registration_t *multilane_register(iface_t *iface, void *buffer, size_t length)
{
    registration_t *registration = registration_new(multilane_of(iface), buffer, length, true);

    if (registration)
        list_append(multilane_of(iface)->registrations.next, &registration->sibling);
    return registration;
}

void multilane_deregister(registration_t *registration)
{
    list_remove(&registration->sibling);
    registration_release(registration);
}
