/* Ports, and the calls that make and end connections through them. A port's name is its listener's address. */
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "base/list.h"
#include "calls.h"
#include "mpi/dynamic/bridge.h"
#include "mpi/dynamic/dynamic.h"
#include "mpi/info/info.h"

enum {
    CONNECT_SECONDS = 180
};

typedef struct {
    list_t link;
    comm_listener_t *listener;
} port_t;

static pthread_mutex_t mutex = PTHREAD_MUTEX_INITIALIZER;
static list_t ports = {&ports, &ports};

/* Under the mutex. */
static port_t *find(const char *name)
{
    LIST_EACH (link, &ports)
        if (name && strcmp(comm_listener_address(CONTAINER_OF(link, port_t, link)->listener), name) == 0)
            return CONTAINER_OF(link, port_t, link);
    return NULL;
}

int mpi_open_port(info_t *info, char *port_name)
{
    char address[MPI_MAX_INFO_VAL + 1], number[MPI_MAX_INFO_VAL + 1], host[sizeof address + sizeof number + 4];
    port_t *port = malloc(sizeof *port);

    if (!port)
        return error_no_memory();
    if (!info_find(info, "ip_address", address))
        snprintf(address, sizeof address, COMM_HOST_OF_LANES);
    if (info_find(info, "ip_port", number))
        snprintf(host, sizeof host, strchr(address, ':') ? "[%s]:%s" : "%s:%s", address, number);
    else
        snprintf(host, sizeof host, "%s", address);
    const comm_status_t status = comm_listen(layer_context, host, &port->listener);
    if (status != COMM_OK) {
        free(port);
        return status == COMM_ERR_NO_MEMORY ? error_of_status(status)
                                            : error_make(MPI_ERR_PORT, "%s", comm_last_error());
    }
    snprintf(port_name, MPI_MAX_PORT_NAME, "%s", comm_listener_address(port->listener));
    pthread_mutex_lock(&mutex);
    list_append(&ports, &port->link);
    pthread_mutex_unlock(&mutex);
    return MPI_SUCCESS;
}

static void close_port(port_t *port)
{
    list_remove(&port->link);
    comm_listener_close(port->listener);
    free(port);
}

int mpi_close_port(const char *port_name)
{
    pthread_mutex_lock(&mutex);
    port_t *port = find(port_name);
    const bool open = port != NULL;
    if (open)
        close_port(port);
    pthread_mutex_unlock(&mutex);
    return open ? MPI_SUCCESS : error_make(MPI_ERR_PORT, "port_name is not a port that this process has open");
}

void ports_stop(void)
{
    LIST_EACH (link, &ports)
        close_port(CONTAINER_OF(link, port_t, link));
}

/* Once the request exists, libcomm copes with another thread's closing the port. */
static comm_status_t accept_at(comm_group_t *rooted, const void *name, comm_group_t **joined)
{
    comm_request_t *request;

    pthread_mutex_lock(&mutex);
    const port_t *port = find(name);
    comm_status_t status = comm_iaccept(rooted, port ? port->listener : NULL, joined, &request);
    pthread_mutex_unlock(&mutex);
    if (status == COMM_OK)
        status = comm_wait(&request, NULL);
    if (status == COMM_ERR_INVALID && strstr(comm_last_error(), "listener is NULL"))
        return comm_set_last_error(status, "port_name is not a port that the root has open");
    return status;
}

int mpi_comm_accept(const char *port_name, info_t *info, int root, communicator_t *comm, communicator_t **newcomm)
{
    const int code = bridge_check_root(comm, root);

    (void)info;
    if (code != MPI_SUCCESS)
        return code;
    return bridge_intercomm(comm, (side_t){comm->native, root, true}, accept_at, comm->rank == root ? port_name : NULL,
                            MPI_ERR_PORT, newcomm);
}

/* Programs that were written for MPICH set its variable. What is not a number of seconds is passed over, as hints are.
 */
int port_timeout_ms(info_t *info)
{
    char value[MPI_MAX_INFO_VAL + 1], *end = NULL;
    const char *text = info_find(info, "timeout", value) ? value : getenv("MPIR_CVAR_CH4_COMM_CONNECT_TIMEOUT");
    const double seconds = text ? strtod(text, &end) : 0;

    if (end == text || !(seconds >= 0))
        return CONNECT_SECONDS * 1000;
    return seconds * 1000 < INT_MAX ? (int)(seconds * 1000) : -1;
}

typedef struct {
    const char *name;
    int timeout_ms;
} target_t;

static comm_status_t connect_to(comm_group_t *rooted, const void *arg, comm_group_t **joined)
{
    const target_t *target = arg;

    return comm_connect(rooted, target->name, target->timeout_ms, joined);
}

int mpi_comm_connect(const char *port_name, info_t *info, int root, communicator_t *comm, communicator_t **newcomm)
{
    const target_t target = {port_name, port_timeout_ms(info)};
    const int code = bridge_check_root(comm, root);

    if (code != MPI_SUCCESS)
        return code;
    return bridge_intercomm(comm, (side_t){comm->native, root, false}, connect_to, &target, MPI_ERR_PORT, newcomm);
}

/* A member that is dead or gone is disconnected already, so what the barrier says of it is no error. */
int mpi_comm_disconnect(communicator_t *comm)
{
    if (!object_is_predefined(comm) && !comm->freed) {
        comm_barrier(comm->native);
        comm_drain(layer_context, comm->native);
    }
    return mpi_comm_free(comm);
}
