/*
 * Partitioned messages. Each round is one message, which leaves once its last partition is ready, as the standard
 * allows. The two sides match in the order of their init calls, so each counts those, and the count is part of the tag.
 */
#include <stdlib.h>
#include <string.h>

#include "calls.h"
#include "mpi/datatype/datatype.h"
#include "mpi/pt2pt/envelope.h"
#include "mpi/request/background.h"
#include "mpi/request/operation.h"

typedef struct {
    comm_data_t data;
    envelope_t envelope;
    int partitions;
    _Atomic int missing;  /* these two are a send's */
    _Atomic bool ready[]; /* for each partition */
} partitioned_t;

/* How many requests a communicator has made for each peer, tag and direction. Sorted by key. */
struct pairings {
    size_t count;
    struct pairing {
        uint64_t key, made;
    } entries[];
};

/* Under the layer's lock. NULL when out of memory. */
static struct pairing *find_pairing(communicator_t *comm, uint64_t key)
{
    struct pairings *all = comm->pairings;
    const size_t count = all ? all->count : 0;
    size_t at = 0;

    for (size_t end = count; at < end;) {
        const size_t middle = at + (end - at) / 2;
        if (all->entries[middle].key < key)
            at = middle + 1;
        else
            end = middle;
    }
    if (at < count && all->entries[at].key == key)
        return &all->entries[at];
    all = realloc(all, sizeof *all + (count + 1) * sizeof *all->entries);
    if (!all)
        return NULL;
    memmove(&all->entries[at + 1], &all->entries[at], (count - at) * sizeof *all->entries);
    all->entries[at] = (struct pairing){.key = key};
    all->count = count + 1;
    comm->pairings = all;
    return &all->entries[at];
}

static int take_tag(communicator_t *comm, bool sending, envelope_t *envelope)
{
    layer_lock();
    struct pairing *pairing =
        find_pairing(comm, (uint64_t)(uint32_t)envelope->rank << 32 | envelope->tag << 1 | sending);
    if (pairing)
        envelope->tag |= TAG_PARTITIONED | pairing->made++ << 32;
    layer_unlock();
    return pairing ? MPI_SUCCESS : error_no_memory();
}

/* The request is behind its gate from the start, since one thread may wait for it while others mark partitions. */
static void send_whole(request_t *request)
{
    const partitioned_t *own = request->state;

    request->code = error_check(comm_isend_data(request->comm->native, own->envelope.rank, own->envelope.tag,
                                                &own->data, COMM_SEND_STANDARD, request_add(request)));
    background_carry_on(request);
}

static int start_send(request_t *request)
{
    partitioned_t *own = request->state;
    const int code = request_close_gate(request);

    for (int i = 0; i < own->partitions; i++)
        atomic_store_explicit(&own->ready[i], false, memory_order_relaxed);
    atomic_store_explicit(&own->missing, own->partitions, memory_order_relaxed);
    if (code == MPI_SUCCESS && own->partitions == 0)
        send_whole(request);
    return code;
}

/* Behind a gate too, which any number of threads can look at. */
static int start_receive(request_t *request)
{
    const partitioned_t *own = request->state;
    int code = error_check(comm_irecv_data(request->comm->native, own->envelope.rank, own->envelope.tag, UINT64_MAX,
                                           &own->data, request_add(request)));

    if (code == MPI_SUCCESS)
        code = request_close_gate(request);
    if (code == MPI_SUCCESS)
        background_carry_on(request);
    return code;
}

static const request_class_t send_class = {.name = "a partitioned send", .start = start_send};
static const request_class_t receive_class = {
    .name = "a partitioned receive", .start = start_receive, .receives = true};

