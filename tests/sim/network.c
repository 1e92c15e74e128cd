/* Moves parcels along the rails. Like TCP, a lane loses nothing until it breaks. */
#include "sim/network.h"

#include <stdlib.h>

static parcel_t *first(const list_t *parcels)
{
    return list_empty(parcels) ? NULL : CONTAINER_OF(parcels->next, parcel_t, link);
}

void parcel_read(parcel_t *parcel)
{
    if (parcel->copy)
        return;
    parcel->copy = sim_alloc(1 + parcel->length + parcel->header_length);
    if (parcel->from)
        copy_bytes(parcel->copy + 1, parcel->from, parcel->length);
    if (parcel->header)
        copy_bytes(parcel->copy + 1 + parcel->length, parcel->header, parcel->header_length);
}

void parcel_finish(parcel_t *parcel, comm_status_t status)
{
    operation_t *operation = parcel->operation;

    if (!operation)
        return;
    parcel->operation = NULL;
    operation->status = status;
    list_remove(&operation->link);
    list_append(&parcel->lane->from->finished, &operation->link);
    rank_wake(parcel->lane->from->rank);
}

void parcel_free(parcel_t *parcel)
{
    if (parcel->operation)
        parcel->operation->parcel = NULL;
    list_remove(&parcel->link);
    free(parcel->copy);
    free(parcel);
}

void parcels_free(list_t *parcels)
{
    LIST_EACH (node, parcels)
        parcel_free(CONTAINER_OF(node, parcel_t, link));
}

void parcel_serve(parcel_t *parcel)
{
    sim_lane_t *lane = parcel->lane;
    sim_t *sim = lane_sim(lane);

    if (lane->shut_out) {
        parcel->status = COMM_ERR_UNREACHABLE;
    } else if (!map_get(&sim->registrations, parcel->region)) {
        /* A cached key stays valid, so the access succeeds, on memory that has been put to other uses. */
        sim->stray_accesses++;
        sim->stray_writes += parcel->kind == PARCEL_PUT;
        memset(parcel->copy + 1, 0xee, parcel->length);
    } else if (parcel->kind == PARCEL_PUT) {
        copy_bytes(parcel->remote, parcel->copy + 1, parcel->length);
    } else {
        copy_bytes(parcel->copy + 1, parcel->remote, parcel->length);
    }
    if (parcel->kind == PARCEL_PUT)
        parcel->length = 0;
    parcel->kind = PARCEL_REPLY;
    list_remove(&parcel->link);
    if (lane->broken)
        parcel_free(parcel);
    else
        pipe_push(&lane->back, parcel);
}

static const sim_rail_t *rail_of(const sim_lane_t *lane)
{
    return &lane_sim(lane)->config.rail[lane->from->rail];
}

static bool way_is_blocked(const sim_lane_t *lane)
{
    const sim_rail_t *rail = rail_of(lane);
    const rank_t *from = lane->from->rank;
    const rank_t *to = lane->to->rank;
    const int index = lane->from->rail;

    return lane_sim(lane)->cut[index] || from->node->mute[index] || rail->unroutable || index != lane->to->rail ||
           from->node->apart != to->node->apart || (rail->silent_deaths && rank_dead(to)) ||
           (!lane->established && rail->backlog && lane->to->unaccepted >= rail->backlog && !rank_dead(to));
}

/* For a lane that has something to send. */
static bool lane_silent(sim_lane_t *lane)
{
    const nanos_t now = lane_sim(lane)->now;
    const bool blocked = way_is_blocked(lane);

    if (blocked && !lane->held_at)
        lane->held_at = now;
    return blocked || now < lane->resume_at;
}

static size_t parcel_bytes(const parcel_t *parcel)
{
    return parcel->header_length + (parcel->kind == PARCEL_GET ? 0 : parcel->length);
}

static bool pipe_is_clogged(const pipe_t *pipe)
{
    const size_t mtu = rail_of(pipe->lane)->mtu;

    return mtu && !list_empty(&pipe->queue) && parcel_bytes(first(&pipe->queue)) > mtu;
}

static bool pipe_is_empty(const pipe_t *pipe)
{
    return list_empty(&pipe->queue) && list_empty(&pipe->flight);
}

static bool lane_is_idle(const sim_lane_t *lane)
{
    return lane->established && pipe_is_empty(&lane->out) && pipe_is_empty(&lane->back);
}

