/* Operators, and how libcomm is to apply one to a datatype. */
#ifndef MPI_OP_OP_H
#define MPI_OP_OP_H

#include "mpi/datatype/datatype.h"

struct op {
    object_t object;
    bool commutes;

    /* Of a predefined one. */
    const char *name;
    comm_op_t native;
    unsigned categories; /* of the types that it reduces */

    /* Of the program's: one of the three functions. */
    MPI_User_function *function;
    MPI_User_function_c *large_function;
    MPIX_User_function_x *stateful_function;
    MPIX_Destructor_function *destructor;
    void *state;
};

/* Calls the program's function on `count` elements in the type's own layout. */
void op_call(const op_t *op, const void *left, void *right, MPI_Count count, const datatype_t *type);

enum {
    OP_SCALAR_MAX = 16 /* bytes */
};

/* libcomm's type plus 1, or 0 if it has none, by a named type's number_t and size. */
extern HIDDEN const uint8_t op_scalar_types[NUMBER_LONG_DOUBLE + 1][OP_SCALAR_MAX + 1];

/* The usual case: a predefined operator on a named integer or float. False for all others, valid or not. */
static inline bool op_is_plain(const op_t *op, const datatype_t *type, comm_type_t *native)
{
    if (!(op->categories & type->category & ~(unsigned)(CATEGORY_COMPLEX | CATEGORY_PAIR)))
        return false;
    const unsigned entry = op_scalar_types[type->number][type->size];
    *native = (comm_type_t)(entry - 1);
    return entry != 0;
}

#endif
