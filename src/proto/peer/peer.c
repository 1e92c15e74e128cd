/* The life of a peer, from its record to its failure. */
#include "proto/peer/peer.h"

#include <stdarg.h>
#include <stdio.h>
#include <stdlib.h>

#include "proto/peer/credit.h"
#include "proto/peer/foreign.h"
#include "proto/peer/leave.h"
#include "proto/peer/liveness.h"

void peers_init(peers_t *peers, const env_t *env, const peer_events_t *events)
{
    *peers = (peers_t){.env = env, .events = events};
    list_init(&peers->all);
    liveness_init(peers);
    credit_init(peers);
    leave_init(peers);
}

void peers_add_iface(peers_t *peers, iface_t *iface)
{
    iface->events = &peer_channel_events;
    iface->owner = peers;
    iface->index = peers->iface_count;
    peers->ifaces[peers->iface_count++] = iface;
}

peer_t *peer_find(const peers_t *peers, proc_t proc)
{
    peer_t *peer = map_get(&peers->by_proc, proc_key(proc));

    return peer && proc_equal(peer->proc, proc) ? peer : NULL;
}

static void announce_loss(peer_t *peer)
{
    peer->unsettled = !peer->peers->events->lost(peer);
    if (!peer->unsettled)
        leave_advance(peer->peers);
}

void peer_announce_leaving(peer_t *peer)
{
    peer->unsettled = true;
    peer_resume(peer);
}

static void disconnect(peer_t *peer)
{
    tap_t *tap = peer->peers->env->tap;

    alarm_clear(&peer->retry);
    liveness_on_closed(peer);
    if (peer->channel && peer->liveness.connected && tap)
        tap->closing(tap, peer);
    if (peer->channel)
        peer->channel->ops->close(peer->channel);
    peer->channel = NULL;
    peer->ring = NULL;
    peer_drop_queues(peer);
}

/* Closes the channel of a failing peer, and ends all that needs it. */
static void teardown(peer_t *peer)
{
    peers_t *peers = peer->peers;

    for (size_t i = 0; i < peers->iface_count; i++)
        if (peers->ifaces[i]->ops->drain)
            peers->ifaces[i]->ops->drain(peers->ifaces[i], peer->proc);
    peer->state = PEER_FAILED;
    /* A foreign peer that has parted from us may end without that concerning anyone. */
    if (peer->leave.stage && peer_is_foreign(peer))
        peer->fate = FATE_UNKNOWN;
    if (peer->leave.stage)
        peer->failure = COMM_ERR_PEER_CLOSED;
    if (!peer->leave.stage && !peers->leave.stage) {
        log_line(&peers->env->log, LOG_INFO, "%s", peer_cause(peer));
        peers->env->loop->counters[COUNTER_PEER_FAILURES]++;
    }
    credit_reclaim(peer);
    disconnect(peer);
    peers->events->closed(peer);
    announce_loss(peer);
    peers->events->failed(peer);
}

static bool run(task_t *task)
{
    peer_t *peer = CONTAINER_OF(task, peer_t, task);
    bool worked = peer->state == PEER_IDLE || peer->state == PEER_FAILING || peer->unsettled;

    task_stop(task);
    peer_connect(peer);
    if (peer->state == PEER_FAILING && peer->borrowed && peer->failure == COMM_ERR_UNREACHABLE &&
        !peer->liveness.connected) {
        disconnect(peer);
        peer_reset(peer);
        peer->borrowed = true;
        return true;
    }
    if (peer->state == PEER_FAILING)
        teardown(peer);
    else if (peer->unsettled)
        announce_loss(peer);
    if (peer->state == PEER_OPEN && peer_flush(peer))
        worked = true;
    if (peer->state == PEER_OPEN && peer->foreign.parting && foreign_linger(peer)) {
        peer_resume(peer);
        worked |= peer->state != PEER_OPEN;
    }
    /* Otherwise the channel says when it has room again, and so does a grant of credit. */
    if (worked)
        peer_resume(peer);
    return worked;
}

void peer_resume(peer_t *peer)
{
    task_start(peer->peers->env->loop, &peer->task);
}

static void peer_init(peer_t *peer, peers_t *peers, proc_t proc)
{
    *peer = (peer_t){.peers = peers, .proc = proc};
    credit_open(peer);
    list_init(&peer->queue.control);
    list_init(&peer->queue.ordered);
    list_init(&peer->rndv.all);
    list_init(&peer->flush.pending);
    list_init(&peer->liveness.link);
    task_init(&peer->task, run);
    alarm_init(&peer->retry, peer_retry);
    list_append(&peers->all, &peer->sibling);
}

