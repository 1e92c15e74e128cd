/*
 * The pool of requests, and plain requests. An unused request keeps its handle, so making one allocates nothing.
 *
 * A plain request is a send or receive that a fast path has started, on an intracommunicator and below
 * MPI_THREAD_MULTIPLE. Only its `comm`, its first inline part and its `capacity` are set, which is all that
 * MPI_Wait and MPI_Waitall need. Any other call makes an ordinary request of it first.
 */
#ifndef MPI_REQUEST_PLAIN_H
#define MPI_REQUEST_PLAIN_H

#include "mpi/comm/communicator.h"
#include "mpi/request/request.h"

/* Unused requests. Always NULL at MPI_THREAD_MULTIPLE, which has a list of its own. */
extern HIDDEN request_t *plain_unused;
extern HIDDEN const request_class_t plain_send_class, plain_receive_class;

/* At any thread level. NULL when out of memory. */
request_t *request_pool_get(void);
void request_pool_put(request_t *request);

/* The `capacity` of a plain send. */
#define PLAIN_SEND SIZE_MAX

/* Once plain_unused is known not to be NULL. */
static ALWAYS_INLINE request_t *plain_take(communicator_t *comm, size_t capacity)
{
    request_t *request = plain_unused;
    _Atomic uint32_t *references = &comm->subject.object.references;

    plain_unused = request->next_unused;
    request->plain = request->object.handle;
    request->comm = comm;
    request->capacity = capacity;
    /* object_hold, without its branches: nothing reads a predefined communicator's count. */
    atomic_store_explicit(references, atomic_load_explicit(references, memory_order_relaxed) + 1, memory_order_relaxed);
    return request;
}

/* The caller releases its communicator. */
static ALWAYS_INLINE void plain_put(request_t *request)
{
    request->plain = 0;
    request->next_unused = plain_unused;
    plain_unused = request;
}

#endif
