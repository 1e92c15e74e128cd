/*
 * Striping. A fragment is cut only when a lane has room for it, and only from that lane's share
 * of all that is still to arrive. So the lanes finish together, and a wrong weight costs no more than a window.
 */
#include "proto/multilane/state.h"

#define FRAGMENT_TIME (250 * MICROSECOND)      /* how long a fragment should take */
#define MIXED_FRAGMENT_TIME (40 * MICROSECOND) /* on a lane that small messages share */
#define UNTRUSTED_MAX (32 * KIB)               /* so that a lane that proves very slow is still heard from */
#define RDMA_FRAGMENT_MIN (64 * KIB)           /* less is not worth a work request of its own */
#define RDMA_FRAGMENT (256 * KIB)              /* need not be cut further, however slow the lane seems */
#define TURN (4 * MIB)                         /* of one transfer, while others wait */

static bool carries_small(const lane_t *lane)
{
    return lane == lane->conn->quickest && lane->conn->net->now < lane->conn->mixed_until;
}

static weight_input_t weigh(const lane_t *lane)
{
    const nanos_t time = carries_small(lane) ? MIXED_FRAGMENT_TIME : FRAGMENT_TIME;
    const size_t largest = (size_t)(lane->meter.rate * (double)time) & ~(LAYOUT_GRAIN - 1);
    const size_t smallest = lane->rdma ? RDMA_FRAGMENT_MIN : METER_FRAGMENT_MIN;
    const size_t whole = lane->rdma && !carries_small(lane) ? RDMA_FRAGMENT : smallest;

    return (weight_input_t){.rate = lane->conn->pinned ? lane_device(lane)->pinned_weight : lane->meter.rate,
                            .smallest = smallest,
                            .largest = MIN(MAX(largest, whole), FRAGMENT_MAX)};
}

static void weigh_lanes(lane_t *const *lanes, size_t count, weights_t *weights)
{
    weight_input_t inputs[LIMIT_LANES];

    for (size_t i = 0; i < count; i++)
        inputs[i] = weigh(lanes[i]);
    weights_set(weights, inputs, count);
}

void conn_weigh(const conn_t *conn, weights_t *weights)
{
    weigh_lanes(conn->stripe, conn->stripe_count, weights);
}

/* The lanes that may take fragments now, and how much each may be given. */
typedef struct {
    lane_t *lanes[LIMIT_LANES];
    weights_t weights;
    size_t allowances[LIMIT_LANES];
} plan_t;

/* What counts against a lane's share. Its latency is worth the bytes that it could have carried meanwhile, and some
 * more, so that there is time to send them again. */
static size_t commitment(const lane_t *lane, nanos_t least_latency)
{
    if (lane->conn->pinned)
        return lane->striped;
    return lane->in_flight + (size_t)(lane->meter.rate * (double)(lane->meter.latency - least_latency) * 1.5);
}

static bool make_plan(const conn_t *conn, plan_t *plan)
{
    nanos_t least_latency = NEVER;
    size_t total = conn->backlog;
    size_t count = 0;

    for (size_t i = 0; i < conn->stripe_count; i++) {
        if (conn->stripe[i]->state == LANE_UP) {
            plan->lanes[count++] = conn->stripe[i];
            least_latency = MIN(least_latency, conn->stripe[i]->meter.latency);
        }
    }
    if (!count)
        return false;
    LIST_EACH (node, &conn->fragment_queue)
        total += CONTAINER_OF(node, rtx_t, queued)->frame.length;
    for (size_t i = 0; i < count; i++)
        total += commitment(plan->lanes[i], least_latency);
    weigh_lanes(plan->lanes, count, &plan->weights);
    weights_split(&plan->weights, total, plan->allowances);
    for (size_t i = 0; i < count; i++)
        plan->allowances[i] -= MIN(plan->allowances[i], commitment(plan->lanes[i], least_latency));
    return true;
}

/* The lane with an allowance and room whose queue is shortest; the number of lanes if there is none. */
static size_t pick_lane(const plan_t *plan)
{
    size_t best = plan->weights.count;
    nanos_t best_time = NEVER;

    for (size_t i = 0; i < plan->weights.count; i++) {
        const lane_t *lane = plan->lanes[i];
        const weight_t *share = &plan->weights.lanes[i];
        const nanos_t time = meter_duration(&lane->meter, lane->in_flight + share->smallest);
        const size_t least = i == plan->weights.heaviest ? 1 : share->smallest;

        if ((plan->allowances[i] >= least || (plan->allowances[i] && !lane->in_flight)) && time < best_time &&
            lane->in_flight < MAX(meter_window(&lane->meter, carries_small(lane)), 2 * share->smallest)) {
            best = i;
            best_time = time;
        }
    }
    return best;
}

/* A lane that may prove slow gets a copy, so that another lane can finish the transfer and free the user's buffer. */
static bool needs_copy(const lane_t *lane, const transfer_t *transfer)
{
    const conn_t *conn = lane->conn;

    return transfer->data->ops || (conn->stripe_count > 1 && !conn->pinned && !meter_trusted(&lane->meter));
}

