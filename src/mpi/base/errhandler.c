#include "mpi/base/errhandler.h"

#include <stdio.h>
#include <stdlib.h>

#include "calls.h"

typedef void callback_t(void);

struct errhandler {
    object_t object;
    kind_t serves;
    callback_t *function; /* NULL in a predefined handler; its real type follows from `serves` and `has_state` */
    bool has_state;
    MPIX_Destructor_function *destructor;
    void *state;
};

static errhandler_t errors_are_fatal, errors_abort, errors_return;
subject_t errhandler_no_file = {.object = {.kind = KIND_FILE}, .errhandler = &errors_return};

static CONSTRUCTOR void define_errhandlers(void)
{
    errhandler_no_file.object.handle = object_handle(KIND_FILE, NULL);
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

    if (!self)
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
        fprintf(stderr, "MPI error at world rank %d: %s\n", comm_rank(comm_world(layer_context)), text);
    else
        fprintf(stderr, "MPI error: %s\n", text);
    const int class = error_class(code);
    mpi_abort(NULL, class > 0 && class < 128 ? class : 1);
}

#define CALL_BACK(Name)                                                                                                \
    do {                                                                                                               \
        MPI_##Name handle = (MPI_##Name)(uintptr_t)subject->object.handle;                                             \
        if (errhandler->has_state)                                                                                     \
            ((MPIX_##Name##_errhandler_function_x *)errhandler->function)(handle, code, errhandler->state);            \
        else                                                                                                           \
            ((MPI_##Name##_errhandler_function *)errhandler->function)(&handle, &code);                                \
    } while (0)

static int call_back(const errhandler_t *errhandler, const subject_t *subject, int code)
{
    if (errhandler->serves == KIND_COMM)
        CALL_BACK(Comm);
    else if (errhandler->serves == KIND_FILE)
        CALL_BACK(File);
    else if (errhandler->serves == KIND_SESSION)
        CALL_BACK(Session);
    else
        CALL_BACK(Win);
    return code;
}

int errhandler_run(subject_t *subject, int code)
{
    subject_t nothing = {0};

    if (!subject) {
        subject = default_subject();
    } else if (subject->object.kind == KIND_ERRHANDLER) {
        nothing.errhandler = (errhandler_t *)subject;
        nothing.object.handle = object_handle(nothing.errhandler->serves, NULL);
        subject = &nothing;
    }
    errhandler_t *errhandler = handler_of(subject);

    if (subject && errhandler->function)
        code = call_back(errhandler, subject, code);
    else if (errhandler != &errors_return)
        end_job(code);
    object_release(errhandler);
    return code;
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

int mpi_errhandler_free(errhandler_t *errhandler)
{
    object_release(errhandler);
    return MPI_SUCCESS;
}

/* The five calls of a kind of subject. */
#define HANDLER_CALLS(name, Name, KIND, type, argument)                                                                \
    int mpi_##name##_create_errhandler(MPI_##Name##_errhandler_function *function, errhandler_t **errhandler)          \
    {                                                                                                                  \
        return create((errhandler_t){.serves = KIND, .function = (callback_t *)function}, errhandler);                 \
    }                                                                                                                  \
    int mpi_##name##_create_errhandler_x(MPIX_##Name##_errhandler_function_x *function,                                \
                                         MPIX_Destructor_function *destructor_fn, void *extra_state,                   \
                                         errhandler_t **errhandler)                                                    \
    {                                                                                                                  \
        return create((errhandler_t){.serves = KIND,                                                                   \
                                     .function = (callback_t *)function,                                               \
                                     .has_state = true,                                                                \
                                     .destructor = destructor_fn,                                                      \
                                     .state = extra_state},                                                            \
                      errhandler);                                                                                     \
    }                                                                                                                  \
    int mpi_##name##_set_errhandler(type *argument, errhandler_t *errhandler)                                          \
    {                                                                                                                  \
        return errhandler_set(or_no_file(argument), errhandler);                                                       \
    }                                                                                                                  \
    int mpi_##name##_get_errhandler(type *argument, errhandler_t **errhandler)                                         \
    {                                                                                                                  \
        *errhandler = handler_of(or_no_file(argument));                                                                \
        return MPI_SUCCESS;                                                                                            \
    }                                                                                                                  \
    int mpi_##name##_call_errhandler(type *argument, int errorcode)                                                    \
    {                                                                                                                  \
        errhandler_run(or_no_file(argument), errorcode);                                                               \
        return MPI_SUCCESS;                                                                                            \
    }

/* Only MPI_FILE_NULL comes here as NULL. */
static subject_t *or_no_file(void *subject)
{
    return subject ? subject : &errhandler_no_file;
}

HANDLER_CALLS(comm, Comm, KIND_COMM, communicator_t, comm)
HANDLER_CALLS(file, File, KIND_FILE, file_t, file)
HANDLER_CALLS(session, Session, KIND_SESSION, session_t, session)
HANDLER_CALLS(win, Win, KIND_WIN, window_t, win)
