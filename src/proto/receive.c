/* The receiving half of tagged messages. */
#include "proto/arrival.h"
#include "proto/direct.h"
#include "proto/envelope.h"

static ALWAYS_INLINE void take_eager(comm_request_t *request, const void *body)
{
    layout_write(&request->data, 0, body, MIN(request->length, request->data.length));
    message_finish(request);
}

static void take_offer(comm_request_t *request, peer_t *peer, const offer_t *offer)
{
    request->stage = MESSAGE_MOVING;
    request->bulk.data = &request->data;
    request->bulk.done = message_moved;
    bulk_accept(&request->bulk, peer, offer);
}

static inline void describe_arrival(comm_request_t *request, const arrival_t *arrival)
{
    request->source = arrival->match.entries[PATTERN_EXACT].source;
    request->tag = arrival->match.entries[PATTERN_EXACT].tag;
    request->length = arrival->length;
}

static NOINLINE void take_arrival(comm_request_t *request, matcher_t *matcher, arrival_t *arrival)
{
    match_release(matcher, &arrival->match);
    describe_arrival(request, arrival);
    if (arrival->offered) {
        const offer_t offer = arrival_offer(arrival);
        take_offer(request, arrival->peer, &offer);
    } else {
        take_eager(request, arrival->body);
    }
    arrival_free(arrival);
}

static inline arrival_t *find_arrival(matcher_t *matcher, int source, uint64_t tag, uint64_t mask)
{
    match_arrival_t *found = list_empty(&matcher->arrivals) ? NULL : match_find_arrival(matcher, source, tag, mask);

    return found ? CONTAINER_OF(found, arrival_t, match) : NULL;
}

/* Whether a message could still come. If not, the request has failed. */
static inline bool may_wait(comm_request_t *request, comm_group_t *group, int source)
{
    int culprit = COMM_NO_RANK;

    if (LIKELY(source != COMM_ANY_SOURCE))
        return message_member(request, group, source) != NULL;
    const comm_status_t status = group->revoked ? COMM_ERR_REVOKED : group_wildcard_status(group, &culprit);
    if (status == COMM_OK) {
        group_look_out(group);
        return true;
    }
    request->source = culprit;
    message_fail(request, culprit >= 0 ? group_peek(group, culprit)->peer : NULL, status);
    return false;
}

static void cancel(comm_request_t *request)
{
    if (request->stage == MESSAGE_POSTED)
        message_abort(request, COMM_ERR_CANCELED);
}

const request_class_t message_receive_class = {"receive", cancel, message_describe};
static const request_class_t probe_class = {"probe", NULL, message_describe};

void message_receive(comm_request_t *request, comm_group_t *group, space_t space, int source, uint64_t tag,
                     uint64_t mask, layout_t data)
{
    matcher_t *matcher = &group->matchers[space];

    message_prepare_receive(request, group, space, source, tag, data);
    arrival_t *arrival = find_arrival(matcher, source, tag, mask);
    if (arrival)
        take_arrival(request, matcher, arrival);
    else if (may_wait(request, group, source))
        message_post_receive(request, mask);
}

void message_probe(comm_request_t *request, comm_group_t *group, space_t space, int source, uint64_t tag, uint64_t mask)
{
    const arrival_t *arrival = find_arrival(&group->matchers[space], source, tag, mask);

    request_begin(request, &probe_class, source, tag);
    request->space = (uint8_t)space;
    request->group = group;
    if (arrival) {
        describe_arrival(request, arrival);
        request_succeed(request);
    } else {
        may_wait(request, group, source);
    }
}

/* Checks the envelope. `group` is NULL if it was freed. */
static ALWAYS_INLINE bool open_envelope(const peer_t *peer, const frame_t *frame, comm_group_t **group)
{
    comm_group_t *found = peer->engine->recent_group;

    if (UNLIKELY(!found || found->id != frame->id))
        found = group_find(peer->engine, frame->id);
    *group = found;
    if (UNLIKELY(frame->kind >= SPACES || frame->source < 0 ||
                 (frame->value == COMM_ANY_TAG && frame->kind == SPACE_USER)))
        return false;
    if (UNLIKELY(!found || found->size == 0))
        return true;
    return frame->source < found->size && proc_equal(group_proc(found, frame->source), peer->proc);
}

