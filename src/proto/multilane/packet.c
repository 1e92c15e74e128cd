/* Handing packets, reads and writes to a lane, and what follows when they arrive or do not. */
#include "proto/multilane/state.h"

#define PACKET_COST ((size_t)128)            /* what a packet takes on the wire besides its body, roughly */
#define UNASKED_MAX (16 * KIB)               /* small packets are acknowledged in batches of this */
#define RDMA_UNASKED_MAX (CONN_KEPT_MAX / 4) /* there an acknowledgement costs as much as any packet */

enum {
    FAILURES_MAX = 32 /* RDMA errors in a row; by then the key is at fault, and not the lanes */
};

static const size_t capacities[RTX_CLASSES] = {48, 432, 2 * KIB, 8 * KIB + 256, 16 * KIB + 256, CONN_BODY_MAX};

void rtx_pools_init(multilane_t *net)
{
    for (size_t i = 0; i < RTX_CLASSES; i++)
        pool_init(&net->rtx[i], sizeof(rtx_t) + capacities[i], SIZE_MAX);
}

rtx_t *rtx_new(multilane_t *net, size_t length)
{
    uint8_t size_class = 0;

    while (size_class < RTX_CLASSES - 1 && capacities[size_class] < length)
        size_class++;

    rtx_t *rtx = pool_get(&net->rtx[size_class]);
    if (!rtx)
        return NULL;
    list_init(&rtx->kept);
    list_init(&rtx->queued);
    rtx->transfer = NULL;
    rtx->references = 1;
    rtx->size_class = size_class;
    rtx->numbered = true;
    return rtx;
}

size_t rtx_size(const rtx_t *rtx)
{
    return sizeof *rtx + capacities[rtx->size_class];
}

void rtx_release(multilane_t *net, rtx_t *rtx)
{
    if (--rtx->references == 0)
        pool_put(&net->rtx[rtx->size_class], rtx);
}

void rtx_retire(conn_t *conn, rtx_t *rtx)
{
    transfer_t *transfer = rtx->transfer;

    list_remove(&rtx->kept);
    list_remove(&rtx->queued);
    rtx->transfer = NULL;
    if (!transfer)
        conn->kept -= rtx_size(rtx);
    rtx_release(conn->net, rtx);
    if (transfer && --transfer->unacked == 0)
        transfer_check(transfer);
}

sent_t *sent_new(lane_t *lane, rtx_t *rtx)
{
    multilane_t *net = lane->conn->net;
    sent_t *sent = pool_get(&net->records);

    if (!sent)
        return NULL;
    memset(sent, 0, offsetof(sent_t, header));
    list_init(&sent->sibling);
    sent->net = net;
    sent->lane = lane;
    sent->rtx = rtx;
    if (rtx)
        rtx->references++;
    return sent;
}

/* The device is done with the bytes. */
static void sent_release_data(sent_t *sent)
{
    transfer_t *holder = sent->holder;

    sent->pending = false;
    sent->holder = NULL;
    if (sent->copy)
        rtx_release(sent->net, sent->copy);
    sent->copy = NULL;
    if (sent->stage)
        stage_release(sent->net, sent->stage);
    sent->stage = NULL;
    if (holder && --holder->holds == 0)
        transfer_check(holder);
}

void sent_free(sent_t *sent)
{
    sent_release_data(sent);
    if (sent->rtx)
        rtx_release(sent->net, sent->rtx);
    pool_put(&sent->net->records, sent);
}

/* The lane is done with it. */
static void sent_detach(sent_t *sent)
{
    sent->lane->in_flight -= sent->length;
    sent->lane = NULL;
    list_remove(&sent->sibling);
    if (!sent->pending)
        sent_free(sent);
}

/* Books it in one of its lane's lists, and works out when its answer is overdue. */
static void sent_track(sent_t *sent, list_t *list, bool urgent)
{
    lane_t *lane = sent->lane;
    const size_t body = sent->rtx ? sent->rtx->frame.length : 0;

    sent->length = body + PACKET_COST;
    sent->alone = lane->in_flight == 0;
    sent->time = sent->net->now;
    lane->in_flight += sent->length;
    if (sent->rtx && sent->rtx->transfer && sent->rtx->transfer->way == TRANSFER_READ)
        lane_count_read(lane, body);
    else if (sent->rtx && (sent->rtx->transfer || frame_is_counted(&sent->rtx->frame)))
        lane_count_sent(lane, body);
    lane->loaded |= body >= METER_FRAGMENT_MIN;
    list_append(list, &sent->sibling);
    channel_stir(&lane->conn->base);

    sent->due = sent->time + meter_patience(&lane->meter, lane->in_flight) + (urgent && body ? 0 : 2 * CONN_TICK);
}

