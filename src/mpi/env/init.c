/* Starting and ending MPI. */
#include <stdio.h>
#include <string.h>

#include "calls.h"
#include "mpi/comm/communicator.h"
#include "mpi/env/abi_check.h"
#include "mpi/pt2pt/buffer.h"
#include "mpi/pt2pt/shortcut.h"
#include "mpi/request/request.h"

static _Atomic bool initialized, finalized;
static int thread_level;
static pthread_t main_thread;

int call_not_running(void)
{
    return error_make(MPI_ERR_OTHER, finalized ? "called after MPI_Finalize" : "called before MPI_Init");
}

/* MPI programs expect to end with their launcher, so that is the default unless the user has chosen. */
static void set_default(const comm_fact_t *setting, void *config)
{
    if (strcmp(setting->name, "COMM_LAUNCHER_LOST") == 0 && strcmp(setting->origin, "default") == 0)
        comm_config_set(config, "LAUNCHER_LOST", "exit");
}

static int start_context(void)
{
    comm_config_t *config = NULL;
    comm_status_t status = comm_config_create(&config);

    if (status == COMM_OK)
        status = comm_query(NULL, "settings", set_default, config);
    if (status == COMM_OK)
        status = comm_init(config, &layer_context);
    comm_config_destroy(config);
    return error_check(status);
}

int mpi_init_thread(int *argc, char ***argv, int required, int *provided)
{
    (void)argc, (void)argv;
    if (initialized)
        return finalized ? call_not_running() : error_make(MPI_ERR_OTHER, "MPI has been initialized already");
    if (required < MPI_THREAD_SINGLE || required > MPI_THREAD_MULTIPLE)
        return error_make(MPI_ERR_ARG, "required is %d, which is not a thread level", required);
    int code = abi_check_program();
    if (code == MPI_SUCCESS)
        code = start_context();
    if (code != MPI_SUCCESS)
        return code;
    *provided = thread_level = required;
    layer_threaded = required == MPI_THREAD_MULTIPLE;
    main_thread = pthread_self();
    code = communicators_start();
    if (code == MPI_SUCCESS)
        code = requests_start();
    initialized = true;
    return code;
}

int mpi_init(int *argc, char ***argv)
{
    int provided;

    return mpi_init_thread(argc, argv, MPI_THREAD_SINGLE, &provided);
}

int mpi_finalize(void)
{
    int code = communicators_stop();

    if (code == MPI_SUCCESS)
        code = requests_stop();
    if (code != MPI_SUCCESS)
        return code;
    buffers_stop();
    shortcuts_stop();
    code = error_check(comm_finalize(layer_context));
    layer_context = NULL;
    finalized = true;
    return code;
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

/* No job is ever spawned. */
int mpi_comm_get_parent(communicator_t **parent)
{
    *parent = NULL;
    return MPI_SUCCESS;
}
