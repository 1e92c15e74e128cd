/* Each collective's arguments as a description. The commonest blocking ones go straight to libcomm when they can. */
#include "calls.h"
#include "mpi/base/argument.h"
#include "mpi/coll/collective.h"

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

static inline bool is_direct(const communicator_t *comm, form_t form, MPI_Count count)
{
    return form.kind == FORM_BLOCKING && !comm->local && count > 0 && count <= INT_MAX;
}

static inline bool is_rank(const communicator_t *comm, int root)
{
    return (unsigned)root < (unsigned)comm->size;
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

int mpi_barrier(communicator_t *comm, form_t form)
{
    return form.kind == FORM_BLOCKING ? error_check(comm_barrier(comm->native)) : RUN(COMM_COLLECTIVE_BARRIER);
}

int mpi_bcast(void *buffer, MPI_Count count, datatype_t *datatype, int root, communicator_t *comm, form_t form)
{
    if (LIKELY(is_direct(comm, form, count) && datatype->element == datatype && datatype->contiguous &&
               is_buffer(buffer) && is_rank(comm, root)))
        return error_check(comm_bcast(comm->native, buffer, (size_t)(count * datatype->size), root));
    return RUN(COMM_COLLECTIVE_BCAST, ONE(buffer, count, datatype), ONE(buffer, count, datatype), .root = root);
}

int mpi_gather(const void *sendbuf, MPI_Count sendcount, datatype_t *sendtype, void *recvbuf, MPI_Count recvcount,
               datatype_t *recvtype, int root, communicator_t *comm, form_t form)
{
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

    if (LIKELY(is_direct(comm, form, count) && is_buffer(in) && is_rank(comm, root) &&
               op_is_plain(op, datatype, &type)))
        return error_check(comm_reduce(comm->native, in, recvbuf, (size_t)count, type, op->native, root));
    return reduce(COMM_COLLECTIVE_REDUCE, sendbuf, recvbuf, count, datatype, op, root, comm, form);
}

int mpi_allreduce(const void *sendbuf, void *recvbuf, MPI_Count count, datatype_t *datatype, op_t *op,
                  communicator_t *comm, form_t form)
{
    const void *in = input_of(sendbuf, recvbuf);
    comm_type_t type;

    if (LIKELY(is_direct(comm, form, count) && in && op_is_plain(op, datatype, &type)))
        return error_check(comm_allreduce(comm->native, in, recvbuf, (size_t)count, type, op->native));
    return reduce(COMM_COLLECTIVE_ALLREDUCE, sendbuf, recvbuf, count, datatype, op, 0, comm, form);
}

int mpi_reduce_scatter_block(const void *sendbuf, void *recvbuf, MPI_Count recvcount, datatype_t *datatype, op_t *op,
                             communicator_t *comm, form_t form)
{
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
    return reduce(COMM_COLLECTIVE_SCAN, sendbuf, recvbuf, count, datatype, op, 0, comm, form);
}

int mpi_exscan(const void *sendbuf, void *recvbuf, MPI_Count count, datatype_t *datatype, op_t *op,
               communicator_t *comm, form_t form)
{
    return reduce(COMM_COLLECTIVE_EXSCAN, sendbuf, recvbuf, count, datatype, op, 0, comm, form);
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
