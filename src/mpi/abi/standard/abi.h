/* The same as abi/mpich/abi.h, for MPI 5's standard ABI. */
#ifndef MPI_ABI_H
#define MPI_ABI_H

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>
#include <string.h>

#pragma GCC visibility push(default)
#include <mpi.h>
#pragma GCC visibility pop

#define ABI_NAME "the standard ABI"
#define ABI_PREDEFINED_SLOTS 1024

static inline uint32_t abi_predefined_slot(uint32_t handle)
{
    return handle % ABI_PREDEFINED_SLOTS;
}

static inline void abi_status_set(MPI_Status *status, size_t length, bool cancelled)
{
    memcpy(status->MPI_internal, &length, sizeof length);
    status->MPI_internal[2] = cancelled;
}

static inline size_t abi_status_length(const MPI_Status *status)
{
    size_t length;

    memcpy(&length, status->MPI_internal, sizeof length);
    return length;
}

static inline bool abi_status_cancelled(const MPI_Status *status)
{
    return status->MPI_internal[2] != 0;
}

#endif
