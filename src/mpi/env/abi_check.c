#include "mpi/env/abi_check.h"

#include <link.h>
#include <string.h>

#include "mpi/base/error.h"

#define OPEN_MPI "Open MPI", "libcomm cannot run it: use its MPICH build, or compile it with comm-mpicc"

static const struct {
    const char *file, *built_for, *remedy;
} others[] = {
    {"/libmpi.so.20", OPEN_MPI},
    {"/libmpi.so.40", OPEN_MPI},
#ifdef MPI_ABI_VERSION
    {"/libmpi.so.12", "MPICH's ABI", "run it with commrun --mpi"},
    {"/libmpich.so.12", "MPICH's ABI", "run it with commrun --mpi"},
#else
    {"/libmpi_abi.so", "the standard ABI", "run it with commrun --mpi-abi"},
#endif
};

static int check_library(struct dl_phdr_info *library, size_t size, void *unused)
{
    (void)size, (void)unused;
    for (size_t i = 0; i < COUNT_OF(others); i++)
        if (strstr(library->dlpi_name, others[i].file))
            return error_make(MPI_ERR_ABI, "this program was built for %s, since it loads %s; %s", others[i].built_for,
                              library->dlpi_name, others[i].remedy);
    return MPI_SUCCESS;
}

int abi_check_program(void)
{
    return dl_iterate_phdr(check_library, NULL);
}
