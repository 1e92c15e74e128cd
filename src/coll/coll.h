/* Collectives, as the layers and modules around them see them. A group runs its calls one by one, in order. */
#ifndef COLL_COLL_H
#define COLL_COLL_H

#include "coll/exec/signature.h"
#include "coll/sched/advance.h"
#include "coll/sched/call.h"
#include "proto/engine.h"
#include "transport/os/topology.h"

/* Optional, after engine_init: checks the settings, and answers members that ask before our first collective. */
comm_status_t coll_init(engine_t *engine);
/* Optional, after that: calls `detect` if the node has enough ranks for their places on it to matter. */
void coll_locate(engine_t *engine, topology_t (*detect)(void));

/* `request` has been through request_init, and the arguments are valid. The call, its kernel and its options are
 * copied; its buffers and arrays are in use until the request ends, which may be inside this call. Every failure is the
 * request's, and fails the group's collectives from that one on at every member.
 * A blocking call may poll shared memory up to `spins` times in here, which is the quickest way to wait. */
void coll_start_spinning(comm_request_t *request, comm_group_t *group, const coll_call_t *call, unsigned spins);

static inline void coll_start(comm_request_t *request, comm_group_t *group, const coll_call_t *call)
{
    coll_start_spinning(request, group, call, 0);
}

/* Instead of coll_start, for a caller that has no memory for its part. The others cannot go on without it, so this
 * call and the group's later ones fail at every member. `request` has been through request_begin. */
COLD void coll_refuse(comm_request_t *request, comm_group_t *group);

/* The call that a group is running. */
typedef struct {
    const comm_group_t *group;
    uint64_t number; /* from 1 */
    size_t count;
    int ranks[AWAITED_MAX]; /* the members that it needs next */
} coll_wait_t;

/* For a pending request, which may be queued behind that call. False if it is no collective, or its group has gone. */
bool coll_get_wait(const comm_request_t *request, coll_wait_t *wait);
/* How many collectives this member has called on the group. */
uint64_t coll_count(const comm_group_t *group);
/* As signature_text, for the call that had `before` others before it; vaguer if that is queued or forgotten. */
signature_text_t coll_call_text(const comm_group_t *group, uint64_t before);

/* The group of a pending request from coll_start. NULL if that has been freed, and for any other request. */
const comm_group_t *coll_group_of(const comm_request_t *request);

typedef struct {
    const char *provider; /* NULL for point-to-point messages */
    const char *algorithm;
} coll_route_t;

/* How such a call would run; it needs no buffers or arrays. Until the provider is open, a forecast. */
coll_route_t coll_route(comm_group_t *group, const coll_call_t *call);
/* Of COMM_COLL_QUOTA. */
size_t coll_quota_used(const engine_t *engine);

/* Forces algorithms for later calls, in the words of COMM_COLL_ALGORITHM: "auto", "p2p" for no provider, a name such
 * as "ring" for every kind that has it, or a list such as "p2p,allreduce=ring". Failure sets the thread's line. */
comm_status_t coll_force(engine_t *engine, const char *choice);

#endif
