/* First contact: from a peer's card to a ring or a link, and the answer to a peer that has opened a ring to us. */
#include <stdlib.h>

#include "proto/card.h"
#include "proto/peer.h"

typedef union {
    struct {
        uint64_t version;
        proc_t proc;
        uint64_t secret; /* the reader's, from its card */
    };
    char bytes[ARENA_NOTE_SIZE];
} note_t;

static comm_status_t attach_arena(peer_t *peer, const arena_address_t *address)
{
    host_t *host = peer->engine->host;
    const comm_status_t status =
        host->ops->alive(host, address->doorbell) ? arena_attach(&peer->arena, host, address) : COMM_ERR_PEER_FAILED;

    if (status == COMM_OK || status == COMM_ERR_NO_MEMORY)
        return status;
    /* A dying process loses its memory before its doorbell. */
    if (status == COMM_ERR_PEER_FAILED || !host->ops->alive(host, address->doorbell))
        return error_set(COMM_ERR_PEER_FAILED, "its process has ended");
    return error_set(COMM_ERR_UNREACHABLE, "its shared memory cannot be mapped (%s); set COMM_LANES=lo to use TCP",
                     comm_last_error());
}

static comm_status_t open_ring(peer_t *peer, const card_t *card)
{
    engine_t *engine = peer->engine;
    note_t note = {.bytes = {0}};
    comm_status_t status = COMM_OK;

    if (proc_equal(peer->proc, engine->self))
        arena_borrow(&peer->arena, &engine->arena);
    else
        status = attach_arena(peer, &card->arena);
    if (status != COMM_OK)
        return status;
    note.version = WIRE_VERSION;
    note.proc = engine->self;
    note.secret = card->secret;
    peer->body_max = ring_record_max(peer->arena.ring_size) - sizeof(frame_t);
    return arena_claim(&peer->arena, &note, &peer->out);
}

static comm_status_t open_lanes(peer_t *peer, const card_t *card, const char *address, size_t length)
{
    engine_t *engine = peer->engine;

    if (proc_equal(peer->proc, engine->self) || card_shares_memory(engine, card))
        return open_ring(peer, card);
    if (!engine->links || length == 0)
        return error_set(COMM_ERR_UNREACHABLE,
                         "ranks %d and %d have no lane in common: they share no memory, and rank %d offers shm alone; "
                         "name a network device in COMM_LANES (lo on one node)",
                         engine->self.rank, peer->proc.rank, engine->links ? peer->proc.rank : engine->self.rank);
    const comm_status_t status = link_open(peer, card->secret, address, length);
    if (status == COMM_OK)
        peer->body_max = link_body_max(peer->link);
    return status;
}

static comm_status_t open_card(peer_t *peer, const char *bytes, size_t length)
{
    card_t card;
    comm_status_t status = card_parse(bytes, length, &card);

    if (status != COMM_OK)
        return status;
    peer->manual = card.flags & CARD_MANUAL;
    status = open_lanes(peer, &card, bytes + sizeof card, length - sizeof card);
    if (status == COMM_OK && peer->proc.job == peer->engine->self.job)
        peer->credit += card.credit;
    return status;
}

comm_status_t peer_open(peer_t *peer)
{
    bootstrap_t *bootstrap = peer->engine->bootstrap;
    void *bytes;
    size_t length;

    if (peer->proc.job != peer->engine->self.job)
        return open_card(peer, peer->card, peer->card_length);
    comm_status_t status = bootstrap->ops->lookup(bootstrap, peer->proc.rank, true, &bytes, &length);
    if (status != COMM_OK)
        return status;
    status = open_card(peer, bytes, length);
    free(bytes);
    return status;
}

static bool make_room_to_poll(engine_t *engine)
{
    if (engine->polled_count < engine->polled_capacity)
        return true;
    const size_t capacity = MAX(8, 2 * engine->polled_capacity);
    peer_t **polled = realloc(engine->polled, capacity * sizeof(peer_t *));
    if (!polled)
        return false;
    engine->polled = polled;
    engine->polled_capacity = capacity;
    return true;
}

static bool admit(void *arg, const void *bytes, const ring_reader_t *offered)
{
    engine_t *engine = arg;
    ring_reader_t ring = *offered;
    peer_t *peer = NULL;
    note_t note;

    if (!make_room_to_poll(engine))
        return false;
    memcpy(&note, bytes, sizeof note);
    if (note.version == WIRE_VERSION && note.secret == engine->secret) {
        if (note.proc.job != engine->self.job) {
            peer = peer_find(engine, note.proc);
            if (peer && peer->state == PEER_IDLE && !peer->card)
                return false; /* a join is about to bring it */
        } else if (note.proc.rank >= 0 && note.proc.rank < engine->bootstrap->size) {
            peer = peer_get(engine, note.proc);
            if (!peer)
                return false;
        }
    }
    if (!peer || peer->in.data || peer->link || peer->state == PEER_FAILED) {
        arena_dismiss(&engine->arena, &ring);
        return true;
    }
    peer->in = ring;
    engine->polled[engine->polled_count++] = peer;
    peer_connect(peer);
    return true;
}

void peers_admit(engine_t *engine)
{
    arena_answer(&engine->arena, admit, engine);
}
