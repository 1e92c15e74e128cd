/* Cargo and its flights: handing packets, puts and gets to a lane, and what follows when they arrive or do not. */
#include "proto/link_state.h"

#define PACKET_COST ((size_t)128) /* what a packet takes on the wire besides its body, roughly */
#define UNASKED_MAX (16 * KIB)    /* small packets are acknowledged in batches of this */

enum {
    FAILURES_MAX = 32 /* by then the window is at fault, and not the lanes */
};

static const size_t capacities[CARGO_CLASSES] = {48, 432, 2 * KIB, 8 * KIB + 256, 16 * KIB + 256, LINK_BODY_MAX};

void cargo_pools_init(links_t *links)
{
    for (size_t i = 0; i < CARGO_CLASSES; i++)
        pool_init(&links->cargo[i], sizeof(cargo_t) + capacities[i], SIZE_MAX);
}

cargo_t *cargo_new(links_t *links, size_t length)
{
    uint16_t size_class = 0;

    while (size_class < CARGO_CLASSES - 1 && capacities[size_class] < length)
        size_class++;

    cargo_t *cargo = pool_get(&links->cargo[size_class]);
    if (!cargo)
        return NULL;
    list_init(&cargo->kept);
    list_init(&cargo->queued);
    cargo->transfer = NULL;
    cargo->references = 1;
    cargo->size_class = size_class;
    return cargo;
}

size_t cargo_size(const cargo_t *cargo)
{
    return sizeof *cargo + capacities[cargo->size_class];
}

void cargo_release(links_t *links, cargo_t *cargo)
{
    if (--cargo->references == 0)
        pool_put(&links->cargo[cargo->size_class], cargo);
}

void cargo_settle(link_t *link, cargo_t *cargo)
{
    transfer_t *transfer = cargo->transfer;

    list_remove(&cargo->kept);
    list_remove(&cargo->queued);
    cargo->transfer = NULL;
    if (!transfer)
        link->kept -= cargo_size(cargo);
    cargo_release(link->links, cargo);
    if (transfer && --transfer->unsettled == 0)
        transfer_check(transfer);
}

flight_t *flight_new(path_t *path, cargo_t *cargo)
{
    links_t *links = path->link->links;
    flight_t *flight = pool_get(&links->flights);

    if (!flight)
        return NULL;
    memset(flight, 0, offsetof(flight_t, header));
    list_init(&flight->sibling);
    flight->links = links;
    flight->path = path;
    flight->cargo = cargo;
    if (cargo)
        cargo->references++;
    return flight;
}

/* The device is done with the bytes. */
static void flight_let_go(flight_t *flight)
{
    transfer_t *holder = flight->holder;

    flight->pending = false;
    flight->holder = NULL;
    if (flight->copy)
        cargo_release(flight->links, flight->copy);
    flight->copy = NULL;
    if (holder && --holder->holds == 0)
        transfer_check(holder);
}

void flight_free(flight_t *flight)
{
    flight_let_go(flight);
    if (flight->cargo)
        cargo_release(flight->links, flight->cargo);
    pool_put(&flight->links->flights, flight);
}

/* The path is done with it. */
static void flight_land(flight_t *flight)
{
    flight->path->in_flight -= flight->length;
    flight->path = NULL;
    list_remove(&flight->sibling);
    if (!flight->pending)
        flight_free(flight);
}

void flight_board(flight_t *flight, list_t *list, bool urgent)
{
    path_t *path = flight->path;
    const size_t body = flight->cargo ? flight->cargo->frame.length : 0;

    flight->length = body + PACKET_COST;
    flight->alone = path->in_flight == 0;
    flight->sent = flight->links->now;
    path->in_flight += flight->length;
    path->bytes_sent += body;
    path->loaded |= body >= METER_FRAGMENT_MIN;
    list_append(list, &flight->sibling);

    flight->due = flight->sent + meter_patience(&path->meter, path->in_flight) + (urgent && body ? 0 : 2 * LINK_TICK);
}

