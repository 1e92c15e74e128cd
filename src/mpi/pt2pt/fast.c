/*
 * The fast paths of the commonest sends and receives. They take what is in the tables of shortcut.h, with no wildcard
 * and nothing negative, and leave all else to the entry points. libcomm checks the rank's upper bound and the buffer.
 * tests/mpi/instructions counts what they cost.
 */
#include "calls.h"
#include "mpi/pt2pt/envelope.h"
#include "mpi/pt2pt/shortcut.h"
#include "mpi/request/operation.h"
#include "mpi/request/plain.h"
#include "mpi/request/status.h"

_Static_assert(MPI_PROC_NULL < 0 && MPI_ANY_SOURCE < 0, "a test of signs finds these");
_Static_assert(MPI_ANY_TAG < 0, "and this");

#define INDEX(handle) shortcut_index(HANDLE_VALUE(handle))

static ALWAYS_INLINE bool knows_type(MPI_Datatype type)
{
    return LIKELY(shortcuts.type_handles[INDEX(type)] == HANDLE_VALUE(type));
}

static ALWAYS_INLINE bool is_simple(int count, MPI_Datatype type, int rank, int tag, MPI_Comm comm)
{
    return LIKELY((count | rank | tag) >= 0) && LIKELY(shortcuts.comm_handles[INDEX(comm)] == HANDLE_VALUE(comm)) &&
           knows_type(type);
}

static ALWAYS_INLINE size_t length_of(int count, MPI_Datatype type)
{
    return (unsigned)count * shortcuts.type_sizes[INDEX(type)];
}

/* Does what an entry point would have done about the error. */
static COLD int fail(const char *name, bool receiving, comm_status_t status, const comm_group_t *group, int rank)
{
    communicator_t *comm = shortcut_find(group);
    int code = MPI_SUCCESS;
    envelope_t envelope;
    call_t call;

    call_begin(&call, name);
    call.subject = comm ? &comm->subject : NULL;
    if (status == COMM_ERR_INVALID && comm) {
        code = (receiving ? envelope_from : envelope_to)(comm, rank, 0, "tag", &envelope);
        if (code == MPI_SUCCESS)
            code = error_make(MPI_ERR_BUFFER, "buf is NULL");
    }
    code = call_end(&call, code != MPI_SUCCESS ? code : error_of_status(status));
    object_release(comm);
    return code;
}

static COLD int send_failed(comm_status_t status, const comm_group_t *group, int dest)
{
    return fail("MPI_Send", false, status, group, dest);
}

static COLD int receive_failed(comm_status_t status, const comm_group_t *group, int source)
{
    return fail("MPI_Recv", true, status, group, source);
}

int PMPI_Send(const void *buf, int count, MPI_Datatype datatype, int dest, int tag, MPI_Comm comm)
{
    if (!is_simple(count, datatype, dest, tag, comm))
        return entry_send(buf, count, datatype, dest, tag, comm);
    return comm_send_or(shortcuts.groups[INDEX(comm)], dest, (unsigned)tag, buf, length_of(count, datatype),
                        send_failed);
}
PROFILED(MPI_Send)

/* What is needed after a call lies beside that call's output, since a store costs less than saving a register. */
static NOINLINE int receive_with_status(void *buf, int count, MPI_Datatype datatype, int source, int tag, MPI_Comm comm,
                                        MPI_Status *status)
{
    struct {
        comm_info_t info;
        comm_group_t *group;
        size_t capacity;
        int source;
        MPI_Status *status;
    } saved;

    if (!is_simple(count, datatype, source, tag, comm) || UNLIKELY(!status_is_valid(status)))
        return entry_recv(buf, count, datatype, source, tag, comm, status);
    saved.group = shortcuts.groups[INDEX(comm)];
    saved.capacity = length_of(count, datatype);
    saved.source = source;
    saved.status = status;
    const comm_status_t outcome = comm_recv(saved.group, source, (unsigned)tag, buf, saved.capacity, &saved.info);
    if (LIKELY(outcome == COMM_OK)) {
        status_set(saved.status, saved.info.source, (int)saved.info.tag, saved.info.length);
        return MPI_SUCCESS;
    }
    if (outcome == COMM_ERR_TRUNCATED)
        status_set(saved.status, saved.source, (int)saved.info.tag, saved.capacity);
    return receive_failed(outcome, saved.group, saved.source);
}

int PMPI_Recv(void *buf, int count, MPI_Datatype datatype, int source, int tag, MPI_Comm comm, MPI_Status *status)
{
    if (UNLIKELY(status != MPI_STATUS_IGNORE))
        return receive_with_status(buf, count, datatype, source, tag, comm, status);
    if (!is_simple(count, datatype, source, tag, comm))
        return entry_recv(buf, count, datatype, source, tag, comm, MPI_STATUS_IGNORE);
    return comm_recv_or(shortcuts.groups[INDEX(comm)], source, (unsigned)tag, buf, length_of(count, datatype),
                        receive_failed);
}
PROFILED(MPI_Recv)

