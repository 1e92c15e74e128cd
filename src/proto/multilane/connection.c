/* A connection's life: pairing devices into lanes, choosing those that carry traffic, and closing. */
#include <stdio.h>
#include <stdlib.h>

#include "base/text.h"
#include "proto/multilane/state.h"

/* For so long a lane that has not answered yet keeps its devices from the lesser lanes that have. */
#define GRACE (4 * CONN_TICK)

static bool parse_address(const char *address, size_t length, remote_device_t *remotes, size_t *count)
{
    for (*count = 0; length; ++*count) {
        remote_device_t *remote = &remotes[*count];

        if (*count == LIMIT_LANES || length < sizeof remote->header)
            return false;
        memcpy(&remote->header, address, sizeof remote->header);
        remote->header.name[sizeof remote->header.name - 1] = '\0';
        remote->address = address + sizeof remote->header;
        length -= sizeof remote->header;
        if (remote->header.length > length || remote->header.packet_max < FRAME_BODY_MIN)
            return false;
        address = remote->address + remote->header.length;
        length -= remote->header.length;
    }
    return true;
}

static void append_name(char *text, size_t capacity, const char *name)
{
    text_append(text, capacity, "%s%s", *text ? ", " : "", name);
}

static void explain_no_lane(const conn_t *conn, const char *lead)
{
    char ours[160] = "";
    char theirs[160] = "";

    for (size_t i = 0; i < conn->net->count; i++)
        append_name(ours, sizeof ours, conn->net->ports[i].device->name);
    for (size_t i = 0; i < conn->remote_count; i++)
        append_name(theirs, sizeof theirs, conn->remotes[i].header.name);
    error_format("%sno lane in common: rank %d offers %s and rank %d offers %s; set COMM_LANES to devices that reach "
                 "each other",
                 lead, conn_env(conn)->self.rank, *ours ? ours : "no network device", conn->base.proc.rank,
                 *theirs ? theirs : "no network device");
}

void conn_explain(const channel_t *channel)
{
    explain_no_lane(conn_of(channel), "does not answer, or there is ");
}

typedef struct {
    uint16_t local, remote;
    reach_t reach;
} pair_t;

static size_t find_pairs(const multilane_t *net, const remote_device_t *remotes, size_t remote_count, pair_t *pairs)
{
    size_t count = 0;

    for (size_t i = 0; i < net->count; i++) {
        device_t *device = net->ports[i].device;

        for (size_t j = 0; j < remote_count; j++) {
            const reach_t reach = device->ops->reach(device, remotes[j].address, remotes[j].header.length);
            size_t at = count;

            if (reach == REACH_NONE)
                continue;
            for (count++; at > 0 && pairs[at - 1].reach < reach; at--)
                pairs[at] = pairs[at - 1];
            pairs[at] = (pair_t){.local = (uint16_t)i, .remote = (uint16_t)j, .reach = reach};
        }
    }
    return count;
}

static void init_lanes(conn_t *conn, const pair_t *pairs)
{
    conn->packet_max = SIZE_MAX;
    conn->pinned = true;
    EACH_LANE (lane, conn) {
        const pair_t *pair = &pairs[lane - conn->lanes];
        const device_header_t *remote = &conn->remotes[pair->remote].header;
        const device_t *device = conn->net->ports[pair->local].device;

        *lane = (lane_t){.conn = conn,
                         .local = pair->local,
                         .remote = pair->remote,
                         .reach = pair->reach,
                         .rdma = device->rdma && remote->rdma};
        list_init(&lane->packets);
        list_init(&lane->rdma_ops);
        /* Any packet may have to be sent again on any other lane. */
        conn->packet_max = MIN(conn->packet_max, MIN(device->packet_max, remote->packet_max));
        conn->pinned &= device->pinned_weight != 0;
    }
    conn->packet_max &= ~(LAYOUT_GRAIN - 1);
    conn->base.body_max = MIN(conn->packet_max, CONN_BODY_MAX);
}

static comm_status_t conn_connect(channel_t *channel, const address_t *address, const void *devices, size_t length)
{
    conn_t *conn = conn_of(channel);
    pair_t pairs[LIMIT_LANES * LIMIT_LANES];

    if (!parse_address(devices, length, conn->remotes, &conn->remote_count))
        return error_set(COMM_ERR_INVALID, "the address of rank %d is malformed", channel->proc.rank);
    const size_t count = find_pairs(conn->net, conn->remotes, conn->remote_count, pairs);
    if (!count) {
        explain_no_lane(conn, "");
        return COMM_ERR_UNREACHABLE;
    }
    conn->lanes = malloc(count * sizeof(lane_t) + length);
    if (!conn->lanes)
        return error_set(COMM_ERR_NO_MEMORY, "no memory for the lanes to rank %d", channel->proc.rank);
    parse_address(memcpy(&conn->lanes[count], devices, length), length, conn->remotes, &conn->remote_count);
    conn->lane_count = count;
    conn->secret = address->secret;
    init_lanes(conn, pairs);
    multilane_read_clock(conn->net);
    lanes_mend(conn);
    return COMM_OK;
}

static void conn_close(channel_t *channel)
{
    conn_t *conn = conn_of(channel);
    multilane_t *net = conn->net;

    multilane_read_clock(net);
    EACH_LANE (lane, conn) {
        if (lane_is_up(lane))
            lane_signal(lane, PACKET_BYE, NULL);
        lane_abandon(lane);
        map_remove(&net->tokens, lane->token);
        lane_close_endpoint(lane);
        net->ports[lane->local].skips = 0; /* its operations end in the next poll */
    }
    while (!list_empty(&conn->transfers))
        transfer_end(CONTAINER_OF(conn->transfers.next, transfer_t, sibling), COMM_ERR_PEER_FAILED);
    LIST_EACH (node, &conn->frames)
        rtx_retire(conn, CONTAINER_OF(node, rtx_t, kept));
    LIST_EACH (node, &conn->early)
        rtx_release(net, CONTAINER_OF(node, rtx_t, kept));
    if (conn->reserved)
        rtx_release(net, conn->reserved);
    conn_orphan_exposures(conn);
    alarm_clear(&conn->overdue);
    list_remove(&conn->dirty);
    map_remove(&net->conns, proc_key(channel->proc));
    free(conn->lanes);
    free(conn);
}

