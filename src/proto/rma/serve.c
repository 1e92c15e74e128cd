#include "proto/rma/serve.h"

#include <stdlib.h>

#include "proto/rma/latch.h"
#include "proto/rma/region.h"
#include "proto/rma/segment.h"

/* A segment that waits for a latch, or behind one that does. */
typedef struct {
    list_t link;
    frame_t frame;
    char body[];
} held_t;

typedef struct {
    update_code_t code;
    segment_header_t header;
    const char *runs, *operand;
} parsed_t;

static parsed_t parse(const frame_t *frame, const char *body)
{
    parsed_t segment = {.runs = body + sizeof segment.header};

    memcpy(&segment.code, &frame->source, sizeof segment.code);
    memcpy(&segment.header, body, sizeof segment.header);
    segment.operand = segment.runs + segment.header.run_count * sizeof(comm_blocks_t);
    return segment;
}

static bool is_sound(rma_t *rma, const frame_t *frame, const char *body)
{
    segment_header_t header;

    if (frame->length < sizeof header)
        return false;
    memcpy(&header, body, sizeof header);
    const size_t head = sizeof header + header.run_count * sizeof(comm_blocks_t);
    if (head > frame->length || !header.length || head + header.length > SEGMENT_MAX)
        return false;
    const update_code_t code = parse(frame, body).code;
    const bool fetches = code.flags & UPDATE_FETCHES;
    return update_select(&rma->update, code) == COMM_OK && update_takes(&rma->update, header.length) &&
           frame->length == head + (update_writes(code) ? header.length : 0) &&
           (update_is_atomic(code) ? fetches || update_writes(code) : fetches != update_writes(code));
}

static bool acknowledge(rma_peer_t *origin)
{
    const uint64_t count = origin->serve.owed;

    origin->serve.owed = 0;
    if (count)
        peer_post(origin->peer, &(frame_t){.type = FRAME_ACCESS, .kind = SEGMENT_ACK, .value = count}, NULL);
    return count != 0;
}

static void reply(rma_peer_t *origin, comm_status_t status, const char *result, size_t length)
{
    const size_t most = origin->peer->channel ? origin->peer->channel->body_max : FRAME_BODY_MIN;

    acknowledge(origin);
    for (; length > most; length -= most, result += most)
        peer_post(origin->peer, &(frame_t){.type = FRAME_ACCESS, .kind = SEGMENT_PART, .length = (uint32_t)most},
                  result);
    peer_post(origin->peer,
              &(frame_t){.type = FRAME_ACCESS, .kind = SEGMENT_REPLY, .length = (uint32_t)length, .source = status},
              result);
}

/* Applies and answers a sound segment. False, having done nothing, if the latch is taken. */
static bool apply(rma_t *rma, rma_peer_t *origin, const frame_t *frame, const char *body)
{
    const parsed_t segment = parse(frame, body);
    const size_t length = segment.header.length, count = MAX(segment.header.run_count, 1);
    const size_t fetched = segment.code.flags & UPDATE_FETCHES ? length : 0;
    comm_region_t *region = region_find(rma, frame->id);
    comm_blocks_t *runs = rma->scratch;
    char *result = fetched ? (char *)(runs + count) : NULL;

    (void)update_select(&rma->update, segment.code);
    if (segment.header.run_count)
        memcpy(runs, segment.runs, count * sizeof *runs);
    else
        *runs = (comm_blocks_t){.length = length, .count = 1};
    if (!region || (region->key.access & rma->update.heeds) != rma->update.needs ||
        !blocks_add_up(runs, count, length) || !blocks_fit(runs, count, frame->value, region->key.length)) {
        reply(origin, rma->peers->leave.stage ? COMM_ERR_PEER_CLOSED : COMM_ERR_ACCESS, NULL, 0);
        return true;
    }
    const bool latched = update_is_atomic(segment.code) && region->record != &region->own;
    if (latched && !latch_take(rma, region->record))
        return false;
    if (segment.header.run_count) {
        update_progress_t progress = {.cursor.run = runs,
                                      .operand = layout_of(segment.operand, update_writes(segment.code) ? length : 0),
                                      .result = layout_of(result, fetched),
                                      .expected = segment.header.expected};
        update_blocks(&rma->update, region->base + frame->value, &progress, length);
    } else {
        update_plain(&rma->update, region->base + frame->value, segment.operand, result, segment.header.expected,
                     length);
    }
    if (latched)
        latch_release(region->record);
    if (fetched)
        reply(origin, COMM_OK, result, fetched);
    else
        origin->serve.owed++;
    return true;
}

/* One acknowledgement, at the end of a progress, covers all that came in it. */
static bool run(task_t *task)
{
    rma_peer_t *origin = CONTAINER_OF(task, rma_peer_t, serve.task);
    held_t *first = CONTAINER_OF(origin->serve.held.next, held_t, link);
    const bool applied = origin->serve.held_count && apply(origin->rma, origin, &first->frame, first->body);

    if (applied) {
        list_remove(&first->link);
        origin->serve.held_count--;
        free(first);
    }
    if (!origin->serve.held_count)
        task_stop(task);
    return acknowledge(origin) || applied;
}

comm_status_t serve_segment(rma_t *rma, peer_t *peer, const frame_t *frame, const void *body)
{
    if (!is_sound(rma, frame, body))
        return COMM_ERR_INVALID;
    rma_peer_t *origin = rma_peer_of(rma, peer);
    if (!origin || (!rma->scratch && !(rma->scratch = malloc(SEGMENT_MAX + sizeof(comm_blocks_t)))))
        return COMM_ERR_NO_MEMORY;
    if (origin->serve.held_count || !apply(rma, origin, frame, body)) {
        if (origin->serve.held_count == SEGMENT_WINDOW)
            return COMM_ERR_INVALID;
        held_t *held = malloc(sizeof *held + frame->length);
        if (!held)
            return COMM_ERR_NO_MEMORY;
        held->frame = *frame;
        memcpy(held->body, body, frame->length);
        list_append(&origin->serve.held, &held->link);
        origin->serve.held_count++;
    }
    if (origin->serve.held_count || origin->serve.owed)
        task_start(rma->env->loop, &origin->serve.task);
    return COMM_OK;
}

void serve_open(rma_peer_t *origin)
{
    list_init(&origin->serve.held);
    task_init(&origin->serve.task, run);
}

void serve_close(rma_peer_t *origin)
{
    LIST_EACH (node, &origin->serve.held)
        free(CONTAINER_OF(node, held_t, link));
    task_stop(&origin->serve.task);
}
