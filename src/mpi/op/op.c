/* The predefined operators, and those that the program makes. */
#include "mpi/op/op.h"

#include <stdlib.h>

#include "calls.h"
#include "mpi/base/argument.h"

enum {
    /* The standard does not list characters, but programs reduce them. */
    INTEGERS = CATEGORY_C_INTEGER | CATEGORY_MULTI_LANGUAGE | CATEGORY_CHARACTER,
    ORDERED = INTEGERS | CATEGORY_FORTRAN_INTEGER | CATEGORY_FLOATING,
    NUMBERS = ORDERED | CATEGORY_COMPLEX,
    TRUTHS = INTEGERS | CATEGORY_LOGICAL,
    BITS = INTEGERS | CATEGORY_FORTRAN_INTEGER | CATEGORY_BYTE
};

#define OP(NAME, CATEGORIES)                                                                                           \
    {                                                                                                                  \
        MPI_##NAME,                                                                                                    \
        {                                                                                                              \
            .commutes = true, .name = "MPI_" #NAME, .native = COMM_##NAME, .categories = (CATEGORIES)                  \
        }                                                                                                              \
    }

static struct {
    MPI_Op handle;
    op_t op;
} predefined[] = {
    OP(SUM, NUMBERS),
    OP(PROD, NUMBERS),
    OP(MIN, ORDERED),
    OP(MAX, ORDERED),
    OP(LAND, TRUTHS),
    OP(LOR, TRUTHS),
    OP(LXOR, TRUTHS),
    OP(BAND, BITS),
    OP(BOR, BITS),
    OP(BXOR, BITS),
    OP(MINLOC, CATEGORY_PAIR),
    OP(MAXLOC, CATEGORY_PAIR),
    /* These two are for one-sided calls, and reduce nothing. */
    {MPI_REPLACE, {.name = "MPI_REPLACE"}},
    {MPI_NO_OP, {.name = "MPI_NO_OP"}},
};

const uint8_t op_scalar_types[NUMBER_LONG_DOUBLE + 1][OP_SCALAR_MAX + 1] = {
    [NUMBER_SIGNED] = {[1] = COMM_INT8 + 1, [2] = COMM_INT16 + 1, [4] = COMM_INT32 + 1, [8] = COMM_INT64 + 1},
    [NUMBER_UNSIGNED] = {[1] = COMM_UINT8 + 1, [2] = COMM_UINT16 + 1, [4] = COMM_UINT32 + 1, [8] = COMM_UINT64 + 1},
    [NUMBER_IEEE] = {[2] = COMM_FLOAT16 + 1, [4] = COMM_FLOAT + 1, [8] = COMM_DOUBLE + 1},
    [NUMBER_BFLOAT] = {[2] = COMM_BFLOAT16 + 1},
    [NUMBER_LONG_DOUBLE] = {[sizeof(long double)] = COMM_LONG_DOUBLE + 1},
};

static CONSTRUCTOR void define_all(void)
{
    for (size_t i = 0; i < COUNT_OF(predefined); i++)
        object_define(&predefined[i].op.object, KIND_OP, HANDLE_VALUE(predefined[i].handle));
}

void op_call(const op_t *op, const void *left, void *right, MPI_Count count, const datatype_t *type)
{
    for (MPI_Count done = 0, some; done < count; done += some) {
        void *in = datatype_address(left, done, type), *inout = datatype_address(right, done, type);
        /* The function may write to what it is given. */
        MPI_Datatype handle = HANDLE_OF(MPI_Datatype, KIND_DATATYPE, type);

        some = op->function ? MIN(count - done, INT_MAX) : count;
        if (op->function)
            op->function(in, inout, &(int){(int)some}, &handle);
        else if (op->large_function)
            op->large_function(in, inout, &(MPI_Count){some}, &handle);
        else
            op->stateful_function(in, inout, some, handle, op->state);
    }
}

static void destroy(object_t *object)
{
    op_t *op = (op_t *)object;

    if (op->destructor)
        op->destructor(op->state);
    free(op);
}

static int create(op_t model, op_t **op)
{
    const int code = argument_pointer(model.function || model.large_function || model.stateful_function, "user_fn");

    if (code != MPI_SUCCESS)
        return code;
    *op = object_create(KIND_OP, sizeof **op, destroy);
    if (!*op)
        return error_no_memory();
    model.object = (*op)->object;
    **op = model;
    return MPI_SUCCESS;
}

int mpi_op_create(MPI_User_function *user_fn, int commute, op_t **op)
{
    return create((op_t){.commutes = commute, .function = user_fn}, op);
}

int mpi_op_create_c(MPI_User_function_c *user_fn, int commute, op_t **op)
{
    return create((op_t){.commutes = commute, .large_function = user_fn}, op);
}

int mpi_op_create_x(MPIX_User_function_x *user_fn, MPIX_Destructor_function *destructor_fn, int commute,
                    void *extra_state, op_t **op)
{
    return create(
        (op_t){.commutes = commute, .stateful_function = user_fn, .destructor = destructor_fn, .state = extra_state},
        op);
}

int mpi_op_free(op_t *op)
{
    if (object_is_predefined(op))
        return error_make(MPI_ERR_OP, "op is %s, which cannot be freed", op->name);
    object_release(op);
    return MPI_SUCCESS;
}

int mpi_op_commutative(op_t *op, int *commute)
{
    *commute = op->commutes;
    return MPI_SUCCESS;
}
