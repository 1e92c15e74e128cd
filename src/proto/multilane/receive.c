/* What comes from a device: checking packets, dropping duplicates, putting frames in order, and acknowledging. */
#include "proto/multilane/state.h"

/* A sender within its limit keeps no more than this, however small its frames. */
#define EARLY_MAX (CONN_KEPT_MAX + 2 * CONN_BODY_MAX)

/* A hello from a process that has no connection yet. Opening one has to wait for the device's progress to return. */
typedef struct {
    packet_t packet;
    hello_t hello;
} request_t;

static conn_t *find_conn(const multilane_t *net, proc_t proc)
{
    conn_t *conn = map_get(&net->conns, proc_key(proc));

    return conn && proc_equal(conn->base.proc, proc) ? conn : NULL;
}

static COLD void on_hello(multilane_t *net, const device_t *device, const packet_t *packet, const void *data,
                          size_t length)
{
    const env_t *env = net->base.env;
    request_t request = {.packet = *packet};
    const hello_t *hello = &request.hello;

    if (length != sizeof request.hello)
        return;
    memcpy(&request.hello, data, length);
    if (hello->secret != env->secret || !proc_equal(hello->to, env->self) || hello->to_device >= net->count ||
        net->ports[hello->to_device].device != device || proc_equal(hello->from, env->self))
        return;

    conn_t *conn = find_conn(net, hello->from);
    if (conn) {
        lane_on_hello(conn, packet, hello);
        return;
    }
    /* One that names a connection of ours is for a connection that we have closed. */
    rtx_t *rtx = hello->to_conn ? NULL : rtx_new(net, sizeof request);
    if (rtx) {
        memcpy(rtx->body, &request, sizeof request);
        list_append(&net->requests, &rtx->kept);
    }
}

/* A request that cannot be served yet is dropped: the process sends another, and so do we once we connect. */
void multilane_accept(multilane_t *net)
{
    LIST_EACH (node, &net->requests) {
        rtx_t *rtx = CONTAINER_OF(node, rtx_t, kept);
        request_t request;
        channel_t *channel;

        memcpy(&request, rtx->body, sizeof request);
        list_remove(node);
        rtx_release(net, rtx);
        if (net->base.events->incoming(&net->base, request.hello.from, &channel) == COMM_OK)
            lane_on_hello(conn_of(channel), &request.packet, &request.hello);
    }
}

/* A fragment further back than the span is a duplicate: the sender keeps those in flight within it. */
static comm_status_t on_fragment(conn_t *conn, const frame_t *frame, const void *body)
{
    const uint32_t number = frame->sequence;
    uint64_t *word = &conn->fragments_seen[number % FRAGMENT_SPAN / 64];
    const uint64_t bit = (uint64_t)1 << number % 64;

    if (sequence_before(number, conn->fragments_end)) {
        if (conn->fragments_end - number > FRAGMENT_SPAN || *word & bit)
            return COMM_OK;
    } else {
        for (uint32_t i = 0; i <= number - conn->fragments_end && i < FRAGMENT_SPAN; i++)
            conn->fragments_seen[(number - i) % FRAGMENT_SPAN / 64] &= ~((uint64_t)1 << (number - i) % 64);
        conn->fragments_end = number + 1;
    }
    const comm_status_t status = channel_deliver(&conn->base, frame, body);

    if (status != COMM_ERR_NO_MEMORY)
        *word |= bit;
    return status;
}

/* An invalid frame counts as delivered, or it would be sent for ever. */
static comm_status_t deliver(conn_t *conn, const frame_t *frame, const void *body)
{
    comm_status_t status = COMM_OK;

    if (UNLIKELY(frame->type == FRAME_LANE_LOST))
        lane_on_lost_frame(conn, frame);
    else if (UNLIKELY(frame->type == FRAME_LANE_READ))
        conn_on_read_frame(conn, frame);
    else if (UNLIKELY(frame->type == FRAME_ONE_SIDED))
        status = one_sided_on_frame(conn, frame, body);
    else
        status = channel_deliver(&conn->base, frame, body);
    if (LIKELY(status != COMM_ERR_NO_MEMORY)) {
        conn->delivered++;
        conn->delivery_owed = true;
    }
    return status;
}

void conn_deliver_early(conn_t *conn)
{
    LIST_EACH (node, &conn->early) {
        rtx_t *rtx = CONTAINER_OF(node, rtx_t, kept);

        if (rtx->frame.sequence != conn->delivered)
            return;

        const comm_status_t status = deliver(conn, &rtx->frame, rtx->body);
        if (status == COMM_ERR_NO_MEMORY)
            return;
        if (status != COMM_OK)
            lane_drop(&conn->lanes[rtx->lane], LOSS_GARBLED);
        /* Its packet was acknowledged before, and the sender may be waiting for the room. */
        if (conn->quickest)
            conn->quickest->ack = ACK_NOW;
        conn->early_size -= rtx_size(rtx);
        list_remove(node);
        rtx_release(conn->net, rtx);
    }
}