static ALWAYS_INLINE comm_request_t *take_post(matcher_t *matcher, const frame_t *frame, size_t length)
{
    match_post_t *post = match_take_post(matcher, frame->source, frame->value);

    if (!post)
        return NULL;
    comm_request_t *request = CONTAINER_OF(post, comm_request_t, post);
    request->source = frame->source;
    request->tag = frame->value;
    request->length = length;
    return request;
}

static ALWAYS_INLINE comm_status_t deliver_eager(peer_t *peer, const frame_t *frame, const void *body)
{
    const size_t cost = credit_cost(frame->length);
    comm_group_t *group;
    bool held = false;

    if (UNLIKELY(!open_envelope(peer, frame, &group) || cost > peer->granted))
        return COMM_ERR_INVALID;
    if (LIKELY(group && !group->revoked)) {
        matcher_t *matcher = &group->matchers[frame->kind];
        comm_request_t *request = take_post(matcher, frame, frame->length);
        held = !request;
        if (request)
            take_eager(request, body);
        else if (!arrival_hold(matcher, peer, frame, body, frame->length, cost))
            return COMM_ERR_NO_MEMORY;
    }
    credit_charge(peer, cost, held);
    return COMM_OK;
}

comm_status_t message_on_eager(peer_t *peer, const frame_t *frame, const void *body)
{
    return deliver_eager(peer, frame, body);
}

unsigned messages_drain_short(peer_t *peer, unsigned most)
{
    unsigned count = 0;

    for (const frame_t *slot; count < most && (slot = ring_peek(&peer->in)); count++) {
        const frame_t frame = *slot;
        if (frame.type != FRAME_EAGER || frame.length > DIRECT_LINE || deliver_eager(peer, &frame, slot + 1) != COMM_OK)
            break;
        ring_consume(&peer->in, CACHE_LINE);
    }
    return count;
}

comm_status_t message_on_offer(peer_t *peer, const frame_t *frame, const void *body)
{
    comm_group_t *group;
    offer_t offer;
    bool held = false;

    if (!open_envelope(peer, frame, &group) || !bulk_parse(body, frame->length, &offer))
        return COMM_ERR_INVALID;
    const size_t cost = offer.prefix_length ? credit_cost(offer.prefix_length) : 0;
    if (cost > peer->granted)
        return COMM_ERR_INVALID;
    if (group && !group->revoked) {
        matcher_t *matcher = &group->matchers[frame->kind];
        comm_request_t *request = take_post(matcher, frame, offer.length);
        held = !request;
        if (request)
            take_offer(request, peer, &offer);
        else if (!arrival_hold(matcher, peer, frame, body, offer.length, cost))
            return COMM_ERR_NO_MEMORY;
    } else {
        bulk_refuse(peer, offer.id, group ? COMM_ERR_REVOKED : COMM_ERR_PEER_CLOSED);
    }
    credit_charge(peer, cost, held);
    return COMM_OK;
}

comm_status_t message_on_cancel(peer_t *peer, const frame_t *frame, const void *body)
{
    comm_group_t *group;
    uint64_t id;

    if (!open_envelope(peer, frame, &group) || frame->length != sizeof id)
        return COMM_ERR_INVALID;
    if (!group)
        return COMM_OK;
    memcpy(&id, body, sizeof id);
    matcher_t *matcher = &group->matchers[frame->kind];
    arrival_t *arrival = find_arrival(matcher, frame->source, frame->value, TAG_EXACT);
    for (list_t *node = arrival ? &arrival->match.all : &matcher->arrivals; node != &matcher->arrivals;
         node = node->next) {
        arrival = CONTAINER_OF(node, arrival_t, match.all);
        if (arrival->peer == peer && arrival->offered && arrival_offer(arrival).id == id) {
            arrival_drop(matcher, arrival, COMM_ERR_CANCELED);
            break;
        }
    }
    return COMM_OK;
}
