/* An operator and a datatype in libcomm's terms. libcomm reduces the packed form, so members may differ in layout. */
#ifndef MPI_OP_REDUCER_H
#define MPI_OP_REDUCER_H

#include "mpi/op/op.h"

typedef struct {
    const op_t *op;
    const datatype_t *datatype;
    comm_type_t type;
    comm_op_t native;
    size_t elements; /* of libcomm's, in one of the datatype */
    bool padded;     /* libcomm reduces the datatype in C's layout instead */

    comm_op_fn function; /* unless libcomm has the operator */
    /* The program's function wants the datatype's layout, so `batch` elements at a time are unpacked here. */
    void *memory, *operands[2];
    MPI_Count batch;
} reducer_t;

/* Errors unless the operator applies to the type. `count` has been checked with the type, and is the most that will be
 * reduced. The caller holds both objects, and clears the reducer after a failure too. */
int reducer_init(reducer_t *reducer, const op_t *op, const datatype_t *datatype, MPI_Count count);
void reducer_clear(reducer_t *reducer);

/* `native` is valid between these two, and reductions that have started need no more. libcomm has room for only so many
 * operators, so a pending reduction keeps none. */
int reducer_open(reducer_t *reducer);
void reducer_close(const reducer_t *reducer);

/* What libcomm is to reduce, for `count` elements whose packed form is `data`. */
static inline comm_data_t reducer_data(const reducer_t *reducer, const void *buffer, MPI_Count count, comm_data_t data)
{
    if (!reducer->padded)
        return data;
    return (comm_data_t){.base = (void *)buffer, .length = (size_t)count * (size_t)reducer->datatype->extent};
}

#endif
