/*
 * Active messages: tagged messages in a space of their own. A group's inbox receives them into memory of its own, as
 * far as its bounds allow, and makes an upcall of each. The rest wait as any unexpected message does, against credit.
 */
#ifndef PROTO_AM_ACTIVE_H
#define PROTO_AM_ACTIVE_H

#include <comm/active.h>

#include "proto/request/request.h"

/* Failure sets the thread's error line. */
comm_status_t active_open(comm_group_t *group, requests_t *requests, list_t *upcalls, comm_handler_fn handler,
                          void *arg);
/* Drops what has not been handled. The group's receives have been aborted. */
void active_close(comm_group_t *group);

#endif
