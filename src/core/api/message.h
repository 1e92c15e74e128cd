/* The general path of a public send or receive, shared by the calls for plain, scattered and active messages. */
#ifndef CORE_API_MESSAGE_H
#define CORE_API_MESSAGE_H

#include "proto/tag/message.h"

typedef enum {
    CALL_SEND,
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
} message_call_t;

/* Checks the arguments, starts the operation, and waits for it or returns its request. */
comm_status_t message_call(const message_call_t *call, layout_t data);

#endif
