/* The receiving half of tagged messages. */
#include "proto/peer/liveness.h"
#include "proto/tag/direct.h"
#include "proto/tag/envelope.h"
#include "proto/tag/unexpected.h"

static ALWAYS_INLINE void take_eager(comm_request_t *request, const void *body)
{
    layout_write(&request->message.data, 0, body, MIN(request->length, request->message.data.length));
    message_finish(request);
}

static void take_rts(comm_request_t *request, peer_t *peer, const rts_t *rts)
{
    request->message.stage = MESSAGE_MOVING;
    list_append(&request->message.group->tag.messages, &request->message.sibling);
    message_prepare_rndv(request);
    rndv_accept(&request->message.rndv, peer, rts);
}

static inline void describe_unexpected(comm_request_t *request, const match_message_t *message)
{
    request->source = message->source;
    request->tag = message->tag;
    request->length = unexpected_length(message);
}

/* The message has left its queue. Its sender's key is of no use after a recall, since a sender that has given up would
 * never confirm the read. */
static ALWAYS_INLINE void take_held(comm_request_t *request, match_message_t message)
{
    peer_t *peer = unexpected_peer(request->message.group, &message);

    if (unexpected_is_rts(&message)) {
        rts_t rts = unexpected_rts(&message);
        if ((request->message.flags & MESSAGE_RECALLED) || request->message.group->tag.refusing)
            rts.key_length = 0;
        take_rts(request, peer, &rts);
    } else {
        take_eager(request, unexpected_record(&message)->body);
    }
    unexpected_free(peer, &message);
}

static NOINLINE void take_unexpected(comm_request_t *request, matcher_t *matcher, match_message_t *found)
{
    const match_message_t message = *found;

    match_release(&matcher->unexpected, found);
    describe_unexpected(request, &message);
    message_tap(request);
    take_held(request, message);
}

static inline match_message_t *find_unexpected(matcher_t *matcher, int source, uint64_t tag, uint64_t mask)
{
    return matcher->unexpected.count ? match_find(&matcher->unexpected, &(match_key_t){tag, mask, source}) : NULL;
}

/* Whether a message could still come. If not, the request has failed. */
static inline bool may_wait(comm_request_t *request, comm_group_t *group, int source)
{
    int culprit = COMM_NO_RANK;

    if (LIKELY(source != COMM_ANY_SOURCE))
        return message_member(request, group, source) != NULL;
    const comm_status_t status = group->revoked ? COMM_ERR_REVOKED : group_wildcard_status(group, &culprit);
    if (message_tolerates(request, status)) {
        group_watch_for_senders(group);
        return true;
    }
    request->source = culprit;
    message_fail(request, culprit >= 0 ? group_peek(group, culprit)->peer : NULL, status);
    return false;
}

static void cancel(comm_request_t *request)
{
    if (request->message.stage == MESSAGE_POSTED)
        message_abort(request, COMM_ERR_CANCELED);
}

const request_class_t message_receive_class = {REQUEST_RECEIVE, "receive", cancel, message_describe};
const request_class_t message_resumable_class = {REQUEST_RECEIVE, "receive", cancel, message_describe};
static const request_class_t probe_class = {REQUEST_PROBE, "probe", NULL, message_describe};

void message_start_receive(comm_request_t *request, uint64_t mask)
{
    comm_group_t *group = request->message.group;
    matcher_t *matcher = &group->matchers[request->message.space];
    match_message_t *unexpected = find_unexpected(matcher, request->source, request->tag, mask);

    if (unexpected)
        take_unexpected(request, matcher, unexpected);
    else if (may_wait(request, group, request->source))
        message_post_receive(request, mask);
}

void message_probe(comm_request_t *request, comm_group_t *group, const match_key_t *key, unsigned flags)
{
    const match_message_t *unexpected = find_unexpected(&group->matchers[SPACE_USER], key->source, key->tag, key->mask);

    message_prepare_receive(request, group, SPACE_USER, key->source, key->tag, layout_of(NULL, 0), flags);
    request->type = &probe_class;
    request->message.post.key = *key;
    if (unexpected) {
        describe_unexpected(request, unexpected);
        request_succeed(request);
    } else if (may_wait(request, group, key->source) && key->source >= 0) {
        liveness_watch(group_peek(group, key->source)->peer);
    }
}

/* What the probe found is also the oldest message with its very source and tag. */
void message_claim(comm_request_t *request, const comm_request_t *probe)
{
    comm_group_t *group = probe->message.group;
    matcher_t *matcher = &group->matchers[SPACE_USER];
    match_message_t *found = match_find(&matcher->unexpected, &(match_key_t){probe->tag, TAG_EXACT, probe->source});

    message_prepare_receive(request, group, SPACE_USER, probe->source, probe->tag, layout_of(NULL, 0), 0);
    request->length = probe->length;
    request->message.stage = MESSAGE_CLAIMED;
    request->message.claimed = *found;
    message_tap(request);
    match_release(&matcher->unexpected, found);
    list_append(&group->tag.messages, &request->message.sibling);
}

void message_receive_claimed(comm_request_t *request, layout_t data)
{
    list_remove(&request->message.sibling);
    request->message.data = data;
    take_held(request, request->message.claimed);
}

