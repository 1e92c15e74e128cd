/* A communicator's hints. They are promises of the program's, which are kept and reported but change nothing. */
#include <string.h>

#include "calls.h"
#include "mpi/comm/internal.h"
#include "mpi/info/info.h"

/* Bit i of `hints` is the value of the i-th. */
static const char *const keys[] = {"mpi_assert_no_any_tag", "mpi_assert_no_any_source", "mpi_assert_exact_length",
                                   "mpi_assert_allow_overtaking", "mpi_assert_strict_persistent_collective_ordering"};

void hints_apply(communicator_t *comm, info_t *info)
{
    char value[MPI_MAX_INFO_VAL + 1];

    for (size_t i = 0; comm && i < COUNT_OF(keys); i++) {
        if (!info_find(info, keys[i], value))
            continue;
        if (strcmp(value, "true") == 0)
            comm->hints |= 1U << i;
        else if (strcmp(value, "false") == 0)
            comm->hints &= ~(1U << i);
    }
}

int mpi_comm_set_info(communicator_t *comm, info_t *info)
{
    hints_apply(comm, info);
    return MPI_SUCCESS;
}

int mpi_comm_get_info(communicator_t *comm, info_t **info_used)
{
    info_pair_t pairs[COUNT_OF(keys) + 1] = {{"mpi_memory_alloc_kinds", INFO_MEMORY_KINDS}};

    for (size_t i = 0; i < COUNT_OF(keys); i++)
        pairs[i + 1] = (info_pair_t){keys[i], comm->hints >> i & 1 ? "true" : "false"};
    return info_make(pairs, COUNT_OF(pairs), info_used);
}
