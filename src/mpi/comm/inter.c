/* Making intercommunicators, and merging their sides. */
#include <stdlib.h>
#include <string.h>

#include "calls.h"
#include "mpi/comm/internal.h"
#include "mpi/dynamic/bridge.h"
#include "mpi/pt2pt/envelope.h"

/* Ranks of a native group that has both. */
typedef struct {
    int *ranks; /* this side's, and then the other's, with room for as many again */
    int local, remote;
} sides_t;

int communicator_adopt_sides(communicator_t *parent, comm_group_t *native, int boundary, communicator_t **comm)
{
    const bool leads = comm_rank(native) < boundary;
    communicator_t *made = communicator_create(parent);

    if (!made) {
        comm_group_free(native);
        return error_no_memory();
    }
    made->native = native;
    made->rank = comm_rank(native) - (leads ? 0 : boundary);
    made->size = leads ? boundary : comm_size(native) - boundary;
    made->peers = comm_size(native) - made->size;
    made->first_peer = leads ? boundary : 0;
    made->inter = true;
    communicator_announce(made);
    *comm = made;
    return MPI_SUCCESS;
}

/* All members of both sides take part, with the same tag, and nobody else. */
static int join_sides(communicator_t *parent, comm_group_t *native, uint64_t tag, sides_t sides,
                      communicator_t **newcomm)
{
    const bool leads = sides.ranks[0] < sides.ranks[sides.local];
    const size_t count = (size_t)sides.local + (size_t)sides.remote;
    comm_group_t *both = NULL;

    memcpy(&sides.ranks[count], sides.ranks, (size_t)sides.local * sizeof(int));
    const int code = error_check(comm_group_create(native, tag, count, &sides.ranks[leads ? 0 : sides.local], &both));
    return code == MPI_SUCCESS ? communicator_adopt_sides(parent, both, leads ? sides.local : sides.remote, newcomm)
                               : code;
}

static int check_apart(const group_t *local, const group_t *remote, int error_class)
{
    for (int rank = 0; rank < remote->size; rank++)
        if (group_rank_of(local, group_process(remote, rank)) != MPI_UNDEFINED)
            return error_make(error_class, "rank %d of the remote group is in the local one too", rank);
    return MPI_SUCCESS;
}

/* An order of two sides that both agree on. */
static bool comes_first(const group_t *local, const group_t *remote)
{
    const comm_process_t ours = group_process(local, 0), theirs = group_process(remote, 0);

    return ours.job != theirs.job ? ours.job < theirs.job : ours.rank < theirs.rank;
}

static int join_across_jobs(group_t *local, group_t *remote, uint64_t tag, communicator_t **newcomm)
{
    const bool leads = comes_first(local, remote);
    comm_group_t *native = NULL;
    group_t *both = NULL;
    int code = leads ? mpi_group_union(local, remote, &both) : mpi_group_union(remote, local, &both);

    if (code == MPI_SUCCESS)
        code = bridge_group(both, tag, &native);
    object_release(both);
    return code == MPI_SUCCESS ? communicator_adopt_sides(NULL, native, (leads ? local : remote)->size, newcomm) : code;
}

/* Within this job. */
static int join_groups(communicator_t *parent, const group_t *local, const group_t *remote, uint64_t tag,
                       communicator_t **newcomm)
{
    comm_group_t *world = comm_world(layer_context);

    const sides_t sides = {calloc(2 * (size_t)(local->size + remote->size), sizeof(int)), local->size, remote->size};
    if (!sides.ranks)
        return error_no_memory();
    int code = group_locate(local, world, 0, comm_size(world), sides.ranks);
    if (code == MPI_SUCCESS)
        code = group_locate(remote, world, 0, comm_size(world), &sides.ranks[local->size]);
    if (code == MPI_SUCCESS)
        code = join_sides(parent, world, tag, sides, newcomm);
    free(sides.ranks);
    return code;
}

static int check_leader(int leader, int size, const char *name)
{
    if (leader < 0 || leader >= size)
        return error_make(MPI_ERR_RANK, "%s is %d, and its group has %d ranks", name, leader, size);
    return MPI_SUCCESS;
}

