#include "proto/news.h"

#include "proto/leave.h"

/* Who passes news of failures round: the members of a group or, when that is NULL, the ranks of our job. The job has
 * a circle of its own so that ranks in finalize, which have no groups, still take part. */
typedef struct {
    engine_t *engine;
    comm_group_t *group;
    int rank, size;
} circle_t;

static circle_t circle_of(engine_t *engine, comm_group_t *group)
{
    if (group)
        return (circle_t){engine, group, group->rank, group->size};
    return (circle_t){engine, NULL, engine->self.rank, engine->bootstrap->size};
}

static bool in_circle(const circle_t *circle, const peer_t *peer)
{
    return circle->group ? group_rank_of(circle->group, peer->proc) != COMM_NO_RANK
                         : peer->proc.job == circle->engine->self.job;
}

/* NULL when out of memory. */
static peer_t *neighbour(const circle_t *circle, int distance)
{
    const int rank = (circle->rank + circle->size + distance) % circle->size;

    if (!circle->group)
        return peer_get(circle->engine, (proc_t){.job = circle->engine->self.job, .rank = rank});
    const member_t *member = group_contact(circle->group, rank);
    return member ? member->peer : NULL;
}

static void tell_neighbours(const circle_t *circle, const frame_t *frame)
{
    for (int distance = 1; distance < circle->size; distance *= 2) {
        peer_t *peer = neighbour(circle, distance);
        if (peer)
            peer_post(peer, frame, NULL);
    }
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

/* `news` is a failure that a successor of old has not been told yet, or NULL. */
static void watch_successor(const circle_t *circle, const peer_t *news)
{
    int *distance = circle->group ? &circle->group->watched : &circle->engine->watched;
    peer_t *successor = new_successor(circle, distance);

    if (!successor) {
        successor = news && *distance > 0 && *distance < circle->size ? neighbour(circle, *distance) : NULL;
        if (successor) {
            const frame_t frame = failure_frame(news);
            peer_post(successor, &frame, NULL);
        }
        return;
    }
    peer_resume(successor);
    LIST_EACH (node, &circle->engine->peer_list) {
        const peer_t *peer = CONTAINER_OF(node, peer_t, sibling);
        if (concerns_others(peer) && in_circle(circle, peer)) {
            const frame_t frame = failure_frame(peer);
            peer_post(successor, &frame, NULL);
        }
    }
}

static void update_circle(const circle_t *circle, const peer_t *news)
{
    if (news && !in_circle(circle, news))
        return;
    if (news) {
        const frame_t frame = failure_frame(news);
        tell_neighbours(circle, &frame);
    }
    watch_successor(circle, news);
}

static void update_circles(engine_t *engine, const peer_t *news)
{
    const circle_t job = circle_of(engine, NULL);

    if (!leave_complete(engine))
        update_circle(&job, news);
    LIST_EACH (node, &engine->joined_groups) {
        const circle_t circle = circle_of(engine, CONTAINER_OF(node, comm_group_t, joined));
        update_circle(&circle, news);
    }
}

void news_spread_failure(peer_t *peer)
{
    if (concerns_others(peer))
        update_circles(peer->engine, peer);
}

void news_accuse(const comm_group_t *group, peer_t *judge)
{
    for (int rank = group_next_known(group, 0); rank < group->size; rank = group_next_known(group, rank + 1)) {
        const member_t *member = group_peek(group, rank);

        if (member->status == COMM_OK || member->status == COMM_ERR_PEER_CLOSED || concerns_others(member->peer))
            continue;
        frame_t frame = failure_frame(member->peer);
        frame.kind = FATE_SILENT;
        peer_post(judge, &frame, NULL);
        return;
    }
}

void news_keep_watch(engine_t *engine)
{
    update_circles(engine, NULL);
}

void news_spread_revocation(comm_group_t *group)
{
    const circle_t circle = circle_of(group->engine, group);
    const frame_t frame = {.type = FRAME_REVOKE, .id = group->id};

    if (!group->revoked || group->size == 0)
        return;
    if (!group->told_revoked)
        tell_neighbours(&circle, &frame);
    peer_t *successor = new_successor(&circle, &group->told_revoked);
    if (successor)
        peer_post(successor, &frame, NULL);
}

comm_status_t news_on_failure(peer_t *peer, const frame_t *frame, const void *body)
{
    engine_t *engine = peer->engine;
    const proc_t proc = {.job = frame->id, .rank = frame->source};
    const bool ours = proc.job == engine->self.job;

    (void)body;
    if ((frame->kind != FATE_SILENT && frame->kind != FATE_GONE) || proc.rank < 0 ||
        (ours && proc.rank >= engine->bootstrap->size))
        return COMM_ERR_INVALID;
    /* The word of a peer that has failed is worth nothing, and neither is any on ourselves. */
    if (peer->state >= PEER_FAILING || proc_equal(proc, engine->self))
        return COMM_OK;
    peer_t *accused = ours ? peer_get(engine, proc) : peer_find(engine, proc);
    if (!accused)
        return ours ? COMM_ERR_NO_MEMORY : COMM_OK;
    peer_declare(accused, (peer_fate_t)frame->kind);
    return COMM_OK;
}

comm_status_t news_on_revocation(peer_t *peer, const frame_t *frame, const void *body)
{
    comm_group_t *group = group_find(peer->engine, frame->id);

    (void)body;
    if (group && group->size && group_rank_of(group, peer->proc) == COMM_NO_RANK)
        return COMM_ERR_INVALID;
    if (group)
        group_revoke(group);
    return COMM_OK;
}
