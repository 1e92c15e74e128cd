/* The MPI call that a thread is in, and the types that entry points hand to the chapters. */
#ifndef MPI_BASE_CALL_H
#define MPI_BASE_CALL_H

#include <comm/comm.h>

#include "mpi/base/error.h"

/* NULL before MPI_Init and after MPI_Finalize. */
extern HIDDEN comm_context_t *layer_context;

typedef struct call {
    const char *name;
    subject_t *subject; /* whose handler gets its error; NULL for the default */
    subject_t *held;    /* the same, if call_raise_on has set it */
    struct call *outer; /* the call whose callback made this one */
    bool counted;       /* by the profile */
} call_t;

/* NULL outside MPI, and on a fast path. */
extern HIDDEN _Thread_local call_t *call_current __attribute__((tls_model("initial-exec")));

static inline void call_begin(call_t *call, const char *name)
{
    *call = (call_t){.name = name, .outer = call_current};
    call_current = call;
}

/* Runs the error handler, and returns what the program gets. */
COLD int call_fail(call_t *call, int code);

static inline int call_end(call_t *call, int code)
{
    if (UNLIKELY(code != MPI_SUCCESS || call->held))
        code = call_fail(call, code);
    call_current = call->outer;
    return code;
}

/* An error of the current call goes to this object's handler, as a request's does to its communicator's. The call holds
 * a reference until it ends. NULL is ignored. */
void call_raise_on(subject_t *subject);

COLD int call_unsupported(void);
COLD int call_not_running(void);

static inline int call_check_running(void)
{
    return LIKELY(layer_context) ? MPI_SUCCESS : call_not_running();
}

/* Which of a call's forms the program has used. */
typedef struct {
    enum {
        FORM_BLOCKING,
        FORM_NONBLOCKING,
        FORM_PERSISTENT
    } kind;
    request_t **request; /* where the other two leave their request */
} form_t;

/* An array of the program's, of int or of a 64-bit type. `values` may be NULL. */
typedef struct {
    const void *values;
    size_t width;
} numbers_t;

static inline MPI_Count numbers_at(numbers_t numbers, size_t index)
{
    return numbers.width == sizeof(int) ? ((const int *)numbers.values)[index]
                                        : ((const MPI_Count *)numbers.values)[index];
}

#endif
