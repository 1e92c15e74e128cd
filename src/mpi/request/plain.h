/*
 * The pool of requests, and plain requests. An unused request keeps its handle, so making one allocates nothing.
 *
 * A plain request is a send or receive that a fast path has started, on an intracommunicator and below
 * MPI_THREAD_MULTIPLE. Only its `comm`, its first inline part and a receive's `capacity` are set, which is all that
 * MPI_Wait and MPI_Waitall need. Any other call makes an ordinary request of it first.
 */
#ifndef MPI_REQUEST_PLAIN_H
#define MPI_REQUEST_PLAIN_H

#include "mpi/request/request.h"

/* Unused requests. Always NULL at MPI_THREAD_MULTIPLE, which has a list of its own. */
extern HIDDEN request_t *plain_unused;
extern HIDDEN const request_class_t plain_send_class, plain_receive_class;

/* At any thread level. NULL when out of memory. */
request_t *request_pool_get(void);
void request_pool_put(request_t *request);

/* Once plain_unused is known not to be NULL. */
static inline request_t *plain_take(request_phase_t phase, communicator_t *comm)
{
    request_t *request = plain_unused;

    plain_unused = request->next_unused;
    request->phase = (uint8_t)phase;
    request->comm = object_hold(comm);
    return request;
}

/* The caller releases its communicator. */
static inline void plain_put(request_t *request)
{
    request->phase = REQUEST_UNUSED;
    request->next_unused = plain_unused;
    plain_unused = request;
}

static inline bool request_is_plain(const request_t *request)
{
    return request->phase == REQUEST_PLAIN_SEND || request->phase == REQUEST_PLAIN_RECEIVE;
}

#endif
