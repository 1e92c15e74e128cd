#include "proto/guest.h"

#include <stdlib.h>

#include "proto/leave.h"

static void close_guest(peer_t *peer)
{
    peer->leave_stage = MAX(peer->leave_stage, 1);
    peer_fail(peer, COMM_ERR_PEER_CLOSED, "shares no group with this process any more");
}

void guest_part(peer_t *peer)
{
    if (peer->guest.parting || peer->state >= PEER_FAILING)
        return;
    peer->guest.parting = true;
    /* One that has a group with us may call at any time, and would take our absence for a failure. */
    if (peer->state == PEER_OPEN || peer->guest.introduced)
        peer_post(peer, &(frame_t){.type = FRAME_LEAVE, .value = 1}, NULL);
    else
        close_guest(peer);
}

bool guest_linger(peer_t *peer)
{
    if (!peer->leave_stage || !list_empty(&peer->urgent))
        return false;
    const nanos_t now = engine_now(peer->engine);
    if (!peer->guest.close_at)
        peer->guest.close_at = now + LEAVE_LINGER;
    if (!peer->link || link_flushed(peer->link) || now >= peer->guest.close_at)
        close_guest(peer);
    return true;
}

comm_status_t guests_hold(engine_t *engine, const proc_t *procs, int size, int *count)
{
    *count = 0;
    for (int rank = 0; rank < size; rank++) {
        if (procs[rank].job == engine->self.job)
            continue;
        peer_t *peer = peer_get(engine, procs[rank]);
        if (!peer) {
            guests_release(engine, procs, rank);
            *count = 0;
            return COMM_ERR_NO_MEMORY;
        }
        peer->guest.groups++;
        ++*count;
    }
    return COMM_OK;
}

void guests_release(engine_t *engine, const proc_t *procs, int size)
{
    for (int rank = 0; rank < size; rank++) {
        peer_t *peer = procs[rank].job == engine->self.job ? NULL : peer_find(engine, procs[rank]);

        if (peer && --peer->guest.groups == 0 && !peer->guest.joins)
            guest_part(peer);
    }
}

peer_t *guest_expect(engine_t *engine, proc_t proc)
{
    peer_t *peer = peer_get(engine, proc);

    if (peer)
        peer->guest.joins++;
    else
        error_format("out of memory for the other side's members");
    return peer;
}

static bool is_at_rest(const peer_t *peer)
{
    return peer->state == PEER_FAILED && !peer->unsettled && list_empty(&peer->bulks);
}

comm_status_t guest_renew(peer_t *peer, bool expects_us)
{
    if (peer->state < PEER_FAILING && !peer->guest.parting)
        return COMM_OK;
    if (!is_at_rest(peer))
        return COMM_PENDING;
    if (peer->guest.groups && peer->guest.introduced && !peer->leave_stage)
        return error_set(COMM_ERR_PEER_FAILED, "%s; free the groups that have it before joining it again",
                         peer_cause(peer));
    if (peer->guest.groups && !expects_us)
        return COMM_OK;

    const guest_t guest = {.groups = peer->guest.groups, .joins = peer->guest.joins};
    peer_reset(peer);
    peer->guest = guest;
    return COMM_OK;
}

comm_status_t guest_set_card(peer_t *peer, const void *card, size_t length)
{
    /* Devices are only ever added, so the longer card says all that the other does. */
    if (length <= peer->card_length)
        return COMM_OK;
    void *copy = realloc(peer->card, length);
    if (!copy)
        return error_set(COMM_ERR_NO_MEMORY, "out of memory for the other side's addresses");
    peer->card = memcpy(copy, card, length);
    peer->card_length = length;
    return COMM_OK;
}

void guest_conclude(peer_t *peer, bool succeeded)
{
    peer->guest.introduced |= succeeded;
    if (--peer->guest.joins == 0 && !(peer->guest.groups && peer->guest.introduced))
        guest_part(peer);
}

void guests_sweep(engine_t *engine)
{
    LIST_EACH (node, &engine->peer_list) {
        peer_t *peer = CONTAINER_OF(node, peer_t, sibling);

        if (peer_is_guest(peer) && is_at_rest(peer) && !peer->guest.groups && !peer->guest.joins && !peer->arrivals)
            peer_destroy(peer);
    }
}
