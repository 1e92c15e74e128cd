#include "proto/rma/access.h"

#include <stdio.h>
#include <stdlib.h>

#include "proto/memory/data.h"
#include "proto/rma/flush.h"
#include "proto/rma/segment.h"
#include "proto/rma/serve.h"

typedef struct {
    list_t link; /* in its peer's `queue` until all of it has been applied or sent, and then in `sent` */
    unflushed_t unflushed;
    comm_request_t *request;
    region_key_t key;
    update_code_t code;
    bool remote;          /* it is known to go as segments */
    comm_status_t status; /* its first error */
    unsigned unanswered;  /* segments */
    size_t offset, length;
    size_t fetched; /* bytes that replies have brought */
    update_progress_t progress;
    comm_data_t operand, result;
    comm_blocks_t only, *runs; /* the latter is NULL if it needs only the former */
} access_op_t;

static void describe(const comm_request_t *request, char *text, size_t capacity)
{
    const access_op_t *op = request->operation.state;

    snprintf(text, capacity, "%s of %zu bytes in a region of world rank %d", request->type->name, op->length,
             op->key.rank);
}

static const request_class_t classes[] = {[COMM_PUT] = {REQUEST_REMOTE, "put", NULL, describe},
                                          [COMM_GET] = {REQUEST_REMOTE, "get", NULL, describe},
                                          [COMM_ACCUMULATE] = {REQUEST_REMOTE, "accumulate", NULL, describe}};

static access_op_t *first_of(const list_t *list)
{
    return list_empty(list) ? NULL : CONTAINER_OF(list->next, access_op_t, link);
}

static void conclude(rma_peer_t *target, access_op_t *op, comm_status_t status)
{
    comm_request_t *request = op->request;

    list_remove(&op->link);
    list_remove(&op->unflushed.link);
    free(op->runs);
    pool_put(&target->rma->accesses, op);
    rma_end_request(request, target->peer, status);
}

/* ---- Directly ---- */

/* One chunk. False if the latch is taken. */
static bool apply_some(rma_peer_t *target, access_op_t *op, const route_t *route)
{
    rma_t *rma = target->rma;
    region_record_t *record = route_record(route);
    const bool latched = update_is_atomic(op->code);

    if (latched && !latch_take(rma, record))
        return false;
    const bool live = route_protect(route);
    if (live) {
        (void)update_select(&rma->update, op->code);
        update_blocks(&rma->update, route->base + op->offset, &op->progress,
                      update_whole(&rma->update, MIN(op->length - op->progress.done, LATCH_CHUNK)));
        route_unprotect(route);
    }
    if (latched)
        latch_release(record);
    route_wake(route);
    if (!live || op->progress.done == op->length)
        conclude(target, op, live ? COMM_OK : route_refusal(route));
    return true;
}

/* ---- As segments ---- */

/* The header of the longest next segment that fits in `room` bytes. Its runs may turn out to be fewer. */
static segment_header_t plan_segment(const update_t *update, const access_op_t *op, size_t room)
{
    const size_t left = op->length - op->progress.done;
    cursor_t cursor = op->progress.cursor;
    size_t length = 0, count = 0;

    /* Rounding down to whole elements may cut a run in two. */
    room -= sizeof(segment_header_t) + sizeof(comm_blocks_t);
    if (!op->runs && op->only.count == 1)
        length = MIN(left, room);
    else
        for (; length < left && room > length + (count + 1) * sizeof(comm_blocks_t); count++) {
            const comm_blocks_t run = cursor_take(&cursor, MIN(left, room - (count + 1) * sizeof run) - length);
            length += run.length * run.count;
        }
    return (segment_header_t){op->progress.expected, (uint32_t)update_whole(update, length),
                              count ? (uint32_t)count + 1 : 0};
}

