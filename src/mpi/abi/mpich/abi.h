/* What the layer needs to know of MPICH's ABI beyond mpi.h: where predefined handles differ, and a status's fields. */
#ifndef MPI_ABI_H
#define MPI_ABI_H

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

#pragma GCC visibility push(default)
#include <mpi.h>
#pragma GCC visibility pop

#define ABI_NAME "MPICH's ABI"
#define ABI_PREDEFINED_SLOTS 512

/* Distinct for the predefined handles of one kind, and below ABI_PREDEFINED_SLOTS for any number. Only the pair types,
 * such as MPI_DOUBLE_INT, have the top bit. */
static inline uint32_t abi_predefined_slot(uint32_t handle)
{
    return (handle & 0xff) | (handle >> 31) << 8;
}

/* The length is in bytes. */
static inline void abi_status_set(MPI_Status *status, size_t length, bool cancelled)
{
    status->length_low = (int)(uint32_t)length;
    status->length_high_and_cancelled = (int)(uint32_t)(length >> 32 << 1 | cancelled);
}

static inline size_t abi_status_length(const MPI_Status *status)
{
    return (size_t)((uint32_t)status->length_high_and_cancelled >> 1) << 32 | (uint32_t)status->length_low;
}

static inline bool abi_status_cancelled(const MPI_Status *status)
{
    return status->length_high_and_cancelled & 1;
}

#endif
