/*
 * The channel over network lanes, called a connection here. It finds and pairs the lanes to a peer, delivers frames
 * once and in order whichever of them fail, and stripes transfers over them by weight.
 */
#ifndef PROTO_MULTILANE_MULTILANE_H
#define PROTO_MULTILANE_MULTILANE_H

#include "proto/channel/channel.h"

/* An interface with no device yet. NULL when out of memory. */
iface_t *multilane_create(const env_t *env);
/* The device is the interface's from here on, even on failure, which sets the thread's error line. */
comm_status_t multilane_add_device(iface_t *iface, device_t *device);
/* After every channel was closed. Ends the transfers and exposures that are left. */
/* Whether frames wait for a lane to carry them. */
bool multilane_has_backlog(iface_t *iface);
void multilane_destroy(iface_t *iface);

#endif
