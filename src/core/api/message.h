/* The steps of a public send or receive, for calls that differ in their space or in where the bytes lie. */
#ifndef CORE_API_MESSAGE_H
#define CORE_API_MESSAGE_H

#include "proto/message.h"

/* A whole send. `handle` is NULL in a blocking call. */
comm_status_t message_call_send(const char *call, comm_group_t *group, space_t space, int dest, uint64_t tag,
                                layout_t data, comm_request_t **handle);

/* Checks the arguments, then does entry_begin. One of the two starts follows, and entry_end. */
comm_status_t message_begin(const char *call, comm_group_t *group, int rank, uint64_t tag, layout_t data,
                            bool receiving, comm_request_t **handle, comm_request_t *own, comm_request_t **request);
void message_start_send(comm_request_t *request, comm_group_t *group, space_t space, int dest, uint64_t tag,
                        layout_t data);
void message_start_receive(comm_request_t *request, comm_group_t *group, int source, uint64_t tag, uint64_t mask,
                           layout_t data);

static inline uint64_t message_mask_of(uint64_t tag)
{
    return tag == COMM_ANY_TAG ? 0 : TAG_EXACT;
}

#endif
