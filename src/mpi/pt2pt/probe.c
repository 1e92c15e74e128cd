/* Probes, and the receives of messages that a matching probe has claimed. */
#include <stdlib.h>

#include "calls.h"
#include "mpi/datatype/datatype.h"
#include "mpi/pt2pt/envelope.h"
#include "mpi/request/request.h"
#include "mpi/request/status.h"

struct message {
    object_t object;
    communicator_t *comm; /* held */
    comm_message_t *native;
};

typedef struct {
    message_t *message;
    comm_data_t data;
} claimed_t;

static message_t no_process;

static CONSTRUCTOR void define_messages(void)
{
    object_define(&no_process.object, KIND_MESSAGE, HANDLE_VALUE(MPI_MESSAGE_NO_PROC));
}

static void destroy(object_t *object)
{
    object_release(((message_t *)object)->comm);
    free(object);
}

/* Without a `flag` it blocks. */
static int probe(int source, int tag, communicator_t *comm, int *flag, comm_message_t **claim, MPI_Status *status)
{
    envelope_t from;
    comm_info_t info;
    const int code = envelope_from(comm, source, tag, "tag", &from);

    if (code != MPI_SUCCESS)
        return code;
    if (flag)
        requests_advance();
    else
        call_raise_on(layer_threaded ? &comm->subject : NULL);
    const comm_status_t found =
        comm_probe_masked(comm->native, from.rank, from.tag, envelope_mask(&from), flag ? 0 : -1, claim, &info);
    if (flag)
        *flag = found == COMM_OK;
    if (found == COMM_OK)
        status_set_received(status, comm, &info, SIZE_MAX);
    return found == COMM_PENDING ? MPI_SUCCESS : error_check(found);
}

int mpi_iprobe(int source, int tag, communicator_t *comm, int *flag, MPI_Status *status)
{
    return probe(source, tag, comm, flag, NULL, status);
}

int mpi_probe(int source, int tag, communicator_t *comm, MPI_Status *status)
{
    return probe(source, tag, comm, NULL, NULL, status);
}

/* The object is made before the claim, which cannot be undone; but a loop that polls should not make one each time. */
int mpi_improbe(int source, int tag, communicator_t *comm, int *flag, message_t **message, MPI_Status *status)
{
    int code = flag || source == MPI_PROC_NULL ? probe(source, tag, comm, flag, NULL, status) : MPI_SUCCESS;

    if (code != MPI_SUCCESS || (flag && !*flag))
        return code;
    if (source == MPI_PROC_NULL) {
        *message = &no_process;
        return MPI_SUCCESS;
    }
    message_t *made = object_create(KIND_MESSAGE, sizeof *made, destroy);
    if (!made)
        return error_no_memory();
    made->comm = object_hold(comm);
    code = probe(source, tag, comm, flag, &made->native, status);
    if (made->native)
        *message = made;
    else
        object_release(made);
    return code;
}

int mpi_mprobe(int source, int tag, communicator_t *comm, message_t **message, MPI_Status *status)
{
    return mpi_improbe(source, tag, comm, NULL, message, status);
}

static int start_claimed(request_t *request)
{
    claimed_t *claimed = request->state;

    if (claimed->message == &no_process)
        return error_check(comm_irecv(comm_self(layer_context), COMM_NO_RANK, 0, NULL, 0, request_add(request)));
    const int code = error_check(comm_irecv_claimed(&claimed->message->native, &claimed->data, request_add(request)));
    if (code == MPI_SUCCESS)
        object_release(claimed->message);
    return code;
}

int mpi_mrecv(void *buf, MPI_Count count, datatype_t *datatype, MPI_Message *message, MPI_Status *status, form_t form)
{
    static const request_class_t class = {.name = "MPI_Imrecv",
                                          .start = start_claimed,
                                          .cancel = request_cancel_parts,
                                          .receives = true,
                                          .releasable = true};
    claimed_t claimed = {.message = object_find(KIND_MESSAGE, HANDLE_VALUE(*message))};

    if (!claimed.message)
        return error_bad_handle(KIND_MESSAGE, HANDLE_VALUE(*message), "message");
    communicator_t *comm = claimed.message->comm;
    call_raise_on(comm ? &comm->subject : NULL);
    const int code =
        datatype_describe(buf, count, datatype, &(buffer_names_t){"buf", "count", "datatype"}, &claimed.data);
    if (code != MPI_SUCCESS)
        return code;
    request_t *request = request_create(&class, comm, 1, sizeof claimed);
    if (!request)
        return error_no_memory();
    *(claimed_t *)request->state = claimed;
    request->capacity = claimed.data.length;
    request_keep(request, claimed.data.packer ? datatype : NULL);
    *message = MPI_MESSAGE_NULL; /* even a receive that fails consumes it */
    return request_submit(request, form, status);
}