static bool send_segment(rma_peer_t *target, access_op_t *op)
{
    peer_t *peer = target->peer;
    update_t *update = &target->rma->update;
    update_progress_t *progress = &op->progress;
    frame_t frame = {.type = FRAME_ACCESS, .kind = SEGMENT_REQUEST, .id = op->key.id, .value = op->offset};

    (void)update_select(update, op->code);
    segment_header_t header = plan_segment(update, op, MIN(peer->channel->body_max, SEGMENT_MAX));
    const size_t operand = op->operand.length ? header.length : 0;
    char *body = peer_reserve(peer, sizeof header + header.run_count * sizeof(comm_blocks_t) + operand);
    if (!body)
        return false;
    char *at = body + sizeof header;
    if (!header.run_count)
        frame.value += (size_t)op->only.offset + progress->done;
    for (size_t left = header.run_count ? header.length : 0; left; at += sizeof(comm_blocks_t)) {
        const comm_blocks_t run = cursor_take(&progress->cursor, left);
        memcpy(at, &run, sizeof run);
        left -= run.length * run.count;
    }
    header.run_count = (uint32_t)((size_t)(at - body) / sizeof(comm_blocks_t));
    memcpy(body, &header, sizeof header);
    channel_fill(peer->channel, &progress->operand, progress->done, at, operand);
    memcpy(&frame.source, &op->code, sizeof op->code);
    frame.length = (uint32_t)((size_t)(at - body) + operand);
    peer_commit(peer, &frame);
    progress->done += header.length;
    op->unanswered++;
    target->access.unanswered++;
    return true;
}

static void stop_sending(rma_peer_t *target, access_op_t *op)
{
    list_remove(&op->link);
    list_append(&target->access.sent, &op->link);
}

static bool emit(outgoing_t *outgoing, peer_t *peer)
{
    rma_peer_t *target = peer->rma;
    access_op_t *op;

    while ((op = first_of(&target->access.queue)) && op->remote && target->access.unanswered < SEGMENT_WINDOW) {
        if (!send_segment(target, op))
            return false;
        if (op->progress.done == op->length)
            stop_sending(target, op);
    }
    list_remove(&outgoing->link);
    if (op && !op->remote)
        task_start(target->rma->env->loop, &target->access.task);
    return true;
}

/* accesses_abandon follows. */
static void drop(outgoing_t *outgoing, peer_t *peer)
{
    (void)outgoing;
    (void)peer;
}

static access_op_t *oldest_unanswered(const rma_peer_t *target)
{
    access_op_t *op = first_of(list_empty(&target->access.sent) ? &target->access.queue : &target->access.sent);

    return op && op->unanswered ? op : NULL;
}

/* These two return false for an answer that makes no sense. */
static bool take_result(const rma_peer_t *target, const void *result, size_t length)
{
    access_op_t *op = oldest_unanswered(target);

    if (!op || length > MIN(op->progress.done, op->result.length) - op->fetched)
        return false;
    if (op->status == COMM_OK)
        layout_write(&op->progress.result, op->fetched, result, length);
    op->fetched += length;
    return true;
}

static bool take_outcome(rma_peer_t *target, comm_status_t status)
{
    access_op_t *op = oldest_unanswered(target);

    if (!op)
        return false;
    if (op->status == COMM_OK && status != COMM_OK) {
        op->status = status;
        if (op->progress.done < op->length)
            stop_sending(target, op);
    }
    const bool last = op->unanswered == 1 && (op->progress.done == op->length || op->status != COMM_OK);
    if (last && op->status == COMM_OK && op->fetched != op->result.length)
        return false;
    target->access.unanswered--;
    op->unanswered--;
    if (last)
        conclude(target, op, op->status);
    return true;
}