static void on_sent(device_op_t *op, comm_status_t status)
{
    flight_t *flight = CONTAINER_OF(op, flight_t, op);
    path_t *path = flight->path;

    if (!path) {
        flight_free(flight);
        return;
    }
    flight->pending = false;
    if (!flight->by_packets)
        flight_let_go(flight);
    if (status != COMM_OK) {
        links_read_clock(flight->links);
        path_drop(path, LOSS_BROKEN);
    }
}

/* Every packet acknowledges what has come. */
static void fill_packet(path_t *path, packet_t *packet, packet_kind_t kind, bool urgent)
{
    *packet = (packet_t){.version = WIRE_VERSION,
                         .kind = (uint8_t)kind,
                         .flags = urgent ? PACKET_URGENT : 0,
                         .sequence = path->sent,
                         .token = path->remote_token,
                         .ack = path->received,
                         .delivered = path->link->delivered,
                         .stamp = path->received_at,
                         .held = path->link->links->now - path->received_at};
    if (kind != PACKET_HELLO)
        path->ack_owed = path->ack_urgent = path->link->delivery_owed = false;
    if (urgent)
        path->unasked = 0;
}

static void transmit(path_t *path, flight_t *flight, size_t header_length, const void *data, size_t length)
{
    flight->op.done = on_sent;
    flight->pending = true;

    const comm_status_t status =
        path->lane->device->ops->send(path->lane, &flight->header, header_length, data, length, &flight->op);

    if (status != COMM_PENDING)
        on_sent(&flight->op, COMM_OK);
    /* A path that is greeting waits for the device's event, which tells whether it was refused. */
    if (UNLIKELY(status < 0) && path->state == PATH_UP)
        path_drop(path, LOSS_BROKEN);
    /* The answer should not have to wait for an idle device's turn. */
    path->link->links->ports[path->local].idle = 0;
}

static ALWAYS_INLINE void send_framed(flight_t *flight, packet_kind_t kind, const frame_t *frame, const void *body)
{
    path_t *path = flight->path;

    path->unasked += frame->length + PACKET_COST;
    const bool urgent = (flight->cargo && flight->cargo->transfer) || path->unasked >= UNASKED_MAX;

    path->sent++;
    fill_packet(path, &flight->header.packet, kind, urgent);
    flight->header.frame = *frame;
    flight_board(flight, &path->flights, urgent);
    transmit(path, flight, sizeof flight->header, body, frame->length);
}

void flight_send(flight_t *flight, const void *body)
{
    send_framed(flight, PACKET_FRAME, &flight->cargo->frame, body);
}

void flight_send_as(flight_t *flight, packet_kind_t kind, const frame_t *frame, const void *body)
{
    send_framed(flight, kind, frame, body);
}

bool path_signal(path_t *path, packet_kind_t kind, const hello_t *hello)
{
    flight_t *flight = flight_new(path, NULL);

    if (!flight)
        return false;
    path->sent += kind == PACKET_PING;
    fill_packet(path, &flight->header.packet, kind, kind == PACKET_PING || path->state != PATH_UP);
    if (kind == PACKET_PING)
        flight_board(flight, &path->flights, true);
    else
        flight->path = NULL;
    if (hello)
        flight->greeting.hello = *hello;
    transmit(path, flight, sizeof(packet_t), &flight->greeting.hello, hello ? sizeof *hello : 0);
    return true;
}

/* Counts an arrival into `sample`, and frees the flight unless the device still has it. */
static void flight_arrive(flight_t *flight, meter_sample_t *sample)
{
    link_t *link = flight->path->link;
    cargo_t *cargo = flight->cargo;

    sample->sent = flight->sent;
    sample->alone = flight->alone;
    sample->lane_to_blame = link->answered > flight->due;
    if (flight->length >= METER_FRAGMENT_MIN && !sample->bytes)
        sample->started = flight->sent;
    if (flight->length >= METER_FRAGMENT_MIN || sample->bytes)
        sample->bytes += flight->length;
    sample->packets += flight->length >= METER_FRAGMENT_MIN;
    sample->drained = flight->path->in_flight == flight->length;
    link->answered = MAX(link->answered, flight->sent);
    if (cargo && cargo->transfer) {
        cargo->transfer->failures = 0;
        cargo_settle(link, cargo);
    }
    flight_land(flight);
}

