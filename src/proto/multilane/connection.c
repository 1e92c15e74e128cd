/* A connection's life: pairing devices into lanes, listing them, and closing. */
#include <stdio.h>
#include <stdlib.h>

#include "base/text.h"
#include "proto/multilane/state.h"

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

static void explain_left_out(int rank, unsigned left_out, char *text, size_t capacity)
{
    if (left_out & LEFT_OUT_CROWDED)
        text_append(text, capacity, "; world rank %d has more IP addresses than the %d that it can offer", rank,
                    LIMIT_LANES);
    else if (left_out & LEFT_OUT_LINK_LOCAL)
        text_append(text, capacity,
                    "; world rank %d has an interface that needs an address, since UCX cannot dial link-local IPv6",
                    rank);
}

static void explain_no_lane(const conn_t *conn, char *text, size_t capacity)
{
    char ours[160] = "";
    char theirs[160] = "";
    unsigned our_left_out = 0, their_left_out = 0;

    for (size_t i = 0; i < conn->net->count; i++) {
        const device_t *device = conn->net->ports[i].device;

        our_left_out |= device->left_out;
        if (!device->alias)
            append_name(ours, sizeof ours, device->name);
    }
    for (size_t i = 0; i < conn->remote_count; i++) {
        their_left_out |= conn->remotes[i].header.left_out;
        if (!conn->remotes[i].header.alias)
            append_name(theirs, sizeof theirs, conn->remotes[i].header.name);
    }
    text_append(
        text, capacity,
        "no lane in common: world rank %d offers %s and world rank %d offers %s; set COMM_LANES to devices that reach "
        "each other",
        conn_env(conn)->self.rank, *ours ? ours : "no network device", conn->base.proc.rank,
        *theirs ? theirs : "no network device");
    explain_left_out(conn_env(conn)->self.rank, our_left_out, text, capacity);
    explain_left_out(conn->base.proc.rank, their_left_out, text, capacity);
}

void conn_explain(const channel_t *channel, char *text, size_t capacity)
{
    const conn_t *conn = conn_of(channel);
    char names[160] = "";
    bool stalled = false;

    if (!conn->met) {
        text_append(text, capacity, "does not answer, or there is ");
        explain_no_lane(conn, text, capacity);
        return;
    }
    EACH_LANE (lane, conn) {
        if (lane->chosen && lane_is_proven(lane)) {
            append_name(names, sizeof names, lane_device(lane)->name);
            stalled |= lane->stalled;
        }
    }
    text_append(text, capacity, " on %s%s", names,
                stalled ? "; if its host is up, check the link in both directions, and the MTU" : "");
}

typedef struct {
    uint16_t local, remote;
    reach_t reach;
    bool reserve;
} pair_t;

static bool is_better(const pair_t *pair, const pair_t *other)
{
    return pair->reserve != other->reserve ? other->reserve : pair->reach > other->reach;
}

static size_t find_pairs(const multilane_t *net, const remote_device_t *remotes, size_t remote_count, pair_t *pairs)
{
    size_t count = 0;

    for (size_t i = 0; i < net->count; i++) {
        device_t *device = net->ports[i].device;

        for (size_t j = 0; j < remote_count; j++) {
            const reach_t reach = device->ops->reach(device, remotes[j].address, remotes[j].header.length);
            const pair_t pair = {(uint16_t)i, (uint16_t)j, reach, device->reserve};
            size_t at = count;

            if (reach == REACH_NONE)
                continue;
            for (count++; at > 0 && is_better(&pair, &pairs[at - 1]); at--)
                pairs[at] = pairs[at - 1];
            pairs[at] = pair;
        }
    }
    return count;
}

static uint8_t local_wire(const multilane_t *net, size_t index)
{
    const device_t *device = net->ports[index].device;
    size_t first = device->alias ? 0 : index;

    while (strcmp(net->ports[first].device->name, device->name) != 0)
        first++;
    return (uint8_t)first;
}

