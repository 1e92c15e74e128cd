/* A request: one operation in flight. It may lie on the stack, inside another object, or in the engine's pool. */
#ifndef PROTO_REQUEST_H
#define PROTO_REQUEST_H

#include <comm/layer.h>

#include "proto/bulk.h"
#include "proto/group.h"

typedef struct {
    const char *name; /* "receive", for error lines and stall reports */
    /* Tries to end it early, with COMM_ERR_CANCELED. NULL if that cannot be done. */
    void (*cancel)(comm_request_t *request);
    /* Writes what it is waiting for. May be NULL. */
    void (*describe)(const comm_request_t *request, char *text, size_t capacity);
} request_class_t;

typedef enum {
    MESSAGE_QUEUED,
    MESSAGE_POSTED,
    MESSAGE_OFFERED,
    MESSAGE_MOVING
} message_stage_t;

struct comm_request {
    const request_class_t *type;
    engine_t *engine;
    comm_status_t status; /* COMM_PENDING until it has ended */
    int source;           /* these three are what comm_info_t reports */
    uint64_t tag;
    size_t length;
    /* Runs as it ends, perhaps inside the call that started it or a device's event. It may free the request and
     * start a task, but neither start nor end other operations. May be NULL. */
    void (*on_end)(comm_request_t *request);
    void *owner; /* for on_end */
    uint32_t cause;

    /* From here on the operation's own, and undefined until it starts. */
    uint8_t space, stage;
    comm_group_t *group;
    layout_t data;
    void *state;
    union {
        match_post_t post;
        outgoing_t outgoing;
    };
    bulk_t bulk;
    comm_filter_fn filter; /* see core/layer.c */
};

static inline void request_init(comm_request_t *request, engine_t *engine)
{
    request->engine = engine;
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

static inline void request_succeed(comm_request_t *request)
{
    request->status = COMM_OK;
    if (request->on_end)
        request->on_end(request);
}

/* The text is the cause and a remedy; the line that the program sees starts with the operation. */
COLD void request_fail(comm_request_t *request, comm_status_t status, const char *format, ...) PRINTF(3, 4);
/* The text that a failed request was given or, once many others have failed since, that of its status. */
const char *request_cause(const comm_request_t *request);

#endif
