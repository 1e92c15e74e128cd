/* What comes from a device: checking packets, dropping doubles, putting frames in order, and acknowledging. */
#include "proto/link_state.h"

/* A sender within its limit keeps no more than this, however small its frames. */
#define EARLY_MAX (LINK_KEPT_MAX + 2 * LINK_BODY_MAX)

/* A hello from a peer that has no link yet. Opening one has to wait for the device's progress to return. */
typedef struct {
    packet_t packet;
    hello_t hello;
} knock_t;

static COLD void on_hello(links_t *links, const device_t *device, const packet_t *packet, const void *data,
                          size_t length)
{
    const engine_t *engine = links->engine;
    knock_t knock = {.packet = *packet};

    if (length != sizeof knock.hello)
        return;
    memcpy(&knock.hello, data, length);

    const hello_t *hello = &knock.hello;
    if (hello->secret != engine->secret || !proc_equal(hello->to, engine->self) || hello->to_device >= links->count ||
        links->ports[hello->to_device].device != device || proc_equal(hello->from, engine->self))
        return;

    const peer_t *peer = peer_find(engine, hello->from);
    if (peer && peer->link) {
        path_on_hello(peer->link, packet, hello);
        return;
    }
    cargo_t *cargo = cargo_new(links, sizeof knock);
    if (cargo) {
        memcpy(cargo->body, &knock, sizeof knock);
        list_append(&links->knocks, &cargo->kept);
    }
}

void links_admit(links_t *links)
{
    engine_t *engine = links->engine;

    LIST_EACH (node, &links->knocks) {
        cargo_t *cargo = CONTAINER_OF(node, cargo_t, kept);
        knock_t knock;

        memcpy(&knock, cargo->body, sizeof knock);
        list_remove(node);
        cargo_release(links, cargo);

        const proc_t from = {.job = knock.hello.from.job, .rank = knock.hello.from.rank};
        const bool ours = from.job == engine->self.job && from.rank >= 0 && from.rank < engine->bootstrap->size;
        peer_t *peer = ours ? peer_get(engine, from) : peer_find(engine, from);

        /* One that knows a link of ours is of a link that we have closed. */
        if (peer && peer->state == PEER_IDLE && !knock.hello.to_link && (ours || peer->card))
            peer_connect(peer);
        if (peer && peer->link)
            path_on_hello(peer->link, &knock.packet, &knock.hello);
    }
}

/* Fragments further back than the span are old: the sender numbers none so far ahead of one it still cares for. */
static comm_status_t on_fragment(link_t *link, bool put, const frame_t *frame, const void *body)
{
    const uint32_t number = frame->sequence;
    uint64_t *word = &link->fragments_seen[number % LINK_FRAGMENT_SPAN / 64];
    const uint64_t bit = (uint64_t)1 << number % 64;

    if (sequence_before(number, link->fragments_end)) {
        if (link->fragments_end - number > LINK_FRAGMENT_SPAN || *word & bit)
            return COMM_OK;
    } else {
        for (uint32_t i = 0; i <= number - link->fragments_end && i < LINK_FRAGMENT_SPAN; i++)
            link->fragments_seen[(number - i) % LINK_FRAGMENT_SPAN / 64] &= ~((uint64_t)1 << (number - i) % 64);
        link->fragments_end = number + 1;
    }
    const comm_status_t status = put ? access_on_put(link, frame, body) : frame_deliver(link->peer, frame, body);

    /* Nobody counts the bytes of a put, so one that was refused has to come again. */
    if (put ? status == COMM_OK : status != COMM_ERR_NO_MEMORY)
        *word |= bit;
    return status;
}

/* An invalid frame counts as delivered, or it would be sent for ever. */
static comm_status_t deliver(link_t *link, const frame_t *frame, const void *body)
{
    comm_status_t status = COMM_OK;

    if (UNLIKELY(frame->type == FRAME_LANE_LOST))
        path_on_notice(link, frame);
    else
        status = frame_deliver(link->peer, frame, body);
    if (LIKELY(status != COMM_ERR_NO_MEMORY)) {
        link->delivered++;
        link->delivery_owed = true;
    }
    return status;
}

void link_deliver_early(link_t *link)
{
    LIST_EACH (node, &link->early) {
        cargo_t *cargo = CONTAINER_OF(node, cargo_t, kept);

        if (cargo->frame.sequence != link->delivered)
            return;

        const comm_status_t status = deliver(link, &cargo->frame, cargo->body);
        if (status == COMM_ERR_NO_MEMORY)
            return;
        if (status != COMM_OK)
            path_drop(&link->paths[cargo->path], LOSS_GARBLED);
        /* Its packet was acknowledged before, and the sender may be waiting for the room. */
        if (link->quickest)
            link->quickest->ack_owed = link->quickest->ack_urgent = true;
        link->early_size -= cargo_size(cargo);
        list_remove(node);
        cargo_release(link->links, cargo);
    }
}

