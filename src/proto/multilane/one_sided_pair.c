/* An origin's queue pairs: opening one beside each lane, and giving it up with its lane. */
#include <stdlib.h>

#include "proto/multilane/one_sided.h"

#define PAUSE_MIN (100 * MILLISECOND) /* before opening a pair again that did not work */
#define PAUSE_MAX (60 * SECOND)

enum {
    STALLS_MAX = 2
};

lane_t *pair_lane(const pair_t *pair)
{
    if (pair->origin->conn)
        EACH_LANE (lane, pair->origin->conn)
            if (lane->local == pair->local && lane->remote == pair->remote)
                return lane;
    return NULL;
}

/* NULL when out of memory. */
static pair_t *pair_between(rdma_origin_t *origin, uint16_t local, uint16_t remote)
{
    LIST_EACH (node, &origin->pairs) {
        pair_t *pair = CONTAINER_OF(node, pair_t, sibling);

        if (pair->local == local && pair->remote == remote)
            return pair;
    }
    pair_t *pair = malloc(sizeof *pair);
    if (pair) {
        *pair = (pair_t){.origin = origin, .local = local, .remote = remote};
        list_init(&pair->pieces);
        list_append(&origin->pairs, &pair->sibling);
    }
    return pair;
}

void pair_close(pair_t *pair)
{
    const qp_ops_t *ops = pair_device(pair)->qp_ops;
    rdma_origin_t *origin = pair->origin;

    if (pair->qp)
        ops->destroy(pair->qp);
    if (pair->other_end)
        ops->destroy(pair->other_end);
    if (pair->state != PAIR_CLOSED && origin->conn)
        one_sided_post(origin->conn, (frame_t){.kind = ONE_SIDED_CLOSE, .id = pair->number}, NULL);
    pair->qp = pair->other_end = NULL;
    pair->state = PAIR_CLOSED;
    pair->pause = pair->proven ? 0 : MIN(MAX(2 * pair->pause, PAUSE_MIN), PAUSE_MAX);
    pair->retry_at = multilane_read_clock(origin->net) + pair->pause;
    pair->proven = false;
    pair->stalls = 0;
}

static void pair_open(pair_t *pair)
{
    device_t *device = pair_device(pair);
    qp_address_t address;

    pair->qp = device->qp_ops->create(device, &address);
    if (!pair->qp) {
        pair_close(pair);
        return;
    }
    pair->state = PAIR_OPENING;
    pair->number = ++pair->origin->last_number;
    one_sided_post(pair->origin->conn,
                   (frame_t){.kind = ONE_SIDED_OPEN, .pad = pair->remote, .length = sizeof address, .id = pair->number},
                   &address);
}

void pairs_open(rdma_origin_t *origin)
{
    const conn_t *conn = origin->conn;

    for (size_t i = 0; i < conn->stripe_count; i++) {
        const lane_t *lane = conn->stripe[i];
        pair_t *pair = lane->rdma && lane_device(lane)->qp_ops ? pair_between(origin, lane->local, lane->remote) : NULL;

        if (pair && pair->state == PAIR_CLOSED && pair->retry_at <= multilane_read_clock(origin->net))
            pair_open(pair);
    }
}

bool pairs_await_lane(rdma_origin_t *origin, uint32_t devices)
{
    if (!origin->conn || !devices)
        return false;
    conn_widen(origin->conn);
    EACH_LANE (lane, origin->conn)
        if (lane->rdma && devices >> lane->remote & 1 && lane->wanted && !lane_is_proven(lane) && !lane->doubtful &&
            lane->dial == DIAL_UNANSWERED)
            return true;
    return false;
}

comm_status_t pair_on_opened(rdma_origin_t *origin, const frame_t *frame, const void *body)
{
    qp_address_t address;

    if (frame->length && frame->length != sizeof address)
        return COMM_ERR_INVALID;
    copy_bytes(&address, body, frame->length);
    LIST_EACH (node, &origin->pairs) {
        pair_t *pair = CONTAINER_OF(node, pair_t, sibling);

        pair->striped = 0;
        if (pair->state != PAIR_OPENING || pair->number != frame->id)
            continue;
        if (frame->length && pair_device(pair)->qp_ops->connect(pair->qp, &address))
            pair->state = PAIR_OPEN;
        else
            pair_close(pair);
    }
    return COMM_OK;
}

bool pair_open_loopback(rdma_origin_t *origin, size_t device)
{
    pair_t *pair = pair_between(origin, (uint16_t)device, (uint16_t)device);
    qp_address_t near, far;

    if (!pair || pair->state == PAIR_OPEN)
        return pair != NULL;

    const qp_ops_t *ops = pair_device(pair)->qp_ops;
    pair->qp = ops->create(pair_device(pair), &near);
    pair->other_end = ops->create(pair_device(pair), &far);
    if (pair->qp && pair->other_end && ops->connect(pair->qp, &far) && ops->connect(pair->other_end, &near))
        pair->state = PAIR_OPEN;
    else
        pair_close(pair);
    return pair->state == PAIR_OPEN;
}

/* A card takes many seconds to give up, and a pair that is merely slow must be kept. So the lane beside it is the
 * judge: a stall has that send a heartbeat, and the pair goes once the lane is down while the target answers on
 * another. */
void one_sided_tick(conn_t *conn)
{
    rdma_origin_t *origin = conn->one_sided.origin;

    if (!origin)
        return;
    LIST_EACH (node, &origin->pairs) {
        pair_t *pair = CONTAINER_OF(node, pair_t, sibling);
        lane_t *lane = pair_lane(pair);

        pair->stalls = pair->in_flight ? pair->stalls + 1 : 0;
        if (pair->state != PAIR_OPEN || !lane || (pair->in_flight && pair->stalls < STALLS_MAX))
            continue;
        if (!lane_is_usable(lane) && conn->stripe_count && conn_was_heard(conn))
            origin_drop_pair(pair);
        else if (lane_is_usable(lane) && pair->in_flight && list_empty(&lane->packets))
            lane_signal(lane, PACKET_PING, NULL);
    }
    pairs_open(origin);
    origin_settle(origin);
}