bool lane_stalled(const sim_lane_t *lane)
{
    /* The acknowledgements of the peer's host need the way back. */
    if (lane->broken || lane->to->rank->node->mute[lane->to->rail] ||
        (lane->established && (pipe_is_clogged(&lane->out) || pipe_is_clogged(&lane->back))))
        return true;
    /* An RDMA device only sees that an acknowledgement is missing, so to it a very slow way looks blocked. */
    if (lane->from->base.rdma && lane_sim(lane)->config.rail[lane->from->rail].delay >= SECOND)
        return !lane_is_idle(lane);
    return !lane_is_idle(lane) && (way_is_blocked(lane) || lane_sim(lane)->now < lane->resume_at);
}

static nanos_t lane_delay(const sim_lane_t *lane)
{
    const sim_rail_t *rail = &lane_sim(lane)->config.rail[lane->from->rail];

    return rail->delay + sim_below(lane_sim(lane), rail->jitter + 1);
}

static void pipe_arrive(sim_t *sim, void *arg)
{
    pipe_t *pipe = arg;
    sim_device_t *device = pipe == &pipe->lane->out ? pipe->lane->to : pipe->lane->from;

    LIST_EACH (node, &pipe->flight) {
        parcel_t *parcel = CONTAINER_OF(node, parcel_t, link);

        if (parcel->due > sim->now || lane_silent(pipe->lane))
            return;
        if (rank_dead(device->rank)) {
            parcel_free(parcel);
            continue;
        }
        parcel_read(parcel);
        if (parcel->kind == PARCEL_PACKET)
            parcel_finish(parcel, COMM_OK);
        if (parcel->kind == PARCEL_PUT || parcel->kind == PARCEL_GET) {
            parcel_serve(parcel);
        } else {
            list_remove(node);
            list_append(&device->inbox, node);
            rank_wake(device->rank);
        }
    }
}

/* Sends the pipe's first parcel, and returns when the port is free again. */
static nanos_t pipe_transmit(sim_t *sim, pipe_t *pipe)
{
    const int index = pipe->lane->from->rail;
    const sim_rail_t *rail = &sim->config.rail[index];
    parcel_t *parcel = first(&pipe->queue);
    const size_t bytes = parcel_bytes(parcel);
    nanos_t gone = sim->now;

    if (rail->rate) {
        const nanos_t credit = MIN(rail->burst * SECOND / rail->rate, sim->now);

        pipe->port->paid_until =
            MAX(pipe->port->paid_until, sim->now - credit) + (bytes + rail->overhead) * SECOND / rail->rate;
        gone = MAX(gone, pipe->port->paid_until);
    }
    sim->rail_bytes[index] += bytes;
    if (sim_below(sim, 2)) {
        parcel_read(parcel);
        if (parcel->kind == PARCEL_PACKET)
            parcel_finish(parcel, COMM_OK);
    }
    parcel->due = gone + lane_delay(pipe->lane);
    if (rail->rate && rail->overhead) {
        port_t *in = (pipe == &pipe->lane->out ? pipe->lane->back : pipe->lane->out).port;

        parcel->due = in->filled_until =
            MAX(parcel->due, in->filled_until + (bytes + rail->overhead) * SECOND / rail->rate);
    }
    parcel->due = pipe->last_due = MAX(parcel->due, pipe->last_due);
    list_remove(&parcel->link);
    list_append(&pipe->flight, &parcel->link);
    sim_schedule(sim, parcel->due, pipe_arrive, pipe);
    return gone;
}

static void port_serve(sim_t *sim, void *arg)
{
    port_t *port = arg;

    while (!list_empty(&port->pipes)) {
        pipe_t *pipe = CONTAINER_OF(port->pipes.next, pipe_t, link);

        list_remove(&pipe->link);
        if (list_empty(&pipe->queue) || lane_silent(pipe->lane) || pipe_is_clogged(pipe))
            continue;
        list_append(&port->pipes, &pipe->link);
        sim_schedule(sim, pipe_transmit(sim, pipe), port_serve, port);
        return;
    }
    port->busy = false;
}

static void pipe_kick(pipe_t *pipe)
{
    sim_t *sim = lane_sim(pipe->lane);

    if (!pipe->lane->established || list_empty(&pipe->queue) || !list_empty(&pipe->link))
        return;
    list_append(&pipe->port->pipes, &pipe->link);
    if (!pipe->port->busy)
        sim_schedule(sim, sim->now, port_serve, pipe->port);
    pipe->port->busy = true;
}

