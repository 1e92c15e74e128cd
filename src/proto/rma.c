/* The origin's side of remote memory: an access from its start to its end. */
#include "proto/rma.h"

#include <inttypes.h>
#include <stdio.h>
#include <stdlib.h>

#include "proto/channel.h"
#include "proto/region.h"
#include "proto/rma_route.h"

/* An access that outlasts the call that starts it. */
struct rma_op {
    comm_request_t *request;
    rma_call_t call;
    route_t route;
    size_t copied;       /* directly */
    outgoing_t outgoing; /* its link also serves the lists of copies and of those that wait for a slot */
    rma_peer_t *target;  /* NULL unless it holds a slot */
    unsigned slot;
    bool moving;          /* the request's transfer is under way */
    comm_status_t status; /* COMM_PENDING until the outcome is known */
};

_Static_assert(RMA_SLOTS == 64, "the slots are the bits of one word");

static void describe(const comm_request_t *request, char *text, size_t capacity)
{
    const rma_op_t *op = request->state;

    snprintf(text, capacity, "%s of %zu bytes in a region of rank %d%s", request->type->name, request->length,
             op->route.key.rank,
             op->route.peer->manual ? ", which under COMM_PROGRESS=manual answers only while it is in a call" : "");
}

const request_class_t rma_put_class = {"put", NULL, describe};
const request_class_t rma_get_class = {"get", NULL, describe};
const request_class_t rma_atomic_class = {"atomic", NULL, describe};

static void end_request(comm_request_t *request, const peer_t *peer, comm_status_t status)
{
    if (status == COMM_OK)
        request_succeed(request);
    else
        request_fail(request, status, "%s", route_explain(peer, status));
}

static void free_slot(rma_op_t *op)
{
    rma_peer_t *target = op->target;

    if (!target)
        return;
    op->target = NULL;
    target->taken &= ~((uint64_t)1 << op->slot);
    target->slots[op->slot] = NULL;
    if (!list_empty(&target->waiting))
        task_start(target->peer->engine, &target->task);
}

/* The first outcome stands. The request ends as soon as no lane holds its buffer. */
static void conclude(rma_op_t *op, comm_status_t status)
{
    comm_request_t *request = op->request;
    const peer_t *peer = op->route.peer;

    if (op->status == COMM_PENDING)
        op->status = status;
    if (op->status == COMM_PENDING || op->moving)
        return;
    status = op->status;
    list_remove(&op->outgoing.link);
    free_slot(op);
    pool_put(&request->engine->rma->ops, op);
    end_request(request, peer, status);
}

static rma_op_t *op_at(list_t *node)
{
    return CONTAINER_OF(node, rma_op_t, outgoing.link);
}

static bool run_copies(task_t *task)
{
    rma_t *rma = CONTAINER_OF(task, rma_t, copier);

    if (list_empty(&rma->copies)) {
        task_stop(task);
        return false;
    }
    rma_op_t *op = op_at(rma->copies.next);
    const size_t length = MIN(RMA_CHUNK, op->call.order.length - op->copied);
    if (!route_access(&op->route, &op->call, op->copied, length))
        conclude(op, route_refusal(&op->route));
    else if ((op->copied += length) == op->call.order.length)
        conclude(op, COMM_OK);
    return true;
}

/* Only the owner knows how a put went, so that still waits for its answer. */
static void moved(bulk_t *bulk, comm_status_t status)
{
    rma_op_t *op = CONTAINER_OF(bulk, comm_request_t, bulk)->state;

    op->moving = false;
    conclude(op, order_is_get(&op->call.order) ? status : COMM_PENDING);
}

static bool emit(outgoing_t *outgoing, peer_t *peer)
{
    rma_op_t *op = CONTAINER_OF(outgoing, rma_op_t, outgoing);
    const rma_order_t *order = &op->call.order;
    const size_t length = order_is_get(order) ? 0 : order->length;
    frame_t frame = {.type = FRAME_RMA, .kind = RMA_ORDER, .id = op->slot, .value = op->route.key.id};

    if (length <= MIN(peer->eager_max, peer->body_max - sizeof *order)) {
        char *body = peer_reserve(peer, sizeof *order + length);
        if (!body)
            return false;
        order_copy((void *)body, order);
        channel_fill(peer, &op->request->data, 0, body + sizeof *order, length);
        frame.length = (uint32_t)(sizeof *order + length);
        peer_commit(peer, &frame);
        list_remove(&outgoing->link);
        return true;
    }
    frame.kind = RMA_ORDER_OFFER;
    const comm_status_t status = bulk_offer(&op->request->bulk, peer, &frame, order, sizeof *order, 0);
    if (status == COMM_PENDING)
        return false;
    list_remove(&outgoing->link);
    if (status == COMM_OK)
        op->moving = true;
    else
        conclude(op, status);
    return true;
}

