/* The frame: what peers say to each other, on any channel. Fields are little-endian. */
#ifndef PROTO_CHANNEL_FRAME_H
#define PROTO_CHANNEL_FRAME_H

#include <comm/status.h>

#include "base/util.h"

_Static_assert(__BYTE_ORDER__ == __ORDER_LITTLE_ENDIAN__, "the wire format is the host's");

/* Peers compare it at first contact, and it stands in every network packet. */
enum {
    WIRE_VERSION = 4
};

typedef enum {
    FRAME_EAGER = 1,    /* a whole message */
    FRAME_RTS,          /* request to send: the envelope of a longer message; body: see rndv.h */
    FRAME_CANCEL,       /* the sender wants an RTS back; body: its transfer id */
    FRAME_CREDIT,       /* `value` bytes more of eager credit; 0 says that there is none to give */
    FRAME_CREDIT_ASK,   /* for at least `value` bytes */
    FRAME_CTS,          /* clear to send: the sink wants `value` bytes of transfer `id`, with the stores in `kind` */
    FRAME_DATA,         /* bytes of transfer `id` at offset `value`; the only frame that may overtake */
    FRAME_FIN,          /* this side is done with transfer `id`, with the status in `source` */
    FRAME_GROUP_WATCH,  /* rank `source` wants to hear when we free group `id` */
    FRAME_GROUP_CLOSED, /* the sender has freed group `id` */
    FRAME_LEAVE,        /* the sender is in finalize, at stage `value`; or, between jobs, is parting */
    FRAME_FAILED,       /* rank `source` of job `id` has met the fate in `kind` */
    FRAME_REVOKE,       /* group `id` is revoked */
    FRAME_COLL,         /* for src/coll, which tells its own kinds apart by `kind` */
    FRAME_RECOVERY,     /* likewise, for agree and shrink */
    FRAME_RMA,          /* likewise, for remote memory */
    FRAME_ACCESS,       /* see rma/segment.h */
    FRAME_LOCK,         /* see rma/lock.c */
    FRAME_INSPECT,      /* see inspect/gather.h */
    FRAME_PROFILE,      /* see profile/collect.h */
    FRAME_TYPES
} frame_type_t;

/* A group keeps these apart, so that a collective never matches the program's receives. */
typedef enum {
    SPACE_USER,
    SPACE_COLL,
    SPACE_ACTIVE,
    SPACES
} space_t;

/* Followed by a body of `length` bytes, which need not be aligned. */
typedef struct {
    uint32_t sequence; /* the channel's own */
    uint8_t type;
    uint8_t kind; /* the space of a message */
    uint16_t pad; /* bytes at the start of a DATA body that only align the rest */
    uint32_t length;
    int32_t source; /* the sender's rank in the group */
    uint64_t id;    /* a group or a transfer */
    uint64_t value; /* the tag of a message */
} frame_t;

/* Whether a lane's counters include it. Snapshots are left out, or looking at a job would make it seem busy. */
static inline bool frame_is_counted(const frame_t *frame)
{
    return frame->type != FRAME_INSPECT;
}

/* Every channel takes a body of this length. */
#define FRAME_BODY_MIN (8 * KIB)

#endif
