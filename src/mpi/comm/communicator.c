/* A communicator's life, and what can be asked of one. */
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "calls.h"
#include "mpi/base/errhandler.h"
#include "mpi/base/name.h"
#include "mpi/comm/internal.h"
#include "mpi/comm/registry.h"
#include "mpi/group/group.h"
#include "mpi/info/info.h"
#include "mpi/pt2pt/buffer.h"
#include "mpi/pt2pt/shortcut.h"
#include "mpi/topo/topology.h"

static communicator_t world, self;
communicator_t *_Atomic communicator_parent;

void communicator_announce(communicator_t *comm)
{
    if (comm->inter)
        words_add_intercomm(comm);
    shortcut_add_communicator(comm);
    registry_add(comm);
}

static void set_members(communicator_t *comm, comm_group_t *native)
{
    comm->native = native;
    comm->rank = comm_rank(native);
    comm->size = comm->peers = comm_size(native);
    communicator_announce(comm);
}

static int define(communicator_t *comm, MPI_Comm handle, comm_group_t *native, const char *name)
{
    object_define(&comm->subject.object, KIND_COMM, HANDLE_VALUE(handle));
    set_members(comm, native);
    return mpi_comm_set_name(comm, name);
}

int communicators_start(void)
{
    int code = define(&world, MPI_COMM_WORLD, comm_world(layer_context), "MPI_COMM_WORLD");

    if (code == MPI_SUCCESS)
        code = define(&self, MPI_COMM_SELF, comm_self(layer_context), "MPI_COMM_SELF");
    return code == MPI_SUCCESS ? info_describe_job() : code;
}

static void undefine(communicator_t *comm)
{
    shortcut_remove(&comm->subject.object);
    registry_remove(comm);
    object_undefine(&comm->subject.object);
}

int communicators_stop(void)
{
    int code = attributes_clear(&self.subject.object, &self.attributes);

    if (code == MPI_SUCCESS)
        code = attributes_clear(&world.subject.object, &world.attributes);
    if (code == MPI_SUCCESS) {
        undefine(&self);
        undefine(&world);
    }
    return code;
}

static void destroy(object_t *object)
{
    communicator_t *comm = (communicator_t *)object;

    shortcut_remove(object);
    registry_remove(comm);
    buffer_forget(&comm->subject);
    words_remove_intercomm(comm);
    if (comm->native && layer_context)
        comm_group_release(comm->native);
    if (comm->twin.group && layer_context)
        comm_group_release(comm->twin.group);
    attributes_discard(&comm->attributes);
    topology_release(comm->topology);
    free(comm->pairings);
    free(comm->failures);
    object_release(comm->subject.errhandler);
    free(comm);
}

communicator_t *communicator_create(communicator_t *parent)
{
    communicator_t *comm = object_create(KIND_COMM, sizeof *comm, destroy);

    if (comm) {
        errhandler_inherit(&comm->subject, parent ? &parent->subject : NULL);
        comm->session = parent ? parent->session : 0;
    }
    return comm;
}

int communicator_adopt(communicator_t *parent, comm_group_t *native, communicator_t **comm)
{
    *comm = native ? communicator_create(parent) : NULL;
    if (*comm) {
        set_members(*comm, native);
    } else if (native) {
        comm_group_free(native);
        return error_no_memory();
    }
    return MPI_SUCCESS;
}

int mpi_comm_free(communicator_t *comm)
{
    if (object_is_predefined(comm))
        return error_make(MPI_ERR_COMM, "%s cannot be freed", comm == &world ? "MPI_COMM_WORLD" : "MPI_COMM_SELF");
    if (comm->freed)
        return error_make(MPI_ERR_COMM, "comm has been freed already");
    const int code = attributes_clear(&comm->subject.object, &comm->attributes);
    if (code != MPI_SUCCESS)
        return code;
    comm->freed = true;
    if (comm == communicator_parent)
        communicator_parent = NULL;
    shortcut_remove(&comm->subject.object);
    object_release(comm);
    return MPI_SUCCESS;
}

int communicator_check_intra(const communicator_t *comm, const char *name)
{
    return comm->inter ? error_make(MPI_ERR_COMM, "%s is an intercommunicator", name) : MPI_SUCCESS;
}

int communicator_check_inter(const communicator_t *comm, const char *name)
{
    return comm->inter ? MPI_SUCCESS : error_make(MPI_ERR_COMM, "%s is not an intercommunicator", name);
}

int mpi_comm_size(communicator_t *comm, int *size)
{
    *size = comm->size;
    return MPI_SUCCESS;
}

int mpi_comm_rank(communicator_t *comm, int *rank)
{
    *rank = comm->rank;
    return MPI_SUCCESS;
}

int mpi_comm_group(communicator_t *comm, group_t **group)
{
    return group_from_native(comm->native, communicator_first_local(comm), comm->size, comm->session, group);
}

int mpi_comm_test_inter(communicator_t *comm, int *flag)
{
    *flag = comm->inter;
    return MPI_SUCCESS;
}

int mpi_comm_remote_size(communicator_t *comm, int *size)
{
    if (comm->inter)
        *size = comm->peers;
    return communicator_check_inter(comm, "comm");
}

int mpi_comm_remote_group(communicator_t *comm, group_t **group)
{
    const int code = communicator_check_inter(comm, "comm");

    return code == MPI_SUCCESS ? group_from_native(comm->native, comm->first_peer, comm->peers, comm->session, group)
                               : code;
}

/* Weakens `result` by what it finds in `count` members of each, from those ranks on. */
static void compare_side(const communicator_t *a, int first_a, const communicator_t *b, int first_b, int count,
                         int *result)
{
    for (int rank = 0; rank < count && *result != MPI_UNEQUAL; rank++) {
        const int other = comm_group_translate(a->native, first_a + rank, b->native) - first_b;

        if (other != rank)
            *result = other >= 0 && other < count ? MPI_SIMILAR : MPI_UNEQUAL;
    }
}

int mpi_comm_compare(communicator_t *comm1, communicator_t *comm2, int *result)
{
    if (comm1 == comm2) {
        *result = MPI_IDENT;
        return MPI_SUCCESS;
    }
    const bool alike = comm1->inter == comm2->inter && comm1->size == comm2->size && comm1->peers == comm2->peers;
    *result = alike ? MPI_CONGRUENT : MPI_UNEQUAL;
    compare_side(comm1, comm1->first_peer, comm2, comm2->first_peer, comm1->peers, result);
    if (comm1->inter)
        compare_side(comm1, communicator_first_local(comm1), comm2, communicator_first_local(comm2), comm1->size,
                     result);
    return MPI_SUCCESS;
}

int mpi_comm_set_name(communicator_t *comm, const char *comm_name)
{
    char name[MPI_MAX_OBJECT_NAME];

    name_set(comm->name, comm_name);
    name_get(comm->name, name);
    twin_rename(comm);
    return error_check(comm_group_set_name(comm->native, name));
}

int mpi_comm_get_name(communicator_t *comm, char *comm_name, int *resultlen)
{
    *resultlen = name_get(comm ? comm->name : "MPI_COMM_NULL", comm_name);
    return MPI_SUCCESS;
}
