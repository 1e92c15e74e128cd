/* The simulated network: device.c is what an engine sees of it, and network.c moves the parcels. */
#ifndef SIM_NETWORK_H
#define SIM_NETWORK_H

#include "sim/world.h"

typedef struct sim_lane sim_lane_t;

typedef struct {
    int32_t rank, rail;
    uint64_t check;
} sim_address_t;

typedef struct sim_device {
    device_t base;
    rank_t *rank;
    int rail;
    sim_address_t address;
    list_t inbox;    /* parcels */
    list_t finished; /* operations whose `done` is due */
    list_t failures; /* lanes whose event is due */
    size_t open_lanes;
    size_t unaccepted;      /* dials that came while its rank was paused */
    sim_lane_t *arrived_by; /* of the packet that is being delivered */
    bool in_event, destroyed;
} sim_device_t;

/* Also its own key, packed or open. */
struct memory_handle {
    uint64_t id;
    char *buffer;
    size_t length;
    const sim_device_t *device;
    uint64_t check; /* like a real key, a damaged one is refused */
};

struct remote_key {
    list_t link;
    memory_handle_t region;
    const sim_lane_t *lane;
};

typedef struct {
    list_t link;
    device_op_t *op;
    comm_status_t status;
    struct parcel *parcel;
} operation_t;

typedef enum {
    PARCEL_PACKET,
    PARCEL_PUT,
    PARCEL_GET,
    PARCEL_REPLY
} parcel_kind_t;

typedef struct parcel {
    list_t link;
    parcel_kind_t kind;
    sim_lane_t *lane;       /* NULL if it was injected */
    operation_t *operation; /* NULL once that has ended */
    nanos_t due;
    const void *header, *from; /* the sender's, until they are read */
    void *to;                  /* where a get goes */
    char *remote;
    uint64_t region;
    size_t header_length, length;
    char *copy; /* a byte of padding, the data, the header */
    comm_status_t status;
} parcel_t;

/* One direction of a lane. */
typedef struct {
    list_t link; /* in its port, while it has something to send */
    sim_lane_t *lane;
    port_t *port;
    list_t queue, flight;
    nanos_t last_due;
} pipe_t;

/* Kept until the simulation ends, so that events and stale parcels can point at it. */
struct sim_lane {
    endpoint_t base;
    sim_device_t *from, *to;
    pipe_t out, back;
    list_t operations, keys;
    list_t failure;
    nanos_t answer_at;          /* of its dial, at the earliest */
    nanos_t held_at, resume_at; /* when it found the way blocked, or 0; and when it will try again */
    bool established, broken, refused, closed;
    device_op_t *guard;
    sim_lane_t *guarded; /* the peer's lane, which ends in this one's queue pair */
    bool shut_out;       /* the queue pair that it ends in is gone */
};

static inline sim_t *lane_sim(const sim_lane_t *lane)
{
    return lane->from->rank->sim;
}

void lane_start(sim_lane_t *lane);
/* Ends its operations with `status`. Some of what had left the sender's buffers still arrives. */
void lane_break(sim_lane_t *lane, comm_status_t status);
/* Breaks it, and tells its owner. */
void lane_fail(sim_lane_t *lane, bool refused);
/* As the device operation. */
bool lane_stalled(const sim_lane_t *lane);
void pipe_push(pipe_t *pipe, parcel_t *parcel);

/* Takes the copy, unless it has been taken. */
void parcel_read(parcel_t *parcel);
/* Does a put or get at its target, and sends the parcel back as the reply. */
void parcel_serve(parcel_t *parcel);
/* Queues the `done` of its operation, if that is still pending. */
void parcel_finish(parcel_t *parcel, comm_status_t status);
void parcel_free(parcel_t *parcel);
void parcels_free(list_t *parcels);

#endif
