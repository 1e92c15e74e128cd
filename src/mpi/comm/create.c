/* Communicators of some of another's members: by group, by color, or by where they run. */
#include <stdlib.h>
#include <string.h>
#include <strings.h>

#include "calls.h"
#include "mpi/base/errhandler.h"
#include "mpi/comm/internal.h"
#include "mpi/dynamic/bridge.h"
#include "mpi/group/group.h"
#include "mpi/info/info.h"
#include "mpi/session/session.h"

#define RESOURCE_KEY "mpi_hw_resource_type"
#define NODE_RESOURCE "hwloc://Machine"

int creation_check_tag(int tag)
{
    return tag >= 0 ? MPI_SUCCESS : error_make(MPI_ERR_TAG, "tag is %d", tag);
}

int creation_tag_named(const char *stringtag, uint64_t *tag)
{
    if (strlen(stringtag) > MPI_MAX_STRINGTAG_LEN)
        return error_make(MPI_ERR_ARG, "stringtag is longer than MPI_MAX_STRINGTAG_LEN, which is %d",
                          MPI_MAX_STRINGTAG_LEN);
    *tag = creation_tag(CREATION_NAMED, hash_text(0, stringtag));
    return MPI_SUCCESS;
}

/* Only the members of `group` take part, and any other process gets NULL. */
static int create_among(communicator_t *parent, comm_group_t *native, const group_t *group, uint64_t tag,
                        communicator_t **newcomm)
{
    int *ranks = malloc(((size_t)group->size + 1) * sizeof *ranks);
    comm_group_t *made = NULL;

    if (!ranks)
        return error_no_memory();
    int code = group_locate(group, native, 0, comm_size(native), ranks);
    if (code == MPI_SUCCESS && group_own_rank(group) != MPI_UNDEFINED)
        code = error_check(comm_group_create(native, tag, (size_t)group->size, ranks, &made));
    free(ranks);
    return code == MPI_SUCCESS ? communicator_adopt(parent, made, newcomm) : code;
}

int mpi_comm_create(communicator_t *comm, group_t *group, communicator_t **newcomm)
{
    if (!comm->inter)
        return create_among(comm, comm->native, group, creation_tag(CREATION_COLLECTIVE, 0), newcomm);
    for (int rank = 0; rank < group->size; rank++) {
        const int found = comm_group_rank_of(comm->native, group_process(group, rank)) - communicator_first_local(comm);

        if (found < 0 || found >= comm->size)
            return error_make(MPI_ERR_GROUP, "rank %d of group is not in the local group of comm", rank);
    }
    const int rank = group_own_rank(group);
    return intercomm_split(comm, rank == MPI_UNDEFINED ? MPI_UNDEFINED : 0, rank, newcomm);
}

int mpi_comm_create_group(communicator_t *comm, group_t *group, int tag, communicator_t **newcomm)
{
    int code = communicator_check_intra(comm, "comm");

    if (code == MPI_SUCCESS)
        code = creation_check_tag(tag);
    return code == MPI_SUCCESS
               ? create_among(comm, comm->native, group, creation_tag(CREATION_TAGGED, (uint64_t)tag), newcomm)
               : code;
}

bool creation_is_in_job(const group_t *group)
{
    const uint64_t job = comm_group_process(comm_self(layer_context), 0).job;

    for (int i = 0; i < group->run_count; i++)
        if (group->runs[i].job != job)
            return false;
    return true;
}

int mpi_comm_create_from_group(group_t *group, const char *stringtag, info_t *info, errhandler_t *errhandler,
                               communicator_t **newcomm)
{
    comm_group_t *native;
    uint64_t tag = 0;
    int code = creation_tag_named(stringtag, &tag);

    if (code == MPI_SUCCESS && creation_is_in_job(group))
        code = create_among(NULL, comm_world(layer_context), group, tag, newcomm);
    else if (code == MPI_SUCCESS && group_own_rank(group) != MPI_UNDEFINED &&
             (code = bridge_group(group, tag, &native)) == MPI_SUCCESS)
        code = communicator_adopt(NULL, native, newcomm);
    return creation_conclude(code, group, info, errhandler, *newcomm);
}

