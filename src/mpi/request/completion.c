/* The calls that wait for requests and test them. MPI_Request_get_status and its kin are tests that keep them. */
#include "mpi/request/completion.h"

#include <stdlib.h>

#include "calls.h"
#include "mpi/request/status.h"

typedef enum {
    WAIT,
    TEST,
    LOOK /* a test that changes no request */
} manner_t;

enum {
    FEW = 64
};

/* `request` is NULL for a null or inactive one. */
static int find_active(MPI_Request handle, request_t **request)
{
    *request = object_find(KIND_REQUEST, HANDLE_VALUE(handle));
    if (!*request || !request_open(*request)) {
        *request = NULL;
        return handle == MPI_REQUEST_NULL ? MPI_SUCCESS
                                          : error_bad_handle(KIND_REQUEST, HANDLE_VALUE(handle), "a request");
    }
    if ((*request)->phase == REQUEST_INACTIVE)
        *request = NULL;
    return MPI_SUCCESS;
}

/* The same, for a handle that has been checked. */
static request_t *active(MPI_Request handle)
{
    request_t *request;

    find_active(handle, &request);
    return request;
}

static void report_empty(MPI_Status *status)
{
    if (!status)
        return;
    status_set_empty(status);
    status->MPI_ERROR = MPI_SUCCESS;
}

/* Reports a request that has ended and, unless the call only looks, completes it. `raise`: an error is the call's. */
static int conclude(request_t *request, MPI_Request *handle, manner_t manner, bool raise, MPI_Status *status)
{
    const int code = request_report(request, status);

    if (raise)
        request_raise(request, code);
    if (UNLIKELY(request_is_interrupted(request))) {
        request_resume(request);
        return code;
    }
    if (manner == LOOK)
        return code;
    if (request->persistent) {
        request->phase = REQUEST_INACTIVE;
        return code;
    }
    *handle = MPI_REQUEST_NULL;
    const int freed = request_drop(request);
    return code != MPI_SUCCESS ? code : freed;
}

/* ---- One request ---- */

static int complete_one(MPI_Request *handle, manner_t manner, int *flag, MPI_Status *status)
{
    request_t *request;
    const int code = find_active(*handle, &request);

    if (code != MPI_SUCCESS)
        return code;
    *flag = true;
    if (!request) {
        report_empty(status);
        return MPI_SUCCESS;
    }
    if (manner == WAIT) {
        request_wait(request);
    } else if (!request_poll(request)) {
        requests_progress();
        *flag = request_poll(request);
    }
    if (!*flag)
        return MPI_SUCCESS;
    *flag = !request_is_interrupted(request);
    return conclude(request, handle, manner, true, status);
}

int mpi_wait(MPI_Request *request, MPI_Status *status)
{
    return complete_one(request, WAIT, &(int){0}, status);
}

int mpi_test(MPI_Request *request, int *flag, MPI_Status *status)
{
    return complete_one(request, TEST, flag, status);
}

int mpi_request_get_status(MPI_Request request, int *flag, MPI_Status *status)
{
    return complete_one(&request, LOOK, flag, status);
}

/* ---- Any of several ---- */

/* Each request stands for the one native request that it needs next. `natives` has room for them. */
static int await_any(int count, const MPI_Request requests[], manner_t manner, comm_request_t **natives, int *index,
                     int *flag)
{
    bool any_active = false;
    comm_info_t info;
    size_t at;

    *flag = true;
    for (int i = 0; i < count; i++) {
        request_t *request;
        const int code = find_active(requests[i], &request);
        if (code != MPI_SUCCESS)
            return code;
        comm_request_t **native = request ? request_awaited(request) : NULL;
        if (request && !native) {
            *index = i;
            return MPI_SUCCESS;
        }
        natives[i] = native ? *native : NULL;
        any_active |= request != NULL;
    }
    if (any_active && manner != WAIT)
        requests_advance();
    while (any_active) {
        at = SIZE_MAX;
        const comm_status_t status = comm_wait_any((size_t)count, natives, manner == WAIT ? -1 : 0, &at, &info);
        if (at == SIZE_MAX) {
            *flag = false;
            return status == COMM_PENDING ? MPI_SUCCESS : error_check(status);
        }
        request_t *request = active(requests[at]);
        *request_awaited(request) = natives[at];
        request_note(request, &info);
        comm_request_t **native = request_awaited(request);
        if (!native) {
            *index = (int)at;
            break;
        }
        natives[at] = *native;
    }
    return MPI_SUCCESS;
}

