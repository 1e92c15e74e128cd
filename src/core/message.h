/* The general path of a public send or receive, for calls that differ only in where the bytes lie. */
#ifndef CORE_MESSAGE_H
#define CORE_MESSAGE_H

#include "proto/message.h"

/* Both check their arguments. `handle` is NULL in a blocking call. */
comm_status_t message_call_send(const char *call, comm_group_t *group, int dest, uint64_t tag, layout_t data,
                                comm_request_t **handle);
comm_status_t message_call_receive(const char *call, comm_group_t *group, int source, uint64_t tag, uint64_t mask,
                                   layout_t data, comm_request_t **handle, comm_info_t *info);

#endif
