/* Generalized requests: the program does the work, and opens the request's gate. */
#include "calls.h"
#include "mpi/request/operation.h"

typedef struct {
    MPI_Grequest_query_function *query;
    MPI_Grequest_free_function *free;
    MPI_Grequest_cancel_function *cancel;
    void *state;
    bool fortran; /* its functions take all by address, and a last argument for their result */
    _Atomic bool complete;
} generalized_t;

#define AS_SUBROUTINE(function, ...) ((void (*)(__VA_ARGS__))(void (*)(void))(function))

static int query(request_t *request, MPI_Status *status)
{
    const generalized_t *own = request->state;
    int code = MPI_SUCCESS;

    if (own->query && own->fortran)
        AS_SUBROUTINE(own->query, void *, MPI_Status *, int *)(own->state, status, &code);
    else if (own->query)
        code = own->query(own->state, status);
    return code;
}

static int clear(request_t *request)
{
    const generalized_t *own = request->state;
    int code = MPI_SUCCESS;

    if (own->free && own->fortran)
        AS_SUBROUTINE(own->free, void *, int *)(own->state, &code);
    else if (own->free)
        code = own->free(own->state);
    return code;
}

static int cancel(request_t *request)
{
    const generalized_t *own = request->state;
    int code = MPI_SUCCESS, complete = own->complete;

    if (own->cancel && own->fortran)
        AS_SUBROUTINE(own->cancel, void *, int *, int *)(own->state, &complete, &code);
    else if (own->cancel)
        code = own->cancel(own->state, complete);
    return code;
}

static const request_class_t generalized_class = {
    .name = "a generalized request", .start = request_close_gate, .clear = clear, .cancel = cancel, .query = query};

int mpi_grequest_start(MPI_Grequest_query_function *query_fn, MPI_Grequest_free_function *free_fn,
                       MPI_Grequest_cancel_function *cancel_fn, void *extra_state, request_t **request)
{
    request_t *made = request_create(&generalized_class, NULL, 0, sizeof(generalized_t));

    if (!made)
        return error_no_memory();
    const int code = request_submit(made, (form_t){FORM_NONBLOCKING, request}, NULL);
    if (code == MPI_SUCCESS)
        *(generalized_t *)made->state =
            (generalized_t){.query = query_fn, .free = free_fn, .cancel = cancel_fn, .state = extra_state};
    return code;
}

static generalized_t *generalized_of(request_t *request)
{
    return request && request_open(request) && request->class == &generalized_class ? request->state : NULL;
}

int mpi_grequest_complete(request_t *request)
{
    generalized_t *own = generalized_of(request);

    if (!own)
        return error_make(MPI_ERR_REQUEST, "the request is not from MPI_Grequest_start");
    if (atomic_exchange(&own->complete, true))
        return error_make(MPI_ERR_REQUEST, "the request is complete already");
    return request_open_gate(request);
}

void generalized_set_fortran(request_t *request)
{
    generalized_t *own = generalized_of(request);

    if (own)
        own->fortran = true;
}