static int init(bool sending, const void *buf, int partitions, MPI_Count count, datatype_t *type, int rank, int tag,
                communicator_t *comm, request_t **made)
{
    envelope_t envelope;
    comm_data_t data;
    MPI_Count total;

    if (partitions < 0)
        return error_make(MPI_ERR_ARG, "partitions is %d", partitions);
    if (count < 0 || __builtin_mul_overflow(count, partitions, &total))
        return error_make(MPI_ERR_COUNT, "count is %lld", (long long)count);
    if (rank == MPI_ANY_SOURCE || tag == MPI_ANY_TAG)
        return error_make(tag == MPI_ANY_TAG ? MPI_ERR_TAG : MPI_ERR_RANK, "a partitioned message takes no wildcard");
    int code = (sending ? envelope_to : envelope_from)(comm, rank, tag, "tag", &envelope);
    if (code == MPI_SUCCESS)
        code = datatype_describe(buf, total, type, &(buffer_names_t){"buf", "count", "datatype"}, &data);
    if (code != MPI_SUCCESS)
        return code;
    request_t *request =
        request_create(sending ? &send_class : &receive_class, comm, 1,
                       sizeof(partitioned_t) + (sending ? (size_t)partitions : 0) * sizeof(_Atomic bool));
    if (!request)
        return error_no_memory();
    code = take_tag(comm, sending, &envelope);
    if (code != MPI_SUCCESS) {
        request_drop(request);
        return code;
    }
    partitioned_t *own = request->state;
    own->data = data;
    own->envelope = envelope;
    own->partitions = partitions;
    request->capacity = data.length;
    request_keep(request, type);
    return request_submit(request, (form_t){FORM_PERSISTENT, made}, NULL);
}

int mpi_psend_init(const void *buf, int partitions, MPI_Count count, datatype_t *datatype, int dest, int tag,
                   communicator_t *comm, info_t *info, request_t **request)
{
    (void)info;
    return init(true, buf, partitions, count, datatype, dest, tag, comm, request);
}

int mpi_precv_init(void *buf, int partitions, MPI_Count count, datatype_t *datatype, int source, int tag,
                   communicator_t *comm, info_t *info, request_t **request)
{
    (void)info;
    return init(false, buf, partitions, count, datatype, source, tag, comm, request);
}

static int check(request_t *request, const request_class_t *class, int partition)
{
    if (!request_open(request) || request->class != class)
        return error_make(MPI_ERR_REQUEST, "the request is not %s", class->name);
    const partitioned_t *own = request->state;
    if (partition < 0 || partition >= own->partitions)
        return request_raise(request,
                             error_make(MPI_ERR_ARG, "there is no partition %d among %d", partition, own->partitions));
    return MPI_SUCCESS;
}

int mpi_pready(int partition, request_t *request)
{
    const int code = check(request, &send_class, partition);

    if (code != MPI_SUCCESS)
        return code;
    partitioned_t *own = request->state;
    if (request->phase == REQUEST_INACTIVE)
        return request_raise(request, error_make(MPI_ERR_REQUEST, "the request has not been started"));
    if (atomic_exchange_explicit(&own->ready[partition], true, memory_order_relaxed))
        return request_raise(request, error_make(MPI_ERR_ARG, "partition %d is ready already", partition));
    /* This orders every thread's writes to its partitions before the send. */
    if (atomic_fetch_sub_explicit(&own->missing, 1, memory_order_acq_rel) == 1)
        send_whole(request);
    return MPI_SUCCESS;
}

int mpi_pready_range(int partition_low, int partition_high, request_t *request)
{
    int code = check(request, &send_class, partition_high);

    if (code == MPI_SUCCESS && partition_low > partition_high)
        code = request_raise(request, error_make(MPI_ERR_ARG, "partition_low is above partition_high"));
    for (int partition = partition_low; partition <= partition_high && code == MPI_SUCCESS; partition++)
        code = mpi_pready(partition, request);
    return code;
}

int mpi_pready_list(int length, const int partitions[], request_t *request)
{
    int code = length < 0 ? argument_count(length, "length") : argument_pointer(partitions || !length, "partitions");

    for (int i = 0; partitions && i < length && code == MPI_SUCCESS; i++)
        code = mpi_pready(partitions[i], request);
    return code;
}

int mpi_parrived(request_t *request, int partition, int *flag)
{
    const int code = request ? check(request, &receive_class, partition) : MPI_SUCCESS;

    if (code != MPI_SUCCESS)
        return code;
    if (request && comm_request_peek(request->gate, NULL) == COMM_PENDING)
        requests_progress();
    *flag = !request || comm_request_peek(request->gate, NULL) != COMM_PENDING;
    return MPI_SUCCESS;
}
