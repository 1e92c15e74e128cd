/* Sends and receives in every mode and form. fast.c has shorter ways for the commonest. */
#include <stdlib.h>

#include "calls.h"
#include "mpi/datatype/datatype.h"
#include "mpi/pt2pt/buffer.h"
#include "mpi/request/request.h"
#include "mpi/request/status.h"

typedef struct {
    comm_data_t data;
    envelope_t envelope;
    datatype_t *type; /* NULL unless `data` points into it */
} transfer_t;

typedef struct {
    transfer_t in, out; /* in this order, so that it is a receive's state too */
} exchange_t;

_Static_assert(sizeof(exchange_t) <= REQUEST_INLINE_STATE, "no message needs an allocation");

static const buffer_names_t names = {"buf", "count", "datatype"};

static int describe(transfer_t *transfer, const void *buf, MPI_Count count, datatype_t *type, const buffer_names_t *as)
{
    const int code = datatype_describe(buf, count, type, as, &transfer->data);

    transfer->type = code == MPI_SUCCESS && transfer->data.packer ? type : NULL;
    return code;
}

/* Messages carry no type, but a length can show that the sender's was another. Data in one piece is not checked. */
static int check_length(const transfer_t *in, const MPI_Status *status)
{
    MPI_Count elements = 0;

    if (in->type && abi_status_length(status) < in->data.length)
        mpi_get_elements(status, in->type, &elements);
    if (elements != MPI_UNDEFINED)
        return MPI_SUCCESS;
    return error_make(MPI_ERR_TYPE, "the message of %zu bytes ends inside an element of the receive's datatype",
                      abi_status_length(status));
}

static int post_send(request_t *request, const transfer_t *out, comm_send_mode_t mode)
{
    comm_group_t *group = request->comm->native;
    const envelope_t *to = &out->envelope;
    const comm_status_t status =
        out->data.packer || mode != COMM_SEND_STANDARD
            ? comm_isend_data(group, to->rank, to->tag, &out->data, mode, request_add(request))
            : comm_send_begin(group, to->rank, to->tag, out->data.base, out->data.length, request_add(request));

    return status == COMM_PENDING ? MPI_SUCCESS : error_check(status);
}

static int post_receive(request_t *request, const transfer_t *in)
{
    comm_group_t *group = request->comm->native;
    const envelope_t *from = &in->envelope;

    request->capacity = in->data.length;
    if (in->data.packer || from->tag == TAG_ANY)
        return error_check(
            comm_irecv_data(group, from->rank, from->tag, envelope_mask(from), &in->data, request_add(request)));
    return error_check(comm_irecv(group, from->rank, from->tag, in->data.base, in->data.length, request_add(request)));
}

static int start_standard(request_t *request)
{
    return post_send(request, request->state, COMM_SEND_STANDARD);
}

static int start_synchronous(request_t *request)
{
    return post_send(request, request->state, COMM_SEND_SYNCHRONOUS);
}

static int start_buffered(request_t *request)
{
    const transfer_t *out = request->state;

    return buffer_send(request->comm, &out->envelope, &out->data);
}

static int start_receive(request_t *request)
{
    const transfer_t *in = request->state;

    if (in->envelope.rank != COMM_ANY_SOURCE)
        return post_receive(request, in);
    request->capacity = in->data.length;
    return error_check(comm_irecv_resumable(request->comm->native, in->envelope.tag, envelope_mask(&in->envelope),
                                            &in->data, request_add(request)));
}

static int finish_receive(request_t *request)
{
    return check_length(request->state, &request->status);
}

static int start_exchange(request_t *request)
{
    const exchange_t *exchange = request->state;
    const int code = post_receive(request, &exchange->in);

    return code == MPI_SUCCESS ? post_send(request, &exchange->out, COMM_SEND_STANDARD) : code;
}

static int free_copy(request_t *request)
{
    free(((exchange_t *)request->state)->out.data.base);
    return MPI_SUCCESS;
}

