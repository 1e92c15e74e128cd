/*
 * A native group of processes of several jobs, which may have no group in common. Those of each job make a part of
 * their own. The part of the first process, the hub, then takes in the others one by one. The hub greets each part's
 * first member on some communicator that has them both, and that member looks for the greeting on all such.
 */
#include <stdlib.h>

#include "mpi/comm/registry.h"
#include "mpi/dynamic/bridge.h"
#include "mpi/pt2pt/envelope.h"

#define TAG_GREETING (7 * TAG_INTERNAL)

enum {
    LOOK_AGAIN_MS = 2
};

/* A route, and the reference that keeps its group. */
typedef struct {
    route_t route;
    communicator_t *comm;
} contact_t;

static bool has_process(const communicator_t *comm, const void *process)
{
    return comm_group_rank_of(comm->native, *(const comm_process_t *)process) != COMM_NO_RANK;
}

/* The send is synchronous, so that it fails on a communicator that the other has freed already. */
static comm_status_t greet(const route_t *route)
{
    return comm_send_data(route->group, route->rank, route->tag, &(comm_data_t){0}, COMM_SEND_SYNCHRONOUS);
}

static comm_status_t look_for_greeting(const route_t *route)
{
    const comm_status_t status = comm_probe(route->group, route->rank, route->tag, LOOK_AGAIN_MS, NULL);

    return status == COMM_OK ? comm_recv(route->group, route->rank, route->tag, NULL, 0, NULL) : status;
}

/* Tries `step` on each communicator that has `other`, until it succeeds on one or has failed on all. */
static contact_t find_contact(comm_process_t other, uint64_t tag, comm_status_t (*step)(const route_t *route))
{
    contact_t found = {0};

    for (bool pending = true; pending && !found.comm;) {
        communicators_t shared;

        pending = false;
        if (!registry_select(has_process, &other, &shared))
            comm_set_last_error(COMM_ERR_NO_MEMORY, "out of memory");
        else if (shared.count == 0)
            comm_set_last_error(COMM_ERR_UNREACHABLE,
                                "the group has a process of another job that is not connected to this one");
        for (size_t i = 0; i < shared.count && !found.comm; i++) {
            comm_group_t *native = shared.items[i]->native;
            const route_t route = {native, comm_group_rank_of(native, other), tag};
            const comm_status_t status = step(&route);

            pending |= status == COMM_PENDING;
            if (status == COMM_OK)
                found = (contact_t){route, object_hold(shared.items[i])};
        }
        registry_release(&shared);
    }
    return found;
}

static int create_part(const group_t *group, uint64_t tag, comm_group_t **part)
{
    comm_group_t *world = comm_world(layer_context);
    int *ranks = malloc((size_t)group->size * sizeof *ranks);
    size_t count = 0;

    if (!ranks)
        return error_no_memory();
    for (int rank = 0; rank < group->size; rank++)
        if ((ranks[count] = comm_group_rank_of(world, group_process(group, rank))) != COMM_NO_RANK)
            count++;
    const int code = error_check(comm_group_create(world, tag, count, ranks, part));
    free(ranks);
    return code;
}

/* The first member of the job whose first run this is. Its `rank` is COMM_NO_RANK if the job has an earlier one. */
static comm_process_t leader_at(const group_t *group, int run)
{
    for (int before = 0; before < run; before++)
        if (group->runs[before].job == group->runs[run].job)
            return (comm_process_t){.rank = COMM_NO_RANK};
    return (comm_process_t){group->runs[run].job, group->runs[run].first};
}

/* Replaces `*ours` by its union with the side whose root is `other`. */
static int extend(comm_group_t **ours, bool accepting, comm_process_t other, uint64_t tag)
{
    comm_group_t *joined;
    const contact_t contact =
        comm_rank(*ours) == 0 ? find_contact(other, tag, accepting ? greet : look_for_greeting) : (contact_t){0};
    const int code = bridge_by_route((side_t){*ours, 0, accepting}, &contact.route, &joined);

    object_release(contact.comm);
    if (code == MPI_SUCCESS) {
        comm_group_free(*ours);
        *ours = joined;
    }
    return code;
}

/* After a failure: tells a part that has yet to be taken in, by an empty address. */
static void dismiss(comm_process_t leader, uint64_t tag)
{
    const contact_t contact = find_contact(leader, tag, greet);

    if (contact.comm)
        comm_send(contact.route.group, contact.route.rank, tag, NULL, 0);
    object_release(contact.comm);
}

int bridge_group(const group_t *group, uint64_t tag, comm_group_t **native)
{
    const uint64_t greeting = TAG_GREETING | (uint32_t)tag;
    const comm_process_t hub = group_process(group, 0);
    const int own = group_own_rank(group);
    comm_group_t *ours = NULL;
    int code = create_part(group, tag, &ours);

    if (code == MPI_SUCCESS && group_process(group, own).job != hub.job)
        code = extend(&ours, false, hub, greeting);
    for (int run = 1; run < group->run_count; run++) {
        const comm_process_t leader = leader_at(group, run);

        if (leader.rank == COMM_NO_RANK)
            continue;
        if (code == MPI_SUCCESS && comm_group_rank_of(ours, leader) == COMM_NO_RANK)
            code = extend(&ours, true, leader, greeting);
        else if (code != MPI_SUCCESS && own == 0)
            dismiss(leader, greeting);
    }
    if (code == MPI_SUCCESS)
        code = error_check(comm_group_split(ours, 0, own, native));
    if (ours)
        comm_group_free(ours);
    return code;
}
