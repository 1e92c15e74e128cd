/*
 * Joining jobs that were started apart. One side listens and gives its address to the other, by any means; then a
 * group on each side makes the same call, and every member of both gets one group.
 */
#ifndef COMM_JOIN_H
#define COMM_JOIN_H

#include <comm/status.h>

COMM_BEGIN_DECLS

/* As a `host`, also with a :port after it: loopback for a job on one node, unless COMM_LANES names a network; otherwise
 * an interface of its lanes.
 */
#define COMM_HOST_OF_LANES "/lanes"

/* Local. `host` is a numeric address or an interface to listen on, with an optional :port; NULL is loopback.
 * Release the listener with comm_listener_close, or leave it to comm_finalize.
 * COMM_ERR_INVALID: no such interface, or none with that address.
 * COMM_ERR_IO: the port is taken, or not permitted. */
comm_status_t comm_listen(comm_context_t *context, const char *host, comm_listener_t **listener);

/* One printable word that holds all a client needs, a random token included. The listener owns it. NULL for NULL. */
const char *comm_listener_address(const comm_listener_t *listener);

/* Waiting clients get COMM_ERR_UNREACHABLE, and accepts that have no client yet COMM_ERR_CANCELED. Groups that were
 * joined through it live on, and its port is free at once. Does nothing for NULL. */
void comm_listener_close(comm_listener_t *listener);

/*
 * Collective over `group`, with the order and the errors of <comm/collective.h>; but later collectives do not wait for
 * the other side. Only rank 0's listener, address and timeout are read, and the address is copied. `joined` is an
 * ordinary group, the accepting members first and then the connecting ones, written when the call or its request
 * succeeds. comm_cancel at any member ends the request at all of them, unless the join is too far along.
 *
 * These leave `group` usable, and come to every member alike:
 * - COMM_PENDING: the timeout ran out. A handshake that is moving is finished first.
 * - COMM_ERR_INVALID: no listener, a malformed address, or a process that is on both sides.
 * - COMM_ERR_UNREACHABLE: the listener is closed or out of reach, or two members have no lane in common.
 * - COMM_ERR_ACCESS: the token is wrong.
 * - COMM_ERR_PEER_FAILED: a member of the other side counts as failed in a group that has not been freed.
 * - COMM_ERR_TIMEOUT: the accepting side fell silent in the last step, for longer than COMM_PEER_TIMEOUT.
 * A client that dies, stalls or gives up is no error to comm_accept, which goes on to the next.
 */
comm_status_t comm_accept(comm_group_t *group, comm_listener_t *listener, int timeout_ms, comm_group_t **joined);
comm_status_t comm_iaccept(comm_group_t *group, comm_listener_t *listener, comm_group_t **joined,
                           comm_request_t **request);
comm_status_t comm_connect(comm_group_t *group, const char *address, int timeout_ms, comm_group_t **joined);
comm_status_t comm_iconnect(comm_group_t *group, const char *address, comm_group_t **joined, comm_request_t **request);

COMM_END_DECLS

#endif
