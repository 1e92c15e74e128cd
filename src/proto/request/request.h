/* A request: one operation in flight. It may lie on the stack, inside another object, or in the engine's pool. */
#ifndef PROTO_REQUEST_REQUEST_H
#define PROTO_REQUEST_REQUEST_H

#include <comm/data.h>
#include <comm/layer.h>
#include <comm/remote.h>

#include "base/pool.h"
#include "proto/group/group.h"
#include "proto/request/recent.h"
#include "proto/rndv/rndv.h"

/* Which member of a request's union is in use. */
typedef enum {
    REQUEST_OPERATION, /* `operation`: one of a layer above, such as a collective */
    REQUEST_COMPOUND,  /* `operation`, with its `part` */
    REQUEST_REMOTE,    /* `operation`, on a region of the world rank in `source` */
    REQUEST_SEND,      /* `message`, as are the next two */
    REQUEST_RECEIVE,
    REQUEST_PROBE,
    REQUEST_ACCESS, /* `access` */
    REQUEST_SIGNAL  /* `signal` */
} request_kind_t;

typedef struct {
    request_kind_t kind;
    const char *name; /* "receive", for error lines and stall reports */
    /* Tries to end it early, with COMM_ERR_CANCELED. NULL if that cannot be done. */
    void (*cancel)(comm_request_t *request);
    /* Writes what it is waiting for. May be NULL. */
    void (*describe)(const comm_request_t *request, char *text, size_t capacity);
} request_class_t;

typedef enum {
    MESSAGE_QUEUED,  /* a send, in its peer's queue */
    MESSAGE_POSTED,  /* a receive, in its matcher */
    MESSAGE_OFFERED, /* a send whose RTS has left, and has not been recalled */
    MESSAGE_MOVING,  /* it ends with its rendezvous */
    MESSAGE_CLAIMED  /* a message that a probe has taken out of its matcher, and that has no buffer yet */
} message_stage_t;

typedef enum {
    MESSAGE_SYNCHRONOUS = 1, /* a send that never goes eagerly */
    MESSAGE_PATIENT = 2,     /* one to which the orphan policy applies */
    MESSAGE_RECALLED = 4,    /* a claimed message whose sender wanted it back too late */
    MESSAGE_TALLIED = 8,     /* a receive whose length the profile adds to `tally` */
    MESSAGE_NONBLOCKING = 16 /* a send whose program may go off to compute */
} message_flag_t;

enum {
    REQUEST_CAUSES = 8
};

/* What the requests of an engine share. */
typedef struct {
    pool_t pool;
    const groups_t *groups; /* for their words */
    tap_t *tap;             /* the same as env_t has, but nearer */
    comm_orphan_policy_t orphan_policy;
    uint64_t failures;
    recent_t recent;
    uint32_t last_cause;
    char causes[REQUEST_CAUSES][ERROR_LINE_MAX]; /* why recent ones failed */
} requests_t;

struct comm_request {
    const request_class_t *type;
    requests_t *requests;
    comm_status_t status; /* COMM_PENDING until it has ended */
    int source;           /* these three are what comm_info_t reports */
    uint64_t tag;
    size_t length;
    /* Runs as it ends, perhaps inside the call that started it or a device's event. It may free the request and
     * start a task, but neither start nor end other operations. May be NULL. */
    void (*on_end)(comm_request_t *request);
    void *owner; /* for on_end */
    uint32_t cause;
    uint64_t counted_in; /* once it has failed: the id of the group in which `source` is a rank, or one of the below */

    /* Tagged by type->kind, and undefined until the operation starts. */
    union {
        struct {
            comm_group_t *group; /* NULL once it is aborted */
            layout_t data;
            uint8_t space, stage, flags;
            union {
                match_post_t post;   /* while posted */
                outgoing_t outgoing; /* while queued */
                match_message_t claimed;
            };
            list_t sibling; /* in group->tag.messages, unless it is posted */
            comm_filter_fn filter;
            rndv_t rndv;
            comm_data_t description; /* what `data` points to if it has a packer */
            uint64_t *tally;
        } message;
        struct rma_op *access;
        struct {
            struct rma *rma;
            size_t index; /* in its table of waits */
            uint64_t *seen;
        } signal;
        struct {
            comm_group_t *group;
            void *state;
            const comm_request_t *part; /* the request that it waits for, or NULL */
        } operation;
    };
    void (*before_free)(comm_request_t *request); /* once it is released: the on_end that it had */
};

enum {
    COUNTED_UNKNOWN, /* so the error line leaves the source out */
    COUNTED_IN_WORLD
};

static inline void request_init(comm_request_t *request, requests_t *requests)
{
    request->requests = requests;
    request->on_end = NULL;
}

/* Each operation calls this first, so a request that has ended can be used again. */
static inline void request_begin(comm_request_t *request, const request_class_t *type, int source, uint64_t tag)
{
    request->type = type;
    request->status = COMM_PENDING;
    request->source = source;
    request->tag = tag;
    request->length = 0;
}

/* What a request comes down to at the moment: its innermost part that is pending, or else itself. */
static inline const comm_request_t *request_current(const comm_request_t *request)
{
    while (request->status == COMM_PENDING && request->type->kind == REQUEST_COMPOUND && request->operation.part &&
           request->operation.part->status == COMM_PENDING)
        request = request->operation.part;
    return request;
}

static inline void request_succeed(comm_request_t *request)
{
    request->status = COMM_OK;
    if (request->on_end)
        request->on_end(request);
}

/* The text is the cause and a remedy; the line that the program sees starts with the operation. */
COLD void request_fail(comm_request_t *request, comm_status_t status, const char *format, ...) PRINTF(3, 4);
/* Likewise, and the line also names its source. */
COLD void request_fail_in(comm_request_t *request, uint64_t counted_in, comm_status_t status, const char *format, ...)
    PRINTF(4, 5);
/* Has a request of the pool free itself: as it ends, or now if it has. */
void request_release(comm_request_t *request);
bool request_is_released(const comm_request_t *request);
/* The text that a failed request was given or, once many others have failed since, that of its status. */
const char *request_cause(const comm_request_t *request);

#endif
