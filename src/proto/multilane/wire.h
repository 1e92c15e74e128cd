/* What the two ends of a connection say to each other: the packet header, the handshake, devices and keys. */
#ifndef PROTO_MULTILANE_WIRE_H
#define PROTO_MULTILANE_WIRE_H

#include "base/limits.h"
#include "proto/channel/frame.h"

typedef enum {
    PACKET_HELLO = 1, /* its data is a hello_t */
    PACKET_ACK,       /* only the header; takes no sequence number, but repeats the last */
    PACKET_PING,      /* any data is padding */
    PACKET_FRAME,     /* the header goes on with a frame_t, and the data is its body */
    PACKET_BYE        /* the connection is being closed */
} packet_kind_t;

enum {
    PACKET_URGENT = 1, /* answer at once */
    PACKET_GUARDED = 2 /* the sender's end of this lane has a guard; see exposure.c */
};

typedef struct {
    uint16_t version;
    uint8_t kind, flags;
    uint32_t sequence;  /* on this lane in this epoch, from 1 */
    uint64_t token;     /* the receiver's choice for this lane and epoch; 0 in a hello that does not know it yet */
    uint32_t ack;       /* the last sequence number that came by this lane */
    uint32_t delivered; /* ordered frames handed up so far, from any lane */
    uint64_t stamp;     /* when packet `ack` came, by the clock of whoever says so */
    uint64_t held;      /* and how long ago that was */
} packet_t;

/* `frame.sequence` counts ordered frames, or separately DATA frames, over all lanes. */
typedef struct {
    packet_t packet;
    frame_t frame;
} header_t;

/* An ordered frame between the connections themselves: the sender has given up the lane from its device `kind` to our
 * device `pad`, and is now in epoch `value`. It goes ahead of the FIN of any transfer that used RDMA on that lane. */
enum {
    FRAME_LANE_LOST = 0
};

/* The connections' other ordered frames. */
enum {
    FRAME_LANE_READ = 254, /* the sender has read `value` bytes more by RDMA, on a lane that is named as above */
    FRAME_ONE_SIDED = 255  /* see one_sided.h */
};

typedef struct {
    proc_t from, to;
    uint64_t secret;        /* from the receiver's address */
    uint64_t token;         /* for the receiver to show from now on */
    uint64_t conn, to_conn; /* tell a connection from an earlier one between the same two; 0 if not known */
    uint32_t epoch;         /* rises whenever either side gives up a working lane; the higher one wins */
    uint16_t from_device, to_device;
} hello_t;

/* An address is one of these for each device, each followed by the device's own. */
typedef struct {
    char name[LIMIT_DEVICE_NAME];
    uint32_t packet_max, length;
    uint16_t rdma;
    uint8_t alias, left_out; /* as in device_t */
} device_header_t;

/* The key of an exposed buffer. Followed by the devices' remote keys, in the order of the owner's devices; only RDMA
 * lanes need one. */
typedef struct {
    uint64_t address, length;
    uint64_t check; /* a device checks its key, but may follow any address */
    uint16_t key_lengths[LIMIT_LANES];
} key_header_t;

static inline uint64_t key_header_check(const key_header_t *header)
{
    return hash_mix(hash_mix(0, header->address), header->length);
}

#endif