/* Checks the envelope. `group` is NULL if it was freed. */
static ALWAYS_INLINE bool open_envelope(const tags_t *tags, const peer_t *peer, const frame_t *frame,
                                        comm_group_t **group)
{
    comm_group_t *found = tags->groups->recent;

    if (UNLIKELY(!found || found->id != frame->id))
        found = group_find(tags->groups, frame->id);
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
    comm_request_t *request = CONTAINER_OF(post, comm_request_t, message.post);
    request->source = frame->source;
    request->tag = frame->value;
    request->length = length;
    message_tap(request);
    return request;
}

static ALWAYS_INLINE comm_status_t deliver_eager(tags_t *tags, peer_t *peer, const frame_t *frame, const void *body)
{
    const size_t cost = credit_cost(frame->length);
    comm_group_t *group;
    bool held = false;

    if (UNLIKELY(!open_envelope(tags, peer, frame, &group) || cost > peer->credit.granted))
        return COMM_ERR_INVALID;
    if (LIKELY(group && !group->revoked)) {
        matcher_t *matcher = &group->matchers[frame->kind];
        comm_request_t *request = take_post(matcher, frame, frame->length);
        held = !request;
        if (request)
            take_eager(request, body);
        else if (!unexpected_hold(tags, group, peer, frame, body, NULL, cost))
            return COMM_ERR_NO_MEMORY;
    } else {
        unreceived_note(&tags->unreceived, frame);
    }
    credit_charge(peer, cost, held);
    return COMM_OK;
}

static comm_status_t on_eager(void *tags, peer_t *peer, const frame_t *frame, const void *body)
{
    return deliver_eager(tags, peer, frame, body);
}

unsigned messages_take_short(void *tags, shm_channel_t *ring, unsigned most)
{
    peer_t *peer = ring->base.owner;
    unsigned count = 0;

    for (const frame_t *slot; count < most && (slot = ring_peek(&ring->in)); count++) {
        const frame_t frame = *slot;
        if (frame.type != FRAME_EAGER || frame.length > DIRECT_LINE ||
            deliver_eager(tags, peer, &frame, slot + 1) != COMM_OK)
            break;
        ring_consume(&ring->in, CACHE_LINE);
    }
    return count;
}

static comm_status_t on_rts(void *tags, peer_t *peer, const frame_t *frame, const void *body)
{
    comm_group_t *group;
    rts_t rts;
    bool held = false;

    if (!open_envelope(tags, peer, frame, &group) || !rndv_parse(body, frame->length, &rts))
        return COMM_ERR_INVALID;
    const size_t cost = rts.prefix_length ? credit_cost(rts.prefix_length) : 0;
    if (cost > peer->credit.granted)
        return COMM_ERR_INVALID;
    if (group && !group->revoked) {
        matcher_t *matcher = &group->matchers[frame->kind];
        comm_request_t *request = take_post(matcher, frame, rts.length);
        held = !request;
        if (request)
            take_rts(request, peer, &rts);
        else if (!unexpected_hold(tags, group, peer, frame, body, &rts, cost))
            return COMM_ERR_NO_MEMORY;
        else if (group->tag.refusing)
            rndv_refuse(peer, rts.id, COMM_ERR_PEER_CLOSED);
    } else {
        unreceived_note(&((tags_t *)tags)->unreceived, frame);
        rndv_refuse(peer, rts.id, group ? COMM_ERR_REVOKED : COMM_ERR_PEER_CLOSED);
    }
    credit_charge(peer, cost, held);
    return COMM_OK;
}

static bool is_offer(const comm_group_t *group, const match_message_t *message, const peer_t *peer, uint64_t id)
{
    return unexpected_is_rts(message) && unexpected_rts(message).id == id && unexpected_peer(group, message) == peer;
}

static comm_status_t on_cancel(void *tags, peer_t *peer, const frame_t *frame, const void *body)
{
    comm_group_t *group;
    uint64_t id;

    if (!open_envelope(tags, peer, frame, &group) || frame->length != sizeof id)
        return COMM_ERR_INVALID;
    if (!group)
        return COMM_OK;
    memcpy(&id, body, sizeof id);
    matcher_t *matcher = &group->matchers[frame->kind];
    for (match_message_t *message = find_unexpected(matcher, frame->source, frame->value, TAG_EXACT); message;
         message = match_next(&matcher->unexpected, message)) {
        if (is_offer(group, message, peer, id)) {
            unexpected_drop(group, frame->kind, message, COMM_ERR_CANCELED);
            return COMM_OK;
        }
    }
    LIST_EACH (node, &group->tag.messages) {
        comm_request_t *request = CONTAINER_OF(node, comm_request_t, message.sibling);
        if (request->message.stage == MESSAGE_CLAIMED && is_offer(group, &request->message.claimed, peer, id))
            request->message.flags |= MESSAGE_RECALLED;
    }
    return COMM_OK;
}

void tags_init(tags_t *tags, groups_t *groups)
{
    tags->groups = groups;
    unexpected_init(tags);
    peers_handle(groups->peers, FRAME_EAGER, on_eager, tags);
    peers_handle(groups->peers, FRAME_RTS, on_rts, tags);
    peers_handle(groups->peers, FRAME_CANCEL, on_cancel, tags);
}

void tags_destroy(tags_t *tags)
{
    unreceived_end(&tags->unreceived, &tags->groups->peers->env->log);
    pool_destroy(&tags->unexpected);
}
