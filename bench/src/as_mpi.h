/* Included ahead of a benchmark's source, this turns its libcomm calls into MPI's on MPI_COMM_WORLD.
 * Each becomes exactly one MPI call at compile time, so both libraries run the same code at the same cost. */
#ifndef RACE_AS_MPI_H
#define RACE_AS_MPI_H

#include <comm/comm.h>
#include <mpi.h>

#define BENCH_RIVAL
#define BENCH_TABLE(family) mpi_##family
typedef MPI_Request bench_request_t;
typedef int bench_extent_t;

#undef COMM_ANY_SOURCE
#undef COMM_NO_RANK
#define COMM_ANY_SOURCE MPI_ANY_SOURCE
#define COMM_NO_RANK MPI_PROC_NULL
#define COMM_UINT64 MPI_UINT64_T
#define COMM_FLOAT MPI_FLOAT
#define COMM_DOUBLE MPI_DOUBLE
#define COMM_SUM MPI_SUM
#define COMM_MAX MPI_MAX

/* MPI_SUCCESS and COMM_OK are both 0. */
#define ON_WORLD(name, ...) ((comm_status_t)MPI_##name(__VA_ARGS__, MPI_COMM_WORLD))
#define ON_WORLD_THEN(last, name, ...) ((comm_status_t)MPI_##name(__VA_ARGS__, MPI_COMM_WORLD, last))
#define BYTES(buffer, length) buffer, (int)(length), MPI_BYTE

static inline int as_mpi_ask(int (*query)(MPI_Comm, int *))
{
    int answer;

    query(MPI_COMM_WORLD, &answer);
    return answer;
}

static inline int as_mpi_rank(void)
{
    static int rank = -1;

    return rank >= 0 ? rank : (rank = as_mpi_ask(MPI_Comm_rank));
}

static inline comm_status_t as_mpi_test(MPI_Request *request)
{
    int done;

    MPI_Test(request, &done, MPI_STATUS_IGNORE);
    return done ? COMM_OK : COMM_PENDING;
}

#define comm_init(config, context) ((comm_status_t)MPI_Init(NULL, NULL))
#define comm_finalize(context) ((comm_status_t)MPI_Finalize())
#define comm_last_error() "an MPI call failed"
#define comm_world(context) NULL
#define comm_rank(group) as_mpi_rank()
#define comm_size(group) as_mpi_ask(MPI_Comm_size)

#define comm_send(group, dest, tag, in, length) ON_WORLD(Send, BYTES(in, length), dest, (int)(tag))
#define comm_isend(group, dest, tag, in, length, request)                                                              \
    ON_WORLD_THEN(request, Isend, BYTES(in, length), dest, (int)(tag))
#define comm_recv(group, source, tag, out, length, info)                                                               \
    ON_WORLD_THEN(MPI_STATUS_IGNORE, Recv, BYTES(out, length), source, (int)(tag))
#define comm_irecv(group, source, tag, out, length, request)                                                           \
    ON_WORLD_THEN(request, Irecv, BYTES(out, length), source, (int)(tag))
#define comm_sendrecv(group, dest, send_tag, in, length, source, recv_tag, out, capacity, info)                        \
    ON_WORLD_THEN(MPI_STATUS_IGNORE, Sendrecv, BYTES(in, length), dest, send_tag, BYTES(out, capacity), source,        \
                  recv_tag)
#define comm_test(request, info) as_mpi_test(request)
#define comm_wait(request, info) ((comm_status_t)MPI_Wait(request, MPI_STATUS_IGNORE))
#define comm_wait_all(count, requests, infos) ((comm_status_t)MPI_Waitall((int)(count), requests, MPI_STATUSES_IGNORE))

#define comm_barrier(group) ((void)(group), (comm_status_t)MPI_Barrier(MPI_COMM_WORLD))
#define comm_bcast(group, buffer, length, root) ON_WORLD(Bcast, BYTES(buffer, length), root)
#define comm_gather(group, in, out, length, root) ON_WORLD(Gather, BYTES(in, length), BYTES(out, length), root)
#define comm_scatter(group, in, out, length, root) ON_WORLD(Scatter, BYTES(in, length), BYTES(out, length), root)
#define comm_allgather(group, in, out, length) ON_WORLD(Allgather, BYTES(in, length), BYTES(out, length))
#define comm_alltoall(group, in, out, length) ON_WORLD(Alltoall, BYTES(in, length), BYTES(out, length))
#define comm_gatherv(group, in, length, out, lengths, offsets, root)                                                   \
    ON_WORLD(Gatherv, BYTES(in, length), out, lengths, offsets, MPI_BYTE, root)
#define comm_scatterv(group, in, lengths, offsets, out, length, root)                                                  \
    ON_WORLD(Scatterv, in, lengths, offsets, MPI_BYTE, BYTES(out, length), root)
#define comm_allgatherv(group, in, out, lengths, offsets)                                                              \
    ON_WORLD(Allgatherv, BYTES(in, (lengths)[as_mpi_rank()]), out, lengths, offsets, MPI_BYTE)
#define comm_reduce_scatterv(group, in, out, counts, type, op) ON_WORLD(Reduce_scatter, in, out, counts, type, op)
#define comm_alltoallv(group, in, in_lengths, in_offsets, out, out_lengths, out_offsets)                               \
    ON_WORLD(Alltoallv, in, in_lengths, in_offsets, MPI_BYTE, out, out_lengths, out_offsets, MPI_BYTE)
#define comm_reduce(group, in, out, count, type, op, root) ON_WORLD(Reduce, in, out, (int)(count), type, op, root)
#define comm_allreduce(group, in, out, count, type, op) ON_WORLD(Allreduce, in, out, (int)(count), type, op)
#define comm_iallreduce(group, in, out, count, type, op, request)                                                      \
    ON_WORLD_THEN(request, Iallreduce, in, out, (int)(count), type, op)
#define comm_reduce_scatter(group, in, out, count, type, op)                                                           \
    ON_WORLD(Reduce_scatter_block, in, out, (int)(count), type, op)
#define comm_scan(group, in, out, count, type, op) ON_WORLD(Scan, in, out, (int)(count), type, op)
#define comm_exscan(group, in, out, count, type, op) ON_WORLD(Exscan, in, out, (int)(count), type, op)

#endif
