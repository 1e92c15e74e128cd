/* An origin's accesses: asking for a region's keys, cutting an access into pieces, and dealing those to queue pairs. */
#include <stdlib.h>

#include "proto/multilane/one_sided.h"

#define PIN_FROM (16 * KIB) /* below this, copying costs less than finding the buffer in the cache */
#define PIECE_MAX (256 * KIB)
#define PIECE_COST ((size_t)64) /* what a piece takes on the wire besides its data, roughly */
#define WINDOW MIB              /* of a pair; a faster one empties it sooner, and so gets more */

static bool is_atomic(const channel_access_t *access)
{
    return access->kind == ACCESS_ATOMIC || access->kind == ACCESS_COMPARE_SWAP;
}

static channel_access_t *access_at(list_t *node)
{
    return CONTAINER_OF(node, channel_access_t, link);
}

/* No more of it is posted. The first error stands, and it ends with its last piece. */
static void access_end(rdma_origin_t *origin, channel_access_t *access, comm_status_t status)
{
    if (access->status >= COMM_OK)
        access->status = status;
    list_remove(&access->link);
    if (!access->pieces)
        list_append(&origin->ended, &access->link);
}

static void piece_free(piece_t *piece)
{
    piece->pair->in_flight -= piece->work.length + PIECE_COST;
    piece->access->pieces--;
    list_remove(&piece->sibling);
    pool_put(&piece->pair->origin->net->one_sided.pieces, piece);
}

void origin_drop_pair(pair_t *pair)
{
    pair_close(pair);
    LIST_EACH (node, &pair->pieces) {
        piece_t *piece = CONTAINER_OF(node, piece_t, sibling);
        channel_access_t *access = piece->access;

        piece_free(piece);
        access_end(pair->origin, access, is_atomic(access) ? COMM_ERR_IO : COMM_ERR_UNSUPPORTED);
    }
}

/* Cards have only add and compare-and-swap in common. The other atomics swap in the result for a guess of the word's
 * value, and each failure corrects the guess. */
static bool needs_guess(const channel_access_t *access)
{
    return access->kind == ACCESS_ATOMIC && access->atomic != COMM_ATOMIC_ADD;
}

static uint64_t result_of(const channel_access_t *access, uint64_t value)
{
    switch (access->atomic) {
    case COMM_ATOMIC_AND:
        return value & access->operand;
    case COMM_ATOMIC_OR:
        return value | access->operand;
    case COMM_ATOMIC_XOR:
        return value ^ access->operand;
    default:
        return access->operand;
    }
}

static void count_piece(const piece_t *piece)
{
    pair_t *pair = piece->pair;
    lane_t *lane = pair_lane(pair);

    pair->proven = true;
    pair->stalls = 0;
    if (!lane)
        return;
    lane->conn->one_sided.completed = true;
    if (piece->work.opcode == QP_READ)
        lane_count_read(lane, piece->work.length);
    else
        lane_count_sent(lane, piece->work.length);
}

static void on_piece_done(qp_work_t *work, comm_status_t status)
{
    piece_t *piece = CONTAINER_OF(work, piece_t, work);
    channel_access_t *access = piece->access;
    rdma_origin_t *origin = piece->pair->origin;

    if (status == COMM_OK) {
        const bool missed = needs_guess(access) && work->previous != work->expected;

        access->previous = work->previous;
        count_piece(piece);
        piece_free(piece);
        if (missed)
            list_append(&origin->ready, &access->link);
        else if (list_empty(&access->link))
            access_end(origin, access, COMM_OK);
    } else {
        origin_drop_pair(piece->pair);
    }
    origin_settle(origin);
}

static qp_pin_t *pin_for(const pair_t *pair, channel_access_t *access)
{
    device_t *device = pair_device(pair);

    if (access->length < PIN_FROM)
        return NULL;
    /* A pin might get the key of a region of ours that some origin does not yet know to be revoked. */
    const bool safe = list_empty(&pair->origin->net->one_sided.retired);
    if (!(access->pins_tried >> pair->local & 1))
        access->pins[pair->local] = safe ? device->qp_ops->pin(device, access->buffer, access->length) : NULL;
    access->pins_tried |= 1U << pair->local;
    return access->pins[pair->local];
}

