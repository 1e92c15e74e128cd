/*
 * frames  sink: CTS                      source: DATA ...     sink: FIN, unless DATA is in order with other frames
 * write   sink: CTS with its key         source: writes, FIN
 * read    source: RTS with its key       sink: reads, FIN     source: FIN, unless the reads were conclusive
 * pull    source: RTS, having exported   sink: pulls, FIN; it may mix with frames, see pull.h
 *
 * Without the sink's FIN after frames, its next frame, such as FRAME_LEAVE, could reach the source before the last
 * acknowledgement did. Either side may end a transfer early with a FIN that carries an error. A side whose buffer is
 * exposed stays until the other's FIN, because until then the buffer can be reached.
 */
#include "proto/rndv/rndv.h"

/* A multiple of LAYOUT_GRAIN with the frame before it, so that the prefix starts on a cache line. */
typedef struct {
    uint64_t id, length;
    uint32_t key_length, prefix_length;
    uint64_t zero;
} rts_header_t;

static void send_fin(peer_t *peer, uint64_t theirs, uint64_t ours, comm_status_t status)
{
    peer_post(peer, &(frame_t){.type = FRAME_FIN, .source = status, .id = theirs, .value = ours}, NULL);
}

void rndv_refuse(peer_t *peer, uint64_t id, comm_status_t status)
{
    send_fin(peer, id, 0, status);
}

/* The last step, also as the exposure's `revoked`. */
static void finish(void *arg)
{
    rndv_t *rndv = arg;

    if (rndv->exporter)
        rndv->exporter->ops->unexport(rndv->exporter, rndv->id);
    pull_end(&rndv->pull, rndv->peer, rndv->status == COMM_OK);
    list_remove(&rndv->sibling);
    map_remove(&rndv->peer->peers->rndv.by_id, rndv->id);
    rndv->done(rndv, rndv->status);
}

static void release(rndv_t *rndv)
{
    exposure_t *exposure = rndv->exposure;

    rndv->state = RNDV_REVOKING;
    if (!exposure || exposure->iface->ops->revoke(exposure))
        finish(rndv);
}

static bool awaits_fin(const rndv_t *rndv)
{
    return rndv->transfer.way == TRANSFER_READ || (rndv->transfer.way == TRANSFER_WRITE && !rndv->source);
}

static bool owes_fin(const rndv_t *rndv, bool peer_done)
{
    const transfer_way_t way = rndv->transfer.way;

    /* A peer that has ended it waits for us only if its buffer is exposed, or it needs our confirmation. */
    if (peer_done)
        return rndv->transfer.remote && (way == TRANSFER_READ || (way == TRANSFER_WRITE && rndv->source));
    return rndv->status != COMM_OK || way != TRANSFER_FRAMES || rndv->pull.pulled ||
           (!rndv->source && !rndv->peer->channel->data_in_order);
}

/* The outcome is known, and our channel moves nothing. */
static void close_our_side(rndv_t *rndv, bool peer_done)
{
    if (owes_fin(rndv, peer_done))
        send_fin(rndv->peer, rndv->transfer.remote, rndv->id,
                 rndv->status == COMM_ERR_CANCELED ? COMM_ERR_PEER_CLOSED : rndv->status);
    if (!peer_done && awaits_fin(rndv))
        rndv->state = RNDV_CLOSING;
    else
        release(rndv);
}

/* Ends it from any state. `peer_done`: the peer has sent its FIN, or has failed. The first error stands. */
static void end(rndv_t *rndv, comm_status_t status, bool peer_done)
{
    if (rndv->status >= COMM_OK && rndv->state != RNDV_DRAINING && rndv->state != RNDV_REVOKING)
        rndv->status = status;
    switch (rndv->state) {
    case RNDV_OFFERED:
    case RNDV_RECEIVING:
        close_our_side(rndv, peer_done);
        break;
    case RNDV_MOVING:
        rndv->state = peer_done ? RNDV_DRAINING : RNDV_STOPPING;
        rndv->transfer.iface->ops->stop(&rndv->transfer);
        break;
    case RNDV_STOPPING:
        rndv->state = peer_done ? RNDV_DRAINING : RNDV_STOPPING;
        break;
    case RNDV_CLOSING:
        if (peer_done)
            release(rndv);
        break;
    case RNDV_DRAINING:
    case RNDV_REVOKING:
        break;
    }
}

void rndv_abort(rndv_t *rndv, comm_status_t status)
{
    end(rndv, status, false);
}

void rndv_abandon(peer_t *peer)
{
    LIST_EACH (node, &peer->rndv.all)
        end(CONTAINER_OF(node, rndv_t, sibling), peer->failure, true);
    pull_forget_peer(peer);
}

