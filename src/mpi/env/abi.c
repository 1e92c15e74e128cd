/* MPI 5's inquiries about the ABI, and what a Fortran binding tells the library through them. */
#include <stdio.h>
#include <string.h>

#include "calls.h"
#include "mpi/info/info.h"

/* What the predefined Fortran types are here, which is what GNU's, Intel's and LLVM's compilers have by default. */
static const info_pair_t fortran[] = {
    {"mpi_logical_size", "4"},
    {"mpi_integer_size", "4"},
    {"mpi_real_size", "4"},
    {"mpi_double_precision_size", "8"},
};
static const char *const fortran_types[] = {"logical1", "logical2",  "logical4",  "logical8",      "logical16",
                                            "integer1", "integer2",  "integer4",  "integer8",      "integer16",
                                            "real2",    "real4",     "real8",     "real16",        "complex4",
                                            "complex8", "complex16", "complex32", "double_complex"};

int mpi_abi_get_version(int *abi_major, int *abi_minor)
{
#ifdef MPI_ABI_VERSION
    *abi_major = MPI_ABI_VERSION;
    *abi_minor = MPI_ABI_SUBVERSION;
#else
    *abi_major = *abi_minor = -1;
#endif
    return MPI_SUCCESS;
}

int mpi_abi_get_info(info_t **info)
{
    _Static_assert(sizeof(MPI_Aint) == 8 && sizeof(MPI_Count) == 8 && sizeof(MPI_Offset) == 8, "as given below");
    static const info_pair_t sizes[] = {{"mpi_aint_size", "8"}, {"mpi_count_size", "8"}, {"mpi_offset_size", "8"}};

    return info_make(sizes, COUNT_OF(sizes), info);
}

int mpi_abi_get_fortran_info(info_t **info)
{
    int code = info_make(fortran, COUNT_OF(fortran), info);

    if (code != MPI_SUCCESS)
        return code;
    for (size_t i = 0; i < COUNT_OF(fortran_types) && code == MPI_SUCCESS; i++) {
        char key[64];
        snprintf(key, sizeof key, "mpi_%s_supported", fortran_types[i]);
        code = mpi_info_set(*info, key, "true");
    }
    if (code != MPI_SUCCESS)
        object_release(*info);
    return code;
}

/* The standard lets a library that knows these already refuse to be told. */
int mpi_abi_set_fortran_info(info_t *info)
{
    (void)info;
    return error_make(MPI_ERR_ABI, "the Fortran types are fixed; MPI_Abi_get_fortran_info describes them");
}

int mpi_abi_get_fortran_booleans(int logical_size, void *logical_true, void *logical_false, int *is_set)
{
    if (logical_size < 1 || logical_size > 16 || (logical_size & (logical_size - 1)))
        return error_make(MPI_ERR_ARG, "logical_size is %d, and no LOGICAL has that size", logical_size);
    if (!logical_true || !logical_false)
        return error_make(MPI_ERR_ARG, "%s is NULL", logical_true ? "logical_false" : "logical_true");
    memset(logical_false, 0, (size_t)logical_size);
    memset(logical_true, 0, (size_t)logical_size);
    *(char *)logical_true = 1; /* little-endian, as the wire format is */
    *is_set = 1;
    return MPI_SUCCESS;
}

int mpi_abi_set_fortran_booleans(int logical_size, void *logical_true, void *logical_false)
{
    (void)logical_size, (void)logical_true, (void)logical_false;
    return error_make(MPI_ERR_ABI, "the values of LOGICAL are fixed, at 1 and 0");
}