int creation_conclude(int code, const group_t *group, info_t *info, errhandler_t *errhandler, communicator_t *made)
{
    if (code != MPI_SUCCESS || !made)
        return code;
    made->session = group->session;
    hints_apply(made, info);
    code = errhandler_set(&made->subject, errhandler);
    if (code != MPI_SUCCESS)
        object_release(made);
    return code;
}

int mpi_comm_split(communicator_t *comm, int color, int key, communicator_t **newcomm)
{
    comm_group_t *part;

    if (color < 0 && color != MPI_UNDEFINED)
        return error_make(MPI_ERR_ARG, "color is %d; give 0 or more, or MPI_UNDEFINED", color);
    if (comm->inter)
        return intercomm_split(comm, color, key, newcomm);
    const int code =
        error_check(comm_group_split(comm->native, color == MPI_UNDEFINED ? COMM_NO_COLOR : color, key, &part));
    return code == MPI_SUCCESS ? communicator_adopt(comm, part, newcomm) : code;
}

static bool asks_for_node(info_t *info)
{
    static const char *const names[] = {"mpi_shared_memory", NODE_RESOURCE, "machine", "node"};
    char value[MPI_MAX_INFO_VAL + 1];

    if (!info_find(info, RESOURCE_KEY, value))
        return false;
    for (size_t i = 0; i < COUNT_OF(names); i++)
        if (strcasecmp(value, names[i]) == 0)
            return true;
    return false;
}

/* The color for a process set, which is the rank of its first member. */
static int color_of_pset(const communicator_t *comm, info_t *info)
{
    char name[MPI_MAX_INFO_VAL + 1];
    const comm_group_t *members = info_find(info, "mpi_pset_name", name) ? session_find_pset(name) : NULL;

    for (int rank = 0; members && rank < comm_size(comm->native); rank++)
        if (comm_group_translate(comm->native, rank, members) != COMM_NO_RANK)
            return rank;
    return MPI_UNDEFINED;
}

/* A node is the only hardware resource. Every member takes both steps, since those that ask for none are in the call
 * too. */
int mpi_comm_split_type(communicator_t *comm, int split_type, int key, info_t *info, communicator_t **newcomm)
{
    const bool guided = split_type == MPI_COMM_TYPE_HW_GUIDED || split_type == MPI_COMM_TYPE_RESOURCE_GUIDED;
    const bool unguided = split_type == MPI_COMM_TYPE_HW_UNGUIDED;
    comm_group_t *node;

    if (!guided && !unguided && split_type != MPI_COMM_TYPE_SHARED && split_type != MPI_UNDEFINED)
        return error_make(MPI_ERR_ARG, "split_type is %d, which is not a way to split", split_type);
    int code = error_check(comm_group_split_node(comm->native, 0, &node));
    if (code != MPI_SUCCESS)
        return code;
    const bool joins = split_type == MPI_COMM_TYPE_SHARED || (guided && asks_for_node(info)) ||
                       (unguided && comm_size(node) < comm_size(comm->native));
    const int color = joins                                         ? comm_group_translate(node, 0, comm->native)
                      : split_type == MPI_COMM_TYPE_RESOURCE_GUIDED ? color_of_pset(comm, info)
                                                                    : MPI_UNDEFINED;
    comm_group_free(node);
    code = mpi_comm_split(comm, color, key, newcomm);
    if (code != MPI_SUCCESS)
        return code;
    hints_apply(*newcomm, info);
    if (unguided && info && *newcomm && (code = mpi_info_set(info, RESOURCE_KEY, NODE_RESOURCE)) != MPI_SUCCESS)
        object_release(*newcomm);
    return code;
}

int mpi_get_hw_resource_info(info_t **hw_info)
{
    return info_make(&(info_pair_t){NODE_RESOURCE, "true"}, 1, hw_info);
}
