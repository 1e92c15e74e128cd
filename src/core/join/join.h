/* Joining other jobs: what the rest of the core needs of it. join.c has the public calls, and rounds.h the protocol. */
#ifndef CORE_JOIN_JOIN_H
#define CORE_JOIN_JOIN_H

#include <comm/join.h>
#include <stdbool.h>

/* The listeners of a context, and its joins that are under way. */
typedef struct joins joins_t;

/* comm_listen on COMM_HOST_OF_LANES. `far`: a client may be on another node although the job is on one. */
comm_status_t joins_listen_by_lanes(comm_context_t *context, bool far, comm_listener_t **listener);
/* After the engine has gone. Closes the listeners that are left. Does nothing for NULL. */
void joins_destroy(joins_t *joins);

#endif
