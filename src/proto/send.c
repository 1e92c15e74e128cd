/* The sending half of tagged messages. */
#include "proto/channel.h"
#include "proto/credit.h"
#include "proto/envelope.h"

static frame_t envelope(const comm_request_t *request, frame_type_t type, size_t length)
{
    return (frame_t){.type = (uint8_t)type,
                     .kind = request->space,
                     .length = (uint32_t)length,
                     .source = request->group->rank,
                     .id = request->group->id,
                     .value = request->tag};
}

static bool emit_eager(comm_request_t *request, peer_t *peer)
{
    const size_t length = request->length;
    void *body = peer_reserve(peer, length);

    if (!body)
        return false;
    const frame_t frame = envelope(request, FRAME_EAGER, length);
    channel_fill(peer, &request->data, 0, body, length);
    peer_commit(peer, &frame);
    peer->credit -= credit_cost(length);
    list_remove(&request->outgoing.link);
    request_succeed(request);
    return true;
}

/* Through a ring the first bytes go with the offer, and are copied out while the answer travels. */
static size_t choose_prefix(const peer_t *peer, size_t length)
{
    const size_t prefix = MIN(peer->eager_max, bulk_prefix_max(peer, 0)) & ~(LAYOUT_GRAIN - 1);

    return peer_is_local(peer) && prefix < length && credit_cost(prefix) <= peer->credit ? prefix : 0;
}

static bool emit_offer(comm_request_t *request, peer_t *peer)
{
    const size_t prefix = choose_prefix(peer, request->length);
    frame_t frame = envelope(request, FRAME_OFFER, 0);

    request->bulk.data = &request->data;
    request->bulk.done = message_moved;
    const comm_status_t status = bulk_offer(&request->bulk, peer, &frame, NULL, 0, prefix);
    if (status == COMM_PENDING)
        return false;
    list_remove(&request->outgoing.link);
    if (status != COMM_OK) {
        message_fail(request, NULL, status);
        return true;
    }
    if (prefix)
        peer->credit -= credit_cost(prefix);
    request->stage = MESSAGE_OFFERED;
    return true;
}

bool message_emit(outgoing_t *outgoing, peer_t *peer)
{
    comm_request_t *request = CONTAINER_OF(outgoing, comm_request_t, outgoing);

    if (request->length > peer->eager_max)
        return emit_offer(request, peer);
    if (LIKELY(credit_cost(request->length) <= peer->credit))
        return emit_eager(request, peer);
    if (peer->credit_state == CREDIT_DRY)
        return emit_offer(request, peer);
    credit_ask(peer, credit_cost(request->length));
    return false;
}

static void drop(outgoing_t *outgoing, peer_t *peer)
{
    message_fail(CONTAINER_OF(outgoing, comm_request_t, outgoing), peer, peer->failure);
}

void message_recall(comm_request_t *request)
{
    const frame_t frame = envelope(request, FRAME_CANCEL, sizeof request->bulk.id);

    request->stage = MESSAGE_MOVING;
    if (!request->bulk.remote)
        peer_post(request->bulk.peer, &frame, &request->bulk.id);
}

static void cancel(comm_request_t *request)
{
    if (request->stage == MESSAGE_QUEUED)
        message_abort(request, COMM_ERR_CANCELED);
    else if (request->stage == MESSAGE_OFFERED)
        message_recall(request);
}

const request_class_t message_send_class = {"send", cancel, message_describe};

void message_send(comm_request_t *request, comm_group_t *group, space_t space, int dest, uint64_t tag, layout_t data)
{
    request_begin(request, &message_send_class, dest, tag);
    request->length = data.length;
    request->space = (uint8_t)space;
    request->stage = MESSAGE_QUEUED;
    request->group = group;
    request->data = data;
    const member_t *member = message_member(request, group, dest);
    if (!member)
        return;
    if (UNLIKELY(member->peer->state == PEER_FAILED)) {
        message_fail(request, member->peer, member->peer->failure);
        return;
    }
    request->state = member->peer;
    request->outgoing.emit = message_emit;
    request->outgoing.drop = drop;
    peer_enqueue(member->peer, &request->outgoing);
}
