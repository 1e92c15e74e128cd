/* The sending half of tagged messages. */
#include "proto/peer/credit.h"
#include "proto/tag/envelope.h"

static frame_t envelope(const comm_request_t *request, frame_type_t type, size_t length)
{
    return (frame_t){.type = (uint8_t)type,
                     .kind = request->message.space,
                     .length = (uint32_t)length,
                     .source = request->message.group->rank,
                     .id = request->message.group->id,
                     .value = request->tag};
}

static bool emit_eager(comm_request_t *request, peer_t *peer)
{
    const size_t length = request->length;
    void *body = peer_reserve(peer, length);

    if (!body)
        return false;
    const frame_t frame = envelope(request, FRAME_EAGER, length);
    channel_fill(peer->channel, &request->message.data, 0, body, length);
    peer_commit(peer, &frame);
    credit_spend(peer, length);
    list_remove(&request->message.outgoing.link);
    list_remove(&request->message.sibling);
    request_succeed(request);
    return true;
}

/* How many of the first bytes go with the RTS. They spend credit, as an eager message does. A short synchronous send
 * goes whole, so that the receiver's FIN is all that it waits for. So does a nonblocking one of up to twice the length:
 * pulling the rest from an absent sender would cost more than the whole copy, while a blocking send gains by the
 * overlap of the two ranks' copies. */
static size_t choose_prefix(const comm_request_t *request, const peer_t *peer)
{
    const size_t most = MIN(peer->eager_max, rndv_prefix_max(peer));
    const bool whole = request->message.flags & MESSAGE_NONBLOCKING
                           ? request->length <= MIN(2 * peer->eager_max, rndv_prefix_max(peer))
                           : request->length <= most && request->message.flags & MESSAGE_SYNCHRONOUS;
    const size_t prefix = whole ? request->length : most & ~(LAYOUT_GRAIN - 1);

    return (whole || prefix < request->length) && credit_cost(prefix) <= peer->credit.available ? prefix : 0;
}

static bool emit_rts(comm_request_t *request, peer_t *peer)
{
    const size_t prefix = choose_prefix(request, peer);
    frame_t frame = envelope(request, FRAME_RTS, 0);

    message_prepare_rndv(request);
    const comm_status_t status = rndv_offer(&request->message.rndv, peer, &frame, NULL, 0, prefix);
    if (status == COMM_PENDING)
        return false;
    list_remove(&request->message.outgoing.link);
    if (status != COMM_OK) {
        list_remove(&request->message.sibling);
        message_fail(request, NULL, status);
        return true;
    }
    if (prefix)
        credit_spend(peer, prefix);
    request->message.stage = MESSAGE_OFFERED;
    peer->peers->env->loop->counters[COUNTER_RENDEZVOUS_SENDS]++;
    return true;
}

static bool emit(outgoing_t *outgoing, peer_t *peer)
{
    comm_request_t *request = CONTAINER_OF(outgoing, comm_request_t, message.outgoing);

    if (request->length > peer->eager_max || request->message.flags & MESSAGE_SYNCHRONOUS)
        return emit_rts(request, peer);
    if (LIKELY(credit_cost(request->length) <= peer->credit.available))
        return emit_eager(request, peer);
    if (peer->credit.state == CREDIT_DRY)
        return emit_rts(request, peer);
    credit_ask(peer, credit_cost(request->length));
    return false;
}

static void drop(outgoing_t *outgoing, peer_t *peer)
{
    comm_request_t *request = CONTAINER_OF(outgoing, comm_request_t, message.outgoing);

    list_remove(&request->message.sibling);
    message_fail(request, peer, peer->failure);
}

void message_recall(comm_request_t *request)
{
    const frame_t frame = envelope(request, FRAME_CANCEL, sizeof request->message.rndv.id);

    request->message.stage = MESSAGE_MOVING;
    if (request->message.rndv.state == RNDV_OFFERED)
        peer_post(request->message.rndv.peer, &frame, &request->message.rndv.id);
}

static void cancel(comm_request_t *request)
{
    if (request->message.stage == MESSAGE_QUEUED)
        message_abort(request, COMM_ERR_CANCELED);
    else if (request->message.stage == MESSAGE_OFFERED)
        message_recall(request);
}

const request_class_t message_send_class = {REQUEST_SEND, "send", cancel, message_describe};

void message_send_with(comm_request_t *request, comm_group_t *group, space_t space, int dest, uint64_t tag,
                       layout_t data, unsigned flags)
{
    request_begin(request, &message_send_class, dest, tag);
    request->length = data.length;
    request->message.space = (uint8_t)space;
    request->message.stage = MESSAGE_QUEUED;
    request->message.flags = (uint8_t)flags;
    request->message.group = group;
    request->message.data = data;
    const member_t *member = message_member(request, group, dest);
    if (!member)
        return;
    /* The orphan policy has let it pass: a short one is dropped here, as the member would have dropped it. */
    if (UNLIKELY(member->status != COMM_OK)) {
        if (data.length <= member->peer->peers->env->settings.eager_limit)
            request_succeed(request);
        else
            message_fail(request, member->peer, COMM_ERR_PEER_CLOSED);
        return;
    }
    if (UNLIKELY(member->peer->state == PEER_FAILED)) {
        message_fail(request, member->peer, member->peer->failure);
        return;
    }
    message_tap(request);
    list_append(&group->tag.messages, &request->message.sibling);
    request->message.outgoing.emit = emit;
    request->message.outgoing.drop = drop;
    peer_enqueue(member->peer, &request->message.outgoing);
}