/* First lanes whose devices are both unused, then direct ones that bring in one more device. A lane that is down
 * keeps its devices, and spares step in only when none is left. The two sides need not choose alike. */
void conn_choose_lanes(conn_t *conn)
{
    unsigned locals = 0;
    unsigned remotes = 0;
    size_t chosen = 0;

    EACH_LANE (lane, conn) {
        lane->chosen = false;
        lane->striped = 0;
    }
    for (int pass = 0; pass < 2; pass++) {
        EACH_LANE (lane, conn) {
            const unsigned used = (locals >> lane->local & 1) + (remotes >> lane->remote & 1);

            if (used > (pass && lane->reach == REACH_DIRECT) || chosen == LIMIT_LANES ||
                !(lane_is_proven(lane) || (conn->age < GRACE && lane->dial == DIAL_UNANSWERED)))
                continue;
            lane->chosen = true;
            locals |= 1U << lane->local;
            remotes |= 1U << lane->remote;
            chosen++;
        }
    }
    conn->stripe_count = 0;
    EACH_LANE (lane, conn)
        if (lane->chosen && lane_is_up(lane))
            conn->stripe[conn->stripe_count++] = lane;
    EACH_LANE (lane, conn) {
        if (!conn->stripe_count && lane_is_up(lane)) {
            lane->chosen = true;
            conn->stripe[conn->stripe_count++] = lane;
        }
    }
    conn->quickest = conn->stripe_count ? conn->stripe[0] : NULL;
    conn_check_reads(conn);
    conn_touch(conn);
}

void conn_serve(conn_t *conn)
{
    if (UNLIKELY(conn->troubled))
        lanes_mend(conn);
    if (UNLIKELY(!list_empty(&conn->early)))
        conn_deliver_early(conn);
    conn_check_late(conn);
    conn_send_frames(conn);
    conn_send_fragments(conn);
    conn_send_acks(conn, false);
    if (conn->starved && conn->kept < CONN_KEPT_MAX) {
        conn->starved = false;
        conn->base.iface->events->writable(&conn->base);
    }
}

static bool conn_heard(channel_t *channel)
{
    conn_t *conn = conn_of(channel);
    const bool heard = conn->heard;

    conn->heard = false;
    return heard;
}

/* Whether comm_lanes shows it. */
static bool is_listed(const lane_t *lane)
{
    return lane->chosen && lane_is_proven(lane);
}

/* What a spare carried while it stood in counts for the lane on the same device, or else for the first. */
static const lane_t *listed_as(const lane_t *lane)
{
    const lane_t *found = NULL;

    if (is_listed(lane))
        return lane;
    EACH_LANE (other, lane->conn)
        if (is_listed(other) && (!found || other->local == lane->local))
            found = other;
    return found;
}

static size_t conn_lanes(const channel_t *channel, size_t capacity, comm_lane_info_t *infos)
{
    const conn_t *conn = conn_of(channel);
    weights_t weights;
    size_t count = 0;
    size_t live = 0;

    conn_weigh(conn, &weights);
    EACH_LANE (lane, conn) {
        if (!is_listed(lane))
            continue;

        comm_lane_info_t info = {.up = lane_is_up(lane)};
        EACH_LANE (other, conn)
            if (other->bytes_sent && listed_as(other) == lane)
                info.bytes_sent += other->bytes_sent;
        if (info.up)
            info.weight = weights.lanes[live++].weight;
        (void)snprintf(info.name, sizeof info.name, "%s", lane_device(lane)->name);
        if (count < capacity)
            infos[count] = info;
        count++;
    }
    return count;
}

static const channel_ops_t ops = {.connect = conn_connect,
                                  .close = conn_close,
                                  .reserve = conn_reserve,
                                  .commit = conn_commit,
                                  .flushed = conn_flushed,
                                  .choose = conn_choose,
                                  .expose = conn_expose,
                                  .start = conn_start,
                                  .heard = conn_heard,
                                  .tick = conn_tick,
                                  .explain = conn_explain,
                                  .lanes = conn_lanes};

static void on_overdue(alarm_t *alarm)
{
    conn_t *conn = CONTAINER_OF(alarm, conn_t, overdue);

    conn_touch(conn);
    multilane_poll_all(conn->net);
}

channel_t *conn_open(iface_t *iface, proc_t proc)
{
    conn_t *conn = calloc(1, sizeof *conn);

    if (!conn || !map_put(&multilane_of(iface)->conns, proc_key(proc), conn)) {
        free(conn);
        return NULL;
    }
    list_t *const lists[] = {&conn->dirty, &conn->frames,    &conn->frame_queue,    &conn->early,    &conn->transfers,
                             &conn->uncut, &conn->fragments, &conn->fragment_queue, &conn->exposures};
    for (size_t i = 0; i < COUNT_OF(lists); i++)
        list_init(lists[i]);
    alarm_init(&conn->overdue, on_overdue);
    conn->base = (channel_t){.ops = &ops, .iface = iface, .proc = proc, .body_max = FRAME_BODY_MIN};
    conn->net = multilane_of(iface);
    conn->id = loop_random(iface->env->loop) | 1;
    return &conn->base;
}