#define MESSAGE_CLASS(...)                                                                                             \
    {                                                                                                                  \
        .cancel = request_cancel_parts, __VA_ARGS__                                                                    \
    }
static const request_class_t standard_class =
    MESSAGE_CLASS(.name = "MPI_Isend", .start = start_standard, .releasable = true);
static const request_class_t synchronous_class =
    MESSAGE_CLASS(.name = "MPI_Issend", .start = start_synchronous, .releasable = true);
static const request_class_t buffered_class =
    MESSAGE_CLASS(.name = "MPI_Ibsend", .start = start_buffered, .releasable = true);
static const request_class_t receive_class =
    MESSAGE_CLASS(.name = "MPI_Irecv", .start = start_receive, .finish = finish_receive, .receives = true,
                  .releasable = true);
static const request_class_t exchange_class =
    MESSAGE_CLASS(.name = "MPI_Isendrecv", .start = start_exchange, .finish = finish_receive, .receives = true,
                  .releasable = true);
static const request_class_t replace_class =
    MESSAGE_CLASS(.name = "MPI_Isendrecv_replace", .start = start_exchange, .clear = free_copy,
                  .finish = finish_receive, .receives = true);

static int submit(const request_class_t *class, communicator_t *comm, const transfer_t *transfer, form_t form)
{
    request_t *request = request_create(class, comm, 1, sizeof *transfer);

    if (!request)
        return error_no_memory();
    *(transfer_t *)request->state = *transfer;
    request_keep(request, transfer->type);
    return request_submit(request, form, NULL);
}

/* Another thread may free the type or the communicator while a call blocks, so blocking calls hold them too. */
static int send_now(communicator_t *comm, const transfer_t *out, comm_send_mode_t mode)
{
    const envelope_t *to = &out->envelope;

    call_raise_on(layer_threaded ? &comm->subject : NULL);
    if (!out->data.packer && mode == COMM_SEND_STANDARD)
        return error_check(comm_send(comm->native, to->rank, to->tag, out->data.base, out->data.length));
    object_hold(out->type);
    const int code = error_check(comm_send_data(comm->native, to->rank, to->tag, &out->data, mode));
    object_release(out->type);
    return code;
}

static int send_as(const request_class_t *class, const void *buf, MPI_Count count, datatype_t *type, int dest, int tag,
                   communicator_t *comm, form_t form)
{
    transfer_t out;
    int code = envelope_to(comm, dest, tag, "tag", &out.envelope);

    if (code == MPI_SUCCESS)
        code = describe(&out, buf, count, type, &names);
    if (code != MPI_SUCCESS)
        return code;
    if (form.kind != FORM_BLOCKING)
        return submit(class, comm, &out, form);
    if (class == &buffered_class)
        return buffer_send(comm, &out.envelope, &out.data);
    return send_now(comm, &out, class == &synchronous_class ? COMM_SEND_SYNCHRONOUS : COMM_SEND_STANDARD);
}

int mpi_send(const void *buf, MPI_Count count, datatype_t *datatype, int dest, int tag, communicator_t *comm,
             form_t form)
{
    return send_as(&standard_class, buf, count, datatype, dest, tag, comm, form);
}

int mpi_ssend(const void *buf, MPI_Count count, datatype_t *datatype, int dest, int tag, communicator_t *comm,
              form_t form)
{
    return send_as(&synchronous_class, buf, count, datatype, dest, tag, comm, form);
}

int mpi_bsend(const void *buf, MPI_Count count, datatype_t *datatype, int dest, int tag, communicator_t *comm,
              form_t form)
{
    return send_as(&buffered_class, buf, count, datatype, dest, tag, comm, form);
}

