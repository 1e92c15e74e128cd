#include "profile/collect.h"

#include <stdlib.h>

#include "base/text.h"
#include "proto/peer/liveness.h"

#define CHECK_PERIOD (20 * MILLISECOND)
#define LINGER SECOND /* for the last frames to arrive; a rank that misses its release finds the collector gone */

enum {
    KIND_PIECE, /* of a part that is `value` bytes long */
    KIND_RELEASE,
    PART_MAX = 1 << 30
};

/* NULL if it has failed, or there is no memory to reach it. */
static peer_t *reach(const collect_t *collect, int rank)
{
    peer_t *peer = peer_get(collect->peers, env_proc(collect->peers->env, rank));

    if (!peer || peer->state == PEER_FAILED)
        return NULL;
    if (peer->state == PEER_IDLE)
        peer_resume(peer);
    liveness_watch(peer);
    return peer;
}

static void send_part(peer_t *peer, const part_t *part)
{
    const size_t length = part ? part_size(part->figure_count, part->edge_count) : 0;
    frame_t frame = {.type = FRAME_PROFILE, .kind = KIND_PIECE, .value = length};

    if (!part)
        peer_post(peer, &frame, NULL);
    for (size_t at = 0; at < length; at += frame.length) {
        frame.length = (uint32_t)MIN(length - at, FRAME_BODY_MIN);
        peer_post(peer, &frame, (const char *)part + at);
    }
}

static void release_all(collect_t *collect)
{
    const env_t *env = collect->peers->env;

    collect->state = COLLECT_RELEASING;
    collect->leave_by = loop_now(env->loop) + LINGER;
    for (int rank = 0; rank < env->bootstrap->size; rank++) {
        peer_t *peer = collect->incoming[rank].whole ? reach(collect, rank) : NULL;
        if (peer)
            peer_post(peer, &(frame_t){.type = FRAME_PROFILE, .kind = KIND_RELEASE}, NULL);
    }
}

/* `patient`: missing ranks are not contacted yet, since most are about to contact us. */
static void advance(collect_t *collect, bool patient)
{
    const env_t *env = collect->peers->env;
    const int self = env->self.rank;
    int lowest = MAX(collect->collector, 0);
    peer_t *peer = NULL;

    while (lowest < self && !(peer = reach(collect, lowest)))
        lowest++;
    if (peer && lowest != collect->collector)
        send_part(peer, collect->parts[self]);
    collect->collector = lowest;
    if (lowest != self || (patient && collect->count < env->bootstrap->size - 1))
        return;
    bool awaited = false;
    for (int rank = self + 1; rank < env->bootstrap->size; rank++)
        awaited |= !collect->incoming[rank].whole && reach(collect, rank);
    if (!awaited)
        release_all(collect);
}

static void check(alarm_t *alarm)
{
    collect_t *collect = CONTAINER_OF(alarm, collect_t, alarm);
    loop_t *loop = collect->peers->env->loop;

    if (collect->state == COLLECT_WAITING)
        advance(collect, false);
    alarm_set(loop, alarm, loop_now(loop) + CHECK_PERIOD);
}

/* Also makes its names safe to print. */
static bool is_sound(part_t *part, size_t length, int size)
{
    if (length < sizeof *part || length != part_size(part->figure_count, part->edge_count))
        return false;
    for (figure_t *figure = part->figures; figure < part->figures + part->figure_count; figure++) {
        char name[FIGURE_NAME] = "";
        if (figure->kind >= FIGURE_KINDS || (figure->kind == FIGURE_CALL && figure->id >= SIZE_CLASSES))
            return false;
        memcpy(name, figure->name, sizeof name - 1);
        text_copy_printable(figure->name, sizeof figure->name, name);
    }
    for (size_t i = 0; i < part->edge_count; i++)
        if (part_edges(part)[i].peer < OTHER_JOB || part_edges(part)[i].peer >= size)
            return false;
    return true;
}

/* A part for which there is no memory is heard out, and then counts as missing. */
static comm_status_t take_piece(collect_t *collect, int rank, const frame_t *frame, const void *body)
{
    incoming_t *in = &collect->incoming[rank];

    if (in->whole || frame->value > PART_MAX || (in->filled && frame->value != in->length) ||
        frame->length > frame->value - in->filled || (frame->value && !frame->length))
        return COMM_ERR_INVALID;
    if (!in->filled && frame->value) {
        in->length = frame->value;
        in->bytes = malloc(in->length);
    }
    if (in->bytes)
        memcpy((char *)in->bytes + in->filled, body, frame->length);
    in->filled += frame->length;
    if (in->filled < in->length)
        return COMM_OK;
    in->whole = true;
    collect->count++;
    if (in->bytes && is_sound(in->bytes, in->length, collect->peers->env->bootstrap->size)) {
        collect->parts[rank] = in->bytes;
        in->bytes = NULL;
    }
    if (collect->state == COLLECT_WAITING)
        advance(collect, true);
    return COMM_OK;
}

static comm_status_t on_frame(void *arg, peer_t *peer, const frame_t *frame, const void *body)
{
    collect_t *collect = arg;
    const env_t *env = collect->peers->env;

    if (!env_in_job(env, peer->proc) || peer->proc.rank == env->self.rank || frame->kind > KIND_RELEASE)
        return COMM_ERR_INVALID;
    if (frame->kind == KIND_PIECE)
        return take_piece(collect, peer->proc.rank, frame, body);
    if (collect->state == COLLECT_WAITING)
        collect->state = COLLECT_RELEASED;
    return COMM_OK;
}

bool collect_init(collect_t *collect, peers_t *peers)
{
    const size_t size = (size_t)peers->env->bootstrap->size;

    *collect = (collect_t){.peers = peers,
                           .collector = -1,
                           .parts = calloc(size, sizeof(part_t *)),
                           .incoming = calloc(size, sizeof(incoming_t))};
    if (!collect->parts || !collect->incoming) {
        free((void *)collect->parts);
        free(collect->incoming);
        return false;
    }
    alarm_init(&collect->alarm, check);
    peers_handle(peers, FRAME_PROFILE, on_frame, collect);
    return true;
}

void collect_destroy(collect_t *collect)
{
    peers_handle(collect->peers, FRAME_PROFILE, NULL, NULL);
    alarm_clear(&collect->alarm);
    for (int rank = 0; rank < collect->peers->env->bootstrap->size; rank++) {
        free(collect->parts[rank]);
        free(collect->incoming[rank].bytes);
    }
    free((void *)collect->parts);
    free(collect->incoming);
}

void collect_start(collect_t *collect)
{
    loop_t *loop = collect->peers->env->loop;

    collect->state = COLLECT_WAITING;
    alarm_set(loop, &collect->alarm, loop_now(loop) + CHECK_PERIOD);
    advance(collect, true);
}

bool collect_done(collect_t *collect)
{
    if (collect->state != COLLECT_RELEASING)
        return collect->state == COLLECT_RELEASED;
    bool flushed = true;
    LIST_EACH (node, &collect->peers->all) {
        const peer_t *peer = CONTAINER_OF(node, peer_t, sibling);
        if (peer->state == PEER_OPEN)
            flushed &= list_empty(&peer->queue.control) && peer->channel->ops->flushed(peer->channel);
    }
    return flushed || loop_now(collect->peers->env->loop) >= collect->leave_by;
}