void pipe_push(pipe_t *pipe, parcel_t *parcel)
{
    list_append(&pipe->queue, &parcel->link);
    pipe_kick(pipe);
}

/* Keeps a random prefix of what has been read, or less. Returns whether that was all. */
static bool parcels_thin(sim_t *sim, list_t *parcels, bool keep)
{
    LIST_EACH (node, parcels) {
        parcel_t *parcel = CONTAINER_OF(node, parcel_t, link);

        keep = keep && parcel->copy && sim_below(sim, 8);
        if (!keep)
            parcel_free(parcel);
    }
    return keep;
}

void lane_break(sim_lane_t *lane, comm_status_t status)
{
    sim_t *sim = lane_sim(lane);

    if (lane->broken)
        return;
    lane->broken = true;
    LIST_EACH (node, &lane->operations) {
        operation_t *operation = CONTAINER_OF(node, operation_t, link);
        parcel_t orphan = {.lane = lane, .operation = operation};

        parcel_finish(operation->parcel ? operation->parcel : &orphan, status);
    }
    parcels_thin(sim, &lane->out.queue, parcels_thin(sim, &lane->out.flight, lane->established));
    parcels_free(&lane->back.queue);
    parcels_free(&lane->back.flight);
}

void lane_fail(sim_lane_t *lane, bool refused)
{
    if (lane->broken)
        return;
    lane_break(lane, COMM_ERR_UNREACHABLE);
    lane->refused = refused;
    list_append(&lane->from->failures, &lane->failure);
    rank_wake(lane->from->rank);
}

/* Brings a lane up to date with the world. */
static void lane_review(sim_t *sim, void *arg)
{
    sim_lane_t *lane = arg;

    const nanos_t retry = rail_of(lane)->retry;

    if ((lane_is_idle(lane) ? way_is_blocked(lane) : lane_silent(lane)) || sim->now < lane->answer_at)
        return;
    if (lane->held_at && retry) {
        nanos_t pause = retry;

        for (lane->resume_at = lane->held_at + pause; lane->resume_at <= sim->now; lane->resume_at += pause)
            pause *= 2;
        lane->held_at = 0;
        sim_schedule(sim, lane->resume_at, lane_review, lane);
        return;
    }
    lane->to->unaccepted += !lane->established && !lane->broken && lane->to->rank->paused;
    if (rank_dead(lane->to->rank))
        lane_fail(lane, !lane->established);
    lane->established = true;
    pipe_arrive(sim, &lane->out);
    pipe_arrive(sim, &lane->back);
    pipe_kick(&lane->out);
    pipe_kick(&lane->back);
}

static void lane_review_soon(sim_lane_t *lane)
{
    sim_schedule(lane_sim(lane), lane_sim(lane)->now + 2 * lane_delay(lane), lane_review, lane);
}

static void pipe_init(pipe_t *pipe, sim_lane_t *lane, const sim_device_t *sender)
{
    list_init(&pipe->link);
    list_init(&pipe->queue);
    list_init(&pipe->flight);
    pipe->lane = lane;
    pipe->port = &sender->rank->node->ports[sender->rail];
}

void lane_start(sim_lane_t *lane)
{
    list_init(&lane->operations);
    list_init(&lane->keys);
    list_init(&lane->failure);
    pipe_init(&lane->out, lane, lane->from);
    pipe_init(&lane->back, lane, lane->to);
    pile_push(&lane_sim(lane)->lanes, lane);
    sim_t *sim = lane_sim(lane);
    sim->dials[lane->from->rail]++;
    lane->answer_at = sim->now + 2 * lane_delay(lane) + sim_below(sim, rail_of(lane)->dial_time);
    sim_schedule(sim, lane->answer_at, lane_review, lane);
}

static void review_all(sim_t *sim)
{
    for (size_t i = 0; i < sim->lanes.count; i++)
        lane_review_soon(sim->lanes.items[i]);
}

void network_bury(rank_t *rank)
{
    const pile_t *lanes = &rank->sim->lanes;

    for (size_t i = 0; i < lanes->count; i++) {
        sim_lane_t *lane = lanes->items[i];

        if (lane->from->rank == rank)
            lane_break(lane, COMM_ERR_CANCELED);
        else if (lane->to->rank == rank && !lane->broken)
            lane_review_soon(lane);
    }
}

