/*
 * The link to a peer over network lanes: it finds and pairs the lanes, delivers frames once and in order whichever
 * of them fail, and stripes bulk data over them by weight.
 *
 * Upward it calls frame_deliver, peer_resume when a refused link_reserve may now succeed, peer_fail, and peer_get
 * with peer_connect for a peer that knocks first. Callbacks given here run only inside links_progress or an alarm.
 */
#ifndef PROTO_LINK_H
#define PROTO_LINK_H

#include <comm/lanes.h>

#include "base/list.h"
#include "proto/layout.h"
#include "proto/wire.h"
#include "transport/device.h"

typedef struct engine engine_t;
typedef struct links links_t; /* an engine's devices, and the links on them */
typedef struct link link_t;

/* ---- The engine's devices ---- */

#define LINKS_ADDRESS_MAX ((size_t)LIMIT_LANES * (DEVICE_ADDRESS_MAX + 64))

/* Adds a device, which is the set's from here on, even on failure. Makes engine->links at the first call. */
comm_status_t links_add(engine_t *engine, device_t *device);
/* After every link was closed. */
void links_destroy(links_t *links);
/* Writes what a peer needs for link_open, and returns its length. */
size_t links_pack(const links_t *links, void *address);
/* Nonzero if anything happened. */
unsigned links_progress(links_t *links);
/* Before a sleep on the devices' descriptors: false when there is work now. */
bool links_arm(links_t *links);

/* ---- Frames ---- */

/* Starts the handshake, and sets peer->link. `secret` is the one on the peer's card, and a peer that knocks must
 * show engine->secret. Errors set the thread's error line; with no lane in common it names what each side offers. */
comm_status_t link_open(peer_t *peer, uint64_t secret, const void *address, size_t length);
/* Never from inside a device's event. Frees the link; its jobs and windows end later, through their callbacks. */
void link_close(link_t *link);
/* The longest body of a frame; at least FRAME_BODY_MIN. */
size_t link_body_max(const link_t *link);
/* Room for a body, or NULL while too much is unacknowledged or memory is short. Works before the handshake ends. */
void *link_reserve(link_t *link, size_t length);
/* Sends the body just reserved; `frame->length` is at most what was asked for. */
void link_commit(link_t *link, const frame_t *frame);
/* Whether the peer has acknowledged every frame, and we all of its. Hurries both. */
bool link_flushed(link_t *link);
/* Whether the peer was heard on any lane since the last call. Links keep their own heartbeat. */
bool link_heard(link_t *link);
/* Returns the number of lanes. */
size_t link_lanes(const link_t *link, size_t capacity, comm_lane_info_t *lanes);

/* ---- Bulk data ---- */

typedef enum {
    MOVE_FRAGMENTS,
    MOVE_PUT,
    MOVE_GET
} move_t;

/* How `length` contiguous bytes should travel, by COMM_RNDV_MODE and the devices. */
move_t link_choose_move(const link_t *link, size_t length);

/* A buffer whose registrations are kept. Each device makes its own for the first window that lies within it. */
typedef struct link_pin link_pin_t;

/* NULL when out of memory. */
link_pin_t *links_pin(links_t *links, void *buffer, size_t length);
/* The registrations go with the last window that uses them. Before links_destroy. */
void links_unpin(link_pin_t *pin);

/* A local buffer that the peer may put to or get from, as `move` says. */
typedef struct link_window link_window_t;

#define LINK_WINDOW_MAX ((size_t)LIMIT_LANES * (DEVICE_KEY_MAX + 16) + 48)

/* Writes its description for the peer, at most LINK_WINDOW_MAX bytes. On failure the caller uses fragments. */
comm_status_t link_window_open(link_t *link, move_t move, void *buffer, size_t length, link_window_t **window,
                               void *description, size_t *description_length);
/* Once the peer has said that its job is over, or has failed; the link may be closed already. Returns true if the
 * window is gone. Otherwise a lost lane could still reach the buffer, and `closed` runs once it no longer can. */
bool link_window_close(link_window_t *window, void (*closed)(void *arg), void *arg);

/* Moves bytes [start, end) of `data`. The caller fills in the fields up to `done`. */
typedef struct link_job {
    move_t move;
    layout_t *data;    /* in one piece, for put and get */
    size_t start, end; /* start < end */
    uint64_t remote;   /* for fragments, the `id` of the DATA frames */
    /* Once. COMM_OK: every byte has been delivered. In any case `data` is no longer touched. */
    void (*done)(struct link_job *job, comm_status_t status);
    void *state; /* the link's */
} link_job_t;

/* `description` is that of the peer's window, for put and get, and is copied; offset 0 of `data` is its first byte.
 * After an error (COMM_ERR_NO_MEMORY, or COMM_ERR_INVALID for a bad description) `done` does not run. */
comm_status_t link_job_start(link_t *link, link_job_t *job, const void *description, size_t description_length);
/* Issues nothing more; `done` follows when the lanes have let go. Also allowed after link_close. */
void link_job_stop(link_job_t *job);

#endif
