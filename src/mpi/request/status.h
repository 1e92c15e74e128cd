/* Filling in a status. These leave MPI_ERROR alone, as the standard asks of most calls. */
#ifndef MPI_REQUEST_STATUS_H
#define MPI_REQUEST_STATUS_H

#include "mpi/comm/communicator.h"

/* For an argument that may be MPI_STATUS_IGNORE, which is NULL on some ABIs. */
static inline bool status_is_valid(const MPI_Status *status)
{
    return status == MPI_STATUS_IGNORE || status != NULL;
}

static inline void status_set(MPI_Status *status, int source, int tag, size_t length)
{
    status->MPI_SOURCE = source;
    status->MPI_TAG = tag;
    abi_status_set(status, length, false);
}

static inline void status_set_empty(MPI_Status *status)
{
    status_set(status, MPI_ANY_SOURCE, MPI_ANY_TAG, 0);
}

/* From a receive or probe that has ended, in any way. `status` may be NULL, and `comm` too if the source is no rank. */
static inline void status_set_received(MPI_Status *status, const communicator_t *comm, const comm_info_t *info,
                                       size_t capacity)
{
    if (!status)
        return;
    if (info->status != COMM_OK && info->status != COMM_ERR_TRUNCATED)
        status_set(status, info->source < 0 ? MPI_ANY_SOURCE : info->source - comm->first_peer, MPI_ANY_TAG, 0);
    else if (info->source == COMM_NO_RANK)
        status_set(status, MPI_PROC_NULL, MPI_ANY_TAG, 0);
    else
        status_set(status, info->source - comm->first_peer, (int)(uint32_t)info->tag, MIN(info->length, capacity));
}

#endif
