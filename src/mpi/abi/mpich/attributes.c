/* What MPICH's Fortran and C++ libraries call for attributes, in its versions 4.0 to 5.0. */
#include "mpi/base/argument.h"
#include "mpi/comm/communicator.h"
#include "mpi/datatype/datatype.h"
#include "mpi/rma/window.h"

/* MPICH's numbers for the forms of a value. */
static const int form_numbers[] = {[ATTRIBUTE_POINTER] = 0, [ATTRIBUTE_ADDRESS] = 1, [ATTRIBUTE_INTEGER] = 3};

typedef int copy_proxy_t(attribute_function_t *function, int object, int keyval, void *state, int form, void *value,
                         void **copy, int *flag);
typedef int delete_proxy_t(attribute_function_t *function, int object, int keyval, int form, void *value, void *state);

EXPORTED void MPII_Keyval_set_proxy(int keyval, copy_proxy_t *copy_proxy, delete_proxy_t *delete_proxy);
EXPORTED int MPII_Comm_set_attr(MPI_Comm comm, int keyval, void *value, int form);
EXPORTED int MPII_Type_set_attr(MPI_Datatype datatype, int keyval, void *value, int form);
EXPORTED int MPII_Win_set_attr(MPI_Win win, int keyval, void *value, int form);
EXPORTED int MPII_Comm_get_attr(MPI_Comm comm, int keyval, void *value, int *flag, int form);
EXPORTED int MPII_Type_get_attr(MPI_Datatype datatype, int keyval, void *value, int *flag, int form);
EXPORTED int MPII_Win_get_attr(MPI_Win win, int keyval, void *value, int *flag, int form);

int MPIR_Dup_fn(int object, int keyval, void *extra_state, void *value_in, void *value_out, int *flag)
{
    (void)object, (void)keyval, (void)extra_state;
    *(void **)value_out = value_in;
    *flag = 1;
    return MPI_SUCCESS;
}

static int copy_by_proxy(const attribute_call_t *call, void **copy, int *flag)
{
    return ((copy_proxy_t *)call->proxy)(call->function, (int)call->object, call->keyval, call->state,
                                         form_numbers[call->form], call->value, copy, flag);
}

static int remove_by_proxy(const attribute_call_t *call)
{
    return ((delete_proxy_t *)call->proxy)(call->function, (int)call->object, call->keyval, form_numbers[call->form],
                                           call->value, call->state);
}

void MPII_Keyval_set_proxy(int keyval, copy_proxy_t *copy_proxy, delete_proxy_t *delete_proxy)
{
    static const attribute_language_t language = {copy_by_proxy, remove_by_proxy};

    keyval_set_language(keyval, &language, (attribute_function_t *)copy_proxy, (attribute_function_t *)delete_proxy);
}

/* Gets an attribute of a communicator, a datatype or a window, or sets it if `flag` is NULL. */
static int access_attribute(const char *name, kind_t kind, int handle, int keyval, void *value, int *flag, int number)
{
    const attribute_form_t form = number == form_numbers[ATTRIBUTE_POINTER]   ? ATTRIBUTE_POINTER
                                  : number == form_numbers[ATTRIBUTE_ADDRESS] ? ATTRIBUTE_ADDRESS
                                                                              : ATTRIBUTE_INTEGER;
    const int *predefined;
    void *owner = NULL;
    call_t call;

    call_begin(&call, name);
    int code = call_check_running();
    if (code == MPI_SUCCESS)
        code = argument_object(kind, HANDLE_VALUE(handle), false,
                               kind == KIND_COMM  ? "comm"
                               : kind == KIND_WIN ? "win"
                                                  : "datatype",
                               &owner);
    if (!owner)
        return call_end(&call, code);
    attributes_t *attributes = kind == KIND_COMM  ? &((communicator_t *)owner)->attributes
                               : kind == KIND_WIN ? &((window_t *)owner)->attributes
                                                  : &((datatype_t *)owner)->attributes;
    if (kind != KIND_DATATYPE)
        call.subject = owner;
    /* In Fortran, each predefined keyval is one more than in C. */
    if (keyval > 0 && (attribute_predefined(keyval - 1, &predefined) || window_keyval_is_predefined(keyval - 1)))
        keyval--;
    if (kind == KIND_WIN && flag)
        return call_end(&call, window_get_attribute(owner, keyval, value, flag, form));
    code = flag ? attribute_get(owner, attributes, keyval, value, flag, form)
                : attribute_set(owner, attributes, keyval, value, form);
    return call_end(&call, code);
}

int MPII_Comm_set_attr(MPI_Comm comm, int keyval, void *value, int form)
{
    return access_attribute("MPI_Comm_set_attr", KIND_COMM, comm, keyval, value, NULL, form);
}

int MPII_Comm_get_attr(MPI_Comm comm, int keyval, void *value, int *flag, int form)
{
    return access_attribute("MPI_Comm_get_attr", KIND_COMM, comm, keyval, value, flag, form);
}

int MPII_Type_set_attr(MPI_Datatype datatype, int keyval, void *value, int form)
{
    return access_attribute("MPI_Type_set_attr", KIND_DATATYPE, datatype, keyval, value, NULL, form);
}

int MPII_Type_get_attr(MPI_Datatype datatype, int keyval, void *value, int *flag, int form)
{
    return access_attribute("MPI_Type_get_attr", KIND_DATATYPE, datatype, keyval, value, flag, form);
}

int MPII_Win_set_attr(MPI_Win win, int keyval, void *value, int form)
{
    return access_attribute("MPI_Win_set_attr", KIND_WIN, win, keyval, value, NULL, form);
}

int MPII_Win_get_attr(MPI_Win win, int keyval, void *value, int *flag, int form)
{
    return access_attribute("MPI_Win_get_attr", KIND_WIN, win, keyval, value, flag, form);
}