peer_t *peer_get(peers_t *peers, proc_t proc)
{
    peer_t *peer = map_get(&peers->by_proc, proc_key(proc));

    if (peer) {
        peer->borrowed = false;
        return proc_equal(peer->proc, proc) ? peer : NULL;
    }
    peer = aligned_alloc(CACHE_LINE, round_up(sizeof *peer, CACHE_LINE));
    if (!peer || !map_put(&peers->by_proc, proc_key(proc), peer)) {
        free(peer);
        return NULL;
    }
    peer_init(peer, peers, proc);
    peers->foreign.count += peer_is_foreign(peer);
    return peer;
}

peer_t *peer_borrow(peers_t *peers, proc_t proc)
{
    peer_t *peer = peer_find(peers, proc);

    if (!peer && (peer = peer_get(peers, proc)))
        peer->borrowed = true;
    return peer;
}

void peer_fail(peer_t *peer, comm_status_t status, const char *format, ...)
{
    char reason[ERROR_LINE_MAX];
    char line[ERROR_LINE_MAX + 64];
    va_list args;

    if (peer->state >= PEER_FAILING)
        return;
    va_start(args, format);
    vsnprintf(reason, sizeof reason, format, args);
    va_end(args);
    snprintf(line, sizeof line, "world rank %d %s%s", peer->proc.rank, peer_is_foreign(peer) ? "of a joined job " : "",
             reason);
    peer->cause = strdup(line);
    peer->failure = status;
    peer->state = PEER_FAILING;
    peer->queue.direct_below = 0;
    if (peer->channel)
        peer->channel->parting = true;
    peer_resume(peer);
}

void peer_declare(peer_t *peer, peer_fate_t fate)
{
    const channel_t *channel = peer->channel;
    char hint[ERROR_LINE_MAX] = "";

    if (fate == FATE_SILENT && peer->liveness.connected && channel && channel->ops->explain)
        channel->ops->explain(channel, hint, sizeof hint);
    /* One that may have gone on without us before it ended counts against our quorum, as a silent one does. */
    if (peer->state < PEER_FAILING)
        peer->fate = liveness_out_of_touch(peer) ? FATE_SILENT : fate;
    peer_fail(peer, COMM_ERR_PEER_FAILED, "has failed: %s%s",
              fate == FATE_GONE ? "its process has ended" : "it was silent for longer than COMM_PEER_TIMEOUT", hint);
}

size_t peer_lanes(const peer_t *peer, size_t capacity, comm_lane_info_t *lanes)
{
    return peer->state == PEER_OPEN ? peer_channel_lanes(peer, capacity, lanes) : 0;
}

size_t peer_channel_lanes(const peer_t *peer, size_t capacity, comm_lane_info_t *lanes)
{
    const size_t count = peer->channel->ops->lanes(peer->channel, capacity, lanes);

    /* The channel has seen only frames. */
    if (count && capacity)
        lanes[0].bytes_sent += peer->rndv.pulled + peer->slots.given;
    return count;
}

const char *peer_cause(const peer_t *peer)
{
    return peer->cause ? peer->cause : comm_strerror(peer->failure);
}

void peer_reset(peer_t *peer)
{
    const peer_t old = *peer;

    task_stop(&peer->task);
    list_remove(&peer->sibling);
    free(peer->cause);
    peer_init(peer, old.peers, old.proc);
    peer->tag = old.tag;
    peer->foreign = old.foreign;
}

void peer_destroy(peer_t *peer)
{
    task_stop(&peer->task);
    list_remove(&peer->sibling);
    peer->peers->foreign.count -= peer_is_foreign(peer);
    map_remove(&peer->peers->by_proc, proc_key(peer->proc));
    free(peer->cause);
    free(peer->foreign.address);
    free(peer);
}

void peers_close(peers_t *peers)
{
    leave_abandon(peers);
    /* Teardown may admit a peer, which then joins the end of the list. */
    for (list_t *node = peers->all.next; node != &peers->all; node = node->next) {
        peer_t *peer = CONTAINER_OF(node, peer_t, sibling);
        peer_fail(peer, COMM_ERR_CANCELED, "is out of reach, because this context was finalized");
        if (peer->state == PEER_FAILING)
            teardown(peer);
    }
}

void peers_destroy(peers_t *peers)
{
    LIST_EACH (node, &peers->all)
        peer_destroy(CONTAINER_OF(node, peer_t, sibling));
    map_destroy(&peers->by_proc);
}
