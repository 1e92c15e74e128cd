/* From a peer's address to its channel, and the events that come from there. */
#include <stdio.h>
#include <stdlib.h>

#include "proto/peer/credit.h"
#include "proto/peer/foreign.h"
#include "proto/peer/leave.h"
#include "proto/peer/liveness.h"

#define RETRY_PERIOD MILLISECOND

/* A peer that is given up before first contact cannot be told, so a shortage of memory gets time to pass. */
enum {
    SHORTAGES_MAX = 500
};

size_t peers_pack_address(const peers_t *peers, void *bytes)
{
    const env_t *env = peers->env;
    address_t address = {.version = WIRE_VERSION,
                         .flags = env->settings.progress == PROGRESS_MANUAL || env->traced ? ADDRESS_MANUAL : 0U,
                         .proc = env->self,
                         .secret = env->secret,
                         .credit = peers->credit.initial};
    size_t length = sizeof address;

    if (settings_report_to(env->settings.profile) || settings_report_to(env->settings.trace))
        address.flags |= ADDRESS_OBSERVED;
    for (size_t i = 0; i < peers->iface_count; i++)
        length += peers->ifaces[i]->ops->pack(peers->ifaces[i], &address, (char *)bytes + length);
    memcpy(bytes, &address, sizeof address);
    return length;
}

static comm_status_t open_channel(peer_t *peer, iface_t *iface)
{
    peer->channel = iface->ops->open(iface, peer->proc);
    if (!peer->channel)
        return error_set(COMM_ERR_NO_MEMORY, "out of memory");
    peer->channel->owner = peer;
    peer->ring = peer->channel->ring;
    return COMM_OK;
}

static comm_status_t choose_channel(peer_t *peer, const address_t *address, size_t devices_length)
{
    const peers_t *peers = peer->peers;
    const int self = peers->env->self.rank;

    for (size_t i = 0; i < peers->iface_count; i++)
        if (peers->ifaces[i]->ops->reaches(peers->ifaces[i], peer->proc, address, devices_length))
            return open_channel(peer, peers->ifaces[i]);
    return error_set(
        COMM_ERR_UNREACHABLE,
        "world ranks %d and %d have no lane in common: they share no memory, and world rank %d offers shm alone; "
        "name a network device in COMM_LANES (lo on one node)",
        self, peer->proc.rank, devices_length ? self : peer->proc.rank);
}

static comm_status_t connect_to(peer_t *peer, const char *bytes, size_t length)
{
    address_t address;
    comm_status_t status = address_parse(bytes, length, &address);

    if (status == COMM_OK && !peer->channel)
        status = choose_channel(peer, &address, length - sizeof address);
    if (status != COMM_OK)
        return status;
    peer->channel->manual = address.flags & ADDRESS_MANUAL;
    status = peer->channel->ops->connect(peer->channel, &address, bytes + sizeof address, length - sizeof address);
    if (status == COMM_OK && !peer_is_foreign(peer))
        credit_receive(peer, address.credit);
    return status;
}

static comm_status_t resolve(peer_t *peer)
{
    bootstrap_t *bootstrap = peer->peers->env->bootstrap;
    void *bytes;
    size_t length;

    if (peer_is_foreign(peer))
        return connect_to(peer, peer->foreign.address, peer->foreign.address_length);
    comm_status_t status = bootstrap->ops->lookup(bootstrap, peer->proc.rank, false, &bytes, &length);
    if (status != COMM_OK)
        return status;
    status = connect_to(peer, bytes, length);
    free(bytes);
    return status;
}

void peer_retry(alarm_t *alarm)
{
    peer_t *peer = CONTAINER_OF(alarm, peer_t, retry);
    const env_t *env = peer->peers->env;
    char earlier[ERROR_LINE_MAX];

    if (peer->state != PEER_RESOLVING)
        return;
    /* This runs inside calls that go on to succeed, and those leave the thread's error line alone. */
    snprintf(earlier, sizeof earlier, "%s", comm_last_error());
    const comm_status_t status = resolve(peer);
    if (status == COMM_PENDING || (status == COMM_ERR_NO_MEMORY && ++peer->shortages < SHORTAGES_MAX)) {
        alarm_set(env->loop, alarm, loop_now(env->loop) + RETRY_PERIOD);
    } else if (status == COMM_ERR_PEER_FAILED) {
        peer_declare(peer, FATE_GONE);
    } else if (status != COMM_OK) {
        peer_fail(peer, status, "cannot be reached: %s", comm_last_error());
    } else if (peer->state == PEER_RESOLVING) {
        peer->state = PEER_OPEN;
        peer->eager_max = MIN(peer->channel->body_max, env->settings.eager_limit);
        liveness_wake(peer);
        leave_greet(peer);
        peer_resume(peer);
    }
    error_format("%s", earlier);
}

void peer_connect(peer_t *peer)
{
    if (peer->state != PEER_IDLE)
        return;
    peer->state = PEER_RESOLVING;
    peer_retry(&peer->retry);
}

static comm_status_t on_incoming(iface_t *iface, proc_t from, channel_t **channel)
{
    peers_t *peers = iface->owner;
    const bool ours = env_in_job(peers->env, from);
    peer_t *peer = ours ? peer_get(peers, env_proc(peers->env, from.rank)) : peer_find(peers, from);

    if (!peer)
        return ours ? COMM_PENDING : COMM_ERR_ACCESS;
    if (!ours && peer->state == PEER_IDLE && !peer->foreign.address)
        return COMM_PENDING; /* a join is about to bring its address */
    if (peer->state == PEER_FAILED || (peer->channel && peer->channel->iface != iface))
        return COMM_ERR_ACCESS;
    if (!peer->channel && open_channel(peer, iface) != COMM_OK)
        return COMM_PENDING;
    peer_connect(peer);
    *channel = peer->channel;
    return COMM_OK;
}

static void on_connected(channel_t *channel)
{
    liveness_on_connected(channel->owner);
}

static comm_status_t on_frame(channel_t *channel, const frame_t *frame, const void *body)
{
    peer_t *peer = channel->owner;
    const peers_t *peers = peer->peers;

    if (UNLIKELY(frame->type >= FRAME_TYPES || !peers->handlers[frame->type].run))
        return COMM_ERR_INVALID;
    return peers->handlers[frame->type].run(peers->handlers[frame->type].arg, peer, frame, body);
}

static void on_writable(channel_t *channel)
{
    peer_t *peer = channel->owner;

    if (peer->state == PEER_OPEN && peer_flush(peer))
        peer_resume(peer);
}

static void on_failed(channel_t *channel, comm_status_t status, const char *reason)
{
    if (reason)
        peer_fail(channel->owner, status, "%s", reason);
    else
        peer_declare(channel->owner, FATE_GONE);
}

static void on_stirred(channel_t *channel)
{
    liveness_wake(channel->owner);
}

const channel_events_t peer_channel_events = {on_incoming, on_connected, on_frame, on_writable, on_failed, on_stirred};