static bool prefers(const peer_t *peer, const layout_t *data, size_t length, transfer_way_t way)
{
    const channel_t *channel = peer->channel;

    return channel && channel->ops->choose && length && !data->ops && channel->ops->choose(channel, length) == way;
}

/* Returns the length of the key, or 0 if the transfer has to do with frames. */
static size_t expose(rndv_t *rndv, transfer_way_t way, size_t length, void *key)
{
    channel_t *channel = rndv->peer->channel;
    const size_t key_length = channel->ops->expose(channel, rndv->transfer.data->base, length, key, &rndv->exposure);

    if (key_length) {
        rndv->exposure->written = way == TRANSFER_WRITE;
        rndv->exposure->revoked = finish;
        rndv->exposure->arg = rndv;
        rndv->transfer.way = way;
    }
    return key_length;
}

static stores_t wanted_stores(const pull_t *pull)
{
    if (!pull->events || !pull->chooser)
        return STORES_ANY;
    return pull->way == COPY_STREAMING ? STORES_STREAMING : STORES_ORDINARY;
}

static void send_cts(rndv_t *rndv)
{
    struct {
        uint64_t id;
        char key[EXPOSURE_KEY_MAX];
    } body;
    transfer_t *transfer = &rndv->transfer;
    size_t key_length = 0;

    transfer->way = TRANSFER_FRAMES;
    if (prefers(rndv->peer, transfer->data, transfer->end, TRANSFER_WRITE))
        key_length = expose(rndv, TRANSFER_WRITE, transfer->end, body.key);
    body.id = rndv->id;
    rndv->state = RNDV_RECEIVING;
    rndv->missing = key_length ? 0 : transfer->end - transfer->start - rndv->pull.pulled;
    peer_post(rndv->peer,
              &(frame_t){.type = FRAME_CTS,
                         .kind = (uint8_t)wanted_stores(&rndv->pull),
                         .length = (uint32_t)(sizeof body.id + key_length),
                         .id = transfer->remote,
                         .value = transfer->end},
              &body);
}

static void pull_lacks(const pull_t *pull, size_t *from, size_t *to)
{
    const rndv_t *rndv = CONTAINER_OF(pull, const rndv_t, pull);

    *to = rndv->transfer.end - rndv->pull.pulled;
    *from = *to - rndv->missing;
}

static void on_pulled(pull_t *pull, size_t length)
{
    rndv_t *rndv = CONTAINER_OF(pull, rndv_t, pull);

    if ((rndv->missing -= length) == 0)
        end(rndv, COMM_OK, false);
}

static void on_pull_stalled(pull_t *pull)
{
    send_cts(CONTAINER_OF(pull, rndv_t, pull));
}

static const pull_events_t pull_events = {pull_lacks, on_pulled, on_pull_stalled};

/* True if it is pulled in place of a CTS. */
static bool begin_pull(rndv_t *rndv)
{
    const channel_t *channel = rndv->peer->channel;

    if (!channel || !channel->ops->pull || rndv->transfer.data->ops)
        return false;
    rndv->state = RNDV_RECEIVING;
    rndv->missing = rndv->transfer.end - rndv->transfer.start;
    pull_begin(&rndv->pull, rndv->peer, &rndv->transfer, &pull_events);
    return rndv->pull.way == COPY_PULL;
}

static void on_moved(transfer_t *transfer, comm_status_t status)
{
    rndv_t *rndv = CONTAINER_OF(transfer, rndv_t, transfer);
    const peer_t *peer = rndv->peer;

    if (rndv->state == RNDV_MOVING && status == COMM_ERR_UNSUPPORTED) {
        send_cts(rndv);
        return;
    }
    /* A FIN without our name asks for no answer. */
    if (rndv->state == RNDV_MOVING && status == COMM_OK && transfer->way == TRANSFER_READ && transfer->conclusive) {
        rndv->status = COMM_OK;
        send_fin(rndv->peer, transfer->remote, 0, COMM_OK);
        release(rndv);
        return;
    }
    if (rndv->state == RNDV_MOVING)
        rndv->status = status != COMM_OK && peer->state == PEER_FAILED ? peer->failure : status;
    close_our_side(rndv, rndv->state == RNDV_DRAINING);
}

static void start(rndv_t *rndv, transfer_way_t way, const void *key, size_t key_length)
{
    channel_t *channel = rndv->peer->channel;

    rndv->state = RNDV_MOVING;
    rndv->transfer.way = way;
    rndv->transfer.done = on_moved;
    const comm_status_t status = channel->ops->start(channel, &rndv->transfer, key, key_length);
    if (status != COMM_OK)
        on_moved(&rndv->transfer, status == COMM_ERR_INVALID ? COMM_ERR_IO : status);
}

