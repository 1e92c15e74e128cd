#include "proto/ft/notice.h"

#include "proto/peer/foreign.h"
#include "proto/peer/leave.h"
#include "proto/peer/liveness.h"

enum {
    SPREAD_NEIGHBOURS = 16
};

/* Who passes notices round: the members of a group or, when that is NULL, the ranks of our job. The job has a circle
 * of its own so that ranks in finalize, which have no groups, still take part. */
typedef struct {
    peers_t *peers;
    comm_group_t *group;
    int rank, size;
    int *successor;
} circle_t;

static circle_t circle_of(comm_group_t *group)
{
    return (circle_t){group->groups->peers, group, group->rank, group->size, &group->ft.successor};
}

static bool in_circle(const circle_t *circle, const peer_t *peer)
{
    return circle->group ? group_rank_of(circle->group, peer->proc) != COMM_NO_RANK : !peer_is_foreign(peer);
}

/* NULL when out of memory. */
static peer_t *neighbour(const circle_t *circle, int distance)
{
    const int rank = (circle->rank + circle->size + distance) % circle->size;

    if (!circle->group)
        return peer_get(circle->peers, env_proc(circle->peers->env, rank));
    const member_t *member = group_contact(circle->group, rank);
    return member ? member->peer : NULL;
}

/* Posts to the `near` next members, and on from there at doubling distances. */
static void tell_neighbours(const circle_t *circle, int near, const frame_t *frame, const void *body)
{
    for (int distance = 1; distance < circle->size; distance += distance < near ? 1 : distance) {
        peer_t *peer = neighbour(circle, distance);
        if (peer)
            peer_post(peer, frame, body);
    }
}

void notice_spread(comm_group_t *group, const frame_t *frame, const void *body)
{
    const circle_t circle = circle_of(group);

    tell_neighbours(&circle, SPREAD_NEIGHBOURS, frame, body);
}

static frame_t failure_frame(const peer_t *peer)
{
    return (frame_t){
        .type = FRAME_FAILED, .kind = (uint8_t)peer->fate, .source = peer->proc.rank, .id = peer->proc.job};
}

static bool concerns_others(const peer_t *peer)
{
    return peer->state == PEER_FAILED && peer->fate != FATE_UNKNOWN;
}

/* The next live member, if that is a new one since the last call; otherwise NULL. */
static peer_t *new_successor(const circle_t *circle, int *distance)
{
    for (int next = MAX(*distance, 1); next < circle->size; next++) {
        peer_t *peer = neighbour(circle, next);
        if (!peer)
            return NULL;
        const bool lost = circle->group
                              ? group_peek(circle->group, (circle->rank + next) % circle->size)->status != COMM_OK
                              : peer->state == PEER_FAILED;
        if (lost)
            continue;
        if (next == *distance)
            return NULL;
        *distance = next;
        return peer;
    }
    *distance = circle->size;
    return NULL;
}

/* A new successor is told of every failure, and an old one of `failed`, unless that is NULL. */
static void watch_successor(const circle_t *circle, const peer_t *failed)
{
    int *distance = circle->successor;
    peer_t *successor = new_successor(circle, distance);

    if (!successor) {
        successor = *distance > 0 && *distance < circle->size ? neighbour(circle, *distance) : NULL;
        if (successor)
            liveness_watch(successor);
        if (successor && failed) {
            const frame_t frame = failure_frame(failed);
            peer_post(successor, &frame, NULL);
        }
        return;
    }
    peer_resume(successor);
    LIST_EACH (node, &circle->peers->all) {
        const peer_t *peer = CONTAINER_OF(node, peer_t, sibling);
        if (concerns_others(peer) && in_circle(circle, peer)) {
            const frame_t frame = failure_frame(peer);
            peer_post(successor, &frame, NULL);
        }
    }
}

static void update_circle(const circle_t *circle, const peer_t *failed)
{
    if (failed && !in_circle(circle, failed))
        return;
    if (failed) {
        const frame_t frame = failure_frame(failed);
        tell_neighbours(circle, 1, &frame, NULL);
    }
    watch_successor(circle, failed);
}

static void update_circles(notices_t *notices, const peer_t *failed)
{
    peers_t *peers = notices->groups->peers;
    const circle_t job = {peers, NULL, peers->env->self.rank, peers->env->bootstrap->size, &notices->successor};

    if (!leave_complete(peers))
        update_circle(&job, failed);
    LIST_EACH (node, &notices->groups->joined) {
        const circle_t circle = circle_of(CONTAINER_OF(node, comm_group_t, joined));
        update_circle(&circle, failed);
    }
}

void notice_spread_failure(notices_t *notices, peer_t *peer)
{
    if (concerns_others(peer))
        update_circles(notices, peer);
}

void notice_accuse(const comm_group_t *group, peer_t *leader)
{
    for (int rank = group_next_known(group, 0); rank < group->size; rank = group_next_known(group, rank + 1)) {
        const member_t *member = group_peek(group, rank);

        if (member->status == COMM_OK || member->status == COMM_ERR_PEER_CLOSED || concerns_others(member->peer))
            continue;
        frame_t frame = failure_frame(member->peer);
        frame.kind = FATE_SILENT;
        peer_post(leader, &frame, NULL);
        return;
    }
}

void notice_watch_successors(notices_t *notices)
{
    update_circles(notices, NULL);
}

void notice_spread_revocation(comm_group_t *group)
{
    const circle_t circle = circle_of(group);
    const frame_t frame = {.type = FRAME_REVOKE, .id = group->id};

    if (!group->revoked || group->size == 0)
        return;
    if (!group->ft.told_revoked)
        tell_neighbours(&circle, 1, &frame, NULL);
    peer_t *successor = new_successor(&circle, &group->ft.told_revoked);
    if (successor)
        peer_post(successor, &frame, NULL);
}

static comm_status_t on_failure(void *arg, peer_t *peer, const frame_t *frame, const void *body)
{
    peers_t *peers = arg;
    const proc_t proc = {.job = frame->id, .rank = frame->source};
    const bool ours = proc.job == peers->env->self.job;

    (void)body;
    if ((frame->kind != FATE_SILENT && frame->kind != FATE_GONE) || proc.rank < 0 ||
        (ours && proc.rank >= peers->env->bootstrap->size))
        return COMM_ERR_INVALID;
    /* A peer that has failed is not believed, and neither is a notice about ourselves. */
    if (peer->state >= PEER_FAILING || proc_equal(proc, peers->env->self))
        return COMM_OK;
    peer_t *accused = ours ? peer_get(peers, proc) : peer_find(peers, proc);
    if (!accused)
        return ours ? COMM_ERR_NO_MEMORY : COMM_OK;
    peer_declare(accused, (peer_fate_t)frame->kind);
    return COMM_OK;
}

static comm_status_t on_revocation(void *groups, peer_t *peer, const frame_t *frame, const void *body)
{
    comm_group_t *group = group_find(groups, frame->id);

    (void)body;
    if (group && group->size && group_rank_of(group, peer->proc) == COMM_NO_RANK)
        return COMM_ERR_INVALID;
    if (group)
        group_revoke(group);
    return COMM_OK;
}

void notices_init(notices_t *notices, groups_t *groups)
{
    *notices = (notices_t){.groups = groups};
    peers_handle(groups->peers, FRAME_FAILED, on_failure, groups->peers);
    peers_handle(groups->peers, FRAME_REVOKE, on_revocation, groups);
}