static comm_status_t on_frame(void *arg, peer_t *peer, const frame_t *frame, const void *body)
{
    rma_t *rma = arg;
    rma_peer_t *target = peer->rma;
    bool sound = target && frame->kind <= SEGMENT_PART && frame->source <= COMM_OK && frame->source >= COMM_ERR_IO;

    if (frame->kind == SEGMENT_REQUEST)
        return serve_segment(rma, peer, frame, body);
    if (rma->peers->leave.stage)
        return COMM_OK;
    sound = sound && take_result(target, body, frame->length);
    if (sound && frame->kind == SEGMENT_REPLY)
        sound = take_outcome(target, (comm_status_t)frame->source);
    for (uint64_t i = 0; sound && frame->kind == SEGMENT_ACK && i < frame->value; i++)
        sound = take_outcome(target, COMM_OK);
    if (sound && !list_empty(&target->access.queue))
        task_start(rma->env->loop, &target->access.task);
    return sound ? COMM_OK : COMM_ERR_INVALID;
}

/* ---- The queue ---- */

/* Works on its head. While that is remote, `emit` and the answers keep it moving, and the task rests. */
static bool advance(task_t *task)
{
    rma_peer_t *target = CONTAINER_OF(task, rma_peer_t, access.task);
    access_op_t *op = first_of(&target->access.queue);

    if (op && !op->remote) {
        const route_t *route;
        const char *why;
        const comm_status_t status = route_find(target->rma, &op->key, &route, &why);

        if (status < COMM_OK)
            conclude(target, op, status);
        if (status != COMM_OK)
            return status != COMM_PENDING;
        if (route->live)
            return apply_some(target, op, route);
        op->remote = true;
    }
    task_stop(task);
    if (!op || !list_empty(&target->access.outgoing.link) || target->peer->state != PEER_OPEN)
        return false;
    peer_enqueue(target->peer, &target->access.outgoing);
    return true;
}

static access_op_t *op_create(rma_t *rma, const region_key_t *key, const comm_access_t *access)
{
    const size_t count = access->block_count;
    comm_blocks_t *runs = count > 1 ? malloc(count * sizeof *runs) : NULL;
    access_op_t *op = runs || count <= 1 ? pool_get(&rma->accesses) : NULL;

    if (!op) {
        free(runs);
        return NULL;
    }
    op->key = *key;
    op->code = access_code(access);
    op->status = COMM_OK;
    op->unanswered = 0;
    op->offset = access->offset;
    op->length = access_length(access);
    op->fetched = 0;
    op->operand = access->operand.length ? access->operand : (comm_data_t){0};
    op->result = access->result.length ? access->result : (comm_data_t){0};
    op->only = count ? *access->blocks : (comm_blocks_t){.length = op->length, .count = 1};
    op->runs = runs ? memcpy(runs, access->blocks, count * sizeof *runs) : NULL;
    op->progress = (update_progress_t){.cursor.run = runs ? runs : &op->only,
                                       .operand = data_layout(&op->operand),
                                       .result = data_layout(&op->result),
                                       .expected = access->expected};
    return op;
}

/* Fails the request unless the key allows the access. */
static bool is_allowed(comm_request_t *request, const region_key_t *key, const comm_access_t *access)
{
    const update_code_t code = access_code(access);
    const unsigned lacking = update_needs(code) & ~(unsigned)key->access;
    const size_t length = access_length(access);

    if (lacking)
        request_fail_in(request, COUNTED_IN_WORLD, COMM_ERR_ACCESS, "the region was registered without COMM_ACCESS_%s",
                        lacking & COMM_ACCESS_WRITE ? "WRITE" : "READ");
    else if (access->block_count ? !blocks_fit(access->blocks, access->block_count, access->offset, key->length)
                                 : access->offset > key->length || length > key->length - access->offset)
        request_fail_in(request, COUNTED_IN_WORLD, COMM_ERR_ACCESS,
                        "%zu bytes %s offset %zu do not lie within the region of %zu bytes", length,
                        access->block_count ? "in blocks from" : "at", access->offset, (size_t)key->length);
    else if (key->access & COMM_ACCESS_NIC_ATOMICS && update_has_card_words(code))
        request_fail_in(request, COUNTED_IN_WORLD, COMM_ERR_UNSUPPORTED,
                        "a network card does this region's 64-bit atomics; use comm_atomic or comm_compare_swap");
    else
        return true;
    return false;
}

