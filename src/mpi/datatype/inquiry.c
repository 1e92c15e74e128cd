/* Sizes, bounds and names of datatypes, the counts in a status, and addresses. */
#include <stdio.h>

#include "calls.h"
#include "mpi/base/name.h"
#include "mpi/datatype/derived.h"

int mpi_type_size(datatype_t *datatype, MPI_Count *size)
{
    *size = datatype->size;
    return MPI_SUCCESS;
}

/* Programs and profilers ask this for every message, or every element. */
EXPORTED int PMPI_Type_size(MPI_Datatype datatype, int *size)
{
    const datatype_t *type = datatype_find(datatype);

    if (UNLIKELY(!type || !size || !layer_context))
        return entry_type_size(datatype, size);
    *size = argument_narrow(type->size);
    return MPI_SUCCESS;
}
PROFILED(MPI_Type_size)

int mpi_type_get_extent(datatype_t *datatype, MPI_Count *lb, MPI_Count *extent)
{
    *lb = datatype->lb;
    *extent = datatype->extent;
    return MPI_SUCCESS;
}

int mpi_type_get_true_extent(datatype_t *datatype, MPI_Count *true_lb, MPI_Count *true_extent)
{
    *true_lb = datatype->true_lb;
    *true_extent = datatype->true_extent;
    return MPI_SUCCESS;
}

int mpi_type_extent(datatype_t *datatype, MPI_Aint *extent)
{
    *extent = datatype->extent;
    return MPI_SUCCESS;
}

int mpi_type_lb(datatype_t *datatype, MPI_Aint *displacement)
{
    *displacement = datatype->map.lb;
    return MPI_SUCCESS;
}

int mpi_type_ub(datatype_t *datatype, MPI_Aint *displacement)
{
    *displacement = datatype->map.ub;
    return MPI_SUCCESS;
}

/* Trailing blanks are no part of a name. */
int mpi_type_set_name(datatype_t *datatype, const char *type_name)
{
    name_set(datatype->name, type_name);
    return MPI_SUCCESS;
}

int mpi_type_get_name(datatype_t *datatype, char *type_name, int *resultlen)
{
    layer_lock();
    *resultlen = snprintf(type_name, MPI_MAX_OBJECT_NAME, "%s", datatype ? datatype->name : "MPI_DATATYPE_NULL");
    layer_unlock();
    return MPI_SUCCESS;
}

int mpi_get_count(const MPI_Status *status, datatype_t *datatype, MPI_Count *count)
{
    const MPI_Count length = (MPI_Count)abi_status_length(status);

    if (!length)
        *count = 0;
    else
        *count = datatype->size && length % datatype->size == 0 ? length / datatype->size : MPI_UNDEFINED;
    return MPI_SUCCESS;
}

int mpi_get_elements(const MPI_Status *status, datatype_t *datatype, MPI_Count *count)
{
    const size_t length = abi_status_length(status);
    size_t elements = 0;
    const bool whole =
        !length || (datatype->size && signature_count_elements(datatype->map.signature.unit, length, &elements));

    *count = whole ? (MPI_Count)elements : MPI_UNDEFINED;
    return MPI_SUCCESS;
}

/* As in MPICH, `count` is of whole datatypes. The standard counts basic elements, which is the same for a basic type.
 */
int mpi_status_set_elements(MPI_Status *status, datatype_t *datatype, MPI_Count count)
{
    MPI_Count length;

    if (count < 0 || __builtin_mul_overflow(count, datatype->size, &length))
        return error_make(MPI_ERR_COUNT, "count is %lld, which no message has", (long long)count);
    abi_status_set(status, (size_t)length, abi_status_cancelled(status));
    return MPI_SUCCESS;
}

int mpi_get_address(const void *location, MPI_Aint *address)
{
    *address = (MPI_Aint)(uintptr_t)location;
    return MPI_SUCCESS;
}

EXPORTED MPI_Aint PMPI_Aint_add(MPI_Aint base, MPI_Aint disp)
{
    return (MPI_Aint)((uintptr_t)base + (uintptr_t)disp);
}
PROFILED(MPI_Aint_add)

EXPORTED MPI_Aint PMPI_Aint_diff(MPI_Aint addr1, MPI_Aint addr2)
{
    return (MPI_Aint)((uintptr_t)addr1 - (uintptr_t)addr2);
}
PROFILED(MPI_Aint_diff)
