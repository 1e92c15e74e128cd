#include "mpi/base/errhandler.h"

#include <stdio.h>
#include <stdlib.h>

#include "calls.h"

struct errhandler {
    object_t object;
    kind_t serves;
    /* One of these, but for a predefined handler. */
    MPI_Comm_errhandler_function *function;
    MPIX_Comm_errhandler_function_x *function_x;
    MPIX_Destructor_function *destructor;
    void *state;
};

static errhandler_t errors_are_fatal, errors_abort, errors_return;

static CONSTRUCTOR void define_errhandlers(void)
{
    object_define(&errors_are_fatal.object, KIND_ERRHANDLER, HANDLE_VALUE(MPI_ERRORS_ARE_FATAL));
    object_define(&errors_abort.object, KIND_ERRHANDLER, HANDLE_VALUE(MPI_ERRORS_ABORT));
    object_define(&errors_return.object, KIND_ERRHANDLER, HANDLE_VALUE(MPI_ERRORS_RETURN));
}

/* With a reference for the caller, since another thread may replace it. */
static errhandler_t *handler_of(subject_t *subject)
{
    layer_lock();
    errhandler_t *errhandler = subject && subject->errhandler ? object_hold(subject->errhandler) : &errors_are_fatal;
    layer_unlock();
    return errhandler;
}

void errhandler_inherit(subject_t *subject, subject_t *parent)
{
    subject->errhandler = handler_of(parent);
}

int errhandler_set(subject_t *subject, errhandler_t *errhandler)
{
    if (!errhandler)
        return MPI_SUCCESS;
    if (!object_is_predefined(errhandler) && errhandler->serves != subject->object.kind)
        return error_make(MPI_ERR_ERRHANDLER, "errhandler was made for another kind of object");
    layer_lock();
    errhandler_t *old = subject->errhandler;
    subject->errhandler = object_hold(errhandler);
    layer_unlock();
    object_release(old);
    return MPI_SUCCESS;
}

/* Since MPI 4 that is MPI_COMM_SELF. Older programs set the handler of MPI_COMM_WORLD, which serves if only it is set.
 */
static subject_t *default_subject(void)
{
    subject_t *self = object_find(KIND_COMM, HANDLE_VALUE(MPI_COMM_SELF));

    if (!layer_context)
        return NULL;
    layer_lock();
    const bool set = self->errhandler != NULL;
    layer_unlock();
    return set ? self : object_find(KIND_COMM, HANDLE_VALUE(MPI_COMM_WORLD));
}

static void end_job(int code)
{
    char text[MPI_MAX_ERROR_STRING] = "";
    int length;

    if (mpi_error_string(code, text, &length) != MPI_SUCCESS || length == 0)
        snprintf(text, sizeof text, "error code %d", code);
    if (layer_context)
        fprintf(stderr, "MPI error at rank %d: %s\n", comm_rank(comm_world(layer_context)), text);
    else
        fprintf(stderr, "MPI error: %s\n", text);
    const int class = error_class(code);
    mpi_abort(NULL, class > 0 && class < 128 ? class : 1);
}

void errhandler_run(subject_t *subject, int code)
{
    if (!subject)
        subject = default_subject();
    errhandler_t *errhandler = handler_of(subject);
    MPI_Comm comm = HANDLE_OF(MPI_Comm, KIND_COMM, subject);

    if (errhandler->function)
        errhandler->function(&comm, &code);
    else if (errhandler->function_x)
        errhandler->function_x(comm, code, errhandler->state);
    else if (errhandler != &errors_return)
        end_job(code);
    object_release(errhandler);
}

static void destroy(object_t *object)
{
    errhandler_t *errhandler = (errhandler_t *)object;

    if (errhandler->destructor)
        errhandler->destructor(errhandler->state);
    free(errhandler);
}

static int create(errhandler_t model, errhandler_t **errhandler)
{
    if (!(*errhandler = object_create(KIND_ERRHANDLER, sizeof model, destroy)))
        return error_no_memory();
    model.object = (*errhandler)->object;
    **errhandler = model;
    return MPI_SUCCESS;
}

int mpi_comm_create_errhandler(MPI_Comm_errhandler_function *function, errhandler_t **errhandler)
{
    return create((errhandler_t){.serves = KIND_COMM, .function = function}, errhandler);
}

int mpi_comm_create_errhandler_x(MPIX_Comm_errhandler_function_x *function, MPIX_Destructor_function *destructor_fn,
                                 void *extra_state, errhandler_t **errhandler)
{
    return create(
        (errhandler_t){.serves = KIND_COMM, .function_x = function, .destructor = destructor_fn, .state = extra_state},
        errhandler);
}

int mpi_errhandler_free(errhandler_t *errhandler)
{
    object_release(errhandler);
    return MPI_SUCCESS;
}

int mpi_comm_set_errhandler(communicator_t *comm, errhandler_t *errhandler)
{
    return errhandler_set((subject_t *)comm, errhandler);
}

int mpi_comm_get_errhandler(communicator_t *comm, errhandler_t **errhandler)
{
    *errhandler = handler_of((subject_t *)comm);
    return MPI_SUCCESS;
}

int mpi_comm_call_errhandler(communicator_t *comm, int errorcode)
{
    errhandler_run((subject_t *)comm, errorcode);
    return MPI_SUCCESS;
}
