#include "proto/leave.h"

#include "proto/group.h"
#include "proto/guest.h"

static int last_stage(const engine_t *engine)
{
    int stage = 1;

    while (1 << (stage - 1) < engine->bootstrap->size)
        stage++;
    return stage;
}

bool leave_complete(const engine_t *engine)
{
    return engine->leave_stage >= last_stage(engine);
}

void leave_greet(peer_t *peer)
{
    const engine_t *engine = peer->engine;

    if (engine->leave_stage && !proc_equal(peer->proc, engine->self))
        peer_post(peer, &(frame_t){.type = FRAME_LEAVE, .value = (uint64_t)engine->leave_stage}, NULL);
}

static void reach_stage(engine_t *engine, int stage)
{
    engine->leave_stage = stage;
    engine->leave_deadline = engine_now(engine) + LEAVE_LINGER;
    LIST_EACH (node, &engine->peer_list) {
        peer_t *peer = CONTAINER_OF(node, peer_t, sibling);
        if (peer->state == PEER_OPEN)
            leave_greet(peer);
    }
}

/* Whether the 2^order ranks from `first` on are known to have left. Contacts those who can tell. */
static bool have_left(engine_t *engine, int first, int order) /* NOLINT(misc-no-recursion): at most 24 deep */
{
    const int rank = first % engine->bootstrap->size;

    if (rank == engine->self.rank)
        return true; /* our own stage is past any order that is asked about */
    peer_t *peer = peer_get(engine, (proc_t){.job = engine->self.job, .rank = rank});
    if (!peer)
        return false;
    if (peer->leave_stage > order)
        return true;
    if (peer->state == PEER_IDLE)
        peer_resume(peer);
    if (peer->state != PEER_FAILED)
        return false;
    if (order == 0)
        return true;
    const bool near = have_left(engine, rank, order - 1);
    return have_left(engine, rank + (1 << (order - 1)), order - 1) && near;
}

void leave_advance(engine_t *engine)
{
    int stage = engine->leave_stage;

    if (!stage)
        return;
    while (stage < last_stage(engine) && have_left(engine, engine->self.rank + (1 << (stage - 1)), stage - 1))
        stage++;
    if (stage != engine->leave_stage)
        reach_stage(engine, stage);
}

void leave_begin(engine_t *engine)
{
    while (!list_empty(&engine->group_list))
        group_free(CONTAINER_OF(engine->group_list.prev, comm_group_t, sibling));
    engine->world = engine->alone = NULL;
    reach_stage(engine, 1);
    leave_advance(engine);
}

bool leave_done(engine_t *engine)
{
    bool done = true;

    if (!leave_complete(engine))
        return false;
    /* Our own job is all in finalize and wants no more data, but a joined one may. */
    const bool late = engine_now(engine) >= engine->leave_deadline;
    LIST_EACH (node, &engine->peer_list) {
        peer_t *peer = CONTAINER_OF(node, peer_t, sibling);
        if (peer->guest.parting)
            peer_connect(peer);
        if (peer->state != PEER_OPEN ||
            (late && (peer->proc.job == engine->self.job || peer->leave_stage || !peer->link)))
            continue;
        if (!list_empty(&peer->urgent) || !list_empty(&peer->bulks) || (peer->link && !link_flushed(peer->link)))
            done = false;
    }
    return done;
}

comm_status_t leave_on_frame(peer_t *peer, const frame_t *frame, const void *body)
{
    engine_t *engine = peer->engine;

    (void)body;
    if (frame->value == 0 || frame->value > 32)
        return COMM_ERR_INVALID;
    if (!peer->leave_stage) {
        peer->unsettled = true;
        peer_resume(peer);
    }
    peer->leave_stage = MAX(peer->leave_stage, (int)frame->value);
    if (peer_is_guest(peer))
        guest_part(peer);
    const int last = last_stage(engine);
    if (peer->proc.job == engine->self.job && peer->leave_stage >= last && engine->leave_stage &&
        engine->leave_stage < last)
        reach_stage(engine, last);
    leave_advance(engine);
    return COMM_OK;
}
