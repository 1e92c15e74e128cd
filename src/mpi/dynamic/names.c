/* Service names, which the launcher keeps. */
#include <string.h>

#include "calls.h"

static int error_of_name(comm_status_t status, int error_class)
{
    return status == COMM_ERR_INVALID ? error_make(error_class, "%s", comm_last_error()) : error_check(status);
}

int mpi_publish_name(const char *service_name, info_t *info, const char *port_name)
{
    (void)info;
    if (strlen(port_name) >= MPI_MAX_PORT_NAME)
        return error_make(MPI_ERR_PORT, "port_name is longer than MPI_MAX_PORT_NAME");
    return error_of_name(comm_publish(layer_context, service_name, port_name), MPI_ERR_SERVICE);
}

static int look_up(const char *service_name, int error_class, char *port_name)
{
    const comm_status_t status = comm_lookup(layer_context, service_name, MPI_MAX_PORT_NAME, port_name);

    if (status == COMM_PENDING)
        return error_make(error_class, "\"%.100s\" is not published", service_name);
    return error_of_name(status, error_class);
}

int mpi_lookup_name(const char *service_name, info_t *info, char *port_name)
{
    (void)info;
    return look_up(service_name, MPI_ERR_NAME, port_name);
}

int mpi_unpublish_name(const char *service_name, info_t *info, const char *port_name)
{
    char published[MPI_MAX_PORT_NAME];
    const int code = look_up(service_name, MPI_ERR_SERVICE, published);

    (void)info;
    if (code != MPI_SUCCESS)
        return code;
    if (strcmp(published, port_name) != 0)
        return error_make(MPI_ERR_SERVICE, "\"%.100s\" is published for another port", service_name);
    return error_of_name(comm_publish(layer_context, service_name, NULL), MPI_ERR_SERVICE);
}
