#include "mpi/env/runtime.h"

#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#include "mpi/comm/communicator.h"
#include "mpi/dynamic/dynamic.h"
#include "mpi/env/abi_check.h"
#include "mpi/pt2pt/buffer.h"
#include "mpi/pt2pt/shortcut.h"
#include "mpi/request/request.h"

static pthread_mutex_t mutex = PTHREAD_MUTEX_INITIALIZER;
static unsigned users;
static _Atomic pid_t owner; /* a forked child must leave the context alone */
static bool exiting;        /* our exit handler has run */
static int application = -1, universe = -1;

static const struct {
    int level;
    const char *name;
} levels[] = {{MPI_THREAD_SINGLE, "MPI_THREAD_SINGLE"},
              {MPI_THREAD_FUNNELED, "MPI_THREAD_FUNNELED"},
              {MPI_THREAD_SERIALIZED, "MPI_THREAD_SERIALIZED"},
              {MPI_THREAD_MULTIPLE, "MPI_THREAD_MULTIPLE"}};

const char *thread_level_name(int level)
{
    size_t i = 0;

    while (i + 1 < COUNT_OF(levels) && levels[i].level != level)
        i++;
    return levels[i].name;
}

bool thread_level_find(const char *name, int *level)
{
    for (size_t i = 0; i < COUNT_OF(levels); i++) {
        if (strcmp(name, levels[i].name) == 0) {
            *level = levels[i].level;
            return true;
        }
    }
    return false;
}

static void note_job(const comm_fact_t *fact, void *unused)
{
    (void)unused;
    if (strcmp(fact->name, "application") == 0)
        application = (int)fact->number;
    else if (strcmp(fact->name, "universe") == 0)
        universe = (int)fact->number;
}

const int *runtime_job_attribute(int keyval)
{
    const int *value = keyval == MPI_APPNUM ? &application : &universe;

    return *value >= 0 ? value : NULL;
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

static int stop(void)
{
    const int code = requests_stop();

    buffers_stop();
    ports_stop();
    shortcuts_stop();
    const comm_status_t status = comm_finalize(layer_context);
    layer_context = NULL;
    communicator_parent = NULL;
    return code == MPI_SUCCESS ? error_check(status) : code;
}

static void stop_at_exit(void)
{
    if (owner != getpid() || pthread_mutex_trylock(&mutex) != 0)
        return;
    exiting = true;
    if (layer_context && users == 0)
        stop();
    pthread_mutex_unlock(&mutex);
}

/* A job that cannot reach its parents ends its context, so that the error ends only these processes. */
static int start(bool threaded)
{
    int code = abi_check_program();

    if (code == MPI_SUCCESS)
        code = start_context();
    if (code != MPI_SUCCESS)
        return code;
    /* Written only if it changes, since other threads may be starting sessions, and reading it. */
    if (layer_threaded != threaded)
        layer_threaded = threaded;
    code = owner || atexit(stop_at_exit) == 0 ? MPI_SUCCESS : error_no_memory();
    owner = getpid();
    if (code == MPI_SUCCESS)
        code = error_check(comm_query(layer_context, "job", note_job, NULL));
    if (code == MPI_SUCCESS)
        code = words_start();
    if (code == MPI_SUCCESS)
        code = requests_start();
    if (code == MPI_SUCCESS)
        code = parent_start();
    if (code != MPI_SUCCESS)
        stop();
    return code;
}

int runtime_enter(int *level)
{
    pthread_mutex_lock(&mutex);
    const int code = layer_context ? MPI_SUCCESS : start(*level == MPI_THREAD_MULTIPLE);
    users += code == MPI_SUCCESS;
    if (*level == MPI_THREAD_MULTIPLE && !layer_threaded)
        *level = MPI_THREAD_SERIALIZED;
    pthread_mutex_unlock(&mutex);
    return code;
}

int runtime_leave(bool stop_if_last)
{
    int code = MPI_SUCCESS;

    pthread_mutex_lock(&mutex);
    if (--users == 0)
        code = stop_if_last || exiting ? stop() : error_check(comm_drain(layer_context, NULL));
    pthread_mutex_unlock(&mutex);
    return code;
}