int mpi_intercomm_create_from_groups(group_t *local_group, int local_leader, group_t *remote_group, int remote_leader,
                                     const char *stringtag, info_t *info, errhandler_t *errhandler,
                                     communicator_t **newintercomm)
{
    uint64_t tag = 0;

    if (local_group->size == 0 || remote_group->size == 0)
        return MPI_SUCCESS;
    int code = creation_tag_named(stringtag, &tag);
    if (code == MPI_SUCCESS && group_own_rank(local_group) == MPI_UNDEFINED)
        code = error_make(MPI_ERR_GROUP, "this process is not in local_group");
    if (code == MPI_SUCCESS)
        code = check_leader(local_leader, local_group->size, "local_leader");
    if (code == MPI_SUCCESS)
        code = check_leader(remote_leader, remote_group->size, "remote_leader");
    if (code == MPI_SUCCESS)
        code = check_apart(local_group, remote_group, MPI_ERR_GROUP);
    if (code == MPI_SUCCESS)
        code = creation_is_in_job(local_group) && creation_is_in_job(remote_group)
                   ? join_groups(NULL, local_group, remote_group, tag, newintercomm)
                   : join_across_jobs(local_group, remote_group, tag, newintercomm);
    return creation_conclude(code, local_group, info, errhandler, *newintercomm);
}

/* ---- By leaders ---- */

/* What a leader tells the other of its side, and then its side of the other. The runs of the group follow. */
typedef struct {
    uint64_t serial; /* of this call among all in the job */
    int32_t size, run_count;
    int32_t error_class; /* not MPI_SUCCESS if the leader has failed, and then nothing follows */
    int32_t world_revoked;
} summary_t;

/* The leaders talk in a group of their own, so that no receive of the program's takes their messages. */
static int pair_leaders(const communicator_t *peer_comm, int remote_leader, int tag, comm_group_t **pair)
{
    if (!peer_comm)
        return error_make(MPI_ERR_COMM, "peer_comm is not a communicator");
    int code = check_leader(remote_leader, peer_comm->peers, "remote_leader");
    if (code == MPI_SUCCESS)
        code = creation_check_tag(tag);
    if (code != MPI_SUCCESS)
        return code;
    const int own = comm_rank(peer_comm->native), other = peer_comm->first_peer + remote_leader;
    if (own == other)
        return error_make(MPI_ERR_RANK, "remote_leader is %d, which is the local leader", remote_leader);
    return error_check(comm_group_create(peer_comm->native, creation_tag(CREATION_LEADERS, (uint64_t)tag), 2,
                                         (int[]){MIN(own, other), MAX(own, other)}, pair));
}

static int swap_groups(comm_group_t *pair, const group_t *local, summary_t *theirs, group_run_t **runs)
{
    static _Atomic uint32_t calls;
    const summary_t ours = {.serial = (uint64_t)comm_rank(comm_world(layer_context)) << 32 | calls++,
                            .size = local->size,
                            .run_count = local->run_count,
                            .world_revoked = comm_probe(comm_world(layer_context), comm_rank(comm_world(layer_context)),
                                                        TAG_INTERNAL, 0, NULL) == COMM_ERR_REVOKED};
    const int other = 1 - comm_rank(pair);
    const int code =
        error_check(comm_sendrecv(pair, other, 0, &ours, sizeof ours, other, 0, theirs, sizeof *theirs, NULL));

    if (code != MPI_SUCCESS)
        return code;
    theirs->serial = MAX(theirs->serial, ours.serial);
    theirs->world_revoked |= ours.world_revoked;
    const size_t length = (size_t)theirs->run_count * sizeof **runs;
    if (!(*runs = malloc(length)))
        return error_no_memory();
    return error_check(comm_sendrecv(pair, other, 0, local->runs, (size_t)local->run_count * sizeof **runs, other, 0,
                                     *runs, length, NULL));
}

/* `code` is the leader's so far, whose failure the others learn of here. */
static int spread_group(const communicator_t *comm, int leader, int code, summary_t *summary, group_run_t **runs)
{
    summary->error_class = error_class(code);
    const comm_status_t status = comm_bcast(comm->native, summary, sizeof *summary, leader);

    if (code != MPI_SUCCESS || status != COMM_OK)
        return code != MPI_SUCCESS ? code : error_of_status(status);
    if (summary->error_class != MPI_SUCCESS)
        return error_make(summary->error_class, "the call has failed at the local leader, rank %d of the local group",
                          leader);
    const size_t length = (size_t)summary->run_count * sizeof **runs;
    if (!*runs && !(*runs = malloc(length)))
        return error_no_memory();
    return error_check(comm_bcast(comm->native, *runs, length, leader));
}

