/* The fast paths of MPI_Wait and MPI_Waitall. */
#include "mpi/request/plain.h"

#include "calls.h"
#include "mpi/request/completion.h"
#include "mpi/request/status.h"

enum {
    BATCH = 64
};

typedef object_t *_Atomic page_t;

/* It exists from MPI_Init on, and has all requests unless thousands are in use. */
static ALWAYS_INLINE page_t *first_page(void)
{
    return atomic_load_explicit(&object_pages[KIND_REQUEST][0], memory_order_relaxed);
}

static NOINLINE request_t *find_plain_anywhere(handle_t handle)
{
    request_t *request = object_find(KIND_REQUEST, handle);

    return request && request->plain ? request : NULL;
}

/* Below MPI_THREAD_MULTIPLE only, since it may look at a request that is not the caller's. */
static ALWAYS_INLINE request_t *find_plain(page_t *page, handle_t handle)
{
    request_t *request = (request_t *)atomic_load_explicit(&page[handle % OBJECT_PAGE], memory_order_relaxed);

    return LIKELY(request && request->plain == handle) ? request : find_plain_anywhere(handle);
}

static inline void fill_status(MPI_Status *status, const communicator_t *comm, const comm_info_t *info, size_t capacity)
{
    if (capacity == PLAIN_SEND)
        status_set_empty(status);
    else
        status_set_received(status, comm, info, capacity);
}

static NOINLINE int wait_plain(request_t *request, MPI_Status *status)
{
    communicator_t *comm = request->comm;
    comm_info_t info;
    call_t call;

    call_begin(&call, "MPI_Wait");
    call.subject = &comm->subject;
    const comm_status_t outcome = comm_wait(&request->inline_parts[0], status == MPI_STATUS_IGNORE ? NULL : &info);
    if (status != MPI_STATUS_IGNORE)
        fill_status(status, comm, &info, request->capacity);
    plain_put(request);
    const int code = call_end(&call, error_check(outcome));
    object_release(comm);
    return code;
}

int PMPI_Wait(MPI_Request *request, MPI_Status *status)
{
    if (UNLIKELY(!request || !status_is_valid(status) || !layer_context))
        return entry_wait(request, status);
    if (HANDLE_VALUE(*request) == request_complete_handle) {
        if (status != MPI_STATUS_IGNORE)
            status_set_empty(status);
        *request = MPI_REQUEST_NULL;
        return MPI_SUCCESS;
    }
    request_t *plain = layer_threaded ? NULL : find_plain(first_page(), HANDLE_VALUE(*request));
    if (UNLIKELY(!plain))
        return entry_wait(request, status);
    *request = MPI_REQUEST_NULL;
    return wait_plain(plain, status);
}
PROFILED(MPI_Wait)

/* Plain requests on one communicator, which has to be known even if libcomm does not say which of them failed. */
typedef struct {
    communicator_t *comm;
    size_t count;
    comm_request_t *natives[BATCH];
    /* These two only if there are statuses. */
    int indexes[BATCH];
    size_t capacities[BATCH];
} batch_t;

/* Takes requests from `at` on, and returns where it has stopped. */
static ALWAYS_INLINE int gather(batch_t *batch, int at, int count, MPI_Request requests[], MPI_Status statuses[])
{
    const handle_t complete = request_complete_handle;
    page_t *page = first_page();
    communicator_t *comm = NULL;
    request_t *unused = plain_unused;
    size_t taken = 0;

    for (const int end = count - at > BATCH ? at + BATCH : count; at < end; requests[at++] = MPI_REQUEST_NULL) {
        const handle_t handle = HANDLE_VALUE(requests[at]);
        request_t *request = handle == complete ? NULL : find_plain(page, handle);
        if (!request) {
            if (handle != complete && requests[at] != MPI_REQUEST_NULL)
                break;
            if (statuses) {
                status_set_empty(&statuses[at]);
                statuses[at].MPI_ERROR = MPI_SUCCESS;
            }
            continue;
        }
        if (UNLIKELY(request->comm != comm)) {
            if (comm)
                break;
            comm = request->comm;
        }
        if (statuses) {
            batch->indexes[taken] = at;
            batch->capacities[taken] = request->capacity;
        }
        batch->natives[taken++] = request->inline_parts[0];
        request->plain = 0; /* plain_put, with the list's head in a register */
        request->next_unused = unused;
        unused = request;
    }
    plain_unused = unused;
    batch->comm = comm;
    batch->count = taken;
    return at;
}

static NOINLINE void wait_with_statuses(batch_t *batch, results_t *results)
{
    comm_info_t infos[BATCH];
    bool explained = false; /* libcomm's error line is the first failure's */

    comm_wait_all(batch->count, batch->natives, infos);
    for (size_t i = 0; i < batch->count; i++) {
        const int at = batch->indexes[i];
        fill_status(&results->statuses[at], batch->comm, &infos[i], batch->capacities[i]);
        results->statuses[at].MPI_ERROR = MPI_SUCCESS;
        if (LIKELY(infos[i].status == COMM_OK))
            continue;
        if (explained)
            comm_set_last_error(infos[i].status, "%s", comm_strerror(infos[i].status));
        explained = true;
        results_add(results, at, at, error_of_status(infos[i].status));
    }
}

int plain_wait_all(int count, MPI_Request requests[], results_t *results)
{
    batch_t batch;
    int at = 0;

    for (int before = -1; at > before && at < count && !layer_threaded;) {
        const bool sound = results->code == MPI_SUCCESS;
        before = at;
        at = results->statuses ? gather(&batch, at, count, requests, results->statuses)
                               : gather(&batch, at, count, requests, NULL);
        if (!batch.count)
            continue;
        if (results->statuses)
            wait_with_statuses(&batch, results);
        else if (UNLIKELY(comm_wait_all(batch.count, batch.natives, NULL) != COMM_OK) && sound)
            results->code = error_make(MPI_ERR_IN_STATUS, "a request has failed: %s", comm_last_error());
        if (UNLIKELY(results->code != MPI_SUCCESS) && sound)
            call_raise_on(&batch.comm->subject);
        if (!object_is_predefined(batch.comm)) {
            object_count(&batch.comm->subject.object, (uint32_t)(1 - batch.count));
            object_release(batch.comm);
        }
    }
    return at;
}
