/* The steps that take a request's operation from its start to its end. */
#ifndef MPI_REQUEST_OPERATION_H
#define MPI_REQUEST_OPERATION_H

#include "mpi/base/argument.h"
#include "mpi/request/request.h"

static inline int request_check_array(int count, const MPI_Request requests[])
{
    return UNLIKELY(count < 0) ? argument_count(count, "count") : argument_pointer(requests || !count, "requests");
}

/* Returns `code`. If it is an error, the current call raises it on the request's communicator, or else
 * on a window or file that it keeps first. */
int request_raise(const request_t *request, int code);

/* For the object behind a handle: false if it is unused. A plain request becomes an ordinary one. */
bool request_open(request_t *request);
/* Starts an inactive request, which stays so after an error. */
int request_start(request_t *request);

/* The native request that an active one waits for next. NULL once it has ended, which this call may bring about. */
comm_request_t **request_awaited(request_t *request);
/* That one has been completed and set to NULL, with this thread's comm_last_error if it failed. Or it is a wildcard
 * receive that a failure has interrupted: the request then counts as ended, until request_resume. */
void request_note(request_t *request, const comm_info_t *info);
/* For one that has ended. */
static inline bool request_is_interrupted(const request_t *request)
{
    return request->done < request->count;
}

static inline void request_resume(request_t *request)
{
    request->phase = REQUEST_ACTIVE;
    request->code = MPI_SUCCESS;
}

/* Whether it has ended, with no progress made. */
bool request_poll(request_t *request);
void request_wait(request_t *request);
/* The result of one that has ended. `status` may be NULL. */
int request_report(request_t *request, MPI_Status *status);

/* For whoever carries a request on behind its gate: goes through as many stages as it can without waiting, and says
 * whether the last has ended. */
bool request_run_stages(request_t *request);
/* Puts it behind a gate, and adds a reference for whoever is to open that. */
int request_close_gate(request_t *request);
/* Gives that reference up, and returns what request_drop does. */
int request_open_gate(request_t *request);

#endif