int mpi_recv(void *buf, MPI_Count count, datatype_t *datatype, int source, int tag, communicator_t *comm,
             MPI_Status *status, form_t form)
{
    transfer_t in;
    const envelope_t *from = &in.envelope;
    MPI_Status own;
    comm_info_t info = {.source = COMM_NO_RANK};
    int code = envelope_from(comm, source, tag, "tag", &in.envelope);

    if (code == MPI_SUCCESS)
        code = describe(&in, buf, count, datatype, &names);
    if (code != MPI_SUCCESS)
        return code;
    if (form.kind != FORM_BLOCKING)
        return submit(&receive_class, comm, &in, form);
    call_raise_on(layer_threaded ? &comm->subject : NULL);
    object_hold(in.type);
    code = error_check(in.data.packer || from->tag == TAG_ANY
                           ? comm_recv_data(comm->native, from->rank, from->tag, envelope_mask(from), &in.data, &info)
                           : comm_recv(comm->native, from->rank, from->tag, in.data.base, in.data.length, &info));
    if (!status)
        status = &own;
    status_set_received(status, comm, &info, in.data.length);
    if (code == MPI_SUCCESS)
        code = check_length(&in, status);
    object_release(in.type);
    return code;
}

static int check_envelopes(exchange_t *exchange, const communicator_t *comm, int dest, int sendtag, int source,
                           int recvtag)
{
    const int code = envelope_to(comm, dest, sendtag, "sendtag", &exchange->out.envelope);

    return code == MPI_SUCCESS ? envelope_from(comm, source, recvtag, "recvtag", &exchange->in.envelope) : code;
}

int mpi_sendrecv(const void *sendbuf, MPI_Count sendcount, datatype_t *sendtype, int dest, int sendtag, void *recvbuf,
                 MPI_Count recvcount, datatype_t *recvtype, int source, int recvtag, communicator_t *comm,
                 MPI_Status *status, form_t form)
{
    static const buffer_names_t out_names = {"sendbuf", "sendcount", "sendtype"};
    static const buffer_names_t in_names = {"recvbuf", "recvcount", "recvtype"};
    exchange_t exchange;
    int code = check_envelopes(&exchange, comm, dest, sendtag, source, recvtag);

    if (code == MPI_SUCCESS)
        code = describe(&exchange.out, sendbuf, sendcount, sendtype, &out_names);
    if (code == MPI_SUCCESS)
        code = describe(&exchange.in, recvbuf, recvcount, recvtype, &in_names);
    if (code != MPI_SUCCESS)
        return code;
    request_t *request = request_create(&exchange_class, comm, 2, sizeof exchange);
    if (!request)
        return error_no_memory();
    *(exchange_t *)request->state = exchange;
    request_keep(request, exchange.out.type);
    request_keep(request, exchange.in.type);
    return request_submit(request, form, status);
}

/* The message leaves from a copy, unless one of the two directions leads nowhere. */
int mpi_sendrecv_replace(void *buf, MPI_Count count, datatype_t *datatype, int dest, int sendtag, int source,
                         int recvtag, communicator_t *comm, MPI_Status *status, form_t form)
{
    exchange_t exchange = {0};
    int code = check_envelopes(&exchange, comm, dest, sendtag, source, recvtag);

    if (code == MPI_SUCCESS)
        code = describe(&exchange.in, buf, count, datatype, &names);
    if (code != MPI_SUCCESS)
        return code;
    const size_t length = exchange.in.data.length;
    const bool copied = length && dest != MPI_PROC_NULL && source != MPI_PROC_NULL;
    request_t *request = request_create(copied ? &replace_class : &exchange_class, comm, 2, sizeof exchange);
    if (!request)
        return error_no_memory();
    exchange.out.data = copied ? (comm_data_t){.base = malloc(length), .length = length} : exchange.in.data;
    *(exchange_t *)request->state = exchange;
    if (copied && !exchange.out.data.base) {
        request_drop(request);
        return error_no_memory();
    }
    if (copied)
        datatype_pack(&exchange.in.data, 0, exchange.out.data.base, length);
    request_keep(request, exchange.in.type);
    return request_submit(request, form, status);
}
