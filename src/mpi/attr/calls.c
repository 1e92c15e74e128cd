/* MPI's calls on attributes, which differ only in the kind of object. */
#include "calls.h"

#include "mpi/comm/communicator.h"
#include "mpi/datatype/datatype.h"

int mpi_comm_create_keyval(MPI_Comm_copy_attr_function *copy_fn, MPI_Comm_delete_attr_function *delete_fn, int *keyval,
                           void *extra_state)
{
    return keyval_create(KIND_COMM, (attribute_function_t *)copy_fn, (attribute_function_t *)delete_fn, extra_state,
                         keyval);
}

int mpi_comm_free_keyval(int *keyval)
{
    return keyval_free(KIND_COMM, keyval);
}

int mpi_comm_set_attr(communicator_t *comm, int keyval, void *attribute_val)
{
    return attribute_set(&comm->subject.object, &comm->attributes, keyval, attribute_val, ATTRIBUTE_POINTER);
}

int mpi_comm_get_attr(communicator_t *comm, int keyval, void *attribute_val, int *flag)
{
    return attribute_get(&comm->subject.object, &comm->attributes, keyval, attribute_val, flag, ATTRIBUTE_POINTER);
}

int mpi_comm_delete_attr(communicator_t *comm, int keyval)
{
    return attribute_delete(&comm->subject.object, &comm->attributes, keyval);
}

int mpi_type_create_keyval(MPI_Type_copy_attr_function *copy_fn, MPI_Type_delete_attr_function *delete_fn, int *keyval,
                           void *extra_state)
{
    return keyval_create(KIND_DATATYPE, (attribute_function_t *)copy_fn, (attribute_function_t *)delete_fn, extra_state,
                         keyval);
}

int mpi_type_free_keyval(int *keyval)
{
    return keyval_free(KIND_DATATYPE, keyval);
}

int mpi_type_set_attr(datatype_t *datatype, int keyval, void *attribute_val)
{
    return attribute_set(&datatype->object, &datatype->attributes, keyval, attribute_val, ATTRIBUTE_POINTER);
}

int mpi_type_get_attr(datatype_t *datatype, int keyval, void *attribute_val, int *flag)
{
    return attribute_get(&datatype->object, &datatype->attributes, keyval, attribute_val, flag, ATTRIBUTE_POINTER);
}

int mpi_type_delete_attr(datatype_t *datatype, int keyval)
{
    return attribute_delete(&datatype->object, &datatype->attributes, keyval);
}

int mpi_win_create_keyval(MPI_Win_copy_attr_function *copy_fn, MPI_Win_delete_attr_function *delete_fn, int *keyval,
                          void *extra_state)
{
    return keyval_create(KIND_WIN, (attribute_function_t *)copy_fn, (attribute_function_t *)delete_fn, extra_state,
                         keyval);
}

int mpi_win_free_keyval(int *keyval)
{
    return keyval_free(KIND_WIN, keyval);
}
