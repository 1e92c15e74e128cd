/* What a program may ask of its surroundings: versions, the host, the time, and memory. */
#include <errno.h>
#include <stdio.h>
#include <string.h>
#include <unistd.h>

#include "calls.h"
#include "mpi/base/argument.h"

int mpi_get_version(int *version, int *subversion)
{
    *version = MPI_VERSION;
    *subversion = MPI_SUBVERSION;
    return MPI_SUCCESS;
}

int mpi_get_library_version(char *version, int *resultlen)
{
    *resultlen = snprintf(version, MPI_MAX_LIBRARY_VERSION_STRING, "libcomm %s, MPI %d.%d on %s", COMM_VERSION_STRING,
                          MPI_VERSION, MPI_SUBVERSION, ABI_NAME);
    return MPI_SUCCESS;
}

int mpi_get_processor_name(char *name, int *resultlen)
{
    if (gethostname(name, MPI_MAX_PROCESSOR_NAME) != 0)
        return error_make(MPI_ERR_OTHER, "gethostname: %s", strerror(errno));
    *resultlen = (int)strlen(name);
    return MPI_SUCCESS;
}

double PMPI_Wtime(void)
{
    return comm_time();
}
PROFILED(MPI_Wtime)

double PMPI_Wtick(void)
{
    return 1e-9;
}
PROFILED(MPI_Wtick)

int mpi_alloc_mem(MPI_Aint size, info_t *info, void *baseptr)
{
    (void)info;
    if (size < 0)
        return error_make(MPI_ERR_ARG, "size is %lld", (long long)size);
    const int code = argument_pointer(baseptr != NULL, "baseptr");
    return code == MPI_SUCCESS ? error_check(comm_alloc(layer_context, (size_t)size, baseptr)) : code;
}

int mpi_free_mem(void *base)
{
    comm_free(layer_context, base);
    return MPI_SUCCESS;
}

/* The standard has it do nothing: it is for a profiling library to replace. */
int PMPI_Pcontrol(const int level, ...)
{
    (void)level;
    return MPI_SUCCESS;
}
PROFILED(MPI_Pcontrol)

int mpi_gpu_query_support(int gpu_type, int *is_supported)
{
    (void)gpu_type;
    *is_supported = 0;
    return MPI_SUCCESS;
}

#define NO_GPU(kind)                                                                                                   \
    int PMPIX_Query_##kind##_support(void)                                                                             \
    {                                                                                                                  \
        return 0;                                                                                                      \
    }                                                                                                                  \
    PROFILED(MPIX_Query_##kind##_support)

NO_GPU(cuda)
NO_GPU(hip)
NO_GPU(ze)