/* `index` is that of a request that has ended, or MPI_UNDEFINED; `flag` is false if there are only pending ones. */
static int find_ended(int count, const MPI_Request requests[], manner_t manner, int *index, int *flag)
{
    comm_request_t *few[FEW];
    int code = request_check_array(count, requests);

    *index = MPI_UNDEFINED;
    if (code != MPI_SUCCESS)
        return code;
    comm_request_t **natives = count <= FEW ? few : malloc((size_t)count * sizeof(comm_request_t *));
    if (!natives)
        return error_no_memory();
    code = await_any(count, requests, manner, natives, index, flag);
    if (natives != few)
        free(natives);
    return code;
}

static int complete_any(int count, MPI_Request requests[], manner_t manner, int *index, int *flag, MPI_Status *status)
{
    const int code = find_ended(count, requests, manner, index, flag);

    if (code == MPI_SUCCESS && *index != MPI_UNDEFINED) {
        request_t *request = active(requests[*index]);

        *flag = !request_is_interrupted(request);
        return conclude(request, &requests[*index], manner, true, status);
    }
    if (code == MPI_SUCCESS && *flag)
        report_empty(status);
    return code;
}

int mpi_waitany(int count, MPI_Request requests[], int *index, MPI_Status *status)
{
    return complete_any(count, requests, WAIT, index, &(int){0}, status);
}

int mpi_testany(int count, MPI_Request requests[], int *index, int *flag, MPI_Status *status)
{
    return complete_any(count, requests, TEST, index, flag, status);
}

int mpi_request_get_status_any(int count, const MPI_Request requests[], int *index, int *flag, MPI_Status *status)
{
    return complete_any(count, (MPI_Request *)requests, LOOK, index, flag, status);
}

/* ---- Calls with a status for each request ---- */

void results_add(results_t *results, int at, int index, int code)
{
    char cause[MPI_MAX_ERROR_STRING] = "";
    int length;

    if (results->statuses)
        results->statuses[at].MPI_ERROR = code;
    if (code == MPI_SUCCESS || results->code != MPI_SUCCESS)
        return;
    mpi_error_string(code, cause, &length);
    results->code = error_make(MPI_ERR_IN_STATUS, "request %d has failed: %s", index, cause);
}

static void conclude_into(results_t *results, int at, MPI_Request requests[], int index, manner_t manner)
{
    MPI_Status *status = results->statuses ? &results->statuses[at] : NULL;
    request_t *request;
    int code = find_active(requests[index], &request);

    if (request && manner == WAIT)
        request_wait(request);
    if (request)
        code = conclude(request, &requests[index], manner, results->code == MPI_SUCCESS, status);
    else
        report_empty(status);
    results_add(results, at, index, code);
}

static int check_handles(int count, const MPI_Request requests[])
{
    request_t *request;
    int code = MPI_SUCCESS;

    for (int i = 0; i < count && code == MPI_SUCCESS; i++)
        code = find_active(requests[i], &request);
    return code;
}