static qp_work_t next_work(const pair_t *pair, channel_access_t *access)
{
    const region_keys_t *keys = &access->target->keys;
    qp_work_t work = {.address = keys->address + access->offset + access->next,
                      .key = keys->keys[pair->remote],
                      .done = on_piece_done};

    if (is_atomic(access)) {
        work.opcode = access->kind == ACCESS_COMPARE_SWAP || needs_guess(access) ? QP_COMPARE_SWAP : QP_ADD;
        work.length = sizeof work.operand;
        work.expected = needs_guess(access) ? access->previous : access->expected;
        work.operand = needs_guess(access) ? result_of(access, access->previous) : access->operand;
    } else {
        work.opcode = access->kind == ACCESS_PUT ? QP_WRITE : QP_READ;
        work.pin = pin_for(pair, access);
        work.buffer = (char *)access->buffer + access->next;
        work.length = MIN(access->length - access->next, work.pin ? PIECE_MAX : QP_COPY_MAX);
    }
    return work;
}

/* False if the pair has no room. */
static bool post_piece(pair_t *pair, channel_access_t *access)
{
    rdma_origin_t *origin = pair->origin;
    piece_t *piece = pool_get(&origin->net->one_sided.pieces);

    if (!piece) {
        access_end(origin, access, COMM_ERR_UNSUPPORTED);
        return true;
    }
    *piece = (piece_t){.work = next_work(pair, access), .pair = pair, .access = access};
    list_append(&pair->pieces, &piece->sibling);
    pair->in_flight += piece->work.length + PIECE_COST;
    access->pieces++;

    const comm_status_t status = pair_device(pair)->qp_ops->post(pair->qp, &piece->work);
    if (status != COMM_PENDING) {
        piece_free(piece);
        if (status == COMM_ERR_LIMIT)
            return false;
        access_end(origin, access, COMM_ERR_UNSUPPORTED);
        origin_drop_pair(pair);
        return true;
    }
    pair->striped += piece->work.length;
    list_remove(&access->link);
    /* Long accesses take turns with all others. */
    if (!is_atomic(access) && (access->next += piece->work.length) < access->length)
        list_append(&origin->ready, &access->link);
    return true;
}

static uint64_t load_of(const pair_t *pair)
{
    const conn_t *conn = pair->origin->conn;

    return conn && conn->pinned ? pair->striped / pair_device(pair)->pinned_weight : pair->in_flight;
}

/* The open pair with the least load, or else one that is opening, or NULL. */
static pair_t *choose_pair(rdma_origin_t *origin, const channel_access_t *access)
{
    const region_keys_t *keys = &access->target->keys;
    const uint32_t devices = keys->devices & (is_atomic(access) ? keys->atomics : UINT32_MAX);
    pair_t *best = NULL;

    LIST_EACH (node, &origin->pairs) {
        pair_t *pair = CONTAINER_OF(node, pair_t, sibling);

        if (pair->state != PAIR_CLOSED && devices >> pair->remote & 1 &&
            (!best || pair->state > best->state || (pair->state == best->state && load_of(pair) < load_of(best))))
            best = pair;
    }
    return best;
}

/* False if nothing can be posted now. */
static bool post_next(rdma_origin_t *origin)
{
    if (list_empty(&origin->ready))
        return false;

    channel_access_t *access = access_at(origin->ready.next);
    pair_t *pair = choose_pair(origin, access);
    if (pair)
        return pair->state == PAIR_OPEN && pair->in_flight < WINDOW && post_piece(pair, access);
    if (is_atomic(access) && pairs_await_lane(origin, access->target->keys.devices & access->target->keys.atomics))
        return false;
    access_end(origin, access, COMM_ERR_UNSUPPORTED);
    return true;
}

static void release_region(rdma_origin_t *origin, remote_region_t *region)
{
    if (region->state != REMOTE_GONE || region->accesses)
        return;
    if (origin->conn)
        one_sided_post(origin->conn, (frame_t){.kind = ONE_SIDED_FORGOTTEN, .id = region->name}, NULL);
    map_remove(&origin->regions, region->name);
    free(region);
}

/* False if none is due. */
static bool report_next(rdma_origin_t *origin)
{
    if (list_empty(&origin->ended))
        return false;

    channel_access_t *access = access_at(origin->ended.next);
    list_remove(&access->link);
    for (size_t i = 0; access->pins_tried >> i; i++) {
        device_t *device = origin->net->ports[i].device;

        if (access->pins_tried >> i & 1 && access->pins[i])
            device->qp_ops->unpin(device, access->pins[i]);
    }
    if (origin->conn)
        origin->conn->one_sided.accesses--;
    access->target->accesses--;
    release_region(origin, access->target);
    access->done(access, access->status);
    return true;
}

void origin_settle(rdma_origin_t *origin)
{
    /* A `done` may start the next access. */
    if (origin->settling)
        return;
    origin->settling = true;
    while (post_next(origin) || report_next(origin))
        continue;
    origin->settling = false;
}

