/* Datatypes, as the other chapters see them. */
#ifndef MPI_DATATYPE_DATATYPE_H
#define MPI_DATATYPE_DATATYPE_H

#include "mpi/base/call.h"

struct datatype {
    object_t object;
    MPI_Count size, lb, extent, true_lb, true_extent;
    bool committed;
};

/* The argument names of a buffer, its count and its type, for errors. */
typedef struct {
    const char *buffer, *count, *type;
} buffer_names_t;

/* Checks the three, of which `type` may be NULL for a bad handle, and describes them for libcomm. Bytes in one piece
 * get no packer. Otherwise `data` points into `type`, which the caller holds for as long as libcomm uses it. */
int datatype_describe(const void *buffer, MPI_Count count, const datatype_t *type, const buffer_names_t *names,
                      comm_data_t *data);

#endif