/* For sides that have no usable group in common. `pair` is NULL but at the leader. */
static int join_by_leaders(communicator_t *parent, side_t side, comm_group_t *pair, communicator_t **newcomm)
{
    comm_group_t *joined;
    const int code = bridge_by_route(side, &(route_t){pair, 1 - comm_rank(pair), 0}, &joined);

    return code == MPI_SUCCESS ? bridge_adopt(parent, side, joined, newcomm) : code;
}

int mpi_intercomm_create(communicator_t *local_comm, int local_leader, communicator_t *peer_comm, int remote_leader,
                         int tag, communicator_t **newintercomm)
{
    group_t *local = NULL, *remote = NULL;
    comm_group_t *pair = NULL;
    group_run_t *runs = NULL;
    summary_t summary = {0};
    int code = communicator_check_intra(local_comm, "local_comm");

    if (code == MPI_SUCCESS)
        code = check_leader(local_leader, local_comm->size, "local_leader");
    if (code == MPI_SUCCESS)
        code = mpi_comm_group(local_comm, &local);
    if (code != MPI_SUCCESS)
        return code;
    if (local_comm->rank == local_leader && (code = pair_leaders(peer_comm, remote_leader, tag, &pair)) == MPI_SUCCESS)
        code = swap_groups(pair, local, &summary, &runs);
    code = spread_group(local_comm, local_leader, code, &summary, &runs);
    if (code == MPI_SUCCESS)
        code = group_finish(&(group_builder_t){.runs = runs, .size = summary.size, .run_count = summary.run_count},
                            &remote);
    else
        free(runs);
    if (code == MPI_SUCCESS)
        code = check_apart(local, remote, MPI_ERR_COMM);
    if (code == MPI_SUCCESS && creation_is_in_job(local) && creation_is_in_job(remote) && !summary.world_revoked)
        code = join_groups(local_comm, local, remote, creation_tag(CREATION_BRIDGE, summary.serial), newintercomm);
    else if (code == MPI_SUCCESS)
        code = join_by_leaders(local_comm, (side_t){local_comm->native, local_leader, comes_first(local, remote)}, pair,
                               newintercomm);
    if (pair)
        comm_group_free(pair);
    object_release(remote);
    object_release(local);
    return code;
}

/* ---- From an intercommunicator ---- */

typedef struct {
    int32_t color, key, rank;
} choice_t;

static int compare_choices(const void *left, const void *right)
{
    const choice_t *a = left, *b = right;

    return a->key != b->key ? (a->key > b->key) - (a->key < b->key) : a->rank - b->rank;
}

/* Lists the members of one side that have this color, by key, and returns their number. */
static int list_side(choice_t *choices, int count, int color, int *ranks)
{
    int listed = 0;

    qsort(choices, (size_t)count, sizeof *choices, compare_choices);
    for (int i = 0; i < count; i++)
        if (choices[i].color == color)
            ranks[listed++] = choices[i].rank;
    return listed;
}

int intercomm_split(communicator_t *comm, int color, int key, communicator_t **newcomm)
{
    const size_t count = (size_t)comm_size(comm->native);
    const choice_t own = {color, key, comm_rank(comm->native)};
    choice_t *choices = malloc(count * sizeof *choices);
    sides_t sides = {.ranks = calloc(2 * count, sizeof(int))};
    int code = MPI_SUCCESS;

    if (!choices || !sides.ranks) {
        code = error_no_memory();
    } else if ((code = error_check(comm_allgather(comm->native, &own, choices, sizeof own))) == MPI_SUCCESS &&
               color != MPI_UNDEFINED) {
        sides.local = list_side(&choices[communicator_first_local(comm)], comm->size, color, sides.ranks);
        sides.remote = list_side(&choices[comm->first_peer], comm->peers, color, &sides.ranks[sides.local]);
    }
    if (sides.remote)
        code = join_sides(comm, comm->native, creation_tag(CREATION_COLLECTIVE, 0), sides, newcomm);
    free(sides.ranks);
    free(choices);
    return code;
}

int mpi_intercomm_merge(communicator_t *intercomm, int high, communicator_t **newintracomm)
{
    comm_group_t *merged = NULL;
    int code = communicator_check_inter(intercomm, "intercomm");

    if (code == MPI_SUCCESS)
        code = error_check(comm_group_split(intercomm->native, 0, high != 0, &merged));
    return code == MPI_SUCCESS ? communicator_adopt(intercomm, merged, newintracomm) : code;
}
