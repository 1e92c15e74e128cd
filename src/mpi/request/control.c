/* The calls that start, cancel and free requests. */
#include "calls.h"
#include "mpi/request/background.h"
#include "mpi/request/operation.h"

static int check(request_t *request)
{
    if (!request_open(request))
        return error_bad_handle(KIND_REQUEST, request->object.handle, "request");
    return MPI_SUCCESS;
}

int mpi_start(request_t *request)
{
    const int code = check(request);

    if (code != MPI_SUCCESS)
        return code;
    if (!request->persistent)
        return request_raise(request, error_make(MPI_ERR_REQUEST, "the request is not persistent"));
    if (request->phase != REQUEST_INACTIVE)
        return request_raise(request, error_make(MPI_ERR_REQUEST, "the request is active already"));
    return request_raise(request, request_start(request));
}

int mpi_startall(int count, MPI_Request requests[])
{
    int code = request_check_array(count, requests);

    for (int i = 0; i < count && code == MPI_SUCCESS; i++) {
        request_t *request = object_find(KIND_REQUEST, HANDLE_VALUE(requests[i]));
        code = request ? mpi_start(request) : error_bad_handle(KIND_REQUEST, HANDLE_VALUE(requests[i]), "a request");
    }
    return code;
}

int mpi_cancel(request_t *request)
{
    const int code = check(request);

    if (code != MPI_SUCCESS || request == request_complete)
        return code;
    if (!request->class->cancel)
        return request_raise(request, error_make(MPI_ERR_REQUEST, "the request is from %s, which cannot be cancelled",
                                                 request->class->name));
    if (request->phase == REQUEST_INACTIVE)
        return request_raise(request, error_make(MPI_ERR_REQUEST, "the request is not active"));
    return request->class->cancel(request);
}

/* Whether libcomm, or whoever is behind the gate, can finish it alone. */
static bool may_release(const request_t *request)
{
    return request->gate ? !request->class->finish : request->class->releasable && !request->kept[0];
}

int mpi_request_free(request_t *request)
{
    const int code = check(request);

    if (code != MPI_SUCCESS)
        return code;
    if (request->phase != REQUEST_ACTIVE || may_release(request))
        return request_drop(request);
    background_abandon(request);
    return MPI_SUCCESS;
}