bool path_on_ack(path_t *path, const packet_t *packet)
{
    link_t *link = path->link;
    meter_sample_t sample = {.now = link->links->now, .stamp = packet->stamp | 1, .held = packet->held};
    bool any = false;

    if (sequence_before(path->sent, packet->ack))
        return false;
    LIST_EACH (node, &path->flights) {
        flight_t *flight = CONTAINER_OF(node, flight_t, sibling);

        if (sequence_before(packet->ack, flight->header.packet.sequence))
            break;
        flight_arrive(flight, &sample);
        any = true;
    }
    if (any) {
        meter_record(&path->meter, &sample);
        path->unasked = MIN(path->unasked, path->in_flight);
        if (path->late || !list_empty(&link->transfers))
            link_touch(link);
    }
    return true;
}

void flight_moved(flight_t *flight)
{
    path_t *path = flight->path;
    meter_sample_t sample = {.now = flight->links->now};

    flight->pending = false;
    flight_arrive(flight, &sample);
    meter_record(&path->meter, &sample);
    path->heard = path->link->heard = path->link->heard_in_tick = true;
    link_touch(path->link);
}

/* A put or get has come to nothing, and cannot arrive any more. */
static void move_again(cargo_t *cargo, bool broke_lane)
{
    if (broke_lane && cargo->transfer && ++cargo->transfer->failures == FAILURES_MAX)
        transfer_end(cargo->transfer, COMM_ERR_IO);
    if (cargo->transfer)
        cargo_requeue(cargo->transfer->link, cargo);
}

static void on_moved(device_op_t *op, comm_status_t status)
{
    flight_t *flight = CONTAINER_OF(op, flight_t, op);
    path_t *path = flight->path;

    links_read_clock(flight->links);
    if (path && flight->key)
        path_device(path)->ops->key_release(path->lane, flight->key);
    if (path && status == COMM_OK) {
        flight_moved(flight);
        return;
    }
    if (path)
        path_drop(path, LOSS_BROKEN);
    /* Only now: two attempts at once could leave one still writing after the other has finished the job. */
    move_again(flight->cargo, path != NULL);
    flight_free(flight);
}

void flight_move(flight_t *flight, const void *key, size_t key_length)
{
    path_t *path = flight->path;
    const device_ops_t *ops = path_device(path)->ops;
    const frame_t *frame = &flight->cargo->frame;
    transfer_t *transfer = flight->cargo->transfer;
    char *local = (char *)transfer->job->data->base + frame->value;
    const uint64_t remote = transfer->window.address + frame->value;
    comm_status_t status = ops->key_unpack(path->lane, key, key_length, &flight->key);

    if (status == COMM_ERR_INVALID || status == COMM_ERR_NO_MEMORY) {
        flight_free(flight);
        transfer_end(transfer, status);
        return;
    }
    flight->op.done = on_moved;
    flight->pending = true;
    flight->replaced = true;
    flight_board(flight, &path->moves, true);
    path->link->links->ports[path->local].idle = 0;
    if (status != COMM_OK)
        flight->key = NULL;
    else if (transfer->job->move == MOVE_PUT)
        status = ops->put(path->lane, local, frame->length, remote, flight->key, &flight->op);
    else
        status = ops->get(path->lane, local, frame->length, remote, flight->key, &flight->op);
    if (status != COMM_PENDING)
        on_moved(&flight->op, status);
}

static void abandon_flights(list_t *flights)
{
    bool blame = true; /* the oldest put or get */

    LIST_EACH (node, flights) {
        flight_t *flight = CONTAINER_OF(node, flight_t, sibling);

        if (flight->by_packets)
            move_again(flight->cargo, blame);
        blame &= !flight->by_packets;
        flight_land(flight);
    }
}

void path_abandon(path_t *path)
{
    path_replace_flights(path);
    abandon_flights(&path->flights);
    abandon_flights(&path->moves);
}