static comm_status_t hold(lane_t *lane, const frame_t *frame, const void *body)
{
    conn_t *conn = lane->conn;
    list_t *before = conn->early.prev;

    for (; before != &conn->early; before = before->prev) {
        const uint32_t sequence = CONTAINER_OF(before, rtx_t, kept)->frame.sequence;

        if (sequence == frame->sequence)
            return COMM_OK;
        if (sequence_before(sequence, frame->sequence))
            break;
    }
    if (conn->early_size > EARLY_MAX && frame->sequence != conn->delivered)
        return COMM_ERR_INVALID;

    rtx_t *rtx = rtx_new(conn->net, frame->length);
    if (!rtx)
        return COMM_ERR_NO_MEMORY;
    rtx->frame = *frame;
    rtx->lane = (uint16_t)(lane - conn->lanes);
    copy_bytes(rtx->body, body, frame->length);
    conn->early_size += rtx_size(rtx);
    list_append(before->next, &rtx->kept);
    return COMM_OK;
}

static comm_status_t on_frame(lane_t *lane, const frame_t *frame, const void *body)
{
    conn_t *conn = lane->conn;

    if (frame->type == FRAME_DATA)
        return on_fragment(conn, frame, body);
    if (UNLIKELY(frame->length > CONN_BODY_MAX))
        return COMM_ERR_INVALID;
    if (UNLIKELY(sequence_before(frame->sequence, conn->delivered)))
        return COMM_OK;

    const bool waiting = !list_empty(&conn->early);
    if (UNLIKELY(waiting))
        conn_touch(conn);
    if (LIKELY(frame->sequence == conn->delivered) &&
        !(waiting && CONTAINER_OF(conn->early.next, rtx_t, kept)->frame.sequence == frame->sequence)) {
        const comm_status_t status = deliver(conn, frame, body);

        if (UNLIKELY(waiting) && status == COMM_OK)
            conn_deliver_early(conn);
        if (LIKELY(status != COMM_ERR_NO_MEMORY))
            return status;
    }
    return hold(lane, frame, body);
}

static comm_status_t on_packet(lane_t *lane, const header_t *header, size_t header_length, const void *data,
                               size_t length)
{
    conn_t *conn = lane->conn;
    const packet_t *packet = &header->packet;
    const bool framed = packet->kind == PACKET_FRAME;
    const bool numbered = framed || packet->kind == PACKET_PING;

    if (framed ? header_length != sizeof *header || header->frame.length != length
               : header_length != sizeof *packet || (length && !numbered) || packet->kind < PACKET_ACK ||
                     packet->kind > PACKET_BYE)
        return COMM_ERR_INVALID;
    if (packet->sequence != lane->received + numbered || !lane_on_ack(lane, packet) ||
        !conn_on_delivered(conn, packet->delivered))
        return COMM_ERR_INVALID;
    lane->heard = conn->heard = true;
    channel_stir(&conn->base);
    if (UNLIKELY(packet->kind == PACKET_BYE)) {
        conn->parted = true;
        conn_trouble(conn);
    }
    lane->peer_guards |= (packet->flags & PACKET_GUARDED) != 0;
    if (UNLIKELY(lane->rdma && !lane->guard) && !length)
        lane_try_guard(lane);
    if (!numbered)
        return COMM_OK;

    /* Only afterwards is it acknowledged: a packet that finds no memory must not be. */
    const nanos_t now = conn->net->now;
    const comm_status_t status = framed ? on_frame(lane, &header->frame, data) : COMM_OK;

    if (UNLIKELY(status != COMM_OK))
        return status;
    lane->received++;
    lane->received_at = now;
    lane->ack = MAX(lane->ack, ACK_LAZY);
    if (packet->flags & PACKET_URGENT) {
        lane->ack = ACK_NOW;
        conn_touch(conn);
    }
    return COMM_OK;
}

void multilane_on_packet(void *arg, device_t *device, const void *header, size_t header_length, const void *data,
                         size_t length)
{
    multilane_t *net = arg;
    header_t copy;

    if (UNLIKELY(header_length < sizeof copy.packet))
        return;
    if (LIKELY(header_length == sizeof copy))
        memcpy(&copy, header, sizeof copy);
    else
        memcpy(&copy.packet, header, sizeof copy.packet);
    multilane_read_clock(net);
    if (UNLIKELY(copy.packet.kind == PACKET_HELLO && copy.packet.version == WIRE_VERSION)) {
        on_hello(net, device, &copy.packet, data, length);
        return;
    }
    lane_t *lane = map_get(&net->tokens, copy.packet.token);
    if (UNLIKELY(!lane || !lane_is_up(lane)))
        return;

    const comm_status_t status =
        copy.packet.version == WIRE_VERSION ? on_packet(lane, &copy, header_length, data, length) : COMM_ERR_INVALID;
    if (UNLIKELY(status != COMM_OK))
        lane_drop(lane, status == COMM_ERR_NO_MEMORY ? LOSS_MEMORY : LOSS_GARBLED);
}

void conn_send_acks(conn_t *conn, bool all)
{
    EACH_LANE (lane, conn)
        if (lane_is_up(lane) && lane->ack >= (all ? ACK_LAZY : ACK_NOW))
            lane_signal(lane, PACKET_ACK, NULL);
    if (all && conn->delivery_owed && conn->quickest)
        lane_signal(conn->quickest, PACKET_ACK, NULL);
}