void origin_start(rdma_origin_t *origin, remote_region_t *region, channel_access_t *access)
{
    access->target = region;
    access->next = access->previous = 0;
    access->pieces = access->pins_tried = 0;
    access->status = COMM_PENDING;
    region->accesses++;
    list_append(region->state == REMOTE_ASKED ? &region->waiting : &origin->ready, &access->link);
    origin_settle(origin);
}

remote_region_t *origin_add_region(rdma_origin_t *origin, uint64_t name)
{
    remote_region_t *region = calloc(1, sizeof *region);

    if (!region || !map_put(&origin->regions, name, region)) {
        free(region);
        return NULL;
    }
    region->name = name;
    list_init(&region->waiting);
    return region;
}

static bool has_queue_pairs(const conn_t *conn)
{
    EACH_LANE (lane, conn)
        if (lane->rdma && lane_device(lane)->qp_ops)
            return conn_env(conn)->settings.rndv_mode != RNDV_AM;
    return false;
}

bool conn_access(channel_t *channel, channel_access_t *access)
{
    conn_t *conn = conn_of(channel);

    if (!conn->one_sided.origin && (!has_queue_pairs(conn) || !(conn->one_sided.origin = origin_new(conn->net, conn))))
        return false;

    rdma_origin_t *origin = conn->one_sided.origin;
    remote_region_t *region = map_get(&origin->regions, access->region);
    if (!region && (region = origin_add_region(origin, access->region)))
        one_sided_post(conn, (frame_t){.kind = ONE_SIDED_ASK, .id = access->region}, NULL);
    if (!region || (region->state != REMOTE_ASKED && !region->keys.devices))
        return false;
    channel_stir(channel);
    if (!is_atomic(access) && access->length >= CONN_BULK)
        conn_widen(conn);
    conn->one_sided.accesses++;
    pairs_open(origin);
    origin_start(origin, region, access);
    return true;
}

static void stop_waiting(rdma_origin_t *origin, remote_region_t *region, remote_state_t state)
{
    region->state = state;
    LIST_EACH (node, &region->waiting) {
        list_remove(node);
        list_append(&origin->ready, node);
    }
}

void origin_forget_region(rdma_origin_t *origin, remote_region_t *region)
{
    region->keys.devices = 0;
    stop_waiting(origin, region, REMOTE_GONE);
    release_region(origin, region);
}

comm_status_t origin_on_keys(rdma_origin_t *origin, const frame_t *frame, const void *body)
{
    remote_region_t *region = map_get(&origin->regions, frame->id);

    if (region && frame->kind == ONE_SIDED_FORGET) {
        origin_forget_region(origin, region);
        return COMM_OK;
    }
    if (!region || region->state != REMOTE_ASKED || frame->length != sizeof region->keys)
        return COMM_ERR_INVALID;
    memcpy(&region->keys, body, sizeof region->keys);
    /* At first contact, no lane was up when we asked. */
    pairs_open(origin);
    stop_waiting(origin, region, REMOTE_KNOWN);
    return COMM_OK;
}

static void end_all(rdma_origin_t *origin, comm_status_t status)
{
    size_t cursor = 0;

    for (remote_region_t *region; (region = map_next(&origin->regions, &cursor));)
        stop_waiting(origin, region, region->state);
    LIST_EACH (node, &origin->ready)
        access_end(origin, access_at(node), status);
    LIST_EACH (node, &origin->pairs) {
        pair_t *pair = CONTAINER_OF(node, pair_t, sibling);

        if (pair->in_flight)
            origin_drop_pair(pair);
    }
    LIST_EACH (node, &origin->ended)
        access_at(node)->status = status;
    origin_settle(origin);
}

void multilane_cancel_accesses(iface_t *iface)
{
    LIST_EACH (node, &multilane_of(iface)->one_sided.origins)
        end_all(CONTAINER_OF(node, rdma_origin_t, sibling), COMM_ERR_CANCELED);
}

rdma_origin_t *origin_new(multilane_t *net, conn_t *conn)
{
    rdma_origin_t *origin = malloc(sizeof *origin);

    if (origin) {
        *origin = (rdma_origin_t){.net = net, .conn = conn};
        list_init(&origin->pairs);
        list_init(&origin->ready);
        list_init(&origin->ended);
        list_append(&net->one_sided.origins, &origin->sibling);
    }
    return origin;
}

void origin_free(rdma_origin_t *origin, comm_status_t status)
{
    size_t cursor = 0;

    origin->conn = NULL;
    end_all(origin, status);
    LIST_EACH (node, &origin->pairs) {
        pair_close(CONTAINER_OF(node, pair_t, sibling));
        free(CONTAINER_OF(node, pair_t, sibling));
    }
    for (remote_region_t *region; (region = map_next(&origin->regions, &cursor));)
        free(region);
    map_destroy(&origin->regions);
    list_remove(&origin->sibling);
    free(origin);
}
