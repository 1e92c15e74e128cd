/*
 * Active messages: tagged messages in a space of their own. A group's inbox receives them into memory of its own, as
 * far as its bounds allow, and makes an upcall of each. The rest wait as any unexpected message does, against credit.
 */
#ifndef PROTO_ACTIVE_H
#define PROTO_ACTIVE_H

#include <comm/active.h>

#include "proto/group.h"

/* Failure sets the thread's error line. */
comm_status_t active_open(comm_group_t *group, comm_handler_fn handler, void *arg);

/* ---- For groups and messages; both do nothing without an inbox ---- */

/* There may be a message to take. */
void active_wake(comm_group_t *group);
/* Drops what has not been handled. The group's receives have been aborted. */
void active_close(comm_group_t *group);

#endif
