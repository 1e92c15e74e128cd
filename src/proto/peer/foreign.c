#include "proto/peer/foreign.h"

#include <stdlib.h>

#include "proto/peer/leave.h"

static void close_channel(peer_t *peer)
{
    leave_assume(peer);
    peer_fail(peer, COMM_ERR_PEER_CLOSED, "shares no group with this process any more");
}

void foreign_part(peer_t *peer)
{
    if (peer->foreign.parting || peer->state >= PEER_FAILING)
        return;
    peer->foreign.parting = true;
    /* One that has a group with us may call at any time, and would take our absence for a failure. */
    if (peer->state == PEER_OPEN || peer->foreign.introduced)
        peer_post(peer, &(frame_t){.type = FRAME_LEAVE, .value = 1}, NULL);
    else
        close_channel(peer);
}

bool foreign_linger(peer_t *peer)
{
    if (!peer->leave.stage || !list_empty(&peer->queue.control))
        return false;
    const nanos_t now = loop_now(peer->peers->env->loop);
    if (!peer->foreign.close_at)
        peer->foreign.close_at = now + LEAVE_LINGER;
    if (peer->channel->ops->flushed(peer->channel) || now >= peer->foreign.close_at)
        close_channel(peer);
    return true;
}

comm_status_t foreign_hold(peers_t *peers, const proc_t *procs, int size, int *count)
{
    *count = 0;
    for (int rank = 0; rank < size; rank++) {
        if (procs[rank].job == peers->env->self.job)
            continue;
        peer_t *peer = peer_get(peers, procs[rank]);
        if (!peer) {
            foreign_release(peers, procs, rank);
            *count = 0;
            return COMM_ERR_NO_MEMORY;
        }
        peer->foreign.groups++;
        ++*count;
    }
    return COMM_OK;
}

void foreign_release(peers_t *peers, const proc_t *procs, int size)
{
    for (int rank = 0; rank < size; rank++) {
        peer_t *peer = procs[rank].job == peers->env->self.job ? NULL : peer_find(peers, procs[rank]);

        if (peer && --peer->foreign.groups == 0 && !peer->foreign.joins)
            foreign_part(peer);
    }
}

peer_t *foreign_expect(peers_t *peers, proc_t proc)
{
    peer_t *peer = peer_get(peers, proc);

    if (peer)
        peer->foreign.joins++;
    else
        error_format("out of memory for the other side's members");
    return peer;
}

static bool is_at_rest(const peer_t *peer)
{
    return peer->state == PEER_FAILED && !peer->unsettled && list_empty(&peer->rndv.all);
}

comm_status_t foreign_renew(peer_t *peer, bool expects_us)
{
    if (peer->state < PEER_FAILING && !peer->foreign.parting)
        return COMM_OK;
    if (!is_at_rest(peer))
        return COMM_PENDING;
    if (peer->foreign.groups && peer->foreign.introduced && !peer->leave.stage)
        return error_set(COMM_ERR_PEER_FAILED, "%s; free the groups that have it before joining it again",
                         peer_cause(peer));
    if (peer->foreign.groups && !expects_us)
        return COMM_OK;

    peer_reset(peer);
    peer->foreign.introduced = peer->foreign.parting = false;
    peer->foreign.close_at = 0;
    return COMM_OK;
}

comm_status_t foreign_set_address(peer_t *peer, const void *address, size_t length)
{
    /* Devices are only ever added, so the longer address says all that the other does. */
    if (length <= peer->foreign.address_length)
        return COMM_OK;
    void *copy = realloc(peer->foreign.address, length);
    if (!copy)
        return error_set(COMM_ERR_NO_MEMORY, "out of memory for the other side's addresses");
    peer->foreign.address = memcpy(copy, address, length);
    peer->foreign.address_length = length;
    return COMM_OK;
}

void foreign_conclude(peer_t *peer, bool succeeded)
{
    peer->foreign.introduced |= succeeded;
    if (--peer->foreign.joins == 0 && !(peer->foreign.groups && peer->foreign.introduced))
        foreign_part(peer);
}

void foreign_sweep(peers_t *peers)
{
    if (!peers->foreign.count)
        return;
    LIST_EACH (node, &peers->all) {
        peer_t *peer = CONTAINER_OF(node, peer_t, sibling);

        if (peer_is_foreign(peer) && is_at_rest(peer) && !peer->foreign.groups && !peer->foreign.joins &&
            !peer->tag.unexpected)
            peer_destroy(peer);
    }
}