void network_resume(rank_t *rank)
{
    bool full = false;

    for (int rail = 0; rail < LIMIT_LANES; rail++) {
        const size_t backlog = rank->sim->config.rail[rail].backlog;

        if (!rank->devices[rail])
            continue;
        full |= backlog && rank->devices[rail]->unaccepted >= backlog;
        rank->devices[rail]->unaccepted = 0;
    }
    if (full)
        review_all(rank->sim);
}

void network_destroy(sim_t *sim)
{
    for (size_t i = 0; i < sim->ranks.count; i++) {
        rank_t *rank = sim->ranks.items[i];

        for (int rail = 0; rail < LIMIT_LANES; rail++) {
            if (!rank->devices[rail])
                continue;
            SIM_REQUIRE(rank->devices[rail]->destroyed, "a device was never destroyed");
            parcels_free(&rank->devices[rail]->inbox);
            free(rank->devices[rail]);
        }
    }
    for (size_t i = 0; i < sim->lanes.count; i++) {
        sim_lane_t *lane = sim->lanes.items[i];

        parcels_free(&lane->out.queue);
        parcels_free(&lane->out.flight);
        free(lane);
    }
    SIM_REQUIRE(map_count(&sim->registrations) == 0, "a registration was never withdrawn");
    map_destroy(&sim->registrations);
    free(sim->lanes.items);
}

void sim_set_rate(sim_t *sim, int rail, uint64_t rate)
{
    sim->config.rail[rail].rate = rate;
}

void sim_set_delay(sim_t *sim, int rail, nanos_t delay)
{
    sim->config.rail[rail].delay = delay;
}

void sim_cut(sim_t *sim, int rail)
{
    sim->cut[rail] = true;
}

void sim_restore(sim_t *sim, int rail)
{
    size_t cursor = 0;

    sim->cut[rail] = false;
    for (node_t *node; (node = map_next(&sim->nodes, &cursor));)
        node->mute[rail] = false;
    review_all(sim);
}

void sim_cut_one_way(sim_t *sim, int rail, int rank)
{
    rank_find(sim, rank)->node->mute[rail] = true;
}

void sim_set_mtu(sim_t *sim, int rail, size_t mtu)
{
    sim->config.rail[rail].mtu = mtu;
    review_all(sim);
}

void sim_reset(sim_t *sim, int rail)
{
    sim->cards.resets[rail]++;
    for (size_t i = 0; i < sim->lanes.count; i++)
        if (((sim_lane_t *)sim->lanes.items[i])->from->rail == rail)
            lane_fail(sim->lanes.items[i], false);
}

void sim_partition(sim_t *sim, const int *ranks, int count)
{
    sim_heal(sim);
    for (int i = 0; i < count; i++)
        rank_find(sim, ranks[i])->node->apart = true;
}

void sim_heal(sim_t *sim)
{
    size_t cursor = 0;

    for (node_t *node; (node = map_next(&sim->nodes, &cursor));)
        node->apart = false;
    review_all(sim);
}

uint64_t sim_rail_bytes(const sim_t *sim, int rail)
{
    return sim->rail_bytes[rail];
}

uint64_t sim_dials(const sim_t *sim, int rail)
{
    return sim->dials[rail];
}

uint64_t sim_stray_accesses(const sim_t *sim)
{
    return sim->stray_accesses;
}

uint64_t sim_stray_writes(const sim_t *sim)
{
    return sim->stray_writes;
}

void sim_tap(sim_t *sim, bool (*tap)(void *arg, const sim_packet_t *packet), void *arg)
{
    sim->tap = tap;
    sim->tap_arg = arg;
}

void sim_inject(sim_t *sim, const sim_packet_t *packet)
{
    rank_t *rank = rank_find(sim, packet->to);
    parcel_t *parcel = sim_alloc(sizeof *parcel);

    SIM_REQUIRE(rank && rank->devices[packet->rail], "rank %d is not on rail %d", packet->to, packet->rail);
    *parcel = (parcel_t){.header = packet->header,
                         .header_length = packet->header_length,
                         .from = packet->data,
                         .length = packet->length};
    parcel_read(parcel);
    list_append(&rank->devices[packet->rail]->inbox, &parcel->link);
    rank_wake(rank);
}
