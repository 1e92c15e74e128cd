/*
 * Windows: buffers that a peer puts to or gets from. A device's access carries no token, so after the loss of a lane a
 * window stays until our end of that lane is closed and the device has worked off what had come by it.
 */
#include <stdlib.h>

#include "proto/link_state.h"

#define LINGER LINK_TICK

struct link_pin {
    list_t sibling; /* in links->pins, unless it is one window's own */
    links_t *links;
    char *base;
    size_t length, references;
    struct {
        memory_handle_t *registration;
        size_t key_length;
        char key[DEVICE_KEY_MAX];
    } devices[LIMIT_LANES]; /* as links->ports */
};

struct link_window {
    list_t sibling; /* in link->windows, then in links->lingering */
    links_t *links;
    link_t *link; /* NULL once that is closed */
    link_pin_t *pin;
    uint64_t id;
    move_t move;
    char *buffer;
    size_t length;
    nanos_t opened_at, safe_at;
    void (*closed)(void *arg);
    void *arg;
};

static link_pin_t *pin_new(links_t *links, void *buffer, size_t length)
{
    link_pin_t *pin = malloc(sizeof *pin);

    if (pin) {
        *pin = (link_pin_t){.links = links, .base = buffer, .length = length, .references = 1};
        list_init(&pin->sibling);
    }
    return pin;
}

static void pin_release(link_pin_t *pin)
{
    if (--pin->references)
        return;
    for (size_t i = 0; i < pin->links->count; i++) {
        device_t *device = pin->links->ports[i].device;

        if (pin->devices[i].registration)
            device->ops->deregister_memory(device, pin->devices[i].registration);
    }
    free(pin);
}

link_pin_t *links_pin(links_t *links, void *buffer, size_t length)
{
    link_pin_t *pin = pin_new(links, buffer, length);

    if (pin)
        list_append(links->pins.next, &pin->sibling);
    return pin;
}

void links_unpin(link_pin_t *pin)
{
    list_remove(&pin->sibling);
    pin_release(pin);
}

static link_pin_t *pin_for(links_t *links, void *buffer, size_t length)
{
    LIST_EACH (node, &links->pins) {
        link_pin_t *pin = CONTAINER_OF(node, link_pin_t, sibling);
        const size_t offset = (uintptr_t)buffer - (uintptr_t)pin->base;

        if (offset < pin->length && length <= pin->length - offset) {
            pin->references++;
            return pin;
        }
    }
    return pin_new(links, buffer, length);
}

static comm_status_t pin_enroll(link_pin_t *pin, size_t port)
{
    device_t *device = pin->links->ports[port].device;
    memory_handle_t *registration = pin->devices[port].registration;
    const comm_status_t status =
        registration ? COMM_OK
                     : device->ops->register_memory(device, pin->base, pin->length, &registration,
                                                    pin->devices[port].key, &pin->devices[port].key_length);

    if (status == COMM_OK)
        pin->devices[port].registration = registration;
    return status;
}

static void window_free(link_window_t *window)
{
    map_remove(&window->links->windows, window->id);
    pin_release(window->pin);
    list_remove(&window->sibling);
    free(window);
}

comm_status_t link_window_open(link_t *link, move_t move, void *buffer, size_t length, link_window_t **window,
                               void *description, size_t *description_length)
{
    window_card_t card = {.id = engine_random(link->links->engine) | 1, .address = (uintptr_t)buffer, .length = length};
    link_window_t *made = malloc(sizeof *made);
    link_pin_t *pin = made ? pin_for(link->links, buffer, length) : NULL;
    size_t used = sizeof card;
    unsigned devices = 0;

    if (!pin) {
        free(made);
        return COMM_ERR_NO_MEMORY;
    }
    *made = (link_window_t){.links = link->links,
                            .link = link,
                            .pin = pin,
                            .id = card.id,
                            .move = move,
                            .buffer = buffer,
                            .length = length,
                            .opened_at = links_read_clock(link->links)};
    list_append(&link->windows, &made->sibling);
    if (!map_put(&link->links->windows, card.id, made)) {
        window_free(made);
        return COMM_ERR_NO_MEMORY;
    }
    LINK_EACH_PATH (path, link)
        devices |= (unsigned)path->one_sided << path->local;
    for (size_t i = 0; i < link->links->count; i++) {
        if (!(devices >> i & 1))
            continue;
        const comm_status_t status = pin_enroll(pin, i);

        if (status != COMM_OK) {
            window_free(made);
            return status;
        }
        memcpy((char *)description + used, pin->devices[i].key, pin->devices[i].key_length);
        card.key_lengths[i] = (uint16_t)pin->devices[i].key_length;
        used += pin->devices[i].key_length;
    }
    card.check = window_card_check(&card);
    memcpy(description, &card, sizeof card);
    *description_length = used;
    *window = made;
    return COMM_OK;
}

void *link_window_find(const link_t *link, move_t move, uint64_t id, uint64_t offset, size_t length)
{
    const link_window_t *window = map_get(&link->links->windows, id);

    return window && window->link == link && window->move == move && offset <= window->length &&
                   length <= window->length - offset
               ? window->buffer + offset
               : NULL;
}

void link_orphan_windows(link_t *link)
{
    LIST_EACH (node, &link->windows) {
        link_window_t *window = CONTAINER_OF(node, link_window_t, sibling);

        window->link = NULL;
        window->safe_at = link->links->now + LINGER;
        list_remove(node);
    }
}

bool link_window_close(link_window_t *window, void (*closed)(void *arg), void *arg)
{
    links_t *links = window->links;
    const link_t *link = window->link;
    const nanos_t now = links_read_clock(links);

    /* The lanes of a peer that is failing are about to be closed. */
    if (link && link->peer->state != PEER_OPEN)
        window->safe_at = now + LINGER;
    else if (link && link->lost_at && link->lost_at >= window->opened_at)
        window->safe_at = (link->troubled ? now : link->lost_at) + LINGER;
    if (window->safe_at <= now) {
        window_free(window);
        return true;
    }
    window->closed = closed;
    window->arg = arg;
    list_remove(&window->sibling);
    list_append(&links->lingering, &window->sibling);
    if (list_empty(&links->tick.link))
        alarm_set(links->engine, &links->tick, window->safe_at);
    return false;
}

void links_expire_windows(links_t *links, nanos_t now)
{
    LIST_EACH (node, &links->lingering) {
        link_window_t *window = CONTAINER_OF(node, link_window_t, sibling);
        void (*closed)(void *arg) = window->closed;
        void *arg = window->arg;

        if (window->safe_at <= now) {
            window_free(window);
            closed(arg);
        }
    }
}
