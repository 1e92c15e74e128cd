#include "mpi/comm/twin.h"

#include <stdlib.h>

#include "mpi/base/name.h"
#include "mpi/comm/internal.h"

/* Unlike a duplication, this has no place in the order of the communicator's collectives. */
static int start_creation(communicator_t *comm)
{
    const size_t count = (size_t)comm_size(comm->native);
    int *ranks = malloc(count * sizeof *ranks);

    if (!ranks)
        return error_no_memory();
    for (size_t i = 0; i < count; i++)
        ranks[i] = (int)i;
    const int code = error_check(comm_igroup_create(comm->native, creation_tag(CREATION_TWIN, 0), count, ranks,
                                                    &comm->twin.made, &comm->twin.creation));
    free(ranks);
    return code;
}

int twin_await(communicator_t *comm, uint64_t ticket, comm_group_t **group)
{
    twin_t *twin = &comm->twin;

    *group = NULL;
    if (twin->served != ticket)
        return MPI_SUCCESS;
    if (!twin->group) {
        int code = twin->creation ? MPI_SUCCESS : start_creation(comm);
        if (code != MPI_SUCCESS || comm_request_peek(twin->creation, NULL) == COMM_PENDING)
            return code;
        if ((code = error_check(comm_wait(&twin->creation, NULL))) != MPI_SUCCESS)
            return code;
        twin->group = twin->made;
        twin_rename(comm);
        if (twin->revoked)
            twin_revoke(comm);
    }
    *group = twin->group;
    return MPI_SUCCESS;
}

void twin_rename(communicator_t *comm)
{
    char name[MPI_MAX_OBJECT_NAME];

    name_get(comm->name, name);
    if (comm->twin.group)
        comm_group_set_name(comm->twin.group, name);
}

void twin_revoke(communicator_t *comm)
{
    comm->twin.revoked = true;
    if (comm->twin.group)
        comm_group_revoke(comm->twin.group);
}