static comm_status_t hold(path_t *path, const frame_t *frame, const void *body)
{
    link_t *link = path->link;
    list_t *before = link->early.prev;

    for (; before != &link->early; before = before->prev) {
        const uint32_t sequence = CONTAINER_OF(before, cargo_t, kept)->frame.sequence;

        if (sequence == frame->sequence)
            return COMM_OK;
        if (sequence_before(sequence, frame->sequence))
            break;
    }
    if (link->early_size > EARLY_MAX && frame->sequence != link->delivered)
        return COMM_ERR_INVALID;

    cargo_t *cargo = cargo_new(link->links, frame->length);
    if (!cargo)
        return COMM_ERR_NO_MEMORY;
    cargo->frame = *frame;
    cargo->path = (uint16_t)(path - link->paths);
    copy_bytes(cargo->body, body, frame->length);
    link->early_size += cargo_size(cargo);
    list_append(before->next, &cargo->kept);
    return COMM_OK;
}

static comm_status_t on_frame(path_t *path, packet_kind_t kind, const frame_t *frame, const void *body)
{
    link_t *link = path->link;

    if (UNLIKELY(kind >= PACKET_GET))
        return kind == PACKET_GET ? access_on_get(path, frame) : access_on_got(path, frame, body);
    if (frame->type == FRAME_DATA || kind == PACKET_PUT)
        return on_fragment(link, kind == PACKET_PUT, frame, body);
    if (UNLIKELY(frame->length > LINK_BODY_MAX))
        return COMM_ERR_INVALID;
    if (UNLIKELY(sequence_before(frame->sequence, link->delivered)))
        return COMM_OK;

    const bool waiting = !list_empty(&link->early);
    if (UNLIKELY(waiting))
        link_touch(link);
    if (LIKELY(frame->sequence == link->delivered) &&
        !(waiting && CONTAINER_OF(link->early.next, cargo_t, kept)->frame.sequence == frame->sequence)) {
        const comm_status_t status = deliver(link, frame, body);

        if (UNLIKELY(waiting) && status == COMM_OK)
            link_deliver_early(link);
        if (LIKELY(status != COMM_ERR_NO_MEMORY))
            return status;
    }
    return hold(path, frame, body);
}

static comm_status_t on_packet(path_t *path, const header_t *header, size_t header_length, const void *data,
                               size_t length)
{
    link_t *link = path->link;
    const packet_t *packet = &header->packet;
    const bool framed = packet->kind == PACKET_FRAME || (packet->kind >= PACKET_PUT && packet->kind <= PACKET_GOT);
    const bool numbered = framed || packet->kind == PACKET_PING;

    if (framed ? header_length != sizeof *header || header->frame.length != length
               : header_length != sizeof *packet || length || packet->kind < PACKET_ACK || packet->kind > PACKET_BYE)
        return COMM_ERR_INVALID;
    if (packet->sequence != path->received + numbered || !path_on_ack(path, packet) ||
        !link_on_delivered(link, packet->delivered))
        return COMM_ERR_INVALID;
    path->heard = link->heard = link->heard_in_tick = true;
    if (UNLIKELY(packet->kind == PACKET_BYE)) {
        link->parted = link->troubled = true;
        link_touch(link);
    }
    if (!numbered)
        return COMM_OK;

    /* Only afterwards is it acknowledged: a packet that finds no memory must not be. */
    const nanos_t now = link->links->now;
    const comm_status_t status = framed ? on_frame(path, (packet_kind_t)packet->kind, &header->frame, data) : COMM_OK;

    if (UNLIKELY(status != COMM_OK))
        return status;
    path->received++;
    path->received_at = now;
    path->ack_owed = true;
    if (packet->flags & PACKET_URGENT) {
        path->ack_urgent = true;
        link_touch(link);
    }
    return COMM_OK;
}

void links_on_packet(void *arg, device_t *device, const void *header, size_t header_length, const void *data,
                     size_t length)
{
    links_t *links = arg;
    header_t copy;

    if (UNLIKELY(header_length < sizeof copy.packet))
        return;
    if (LIKELY(header_length == sizeof copy))
        memcpy(&copy, header, sizeof copy);
    else
        memcpy(&copy.packet, header, sizeof copy.packet);
    links_read_clock(links);
    if (UNLIKELY(copy.packet.kind == PACKET_HELLO && copy.packet.version == WIRE_VERSION)) {
        on_hello(links, device, &copy.packet, data, length);
        return;
    }
    path_t *path = map_get(&links->tokens, copy.packet.token);
    if (UNLIKELY(!path || path->state != PATH_UP))
        return;

    const comm_status_t status =
        copy.packet.version == WIRE_VERSION ? on_packet(path, &copy, header_length, data, length) : COMM_ERR_INVALID;
    if (UNLIKELY(status != COMM_OK))
        path_drop(path, status == COMM_ERR_NO_MEMORY ? LOSS_MEMORY : LOSS_GARBLED);
}

void link_send_acks(link_t *link, bool all)
{
    LINK_EACH_PATH (path, link)
        if (path->state == PATH_UP && (all ? path->ack_owed : path->ack_urgent))
            path_signal(path, PACKET_ACK, NULL);
    if (all && link->delivery_owed && link->quickest)
        path_signal(link->quickest, PACKET_ACK, NULL);
}