static int complete_some(int count, MPI_Request requests[], manner_t manner, int *outcount, int indices[],
                         MPI_Status statuses[])
{
    results_t results = {.statuses = statuses};
    int first = MPI_UNDEFINED, flag = false;
    bool pending = false;
    int code = argument_pointer(indices || count <= 0, "indices");

    if (code == MPI_SUCCESS)
        code = find_ended(count, requests, manner, &first, &flag);
    if (code == MPI_SUCCESS && first != MPI_UNDEFINED)
        code = check_handles(count - first, requests + first);
    if (code != MPI_SUCCESS)
        return code;
    *outcount = first == MPI_UNDEFINED && flag ? MPI_UNDEFINED : 0;
    for (int i = 0; i < count && first != MPI_UNDEFINED; i++) {
        request_t *request = active(requests[i]);
        if (request && request_poll(request)) {
            indices[*outcount] = i;
            conclude_into(&results, (*outcount)++, requests, i, manner);
        } else {
            pending |= request != NULL;
        }
    }
    /* The search stopped at one that had ended, and a program may offer such a one in every call. */
    if (pending)
        requests_progress();
    return results.code;
}

int mpi_waitsome(int incount, MPI_Request requests[], int *outcount, int indices[], MPI_Status statuses[])
{
    return complete_some(incount, requests, WAIT, outcount, indices, statuses);
}

int mpi_testsome(int incount, MPI_Request requests[], int *outcount, int indices[], MPI_Status statuses[])
{
    return complete_some(incount, requests, TEST, outcount, indices, statuses);
}

int mpi_request_get_status_some(int incount, const MPI_Request requests[], int *outcount, int indices[],
                                MPI_Status statuses[])
{
    return complete_some(incount, (MPI_Request *)requests, LOOK, outcount, indices, statuses);
}

/* It completes them all even after an error, so that no status is ever MPI_ERR_PENDING. */
int mpi_waitall(int count, MPI_Request requests[], MPI_Status statuses[])
{
    results_t results = {.statuses = statuses};
    int code = request_check_array(count, requests);
    int at = code == MPI_SUCCESS ? plain_wait_all(count, requests, &results) : count;

    if (at < count && results.code == MPI_SUCCESS)
        code = check_handles(count - at, requests + at);
    for (; at < count && code == MPI_SUCCESS; at++)
        conclude_into(&results, at, requests, at, WAIT);
    return code != MPI_SUCCESS ? code : results.code;
}

/* Whether all have ended. Sets `failed` if one has with an error. */
static bool poll_all(int count, const MPI_Request requests[], bool *failed)
{
    bool all = true;

    for (int i = 0; i < count; i++) {
        request_t *request = active(requests[i]);
        if (request && !request_poll(request)) {
            all = false;
        } else if (request && request->code != MPI_SUCCESS) {
            *failed = true;
            all &= !request_is_interrupted(request);
        }
    }
    return all;
}

/* An error is reported at once, since the other requests may never end. */
static int test_all(int count, MPI_Request requests[], manner_t manner, int *flag, MPI_Status statuses[])
{
    results_t results = {.statuses = statuses};
    bool failed = false;
    int code = request_check_array(count, requests);

    if (code == MPI_SUCCESS)
        code = check_handles(count, requests);
    if (code != MPI_SUCCESS)
        return code;
    *flag = poll_all(count, requests, &failed);
    if (!*flag) {
        requests_progress();
        *flag = poll_all(count, requests, &failed);
    }
    for (int i = 0; i < count && (*flag || failed); i++) {
        const request_t *request = *flag ? NULL : active(requests[i]);
        if (!request || request->phase == REQUEST_ENDED)
            conclude_into(&results, i, requests, i, manner);
        else if (statuses)
            statuses[i].MPI_ERROR = MPI_ERR_PENDING;
    }
    return results.code;
}

int mpi_testall(int count, MPI_Request requests[], int *flag, MPI_Status statuses[])
{
    return test_all(count, requests, TEST, flag, statuses);
}

int mpi_request_get_status_all(int count, const MPI_Request requests[], int *flag, MPI_Status statuses[])
{
    return test_all(count, (MPI_Request *)requests, LOOK, flag, statuses);
}
