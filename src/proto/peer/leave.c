#include "proto/peer/leave.h"

#include "proto/peer/foreign.h"
#include "proto/peer/liveness.h"

static int last_stage(const peers_t *peers)
{
    int stage = 1;

    while (1 << (stage - 1) < peers->env->bootstrap->size)
        stage++;
    return stage;
}

bool leave_complete(const peers_t *peers)
{
    return peers->leave.stage >= last_stage(peers);
}

void leave_greet(peer_t *peer)
{
    const peers_t *peers = peer->peers;

    if (!peers->leave.stage || proc_equal(peer->proc, peers->env->self))
        return;
    peer->channel->parting = true;
    peer_post(peer, &(frame_t){.type = FRAME_LEAVE, .value = (uint64_t)peers->leave.stage}, NULL);
}

static void reach_stage(peers_t *peers, int stage)
{
    peers->leave.stage = stage;
    peers->leave.deadline = loop_now(peers->env->loop) + LEAVE_LINGER;
    LIST_EACH (node, &peers->all) {
        peer_t *peer = CONTAINER_OF(node, peer_t, sibling);
        if (peer->state == PEER_OPEN)
            leave_greet(peer);
    }
}

/* Whether the 2^order ranks from `first` on are known to have left. Contacts those who can tell. */
static bool have_left(peers_t *peers, int first, int order) /* NOLINT(misc-no-recursion): at most 24 deep */
{
    const int rank = first % peers->env->bootstrap->size;

    if (rank == peers->env->self.rank)
        return true; /* our own stage is past any order that is asked about */
    peer_t *peer = peer_get(peers, env_proc(peers->env, rank));
    if (!peer)
        return false;
    if (peer->leave.stage > order)
        return true;
    if (peer->state == PEER_IDLE)
        peer_resume(peer);
    liveness_watch(peer);
    if (peer->state != PEER_FAILED)
        return false;
    if (order == 0)
        return true;
    const bool near = have_left(peers, rank, order - 1);
    return have_left(peers, rank + (1 << (order - 1)), order - 1) && near;
}

void leave_advance(peers_t *peers)
{
    int stage = peers->leave.stage;

    if (!stage)
        return;
    while (stage < last_stage(peers) && have_left(peers, peers->env->self.rank + (1 << (stage - 1)), stage - 1))
        stage++;
    if (stage != peers->leave.stage)
        reach_stage(peers, stage);
}

void leave_begin(peers_t *peers)
{
    reach_stage(peers, 1);
    leave_advance(peers);
}

bool leave_done(peers_t *peers)
{
    bool done = true;

    if (!leave_complete(peers))
        return false;
    /* Our own job is all in finalize and wants no more data, but a joined one may. On this node it
     * sees our end at once, and keeps what we wrote. */
    const bool late = loop_now(peers->env->loop) >= peers->leave.deadline;
    LIST_EACH (node, &peers->all) {
        peer_t *peer = CONTAINER_OF(node, peer_t, sibling);
        if (peer->foreign.parting)
            peer_connect(peer);
        if (peer->state == PEER_RESOLVING && !late)
            done = false;
        if (peer->state != PEER_OPEN ||
            (late && (peer->proc.job == peers->env->self.job || peer->leave.stage || channel_is_local(peer->channel))))
            continue;
        if (!list_empty(&peer->queue.control) || !list_empty(&peer->rndv.all) ||
            !peer->channel->ops->flushed(peer->channel))
            done = false;
    }
    return done;
}

static comm_status_t on_frame(void *arg, peer_t *peer, const frame_t *frame, const void *body)
{
    peers_t *peers = arg;

    (void)body;
    if (frame->value == 0 || frame->value > 32)
        return COMM_ERR_INVALID;
    if (!peer->leave.stage)
        peer_announce_leaving(peer);
    peer->channel->parting = true;
    peer->leave.stage = MAX(peer->leave.stage, (int)frame->value);
    if (peer_is_foreign(peer))
        foreign_part(peer);
    const int last = last_stage(peers);
    if (peer->proc.job == peers->env->self.job && peer->leave.stage >= last && peers->leave.stage &&
        peers->leave.stage < last)
        reach_stage(peers, last);
    leave_advance(peers);
    return COMM_OK;
}

void leave_init(peers_t *peers)
{
    peers_handle(peers, FRAME_LEAVE, on_frame, peers);
}

void leave_abandon(peers_t *peers)
{
    peers->leave.stage = INT32_MAX;
}

void leave_assume(peer_t *peer)
{
    peer->leave.stage = MAX(peer->leave.stage, 1);
}