static void start_queued(rma_t *rma, comm_request_t *request, const region_key_t *key, const comm_access_t *access)
{
    const route_t *route;
    const char *why;
    const comm_status_t status = route_find(rma, key, &route, &why);

    request_begin(request, &classes[MIN(access->action, COMM_ACCUMULATE)],
                  key->job == rma->env->self.job ? key->rank : COMM_NO_RANK, 0);
    request->length = access_length(access);
    if (status < COMM_OK) {
        request_fail_in(request, COUNTED_IN_WORLD, status, "%s", why);
        return;
    }
    if (!is_allowed(request, key, access))
        return;
    rma_peer_t *target = route->peer->rma;
    access_op_t *op = op_create(rma, key, access);
    if (!op) {
        rma_end_request(request, NULL, COMM_ERR_NO_MEMORY);
        return;
    }
    const bool first = list_empty(&target->access.queue);
    op->request = request;
    op->remote = status == COMM_OK && !route->live;
    request->operation.state = op;
    flush_enlist(rma, target->peer, &op->unflushed, false);
    list_append(&target->access.queue, &op->link);
    if (!first)
        return;
    advance(&target->access.task);
    op = first_of(&target->access.queue);
    if (op && !op->remote)
        task_start(rma->env->loop, &target->access.task);
}

void access_start(rma_t *rma, comm_request_t *request, const comm_key_t *key, const comm_access_t *access)
{
    const size_t length = access_length(access);
    const bool reads = access->action == COMM_GET || access->action == COMM_FETCH;

    if (length && (access->action >= COMM_ACCUMULATE || !access_is_plain(access))) {
        const region_key_t read = region_key_read(key);
        start_queued(rma, request, &read, access);
        return;
    }
    const rma_call_t call = {.access = {.offset = access->block_count ? 0 : access->offset,
                                        .length = length,
                                        .atomic = RMA_NO_ATOMIC,
                                        .needs = reads ? COMM_ACCESS_READ : COMM_ACCESS_WRITE},
                             .buffer = reads ? access->result.base : access->operand.base};
    rma_start(rma, request, key, &call);
}

bool access_select(rma_t *rma, const comm_access_t *access)
{
    if (access->action < COMM_ACCUMULATE || update_select(&rma->update, access_code(access)) != COMM_OK)
        return false;
    memcpy(&rma->update.source, access, sizeof rma->update.source);
    return true;
}

comm_status_t access_check(rma_t *rma, const comm_access_t *access)
{
    const size_t length = access_length(access);

    if (update_select(&rma->update, access_code(access)) != COMM_OK)
        return COMM_ERR_INVALID;
    if (!update_takes(&rma->update, length))
        return error_set(COMM_ERR_INVALID, "%zu bytes are not %s of %zu", length,
                         access->action == COMM_COMPARE_SWAP ? "one element" : "whole elements", rma->update.size);
    if (access->block_count && (!access->blocks || !blocks_add_up(access->blocks, access->block_count, length)))
        return error_set(COMM_ERR_INVALID, "`blocks` is NULL, or its bytes are not the %zu of the data", length);
    return COMM_OK;
}

void accesses_abandon(rma_peer_t *target, comm_status_t status)
{
    LIST_EACH (node, &target->access.sent)
        conclude(target, CONTAINER_OF(node, access_op_t, link), status);
    LIST_EACH (node, &target->access.queue)
        conclude(target, CONTAINER_OF(node, access_op_t, link), status);
    task_stop(&target->access.task);
}

void accesses_open(rma_peer_t *target)
{
    list_init(&target->access.queue);
    list_init(&target->access.sent);
    target->access.outgoing = (outgoing_t){.emit = emit, .drop = drop};
    list_init(&target->access.outgoing.link);
    task_init(&target->access.task, advance);
}

void accesses_init(rma_t *rma)
{
    pool_init(&rma->accesses, sizeof(access_op_t), LIMIT_REQUESTS);
    alarm_init(&rma->latch_alarm, rma_on_signal_alarm);
    peers_handle(rma->peers, FRAME_ACCESS, on_frame, rma);
}