static void on_sent(device_op_t *op, comm_status_t status)
{
    sent_t *sent = CONTAINER_OF(op, sent_t, op);
    lane_t *lane = sent->lane;

    if (!lane) {
        sent_free(sent);
        return;
    }
    sent_release_data(sent);
    if (status != COMM_OK) {
        multilane_read_clock(sent->net);
        lane_drop(lane, LOSS_BROKEN);
    }
}

/* Every packet acknowledges what has come. */
static void fill_packet(lane_t *lane, packet_t *packet, packet_kind_t kind, bool urgent)
{
    *packet = (packet_t){.version = WIRE_VERSION,
                         .kind = (uint8_t)kind,
                         .flags = (urgent ? PACKET_URGENT : 0) | (lane->guard ? PACKET_GUARDED : 0),
                         .sequence = lane->sent,
                         .token = lane->remote_token,
                         .ack = lane->received,
                         .delivered = lane->conn->delivered,
                         .stamp = lane->received_at,
                         .held = lane->conn->net->now - lane->received_at};
    if (kind != PACKET_HELLO) {
        lane->ack = ACK_NONE;
        lane->conn->delivery_owed = false;
    }
    if (urgent)
        lane->unasked = 0;
}

static void transmit(lane_t *lane, sent_t *sent, size_t header_length, const void *data, size_t length)
{
    sent->op.done = on_sent;
    sent->pending = true;

    const comm_status_t status =
        lane->endpoint->device->ops->send(lane->endpoint, &sent->header, header_length, data, length, &sent->op);

    if (status != COMM_PENDING)
        on_sent(&sent->op, COMM_OK);
    /* A lane that is connecting waits for the device's event, which tells whether it was refused. */
    if (UNLIKELY(status < 0) && lane_is_up(lane))
        lane_drop(lane, LOSS_BROKEN);
    /* The answer should not have to wait for an idle device's turn. */
    lane->conn->net->ports[lane->local].idle = 0;
}

void sent_post_packet(sent_t *sent, const void *body)
{
    const frame_t *frame = &sent->rtx->frame;
    lane_t *lane = sent->lane;

    lane->unasked += frame->length + PACKET_COST;
    const bool urgent = sent->rtx->transfer || lane->unasked >= (lane->rdma ? RDMA_UNASKED_MAX : UNASKED_MAX);

    lane->sent++;
    fill_packet(lane, &sent->header.packet, PACKET_FRAME, urgent);
    sent->header.frame = *frame;
    sent_track(sent, &lane->packets, urgent);
    transmit(lane, sent, sizeof sent->header, body, frame->length);
}

bool lane_signal(lane_t *lane, packet_kind_t kind, const hello_t *hello)
{
    static char padding[10 * KIB]; /* longer than a jumbo frame */
    sent_t *sent = sent_new(lane, NULL);

    if (!sent)
        return false;
    lane->sent += kind == PACKET_PING;
    fill_packet(lane, &sent->header.packet, kind, kind == PACKET_PING || !lane_is_up(lane));
    if (kind == PACKET_PING)
        sent_track(sent, &lane->packets, true);
    else
        sent->lane = NULL;
    if (hello)
        sent->greeting.hello = *hello;
    if (kind == PACKET_PING && lane->state == LANE_TESTING)
        transmit(lane, sent, sizeof(packet_t), padding, MIN(sizeof padding, lane->conn->packet_max));
    else
        transmit(lane, sent, sizeof(packet_t), &sent->greeting.hello, hello ? sizeof *hello : 0);
    return true;
}