static bool enlist(rndv_t *rndv, peer_t *peer, bool source)
{
    rndv->peer = peer;
    rndv->id = rndv_take_ids(peer->peers, 1);
    rndv->status = COMM_PENDING;
    rndv->source = source;
    rndv->missing = rndv->pull.pulled = 0;
    rndv->exposure = NULL;
    rndv->exporter = NULL;
    rndv->pull.events = NULL;
    rndv->transfer.way = TRANSFER_FRAMES;
    rndv->transfer.remote = 0;
    rndv->transfer.landed = 0;
    rndv->transfer.conclusive = false;
    if (!map_put(&peer->peers->rndv.by_id, rndv->id, rndv))
        return false;
    list_append(&peer->rndv.all, &rndv->sibling);
    return true;
}

static rndv_t *find(const peer_t *peer, uint64_t id)
{
    rndv_t *rndv = map_get(&peer->peers->rndv.by_id, id);

    return rndv && rndv->peer == peer ? rndv : NULL;
}

size_t rndv_prefix_max(const peer_t *peer)
{
    return MIN(peer->channel->rts_data_max, peer->channel->body_max - sizeof(rts_header_t));
}

comm_status_t rndv_offer(rndv_t *rndv, peer_t *peer, frame_t *frame, const void *head, size_t head_length,
                         size_t prefix)
{
    layout_t *data = rndv->transfer.data;
    const bool by_read = !prefix && prefers(peer, data, data->length, TRANSFER_READ);
    char *body = peer_reserve(peer, head_length + sizeof(rts_header_t) + (by_read ? EXPOSURE_KEY_MAX : prefix));

    if (!body)
        return COMM_PENDING;
    if (!enlist(rndv, peer, true))
        return COMM_ERR_NO_MEMORY;
    if (peer->channel->ops->export && !data->ops) {
        peer->channel->ops->export(peer->channel, rndv->id, data->base, data->length);
        rndv->exporter = peer->channel->iface;
    }
    char *rest = body + head_length + sizeof(rts_header_t);
    const size_t key_length = by_read ? expose(rndv, TRANSFER_READ, data->length, rest) : 0;
    const rts_header_t header = {
        .id = rndv->id, .length = data->length, .key_length = (uint32_t)key_length, .prefix_length = (uint32_t)prefix};
    rndv->state = RNDV_OFFERED;
    rndv->transfer.start = prefix;
    channel_fill(peer->channel, data, 0, rest, prefix);
    if (head_length)
        memcpy(body, head, head_length);
    memcpy(body + head_length, &header, sizeof header);
    frame->length = (uint32_t)(head_length + sizeof header + key_length + prefix);
    peer_commit(peer, frame);
    return COMM_OK;
}

bool rndv_parse(const void *bytes, size_t length, rts_t *rts)
{
    rts_header_t header;

    if (length < sizeof header)
        return false;
    memcpy(&header, bytes, sizeof header);
    if (length - sizeof header != (size_t)header.key_length + header.prefix_length || header.id == 0 ||
        header.key_length > EXPOSURE_KEY_MAX || header.prefix_length > header.length ||
        (header.prefix_length % LAYOUT_GRAIN && header.prefix_length != header.length))
        return false;
    *rts = (rts_t){.id = header.id,
                   .length = header.length,
                   .key = (const char *)bytes + sizeof header,
                   .key_length = header.key_length,
                   .prefix = (const char *)bytes + sizeof header + header.key_length,
                   .prefix_length = header.prefix_length};
    return true;
}

void rndv_accept(rndv_t *rndv, peer_t *peer, const rts_t *rts)
{
    layout_t *data = rndv->transfer.data;
    const size_t length = MIN(rts->length, data->length);
    const size_t prefix = MIN(rts->prefix_length, length);
    comm_status_t status = COMM_PENDING;

    if (prefix == length)
        status = COMM_OK;
    else if (peer->state == PEER_FAILED)
        status = peer->failure;
    else if (!enlist(rndv, peer, false))
        status = COMM_ERR_NO_MEMORY;
    if (status != COMM_PENDING) {
        layout_write(data, 0, rts->prefix, prefix);
        rndv_refuse(peer, rts->id, status);
        rndv->peer = peer;
        rndv->done(rndv, status);
        return;
    }
    rndv->transfer.remote = rts->id;
    rndv->transfer.start = prefix;
    rndv->transfer.end = length;
    const bool by_read = rts->key_length && peer->state == PEER_OPEN && (!data->ops || peer->channel->reads_scattered);
    /* The source gets going while we copy the prefix. */
    if (!by_read && !begin_pull(rndv))
        send_cts(rndv);
    layout_write(data, 0, rts->prefix, prefix);
    if (by_read)
        start(rndv, TRANSFER_READ, rts->key, rts->key_length);
}

