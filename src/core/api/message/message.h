/* The general path of a public send or receive, shared by the calls for every kind of message, and by probes. */
#ifndef CORE_API_MESSAGE_MESSAGE_H
#define CORE_API_MESSAGE_MESSAGE_H

#include "core/progress/entry.h"

typedef enum {
    CALL_SEND,
    CALL_SEND_BEGIN, /* see comm_send_begin */
    CALL_SEND_SYNCHRONOUS,
    CALL_SEND_ACTIVE,
    CALL_RECEIVE
} message_op_t;

typedef struct {
    const char *name;
    message_op_t op;
    comm_group_t *group;
    int rank;
    uint64_t tag;
    const uint64_t *mask;    /* NULL for the whole tag */
    comm_request_t **handle; /* NULL in a blocking call */
    comm_info_t *info;
    bool resumable;
} message_call_t;

static inline uint64_t message_mask_of(uint64_t tag)
{
    return tag == COMM_ANY_TAG ? 0 : TAG_EXACT;
}

static inline uint64_t message_call_mask(const message_call_t *call)
{
    return call->mask ? *call->mask : message_mask_of(call->tag);
}

/* Nothing can spare a receive or probe that blocks and names its source, so the orphan policy is for all others. */
static inline unsigned message_patience(int source, bool blocking)
{
    return blocking && source != COMM_ANY_SOURCE ? 0 : MESSAGE_PATIENT;
}

/* Once a member has failed or left, a wildcard receive that matches nothing fails. So poll first, for messages that
 * have arrived but have not been read. */
static inline void message_poll_before_wildcard(comm_group_t *group, int source)
{
    if (source == COMM_ANY_SOURCE && (group->failed || group->closed))
        context_progress(context_of(group->engine));
}

static inline void message_end_at_once(comm_request_t *request, const request_class_t *type, int peer, uint64_t tag,
                                       size_t length)
{
    request_begin(request, type, peer, tag);
    request->length = length;
    request->status = COMM_OK;
}

/* Sets the error line if an argument is bad. */
comm_status_t message_check(const message_call_t *call, layout_t data);
/* Checks the arguments, starts the operation, and waits for it or returns its request. */
comm_status_t message_call(const message_call_t *call, layout_t data);

#endif