/* Counts it into `sample`, and frees it unless the device still has it. */
static void sent_acknowledge(sent_t *sent, meter_sample_t *sample)
{
    conn_t *conn = sent->lane->conn;
    rtx_t *rtx = sent->rtx;

    sample->sent = sent->time;
    sample->alone = sent->alone;
    sample->lane_to_blame = conn->answered > sent->due;
    if (sent->length >= METER_FRAGMENT_MIN && !sample->bytes)
        sample->started = sent->time;
    if (sent->length >= METER_FRAGMENT_MIN || sample->bytes)
        sample->bytes += sent->length;
    sample->packets += sent->length >= METER_FRAGMENT_MIN;
    sample->drained = sent->lane->in_flight == sent->length;
    conn->answered = MAX(conn->answered, sent->time);
    /* Reads and writes have to get somewhere too, if there are any. */
    sent->lane->advanced |= sent->op.done != on_sent || list_empty(&sent->lane->rdma_ops);
    if (rtx && rtx->transfer) {
        rtx->transfer->failures = 0;
        rtx_retire(conn, rtx);
    }
    sent_detach(sent);
}

bool lane_on_ack(lane_t *lane, const packet_t *packet)
{
    conn_t *conn = lane->conn;
    meter_sample_t sample = {.now = conn->net->now, .stamp = packet->stamp | 1, .held = packet->held};
    bool any = false;

    if (sequence_before(lane->sent, packet->ack))
        return false;
    LIST_EACH (node, &lane->packets) {
        sent_t *sent = CONTAINER_OF(node, sent_t, sibling);

        if (sequence_before(packet->ack, sent->header.packet.sequence))
            break;
        sent_acknowledge(sent, &sample);
        any = true;
    }
    if (any) {
        meter_record(&lane->meter, &sample);
        lane->unasked = MIN(lane->unasked, lane->in_flight);
        if (UNLIKELY(lane->state == LANE_TESTING))
            lane_enter(lane, LANE_UP);
        if (lane->state == LANE_LATE || !list_empty(&conn->transfers))
            conn_touch(conn);
    }
    return true;
}

static void on_rdma_done(device_op_t *op, comm_status_t status)
{
    sent_t *sent = CONTAINER_OF(op, sent_t, op);
    lane_t *lane = sent->lane;
    rtx_t *rtx = sent->rtx;
    meter_sample_t sample = {.now = multilane_read_clock(sent->net)};

    if (lane && status == COMM_OK) {
        if (sent->stage && rtx->transfer) {
            transfer_land(rtx->transfer, sent->stage);
            sent->stage = NULL;
        }
        sent->pending = false;
        sent_acknowledge(sent, &sample);
        meter_record(&lane->meter, &sample);
        lane->heard = lane->conn->heard = true;
        conn_touch(lane->conn);
        return;
    }
    if (lane)
        lane_drop(lane, LOSS_BROKEN);
    if (lane && rtx->transfer && ++rtx->transfer->failures == FAILURES_MAX)
        transfer_end(rtx->transfer, COMM_ERR_IO);
    /* Only now: of two attempts at once, one could still be writing after the other has finished the transfer. */
    if (rtx->transfer)
        rtx_reinject(conn_of(rtx->transfer->channel), rtx);
    sent_free(sent);
}

bool sent_post_rdma(sent_t *sent, const rdma_work_t *work)
{
    lane_t *lane = sent->lane;
    const device_ops_t *ops = lane_device(lane)->ops;
    const size_t length = sent->rtx->frame.length;
    transfer_t *transfer = sent->rtx->transfer;

    list_remove(&sent->rtx->queued);
    sent->holder = transfer;
    transfer->holds++;
    sent->op.done = on_rdma_done;
    sent->pending = true;
    sent_track(sent, &lane->rdma_ops, true);

    const comm_status_t status =
        transfer->way == TRANSFER_WRITE
            ? ops->put(lane->endpoint, work->local, length, work->handle, work->remote, work->key, &sent->op)
            : ops->get(lane->endpoint, work->local, length, work->handle, work->remote, work->key, &sent->op);
    if (status < COMM_OK)
        transfer->failures = 0; /* this one is the caller's to deal with */
    if (status != COMM_PENDING)
        on_rdma_done(&sent->op, status);
    return status >= COMM_OK;
}

void lane_abandon(lane_t *lane)
{
    lane_reinject(lane);
    LIST_EACH (node, &lane->packets)
        sent_detach(CONTAINER_OF(node, sent_t, sibling));
    LIST_EACH (node, &lane->rdma_ops)
        sent_detach(CONTAINER_OF(node, sent_t, sibling));
    lane_forget_keys(lane);
    lane_retire_guard(lane);
}
