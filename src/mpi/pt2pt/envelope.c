#include "mpi/pt2pt/envelope.h"

static int translate(const communicator_t *comm, int rank, const char *rank_name, int tag, const char *tag_name,
                     envelope_t *envelope)
{
    if (rank != MPI_PROC_NULL && (rank < 0 || rank >= comm->peers))
        return communicator_bad_rank(comm, MPI_ERR_RANK, rank_name, rank);
    if (tag < 0)
        return error_make(MPI_ERR_TAG, "%s is %d", tag_name, tag);
    *envelope = (envelope_t){(uint64_t)tag, rank == MPI_PROC_NULL ? COMM_NO_RANK : comm->first_peer + rank};
    return MPI_SUCCESS;
}

int envelope_to(const communicator_t *comm, int dest, int tag, const char *tag_name, envelope_t *envelope)
{
    return translate(comm, dest, "dest", tag, tag_name, envelope);
}

int envelope_from(const communicator_t *comm, int source, int tag, const char *tag_name, envelope_t *envelope)
{
    const int code = translate(comm, source == MPI_ANY_SOURCE ? MPI_PROC_NULL : source, "source",
                               tag == MPI_ANY_TAG ? 0 : tag, tag_name, envelope);

    if (source == MPI_ANY_SOURCE)
        envelope->rank = COMM_ANY_SOURCE;
    if (tag == MPI_ANY_TAG)
        envelope->tag = TAG_ANY;
    return code;
}
