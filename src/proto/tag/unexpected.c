#include "proto/tag/unexpected.h"

#include <stdlib.h>

#include "base/text.h"
#include "proto/group/words.h"
#include "proto/peer/credit.h"

/* A pool never shrinks, so it takes only the first few of a flood. */
enum {
    POOLED_SIZE = 256,
    POOLED_COUNT = 1024,
    DESCRIBED = 4
};

_Static_assert(sizeof(unexpected_t) + 128 <= CREDIT_OVERHEAD, "credit must cover a record and its place");

void unexpected_init(tags_t *tags)
{
    pool_init(&tags->unexpected, POOLED_SIZE, POOLED_COUNT);
}

static unexpected_t *record_new(tags_t *tags, peer_t *peer, const frame_t *frame, const void *body, size_t length)
{
    const size_t size = sizeof(unexpected_t) + frame->length;
    unexpected_t *record = size <= POOLED_SIZE ? pool_get(&tags->unexpected) : NULL;
    pool_t *pool = record ? &tags->unexpected : NULL;

    if (!pool)
        record = malloc(size);
    if (!record)
        return NULL;
    record->peer = peer;
    record->pool = pool;
    record->length = length;
    record->stored = frame->length;
    record->offered = frame->type == FRAME_RTS;
    copy_bytes(record->body, body, frame->length);
    return record;
}

static void record_free(unexpected_t *record)
{
    if (record->pool)
        pool_put(record->pool, record);
    else
        free(record);
}

bool unexpected_hold(tags_t *tags, comm_group_t *group, peer_t *peer, const frame_t *frame, const void *body,
                     const rts_t *rts, size_t cost)
{
    /* A key is kept only while the pool can pay for it. Without one, the receive asks for the data with a CTS. */
    const size_t borrowed = rts && rts->key_length && !cost ? credit_borrow(peer, frame->length) : 0;
    match_message_t message = {.tag = frame->value, .source = frame->source, .length = UNEXPECTED_RECORDED};
    unexpected_t *record = NULL;

    /* Until the group has members, a source does not name its peer. */
    if (rts && !cost && !borrowed && rts->length < UNEXPECTED_RECORDED && group->size) {
        message.length = (uint32_t)rts->length;
        message.id = rts->id;
    } else {
        message.record = record = record_new(tags, peer, frame, body, rts ? rts->length : frame->length);
        if (!record)
            goto repay;
        record->cost = (uint32_t)(cost + borrowed);
    }
    if (!match_hold(&group->matchers[frame->kind].unexpected, &message))
        goto discard;
    peer->tag.unexpected++;
    if (frame->kind == SPACE_USER) {
        uint64_t *counters = peer->peers->env->loop->counters;
        counters[COUNTER_UNEXPECTED_MESSAGES]++;
        counters[COUNTER_UNEXPECTED_BYTES] += rts ? rts->length : frame->length;
    }
    if (frame->kind == SPACE_ACTIVE && group->tag.inbox)
        task_start(peer->peers->env->loop, group->tag.inbox);
    return true;

discard:
    if (record)
        record_free(record);
repay:
    credit_release(peer, borrowed);
    return false;
}

peer_t *unexpected_peer(const comm_group_t *group, const match_message_t *message)
{
    const unexpected_t *record = unexpected_record(message);

    return record ? record->peer : peer_find(group->groups->peers, group_proc(group, message->source));
}

rts_t unexpected_rts(const match_message_t *message)
{
    const unexpected_t *record = unexpected_record(message);
    rts_t rts = {.id = message->id, .length = message->length};

    if (record)
        rndv_parse(record->body, record->stored, &rts);
    return rts;
}

void unexpected_free(peer_t *peer, const match_message_t *message)
{
    unexpected_t *record = unexpected_record(message);

    peer->tag.unexpected--;
    if (record) {
        credit_release(peer, record->cost);
        record_free(record);
    }
}

void unexpected_refuse(const comm_group_t *group, const match_message_t *message, comm_status_t status)
{
    if (unexpected_is_rts(message))
        rndv_refuse(unexpected_peer(group, message), unexpected_rts(message).id, status);
}

void unexpected_discard(const comm_group_t *group, const match_message_t *message, comm_status_t status)
{
    unexpected_refuse(group, message, status);
    unexpected_free(unexpected_peer(group, message), message);
}

void unexpected_drop(comm_group_t *group, space_t space, match_message_t *message, comm_status_t status)
{
    unexpected_discard(group, message, status);
    match_release(&group->matchers[space].unexpected, message);
}

void unexpected_describe(const comm_group_t *group, space_t space, int source, char *text, size_t capacity)
{
    const match_queue_t *queue = &group->matchers[space].unexpected;
    size_t count = 0;

    for (const match_message_t *message = match_first(queue); message; message = match_next(queue, message))
        if ((source == COMM_ANY_SOURCE || source == message->source) && ++count <= DESCRIBED)
            text_append(text, capacity, "%s %s from %s (%zu bytes)", count == 1 ? "; unmatched:" : ",",
                        words_tag(group->groups, message->tag).text, words_rank(group, message->source).text,
                        unexpected_length(message));
    if (count > DESCRIBED)
        text_append(text, capacity, " and %zu more", count - DESCRIBED);
}