static comm_status_t on_cts(void *arg, peer_t *peer, const frame_t *frame, const void *body)
{
    rndv_t *rndv = find(peer, frame->id);
    uint64_t sink;

    (void)arg;
    if (frame->length < sizeof sink || frame->kind > STORES_STREAMING)
        return COMM_ERR_INVALID;
    memcpy(&sink, body, sizeof sink);
    if (rndv && (!rndv->source || rndv->transfer.remote || !sink || frame->value > rndv->transfer.data->length ||
                 frame->value <= rndv->transfer.start))
        return COMM_ERR_INVALID;
    if (!rndv || rndv->state != RNDV_OFFERED) {
        /* We have given up, and a sink that sends a CTS does not read. */
        rndv_refuse(peer, sink, COMM_ERR_PEER_CLOSED);
        if (rndv)
            end(rndv, COMM_ERR_PEER_CLOSED, true);
        return COMM_OK;
    }
    const size_t key_length = frame->length - sizeof sink;
    rndv->transfer.remote = sink;
    rndv->transfer.end = frame->value;
    rndv->transfer.stores = (stores_t)frame->kind;
    start(rndv, key_length ? TRANSFER_WRITE : TRANSFER_FRAMES, (const char *)body + sizeof sink, key_length);
    return COMM_OK;
}

static comm_status_t on_data(void *arg, peer_t *peer, const frame_t *frame, const void *body)
{
    rndv_t *rndv = find(peer, frame->id);

    (void)arg;
    if (frame->pad >= frame->length)
        return COMM_ERR_INVALID;
    if (!rndv || rndv->status != COMM_PENDING)
        return COMM_OK;
    const transfer_t *transfer = &rndv->transfer;
    const size_t sent = frame->length - frame->pad;
    const size_t length = rndv->pull.pulled ? MIN(sent, rndv->missing) : sent;
    const bool counted = transfer->way == TRANSFER_FRAMES; /* a write ends with the source's FIN */
    if (rndv->state != RNDV_RECEIVING || frame->value < transfer->start || frame->value > transfer->end ||
        length > transfer->end - frame->value || (counted && length > rndv->missing))
        return COMM_ERR_INVALID;
    /* A read that was given up has left some bytes already. */
    const size_t known = transfer->landed > frame->value ? MIN(transfer->landed - frame->value, length) : 0;
    layout_write(transfer->data, frame->value + known, (const char *)body + frame->pad + known, length - known);
    if (counted && (rndv->missing -= length) == 0)
        end(rndv, COMM_OK, false);
    return COMM_OK;
}

/* A source that gives up before the CTS knows the transfer only by its own name for it. */
static rndv_t *find_sink(const peer_t *peer, uint64_t remote)
{
    LIST_EACH (node, &peer->rndv.all) {
        rndv_t *rndv = CONTAINER_OF(node, rndv_t, sibling);
        if (!rndv->source && rndv->transfer.remote == remote)
            return rndv;
    }
    return NULL;
}

/* Whether the peer could rightly call it a success now. A sink may have all frames before the source has their
 * acknowledgements, or may have pulled the rest. */
static bool may_succeed(const rndv_t *rndv)
{
    if (rndv->state == RNDV_MOVING)
        return rndv->transfer.way == TRANSFER_FRAMES && (rndv->exporter || rndv->transfer.next == rndv->transfer.end);
    return rndv->missing == 0;
}

/* A sink that has succeeded has pulled whatever we did not send. */
static void count_pulled(const rndv_t *rndv)
{
    const transfer_t *transfer = &rndv->transfer;

    if (rndv->state == RNDV_OFFERED)
        rndv->peer->rndv.pulled += transfer->data->length - transfer->start;
    else if (rndv->state == RNDV_MOVING)
        rndv->peer->rndv.pulled += transfer->end - transfer->next;
}

static comm_status_t on_fin(void *arg, peer_t *peer, const frame_t *frame, const void *body)
{
    rndv_t *rndv = frame->id ? find(peer, frame->id) : find_sink(peer, frame->value);

    (void)arg;
    (void)body;
    if (frame->source > COMM_OK || frame->source < COMM_ERR_IO)
        return COMM_ERR_INVALID;
    if (!rndv)
        return COMM_OK;
    if (frame->source == COMM_OK && !may_succeed(rndv))
        return COMM_ERR_INVALID;
    if (rndv->exporter && frame->source == COMM_OK && frame->value)
        count_pulled(rndv);
    rndv->transfer.remote = frame->value; /* 0 if the peer keeps no record to answer to */
    end(rndv, (comm_status_t)frame->source, true);
    return COMM_OK;
}

void rndv_init(peers_t *peers)
{
    peers_handle(peers, FRAME_CTS, on_cts, NULL);
    peers_handle(peers, FRAME_DATA, on_data, NULL);
    peers_handle(peers, FRAME_FIN, on_fin, NULL);
}

void rndv_destroy(peers_t *peers)
{
    map_destroy(&peers->rndv.by_id);
}