static uint8_t remote_wire(const conn_t *conn, size_t index)
{
    const device_header_t *header = &conn->remotes[index].header;
    size_t first = header->alias ? 0 : index;

    while (strcmp(conn->remotes[first].header.name, header->name) != 0)
        first++;
    return (uint8_t)first;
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
                         .local_wire = local_wire(conn->net, pair->local),
                         .remote_wire = remote_wire(conn, pair->remote),
                         .reach = pair->reach,
                         .reserve = pair->reserve,
                         .rdma = device->rdma && remote->rdma};
        list_init(&lane->packets);
        list_init(&lane->rdma_ops);
        list_init(&lane->keys);
        /* Any packet may have to be sent again on any other lane. */
        conn->packet_max = MIN(conn->packet_max, MIN(device->packet_max, remote->packet_max));
        conn->pinned &= device->pinned_weight != 0;
    }
    /* Pinned weights hold from the first byte. */
    conn->wide = conn->pinned;
    conn->packet_max &= ~(LAYOUT_GRAIN - 1);
    conn->base.body_max = MIN(conn->packet_max, CONN_BODY_MAX);
}

static comm_status_t conn_connect(channel_t *channel, const address_t *address, const void *devices, size_t length)
{
    conn_t *conn = conn_of(channel);
    pair_t pairs[LIMIT_LANES * LIMIT_LANES];

    if (!parse_address(devices, length, conn->remotes, &conn->remote_count))
        return error_set(COMM_ERR_INVALID, "the address of world rank %d is malformed", channel->proc.rank);
    const size_t count = find_pairs(conn->net, conn->remotes, conn->remote_count, pairs);
    if (!count) {
        char text[ERROR_LINE_MAX] = "";

        explain_no_lane(conn, text, sizeof text);
        return error_set(COMM_ERR_UNREACHABLE, "%s", text);
    }
    conn->lanes = malloc(count * sizeof(lane_t) + length);
    if (!conn->lanes)
        return error_set(COMM_ERR_NO_MEMORY, "no memory for the lanes to world rank %d", channel->proc.rank);
    parse_address(memcpy(&conn->lanes[count], devices, length), length, conn->remotes, &conn->remote_count);
    conn->lane_count = count;
    conn->secret = address->secret;
    conn->host = address->shm.host;
    init_lanes(conn, pairs);
    multilane_read_clock(conn->net);
    conn_choose_lanes(conn);
    /* Inside a poll it is the peer that has called, and its hello will say by which lane. */
    if (!conn->net->polling)
        lanes_mend(conn);
    return COMM_OK;
}

static void conn_close(channel_t *channel)
{
    conn_t *conn = conn_of(channel);
    multilane_t *net = conn->net;

    multilane_read_clock(net);
    one_sided_close(conn);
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
    list_remove(&conn->in_line);
    conn_spend_turn(conn, NEVER);
    list_remove(&conn->dirty);
    map_remove(&net->conns, proc_key(channel->proc));
    free(conn->lanes);
    free(conn);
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

static bool waits_for_first_turn(const conn_t *conn)
{
    if (list_empty(&conn->in_line) || conn->met)
        return false;
    EACH_LANE (lane, conn)
        if (lane->attempts || lane->state != LANE_DOWN)
            return false;
    return true;
}

static bool conn_heard(channel_t *channel)
{
    conn_t *conn = conn_of(channel);
    /* A peer that has not been dialled yet cannot be blamed for its silence. */
    const bool heard = conn->heard || waits_for_first_turn(conn);

    conn->one_sided.only_card = conn->one_sided.completed && !heard;
    conn->heard = conn->one_sided.completed = false;
    return heard || conn->one_sided.only_card;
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
        if (is_listed(other) && (!found || other->local_wire == lane->local_wire))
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

        comm_lane_info_t info = {.up = lane_is_usable(lane)};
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
                                  .access = conn_access,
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
    list_t *const lists[] = {&conn->dirty,          &conn->frames,    &conn->frame_queue, &conn->early,
                             &conn->transfers,      &conn->uncut,     &conn->numbered,    &conn->unnumbered,
                             &conn->fragment_queue, &conn->exposures, &conn->in_line};
    for (size_t i = 0; i < COUNT_OF(lists); i++)
        list_init(lists[i]);
    alarm_init(&conn->overdue, on_overdue);
    conn->base =
        (channel_t){.ops = &ops, .iface = iface, .proc = proc, .body_max = FRAME_BODY_MIN, .reads_scattered = true};
    conn->net = multilane_of(iface);
    conn->id = loop_random(iface->env->loop) | 1;
    return &conn->base;
}
