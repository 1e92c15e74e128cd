/* Starting and ending MPI. */
#include <stdio.h>

#include "calls.h"
#include "mpi/comm/communicator.h"
#include "mpi/env/runtime.h"

static _Atomic bool initialized, finalized;
static int thread_level = MPI_THREAD_SINGLE;
static pthread_t main_thread;

int call_not_running(void)
{
    return error_make(MPI_ERR_OTHER, finalized ? "called after MPI_Finalize" : "called before MPI_Init");
}

int mpi_init_thread(int *argc, char ***argv, int required, int *provided)
{
    (void)argc, (void)argv;
    if (initialized)
        return finalized ? call_not_running() : error_make(MPI_ERR_OTHER, "MPI has been initialized already");
    if (required < MPI_THREAD_SINGLE || required > MPI_THREAD_MULTIPLE)
        return error_make(MPI_ERR_ARG, "required is %d, which is not a thread level", required);
    const int code = runtime_enter(&required);
    if (code != MPI_SUCCESS)
        return code;
    *provided = thread_level = required;
    main_thread = pthread_self();
    initialized = true;
    return communicators_start();
}

int mpi_init(int *argc, char ***argv)
{
    int provided;

    return mpi_init_thread(argc, argv, MPI_THREAD_SINGLE, &provided);
}

int mpi_finalize(void)
{
    if (!initialized || finalized)
        return call_not_running();
    const int code = communicators_stop();
    if (code != MPI_SUCCESS)
        return code;
    finalized = true;
    return runtime_leave(true);
}

int mpi_initialized(int *flag)
{
    *flag = initialized;
    return MPI_SUCCESS;
}

int mpi_finalized(int *flag)
{
    *flag = finalized;
    return MPI_SUCCESS;
}

int mpi_abort(communicator_t *comm, int errorcode)
{
    (void)comm;
    fflush(NULL);
    comm_abort(layer_context, errorcode);
    return MPI_SUCCESS;
}

int mpi_query_thread(int *provided)
{
    *provided = thread_level;
    return MPI_SUCCESS;
}

int mpi_is_thread_main(int *flag)
{
    *flag = pthread_equal(main_thread, pthread_self()) != 0;
    return MPI_SUCCESS;
}
