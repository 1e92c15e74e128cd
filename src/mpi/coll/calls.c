/* Each collective's arguments as a description. A blocking call on even blocks of a named type needs none. */
#include "calls.h"
#include "mpi/base/argument.h"
#include "mpi/coll/collective.h"
#include "mpi/pt2pt/shortcut.h"

/* An operand from the arguments of those names. */
#define OPERAND(SHAPE, BUFFER, COUNT, TYPE, DISPLS, ...)                                                               \
    {                                                                                                                  \
        .shape = (SHAPE), .names = &(const operand_names_t){{#BUFFER, #COUNT, #TYPE}, DISPLS}, .buffer = (BUFFER),     \
        __VA_ARGS__                                                                                                    \
    }
#define ONE(BUFFER, COUNT, TYPE) OPERAND(SHAPE_ONE, BUFFER, COUNT, TYPE, NULL, .count = (COUNT), .type = (TYPE))
#define EVEN(BUFFER, COUNT, TYPE) OPERAND(SHAPE_EVEN, BUFFER, COUNT, TYPE, NULL, .count = (COUNT), .type = (TYPE))
#define COUNTED(BUFFER, COUNTS, TYPE) OPERAND(SHAPE_ONE, BUFFER, COUNTS, TYPE, NULL, .counts = (COUNTS), .type = (TYPE))
#define UNEVEN(BUFFER, COUNTS, DISPLS, TYPE)                                                                           \
    OPERAND(SHAPE_UNEVEN, BUFFER, COUNTS, TYPE, #DISPLS, .counts = (COUNTS), .displs = (DISPLS), .type = (TYPE))
#define TYPED(BUFFER, COUNTS, DISPLS, TYPES)                                                                           \
    OPERAND(SHAPE_TYPED, BUFFER, COUNTS, TYPES, #DISPLS, .counts = (COUNTS), .displs = (DISPLS), .types = (TYPES))

/* Runs a call on the function's `comm`, in its `form`. */
#define RUN(KIND, ...) collective_run(&(collective_t){.kind = (KIND), .comm = comm, __VA_ARGS__}, form)

static inline bool is_buffer(const void *buffer)
{
    return buffer && buffer != MPI_IN_PLACE;
}

static inline bool is_direct(const communicator_t *comm, form_t form, int root)
{
    return form.kind == FORM_BLOCKING && !comm->inter && (unsigned)root < (unsigned)comm->size;
}

/* The bytes of a block that is fit for the direct way, or 0. */
static inline size_t plain_length(const void *buffer, MPI_Count count, const datatype_t *type)
{
    const bool plain =
        type && type->element == type && type->contiguous && is_buffer(buffer) && (uint64_t)count <= INT_MAX;

    return plain ? (size_t)(count * type->size) : 0;
}

/* The same where this process has a buffer of `all` blocks and another, `*own`. In place, that becomes block `index`.
 */
static inline size_t plain_pair(const void **own, MPI_Count own_count, const datatype_t *own_type, const void *all,
                                MPI_Count count, const datatype_t *type, int index)
{
    const size_t length = plain_length(all, count, type);
    const void *block = nest_address(all, (ptrdiff_t)length * index);

    if (*own != MPI_IN_PLACE)
        return *own != block && plain_length(*own, own_count, own_type) == length ? length : 0;
    *own = block;
    return length;
}

static inline bool is_plain_reduction(const void *in, MPI_Count count, const datatype_t *datatype, const op_t *op,
                                      comm_type_t *type)
{
    return is_buffer(in) && count > 0 && count <= INT_MAX && op_is_plain(op, datatype, type);
}

/* The input of a reduction at a process that gets the result; NULL if the two buffers need a closer look. */
static inline const void *input_of(const void *sendbuf, const void *recvbuf)
{
    return !is_buffer(recvbuf) || sendbuf == recvbuf ? NULL : sendbuf == MPI_IN_PLACE ? recvbuf : sendbuf;
}

static NOINLINE int reduce(unsigned kind, const void *sendbuf, void *recvbuf, MPI_Count count, datatype_t *datatype,
                           op_t *op, int root, communicator_t *comm, form_t form)
{
    return RUN(kind, ONE(sendbuf, count, datatype), ONE(recvbuf, count, datatype), .root = root, .op = op);
}

static ALWAYS_INLINE int reduce_for_all(unsigned kind, __typeof__(comm_allreduce) *native, const void *sendbuf,
                                        void *recvbuf, MPI_Count count, datatype_t *datatype, op_t *op,
                                        communicator_t *comm, form_t form)
{
    const void *in = input_of(sendbuf, recvbuf);
    comm_type_t type;

    if (LIKELY(is_direct(comm, form, 0) && is_plain_reduction(in, count, datatype, op, &type)))
        return error_check(native(comm->native, in, recvbuf, (size_t)count, type, op->native));
    return reduce(kind, sendbuf, recvbuf, count, datatype, op, 0, comm, form);
}

int mpi_barrier(communicator_t *comm, form_t form)
{
    return form.kind == FORM_BLOCKING ? error_check(comm_barrier(comm->native)) : RUN(COMM_COLLECTIVE_BARRIER);
}

int mpi_bcast(void *buffer, MPI_Count count, datatype_t *datatype, int root, communicator_t *comm, form_t form)
{
    const size_t length = plain_length(buffer, count, datatype);

    if (LIKELY(length && is_direct(comm, form, root)))
        return error_check(comm_bcast(comm->native, buffer, length, root));
    return RUN(COMM_COLLECTIVE_BCAST, ONE(buffer, count, datatype), ONE(buffer, count, datatype), .root = root);
}

int mpi_gather(const void *sendbuf, MPI_Count sendcount, datatype_t *sendtype, void *recvbuf, MPI_Count recvcount,
               datatype_t *recvtype, int root, communicator_t *comm, form_t form)
{
    const void *in = sendbuf;
    const size_t length = root == comm->rank ? plain_pair(&in, sendcount, sendtype, recvbuf, recvcount, recvtype, root)
                                             : plain_length(sendbuf, sendcount, sendtype);

    if (LIKELY(length && is_direct(comm, form, root)))
        return error_check(comm_gather(comm->native, in, recvbuf, length, root));
    return RUN(COMM_COLLECTIVE_GATHER, ONE(sendbuf, sendcount, sendtype), EVEN(recvbuf, recvcount, recvtype),
               .root = root);
}

int mpi_gatherv(const void *sendbuf, MPI_Count sendcount, datatype_t *sendtype, void *recvbuf, numbers_t recvcounts,
                numbers_t displs, datatype_t *recvtype, int root, communicator_t *comm, form_t form)
{
    return RUN(COMM_COLLECTIVE_GATHERV, ONE(sendbuf, sendcount, sendtype),
               UNEVEN(recvbuf, recvcounts, displs, recvtype), .root = root);
}

int mpi_scatter(const void *sendbuf, MPI_Count sendcount, datatype_t *sendtype, void *recvbuf, MPI_Count recvcount,
                datatype_t *recvtype, int root, communicator_t *comm, form_t form)
{
    const void *out = recvbuf;
    const size_t length = root == comm->rank ? plain_pair(&out, recvcount, recvtype, sendbuf, sendcount, sendtype, root)
                                             : plain_length(recvbuf, recvcount, recvtype);

    if (LIKELY(length && is_direct(comm, form, root)))
        return error_check(comm_scatter(comm->native, sendbuf, (void *)out, length, root));
    return RUN(COMM_COLLECTIVE_SCATTER, EVEN(sendbuf, sendcount, sendtype), ONE(recvbuf, recvcount, recvtype),
               .root = root);
}

int mpi_scatterv(const void *sendbuf, numbers_t sendcounts, numbers_t displs, datatype_t *sendtype, void *recvbuf,
                 MPI_Count recvcount, datatype_t *recvtype, int root, communicator_t *comm, form_t form)
{
    return RUN(COMM_COLLECTIVE_SCATTERV, UNEVEN(sendbuf, sendcounts, displs, sendtype),
               ONE(recvbuf, recvcount, recvtype), .root = root);
}

int mpi_allgather(const void *sendbuf, MPI_Count sendcount, datatype_t *sendtype, void *recvbuf, MPI_Count recvcount,
                  datatype_t *recvtype, communicator_t *comm, form_t form)
{
    const void *in = sendbuf;
    const size_t length = plain_pair(&in, sendcount, sendtype, recvbuf, recvcount, recvtype, comm->rank);

    if (LIKELY(length && is_direct(comm, form, 0)))
        return error_check(comm_allgather(comm->native, in, recvbuf, length));
    return RUN(COMM_COLLECTIVE_ALLGATHER, ONE(sendbuf, sendcount, sendtype), EVEN(recvbuf, recvcount, recvtype));
}

int mpi_allgatherv(const void *sendbuf, MPI_Count sendcount, datatype_t *sendtype, void *recvbuf, numbers_t recvcounts,
                   numbers_t displs, datatype_t *recvtype, communicator_t *comm, form_t form)
{
    return RUN(COMM_COLLECTIVE_ALLGATHERV, ONE(sendbuf, sendcount, sendtype),
               UNEVEN(recvbuf, recvcounts, displs, recvtype));
}

int mpi_alltoall(const void *sendbuf, MPI_Count sendcount, datatype_t *sendtype, void *recvbuf, MPI_Count recvcount,
                 datatype_t *recvtype, communicator_t *comm, form_t form)
{
    const void *in = sendbuf;
    const size_t length = plain_pair(&in, sendcount, sendtype, recvbuf, recvcount, recvtype, 0);

    if (LIKELY(length && is_direct(comm, form, 0)))
        return error_check(comm_alltoall(comm->native, in, recvbuf, length));
    return RUN(COMM_COLLECTIVE_ALLTOALL, EVEN(sendbuf, sendcount, sendtype), EVEN(recvbuf, recvcount, recvtype));
}

int mpi_alltoallv(const void *sendbuf, numbers_t sendcounts, numbers_t sdispls, datatype_t *sendtype, void *recvbuf,
                  numbers_t recvcounts, numbers_t rdispls, datatype_t *recvtype, communicator_t *comm, form_t form)
{
    return RUN(COMM_COLLECTIVE_ALLTOALLV, UNEVEN(sendbuf, sendcounts, sdispls, sendtype),
               UNEVEN(recvbuf, recvcounts, rdispls, recvtype));
}

int mpi_alltoallw(const void *sendbuf, numbers_t sendcounts, numbers_t sdispls, const MPI_Datatype sendtypes[],
                  void *recvbuf, numbers_t recvcounts, numbers_t rdispls, const MPI_Datatype recvtypes[],
                  communicator_t *comm, form_t form)
{
    return RUN(COLLECTIVE_ALLTOALLW, TYPED(sendbuf, sendcounts, sdispls, sendtypes),
               TYPED(recvbuf, recvcounts, rdispls, recvtypes));
}

int mpi_reduce(const void *sendbuf, void *recvbuf, MPI_Count count, datatype_t *datatype, op_t *op, int root,
               communicator_t *comm, form_t form)
{
    const void *in = root == comm->rank ? input_of(sendbuf, recvbuf) : sendbuf;
    comm_type_t type;

    /* Such a rank only stands by, and its other arguments mean nothing. */
    if (UNLIKELY(comm->inter && root == MPI_PROC_NULL))
        return reduce(COMM_COLLECTIVE_REDUCE, NULL, NULL, 0, object_find(KIND_DATATYPE, HANDLE_VALUE(MPI_BYTE)),
                      object_find(KIND_OP, HANDLE_VALUE(MPI_BOR)), root, comm, form);
    if (UNLIKELY(!datatype))
        return datatype_check(datatype, "datatype");
    if (UNLIKELY(!op))
        return error_make(MPI_ERR_OP, "op is MPI_OP_NULL, or is not an operator");
    if (LIKELY(is_direct(comm, form, root) && is_plain_reduction(in, count, datatype, op, &type)))
        return error_check(comm_reduce(comm->native, in, recvbuf, (size_t)count, type, op->native, root));
    return reduce(COMM_COLLECTIVE_REDUCE, sendbuf, recvbuf, count, datatype, op, root, comm, form);
}

int mpi_allreduce(const void *sendbuf, void *recvbuf, MPI_Count count, datatype_t *datatype, op_t *op,
                  communicator_t *comm, form_t form)
{
    return reduce_for_all(COMM_COLLECTIVE_ALLREDUCE, comm_allreduce, sendbuf, recvbuf, count, datatype, op, comm, form);
}

static COLD int allreduce_failed(comm_status_t status, MPI_Comm comm)
{
    call_t call;

    call_begin(&call, "MPI_Allreduce");
    call.subject = object_find(KIND_COMM, HANDLE_VALUE(comm));
    return call_end(&call, error_of_status(status));
}

/* Solvers make this call in every step, and between two cores the entry point would be a tenth of its time. */
int PMPI_Allreduce(const void *sendbuf, void *recvbuf, int count, MPI_Datatype datatype, MPI_Op op, MPI_Comm comm)
{
    const datatype_t *named = object_find(KIND_DATATYPE, HANDLE_VALUE(datatype));
    const op_t *predefined = object_find(KIND_OP, HANDLE_VALUE(op));
    const size_t index = shortcut_index(HANDLE_VALUE(comm));
    const void *in = input_of(sendbuf, recvbuf);
    comm_type_t type;

    if (UNLIKELY(shortcuts.comm_handles[index] != HANDLE_VALUE(comm) || !named || !predefined ||
                 !is_plain_reduction(in, count, named, predefined, &type)))
        return entry_allreduce(sendbuf, recvbuf, count, datatype, op, comm);
    const comm_status_t status =
        comm_allreduce(shortcuts.groups[index], in, recvbuf, (size_t)count, type, predefined->native);
    return LIKELY(status == COMM_OK) ? MPI_SUCCESS : allreduce_failed(status, comm);
}
PROFILED(MPI_Allreduce)

int mpi_reduce_scatter_block(const void *sendbuf, void *recvbuf, MPI_Count recvcount, datatype_t *datatype, op_t *op,
                             communicator_t *comm, form_t form)
{
    comm_type_t type;

    if (LIKELY(is_direct(comm, form, 0) && input_of(sendbuf, recvbuf) == sendbuf &&
               is_plain_reduction(sendbuf, recvcount, datatype, op, &type)))
        return error_check(comm_reduce_scatter(comm->native, sendbuf, recvbuf, (size_t)recvcount, type, op->native));
    return RUN(COMM_COLLECTIVE_REDUCE_SCATTER, ONE(sendbuf, recvcount, datatype), ONE(recvbuf, recvcount, datatype),
               .op = op);
}

int mpi_reduce_scatter(const void *sendbuf, void *recvbuf, numbers_t recvcounts, datatype_t *datatype, op_t *op,
                       communicator_t *comm, form_t form)
{
    if (!recvcounts.values)
        return argument_pointer(false, "recvcounts");
    return RUN(COMM_COLLECTIVE_REDUCE_SCATTERV, COUNTED(sendbuf, recvcounts, datatype),
               COUNTED(recvbuf, recvcounts, datatype), .op = op);
}

int mpi_scan(const void *sendbuf, void *recvbuf, MPI_Count count, datatype_t *datatype, op_t *op, communicator_t *comm,
             form_t form)
{
    return reduce_for_all(COMM_COLLECTIVE_SCAN, comm_scan, sendbuf, recvbuf, count, datatype, op, comm, form);
}

int mpi_exscan(const void *sendbuf, void *recvbuf, MPI_Count count, datatype_t *datatype, op_t *op,
               communicator_t *comm, form_t form)
{
    return reduce_for_all(COMM_COLLECTIVE_EXSCAN, comm_exscan, sendbuf, recvbuf, count, datatype, op, comm, form);
}

int mpi_neighbor_allgather(const void *sendbuf, MPI_Count sendcount, datatype_t *sendtype, void *recvbuf,
                           MPI_Count recvcount, datatype_t *recvtype, communicator_t *comm, form_t form)
{
    return RUN(COLLECTIVE_NEIGHBOR_ALLGATHER, ONE(sendbuf, sendcount, sendtype), EVEN(recvbuf, recvcount, recvtype));
}

int mpi_neighbor_allgatherv(const void *sendbuf, MPI_Count sendcount, datatype_t *sendtype, void *recvbuf,
                            numbers_t recvcounts, numbers_t displs, datatype_t *recvtype, communicator_t *comm,
                            form_t form)
{
    return RUN(COLLECTIVE_NEIGHBOR_ALLGATHERV, ONE(sendbuf, sendcount, sendtype),
               UNEVEN(recvbuf, recvcounts, displs, recvtype));
}

int mpi_neighbor_alltoall(const void *sendbuf, MPI_Count sendcount, datatype_t *sendtype, void *recvbuf,
                          MPI_Count recvcount, datatype_t *recvtype, communicator_t *comm, form_t form)
{
    return RUN(COLLECTIVE_NEIGHBOR_ALLTOALL, EVEN(sendbuf, sendcount, sendtype), EVEN(recvbuf, recvcount, recvtype));
}

int mpi_neighbor_alltoallv(const void *sendbuf, numbers_t sendcounts, numbers_t sdispls, datatype_t *sendtype,
                           void *recvbuf, numbers_t recvcounts, numbers_t rdispls, datatype_t *recvtype,
                           communicator_t *comm, form_t form)
{
    return RUN(COLLECTIVE_NEIGHBOR_ALLTOALLV, UNEVEN(sendbuf, sendcounts, sdispls, sendtype),
               UNEVEN(recvbuf, recvcounts, rdispls, recvtype));
}

int mpi_neighbor_alltoallw(const void *sendbuf, numbers_t sendcounts, const MPI_Aint sdispls[],
                           const MPI_Datatype sendtypes[], void *recvbuf, numbers_t recvcounts,
                           const MPI_Aint rdispls[], const MPI_Datatype recvtypes[], communicator_t *comm, form_t form)
{
    const numbers_t send_displs = {sdispls, sizeof *sdispls}, receive_displs = {rdispls, sizeof *rdispls};

    return RUN(COLLECTIVE_NEIGHBOR_ALLTOALLW,
               OPERAND(SHAPE_TYPED, sendbuf, sendcounts, sendtypes, "sdispls", .counts = sendcounts,
                       .displs = send_displs, .types = sendtypes),
               OPERAND(SHAPE_TYPED, recvbuf, recvcounts, recvtypes, "rdispls", .counts = recvcounts,
                       .displs = receive_displs, .types = recvtypes));
}