static size_t fragment_max(const lane_t *lane, const transfer_t *transfer)
{
    const size_t rdma_max = transfer_rdma_max(transfer, lane);

    if (rdma_max)
        return rdma_max;
    if (needs_copy(lane, transfer))
        return MIN(lane->conn->packet_max, transfer->data->ops ? CONN_BODY_MAX : UNTRUSTED_MAX);
    return lane->conn->packet_max;
}

static bool span_is_full(const conn_t *conn)
{
    return !list_empty(&conn->numbered) &&
           conn->next_fragment - CONTAINER_OF(conn->numbered.next, rtx_t, kept)->frame.sequence >= FRAGMENT_SPAN;
}

/* False if it has to wait for earlier ones. */
static bool number_fragment(conn_t *conn, rtx_t *rtx)
{
    if (rtx->numbered)
        return true;
    if (span_is_full(conn))
        return false;
    rtx->numbered = true;
    rtx->frame.sequence = conn->next_fragment++;
    list_remove(&rtx->kept);
    list_append(&conn->numbered, &rtx->kept);
    return true;
}

/* Queues it. NULL when out of memory. */
static rtx_t *add_fragment(conn_t *conn, transfer_t *transfer, size_t offset, size_t length)
{
    rtx_t *rtx = rtx_new(conn->net, 0);

    if (!rtx)
        return NULL;
    rtx->transfer = transfer;
    rtx->numbered = false;
    rtx->frame = (frame_t){.type = FRAME_DATA, .length = (uint32_t)length, .id = transfer->remote, .value = offset};
    list_append(&conn->unnumbered, &rtx->kept);
    list_append(&conn->fragment_queue, &rtx->queued);
    transfer->unacked++;
    return rtx;
}

static rtx_t *cut(conn_t *conn, const lane_t *lane, const weight_t *share, size_t allowance)
{
    transfer_t *transfer = CONTAINER_OF(conn->uncut.next, transfer_t, turn);
    const size_t left = transfer->end - transfer->next;
    const size_t most = fragment_max(lane, transfer);

    if (span_is_full(conn) || transfer_awaits_stages(transfer))
        return NULL;
    size_t length = MIN(MIN(round_up(MAX(allowance, share->smallest), LAYOUT_GRAIN), share->largest), most);
    if (left < length + share->smallest && left <= most)
        length = left;

    rtx_t *rtx = add_fragment(conn, transfer, transfer->next, length);
    if (!rtx)
        return NULL;
    transfer->next += length;
    conn->backlog -= length;
    if (length == left || transfer->next % TURN < length)
        list_remove(&transfer->turn);
    if (length < left && list_empty(&transfer->turn))
        list_append(&conn->uncut, &transfer->turn);
    return rtx;
}

/* False if it has to wait, for memory or for earlier fragments. */
static bool post_frame(lane_t *lane, rtx_t *rtx)
{
    conn_t *conn = lane->conn;
    transfer_t *transfer = rtx->transfer;
    const size_t length = MIN(rtx->frame.length, conn->packet_max);

    /* One that was cut to be written leaves its rest to a new fragment. */
    if (!number_fragment(conn, rtx) ||
        (length < rtx->frame.length &&
         !add_fragment(conn, transfer, rtx->frame.value + length, rtx->frame.length - length)))
        return false;
    rtx->frame.length = (uint32_t)length;

    sent_t *sent = sent_new(lane, rtx);
    if (!sent)
        return false;
    if (needs_copy(lane, transfer) && length <= CONN_BODY_MAX) {
        sent->copy = rtx_new(sent->net, length);
        if (!sent->copy) {
            sent_free(sent);
            return false;
        }
        layout_read(transfer->data, rtx->frame.value, sent->copy->body, length);
    } else {
        sent->holder = transfer;
        transfer->holds++;
    }
    list_remove(&rtx->queued);
    sent_post_packet(sent, sent->copy ? sent->copy->body : (char *)transfer->data->base + rtx->frame.value);
    return true;
}

void conn_send_fragments(conn_t *conn)
{
    plan_t plan;
    size_t bytes = 0;

    while ((!list_empty(&conn->fragment_queue) || !list_empty(&conn->uncut)) && make_plan(conn, &plan)) {
        const size_t i = pick_lane(&plan);

        if (i == plan.weights.count)
            break;
        /* A fragment of the largest size for each lane, then the devices are polled again. */
        if (bytes >= plan.weights.lanes[plan.weights.count - 1].largest_sum) {
            conn_touch(conn);
            break;
        }
        rtx_t *rtx = list_empty(&conn->fragment_queue)
                         ? cut(conn, plan.lanes[i], &plan.weights.lanes[i], plan.allowances[i])
                         : CONTAINER_OF(conn->fragment_queue.next, rtx_t, queued);
        if (!rtx)
            break;

        lane_t *lane = plan.lanes[i];
        const bool by_rdma = transfer_rdma_max(rtx->transfer, lane) != 0;
        const size_t length = by_rdma ? rtx->frame.length : MIN(rtx->frame.length, conn->packet_max);

        bytes += length;
        lane->striped += length;
        if (!(by_rdma ? lane_post_rdma(lane, rtx) : post_frame(lane, rtx)))
            break;
        multilane_read_clock(conn->net);
    }
    if (bytes)
        conn_check_late(conn);
}
