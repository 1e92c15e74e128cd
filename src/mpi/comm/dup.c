/* Duplicates of communicators. */
#include "calls.h"
#include "mpi/comm/internal.h"
#include "mpi/request/request.h"
#include "mpi/topo/topology.h"

/* All but the native group and the attributes. NULL when out of memory. */
static communicator_t *create_twin(communicator_t *comm)
{
    communicator_t *twin = communicator_create(comm);

    if (!twin)
        return NULL;
    twin->rank = comm->rank;
    twin->size = comm->size;
    twin->peers = comm->peers;
    twin->first_peer = comm->first_peer;
    twin->topology = topology_hold(comm->topology);
    twin->inter = comm->inter;
    return twin;
}

typedef struct {
    communicator_t *twin;
    int copy_code; /* a copy callback's error waits for the end, so that no other member is left waiting */
} dup_t;

static int start(request_t *request)
{
    communicator_t *twin = ((dup_t *)request->state)->twin;

    return error_check(comm_igroup_dup(request->comm->native, &twin->native, request_add(request)));
}

static int finish(request_t *request)
{
    const dup_t *dup = request->state;

    communicator_announce(dup->twin);
    return dup->copy_code;
}

int mpi_comm_dup_with_info(communicator_t *comm, info_t *info, communicator_t **newcomm, form_t form)
{
    static const request_class_t class = {.name = "MPI_Comm_idup", .start = start, .finish = finish};
    communicator_t *twin = create_twin(comm);
    request_t *request = twin ? request_create(&class, comm, 1, sizeof(dup_t)) : NULL;

    if (!request) {
        object_release(twin);
        return error_no_memory();
    }
    request_keep(request, twin);
    hints_apply(twin, info);
    *(dup_t *)request->state =
        (dup_t){twin, attributes_copy(&comm->subject.object, &comm->attributes, &twin->attributes)};
    const int code = request_submit(request, form, NULL);
    if (code == MPI_SUCCESS) {
        *newcomm = twin;
        return MPI_SUCCESS;
    }
    (void)attributes_clear(&twin->subject.object, &twin->attributes);
    object_release(twin);
    return code;
}

int mpi_comm_dup(communicator_t *comm, communicator_t **newcomm, form_t form)
{
    return mpi_comm_dup_with_info(comm, NULL, newcomm, form);
}