/* For a send that comm_send_begin has not finished. Without memory for its request, it has to end here. */
static NOINLINE int send_later(comm_status_t status, comm_request_t *native, communicator_t *comm, int dest,
                               MPI_Request *handle)
{
    request_t *request = status == COMM_PENDING ? request_pool_get() : NULL;

    if (LIKELY(request)) {
        request->plain = request->object.handle;
        request->capacity = PLAIN_SEND;
        request->comm = object_hold(comm);
        request->inline_parts[0] = native;
        if (layer_threaded)
            request_open(request);
    } else if (status == COMM_PENDING) {
        comm_cancel(native);
        status = comm_wait(&native, NULL);
        if (status == COMM_ERR_CANCELED)
            status = comm_set_last_error(COMM_ERR_NO_MEMORY, "there is no room for a request");
    }
    if (status < COMM_OK)
        return fail("MPI_Isend", false, status, comm->native, dest);
    *handle = HANDLE_OF(MPI_Request, KIND_REQUEST, request ? request : request_complete);
    return MPI_SUCCESS;
}

int PMPI_Isend(const void *buf, int count, MPI_Datatype datatype, int dest, int tag, MPI_Comm comm,
               MPI_Request *request)
{
    struct {
        comm_request_t *native;
        MPI_Request *request;
        MPI_Comm comm;
        int dest;
    } saved;

    if (!is_simple(count, datatype, dest, tag, comm) || UNLIKELY(!request))
        return entry_isend(buf, count, datatype, dest, tag, comm, request);
    saved.request = request;
    saved.comm = comm;
    saved.dest = dest;
    const comm_status_t status = comm_send_begin(shortcuts.groups[INDEX(comm)], dest, (unsigned)tag, buf,
                                                 length_of(count, datatype), &saved.native);
    if (UNLIKELY(status != COMM_OK))
        return send_later(status, saved.native, shortcuts.comms[INDEX(saved.comm)], saved.dest, saved.request);
    *saved.request = (MPI_Request)(uintptr_t)request_complete_handle;
    return MPI_SUCCESS;
}
PROFILED(MPI_Isend)

static COLD int post_failed(comm_status_t status, request_t *request)
{
    communicator_t *comm = request->comm;

    plain_put(request);
    const int code = fail("MPI_Irecv", true, status, comm->native, request->source);
    object_release(comm);
    return code;
}

int PMPI_Irecv(void *buf, int count, MPI_Datatype datatype, int source, int tag, MPI_Comm comm, MPI_Request *request)
{
    if (!is_simple(count, datatype, source, tag, comm) || UNLIKELY(!request || !plain_unused))
        return entry_irecv(buf, count, datatype, source, tag, comm, request);
    communicator_t *found = shortcuts.comms[INDEX(comm)];
    const size_t capacity = length_of(count, datatype);
    request_t *plain = plain_take(found, capacity);
    plain->source = source;
    *request = (MPI_Request)(uintptr_t)plain->plain;
    const comm_status_t status = comm_irecv(found->native, source, (unsigned)tag, buf, capacity, plain->inline_parts);
    return LIKELY(status == COMM_OK) ? MPI_SUCCESS : post_failed(status, plain);
}
PROFILED(MPI_Irecv)

/* MPI_PROC_NULL is common at the edges of a grid, so it is taken here. After COMM_ERR_INVALID nothing has been done. */
int PMPI_Sendrecv(const void *sendbuf, int sendcount, MPI_Datatype sendtype, int dest, int sendtag, void *recvbuf,
                  int recvcount, MPI_Datatype recvtype, int source, int recvtag, MPI_Comm comm, MPI_Status *status)
{
    const bool sends = dest != MPI_PROC_NULL, receives = source != MPI_PROC_NULL;

    if (is_simple(sendcount | recvcount, sendtype, (sends ? dest : 0) | (receives ? source : 0), sendtag | recvtag,
                  comm) &&
        knows_type(recvtype) && LIKELY(status_is_valid(status))) {
        comm_group_t *group = shortcuts.groups[INDEX(comm)];
        const size_t capacity = length_of(recvcount, recvtype);
        comm_info_t info;
        call_t call;
        call_begin(&call, "MPI_Sendrecv");
        const comm_status_t outcome =
            comm_sendrecv(group, sends ? dest : COMM_NO_RANK, (unsigned)sendtag, sendbuf,
                          length_of(sendcount, sendtype), receives ? source : COMM_NO_RANK, (unsigned)recvtag, recvbuf,
                          capacity, status == MPI_STATUS_IGNORE ? NULL : &info);
        call_current = call.outer;
        if (LIKELY(outcome != COMM_ERR_INVALID)) {
            if (status != MPI_STATUS_IGNORE)
                status_set(status, source, receives ? recvtag : MPI_ANY_TAG, receives ? MIN(info.length, capacity) : 0);
            return LIKELY(outcome == COMM_OK) ? MPI_SUCCESS : fail("MPI_Sendrecv", true, outcome, group, source);
        }
    }
    return entry_sendrecv(sendbuf, sendcount, sendtype, dest, sendtag, recvbuf, recvcount, recvtype, source, recvtag,
                          comm, status);
}
PROFILED(MPI_Sendrecv)