static void drop(outgoing_t *outgoing, peer_t *peer)
{
    conclude(CONTAINER_OF(outgoing, rma_op_t, outgoing), peer->failure);
}

/* Those that wait for a slot stay out of the peer's queue, where they would hold up our own answers. */
static bool fill_slots(task_t *task)
{
    rma_peer_t *target = CONTAINER_OF(task, rma_peer_t, task);
    bool any = false;

    task_stop(task);
    for (; ~target->taken && !list_empty(&target->waiting); any = true) {
        rma_op_t *op = op_at(target->waiting.next);
        list_remove(&op->outgoing.link);
        op->target = target;
        op->slot = (unsigned)__builtin_ctzll(~target->taken);
        target->taken |= (uint64_t)1 << op->slot;
        target->slots[op->slot] = op;
        peer_enqueue(target->peer, &op->outgoing);
    }
    return any;
}

static COLD void reject(comm_request_t *request, const region_key_t *key, const rma_order_t *order)
{
    const bool copy_fits = order->offset <= key->length && order->length <= key->length - order->offset;

    if (!order_permitted(order, key))
        request_fail(request, COMM_ERR_ACCESS, "the region was registered without COMM_ACCESS_%s",
                     order->needs & ~key->access & COMM_ACCESS_WRITE ? "WRITE" : "READ");
    else if (!order_in_bounds(order, key))
        request_fail(request, COMM_ERR_ACCESS,
                     "%" PRIu64 " bytes at offset %" PRIu64 " do not lie within the region of %" PRIu64 " bytes",
                     copy_fits ? 8 : order->length, copy_fits ? order->word : order->offset, key->length);
    else
        request_fail(request, COMM_ERR_INVALID, "the word at offset %" PRIu64 " is not aligned to 8 bytes",
                     order->word);
}

static void launch(comm_request_t *request, const route_t *route, const rma_call_t *call)
{
    rma_t *rma = request->engine->rma;
    rma_op_t *op = pool_get(&rma->ops);

    if (!op) {
        end_request(request, NULL, COMM_ERR_NO_MEMORY);
        return;
    }
    /* Field by field, for the reason at order_copy. */
    op->request = request;
    order_copy(&op->call.order, &call->order);
    op->call.buffer = ((const volatile rma_call_t *)call)->buffer;
    op->call.previous = call->previous;
    op->route = *route;
    op->copied = 0;
    op->outgoing.emit = emit;
    op->outgoing.drop = drop;
    op->target = NULL;
    op->moving = false;
    op->status = COMM_PENDING;
    request->state = op;
    request->data = (layout_t){.base = op->call.buffer, .length = op->call.order.length};
    request->bulk.data = &request->data;
    request->bulk.done = moved;
    if (route->live) {
        list_append(&rma->copies, &op->outgoing.link);
        task_start(rma->engine, &rma->copier);
    } else {
        list_append(&route->peer->rma->waiting, &op->outgoing.link);
        fill_slots(&route->peer->rma->task);
    }
}

void rma_start(comm_request_t *request, const comm_key_t *key, const rma_call_t *call)
{
    const region_key_t read = region_key_read(key);
    const size_t length = call->order.length;
    const route_t *route;
    const char *why;
    const comm_status_t status = route_find(request->engine, &read, &route, &why);

    rma_begin(request, &read, &call->order);
    if (status != COMM_OK) {
        if (read.check != region_key_check(&read))
            request->source = COMM_NO_RANK;
        request_fail(request, status, "%s", why);
    } else if (!order_allowed(&call->order, &read)) {
        reject(request, &read, &call->order);
    } else if (route->live && length <= RMA_CHUNK) {
        end_request(request, route->peer, route_access(route, call, 0, length) ? COMM_OK : route_refusal(route));
    } else {
        launch(request, route, call);
    }
}

bool rma_is_direct(const comm_request_t *request)
{
    return ((const rma_op_t *)request->state)->route.live != NULL;
}

static comm_status_t on_answer(rma_op_t *op, const frame_t *frame, const void *body)
{
    const bool data = order_is_get(&op->call.order) && frame->source == COMM_OK;

    if (frame->source > COMM_OK || frame->source < COMM_ERR_IO || frame->length != (data ? op->call.order.length : 0))
        return COMM_ERR_INVALID;
    copy_bytes(op->call.buffer, body, frame->length);
    if (op->call.previous && frame->source == COMM_OK)
        *op->call.previous = frame->value;
    conclude(op, (comm_status_t)frame->source);
    return COMM_OK;
}

