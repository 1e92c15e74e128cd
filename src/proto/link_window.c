/*
 * Windows: buffers that a peer puts to or gets from. Such an access carries no token, so after the loss of a lane a
 * window stays until our end of that lane is closed and the device has worked off what had come by it.
 */
#include <stdlib.h>

#include "proto/link_state.h"

#define LINGER LINK_TICK

struct link_window {
    list_t sibling; /* in link->windows, then in links->lingering */
    links_t *links;
    link_t *link; /* NULL once that is closed */
    registration_t *registrations[LIMIT_LANES];
    nanos_t opened_at, safe_at;
    void (*closed)(void *arg);
    void *arg;
};

static void window_free(link_window_t *window)
{
    for (size_t i = 0; i < window->links->count; i++) {
        device_t *device = window->links->ports[i].device;

        if (window->registrations[i])
            device->ops->withdraw(device, window->registrations[i]);
    }
    list_remove(&window->sibling);
    free(window);
}

comm_status_t link_window_open(link_t *link, void *buffer, size_t length, link_window_t **window, void *description,
                               size_t *description_length)
{
    window_card_t card = {.address = (uintptr_t)buffer, .length = length};
    link_window_t *made = malloc(sizeof *made);
    size_t used = sizeof card;
    unsigned devices = 0;

    if (!made)
        return COMM_ERR_NO_MEMORY;
    *made = (link_window_t){.links = link->links, .link = link, .opened_at = links_read_clock(link->links)};
    list_append(&link->windows, &made->sibling);
    LINK_EACH_PATH(path, link)
    devices |= 1U << path->local;
    for (size_t i = 0; i < link->links->count; i++) {
        device_t *device = link->links->ports[i].device;
        registration_t *registration = NULL;
        size_t key_length = 0;
        const comm_status_t status = devices >> i & 1 ? device->ops->enroll(device, buffer, length, &registration,
                                                                            (char *)description + used, &key_length)
                                                      : COMM_OK;

        if (status != COMM_OK) {
            window_free(made);
            return status;
        }
        made->registrations[i] = registration;
        card.key_lengths[i] = (uint16_t)key_length;
        used += key_length;
    }
    memcpy(description, &card, sizeof card);
    *description_length = used;
    *window = made;
    return COMM_OK;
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