comm_status_t rma_on_frame(peer_t *peer, const frame_t *frame, const void *body)
{
    offer_t offer = {0};

    if (frame->kind == RMA_ORDER || frame->kind == RMA_ORDER_OFFER)
        return region_on_order(peer, frame, body);
    if (frame->kind != RMA_ANSWER && (frame->kind != RMA_ANSWER_OFFER || !bulk_parse(body, frame->length, &offer)))
        return COMM_ERR_INVALID;
    if (peer->engine->leave_stage) {
        if (offer.id)
            bulk_refuse(peer, offer.id, COMM_ERR_PEER_CLOSED);
        return COMM_OK;
    }
    rma_op_t *op = peer->rma && frame->id < RMA_SLOTS ? peer->rma->slots[frame->id] : NULL;
    if (!op || op->status != COMM_PENDING || !list_empty(&op->outgoing.link) ||
        (op->moving && order_is_get(&op->call.order)))
        return COMM_ERR_INVALID;
    if (!offer.id)
        return on_answer(op, frame, body);
    if (!order_is_get(&op->call.order) || offer.length != op->call.order.length)
        return COMM_ERR_INVALID;
    op->moving = true;
    bulk_accept(&op->request->bulk, peer, &offer);
    return COMM_OK;
}

/* Ends the accesses to a peer's regions, without waiting for its answers. */
static void abandon(rma_t *rma, peer_t *peer, comm_status_t status)
{
    rma_peer_t *target = peer->rma;

    LIST_EACH (node, &rma->copies)
        if (op_at(node)->route.peer == peer)
            conclude(op_at(node), status);
    if (!target)
        return;
    LIST_EACH (node, &target->waiting)
        conclude(op_at(node), status);
    for (size_t i = 0; i < RMA_SLOTS; i++) {
        rma_op_t *op = target->slots[i];
        if (!op)
            continue;
        const bool moving = op->moving;
        free_slot(op);
        conclude(op, status);
        if (moving && peer->state != PEER_FAILED)
            bulk_abort(&op->request->bulk, status);
    }
    task_stop(&target->task);
}

void rma_lose_peer(peer_t *peer)
{
    if (!peer->rma)
        return;
    abandon(peer->engine->rma, peer, peer->failure);
    routes_forget(peer->engine->rma, peer->rma);
    free(peer->rma);
    peer->rma = NULL;
}

rma_peer_t *rma_peer_of(peer_t *peer)
{
    if (!peer->rma && (peer->rma = calloc(1, sizeof *peer->rma))) {
        peer->rma->peer = peer;
        list_init(&peer->rma->views);
        list_init(&peer->rma->waiting);
        task_init(&peer->rma->task, fill_slots);
    }
    return peer->rma;
}

/* Only finalize frees the world. */
static void on_group_freed(observer_t *observer, comm_group_t *group)
{
    rma_t *rma = CONTAINER_OF(observer, rma_t, observer);

    if (group != rma->engine->world)
        return;
    LIST_EACH (node, &rma->engine->peer_list)
        abandon(rma, CONTAINER_OF(node, peer_t, sibling), COMM_ERR_CANCELED);
    task_stop(&rma->copier);
    rma_cancel_watches(rma);
    regions_close(rma);
}

static void on_destroyed(observer_t *observer)
{
    rma_t *rma = CONTAINER_OF(observer, rma_t, observer);

    routes_destroy(rma);
    regions_destroy(rma);
    pool_destroy(&rma->ops);
    rma->engine->rma = NULL;
    free(rma);
}

rma_t *rma_of(engine_t *engine)
{
    if (engine->rma)
        return engine->rma;
    rma_t *rma = calloc(1, sizeof *rma);
    if (!rma)
        return NULL;
    rma->engine = engine;
    rma->observer = (observer_t){.group_freed = on_group_freed, .destroyed = on_destroyed};
    engine_observe(engine, &rma->observer);
    regions_init(rma);
    list_init(&rma->copies);
    list_init(&rma->watches);
    list_init(&rma->mappings);
    pool_init(&rma->ops, sizeof(rma_op_t), LIMIT_REQUESTS);
    task_init(&rma->copier, run_copies);
    task_init(&rma->watcher, rma_run_watches);
    engine->rma = rma;
    return rma;
}
