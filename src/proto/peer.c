/* The life of a peer, from its record to its failure. */
#include "proto/peer.h"

#include <stdarg.h>
#include <stdio.h>
#include <stdlib.h>

#include "proto/bulk.h"
#include "proto/group.h"
#include "proto/guest.h"
#include "proto/leave.h"
#include "proto/liveness.h"
#include "proto/news.h"
#include "proto/rma.h"

/* A peer that is given up before first contact cannot be told, so a shortage of memory gets time to pass. */
#define STARVATION_MAX (500 * MILLISECOND)

/* Jobs are random, so two of them overlap here with negligible odds; peer_get refuses if they do. */
static uint64_t peer_key(proc_t proc)
{
    return proc.job + (uint32_t)proc.rank;
}

peer_t *peer_find(const engine_t *engine, proc_t proc)
{
    peer_t *peer = map_get(&engine->peers, peer_key(proc));

    return peer && proc_equal(peer->proc, proc) ? peer : NULL;
}

static void announce_loss(peer_t *peer)
{
    engine_t *engine = peer->engine;

    peer->unsettled = !groups_lose_peer(engine, peer);
    if (peer->unsettled)
        return;
    LIST_EACH (node, &engine->observers) {
        observer_t *observer = CONTAINER_OF(node, observer_t, link);
        if (observer->peer_lost)
            observer->peer_lost(observer, peer);
    }
    leave_advance(engine);
}

static bool peer_run(task_t *task)
{
    peer_t *peer = CONTAINER_OF(task, peer_t, task);
    bool worked = (peer->state == PEER_IDLE && !peer->starved) || peer->state == PEER_FAILING || peer->unsettled;

    task_stop(task);
    peer_connect(peer);
    if (peer->state == PEER_FAILING)
        peer_teardown(peer);
    else if (peer->unsettled)
        announce_loss(peer);
    if (peer->state == PEER_OPEN && peer_flush(peer))
        worked = true;
    if (peer->state == PEER_OPEN && peer->guest.parting && guest_linger(peer)) {
        peer_resume(peer);
        worked |= peer->state != PEER_OPEN;
    }
    /* A link says when it has room again, and so does a grant of credit. A ring has to be watched. */
    if (worked || peer->stuck)
        peer_resume(peer);
    return worked;
}

void peer_resume(peer_t *peer)
{
    task_start(peer->engine, &peer->task);
}

static void peer_init(peer_t *peer, engine_t *engine, proc_t proc)
{
    *peer = (peer_t){.engine = engine, .proc = proc, .body_max = FRAME_BODY_MIN};
    peer->granted = proc.job == engine->self.job ? engine->credit_initial : 0;
    peer->grant_below = peer->granted / 2;
    list_init(&peer->urgent);
    list_init(&peer->ordered);
    list_init(&peer->streams);
    list_init(&peer->bulks);
    task_init(&peer->task, peer_run);
    list_append(&engine->peer_list, &peer->sibling);
}

peer_t *peer_get(engine_t *engine, proc_t proc)
{
    peer_t *peer = map_get(&engine->peers, peer_key(proc));

    if (peer)
        return proc_equal(peer->proc, proc) ? peer : NULL;
    peer = aligned_alloc(CACHE_LINE, round_up(sizeof *peer, CACHE_LINE));
    if (!peer || !map_put(&engine->peers, peer_key(proc), peer)) {
        free(peer);
        return NULL;
    }
    peer_init(peer, engine, proc);
    return peer;
}

void peer_connect(peer_t *peer)
{
    char earlier[ERROR_LINE_MAX];

    if (peer->state != PEER_IDLE)
        return;
    /* This runs inside calls that go on to succeed, and those leave the thread's error line alone. */
    snprintf(earlier, sizeof earlier, "%s", comm_last_error());
    const comm_status_t status = peer_open(peer);
    peer->starved = status == COMM_ERR_NO_MEMORY && peer->silence < STARVATION_MAX;
    if (status == COMM_OK) {
        peer->silence = 0;
        if (peer->state == PEER_IDLE)
            peer->state = PEER_OPEN;
        peer->eager_max = MIN(peer->body_max, peer->engine->settings.eager_limit);
        leave_greet(peer);
        peer_resume(peer);
    } else if (status == COMM_ERR_PEER_FAILED) {
        peer_declare(peer, FATE_GONE);
    } else if (!peer->starved) {
        peer_fail(peer, status, "cannot be reached: %s", comm_last_error());
    }
    error_format("%s", earlier);
}

void peer_fail(peer_t *peer, comm_status_t status, const char *format, ...)
{
    char reason[ERROR_LINE_MAX];
    char line[ERROR_LINE_MAX + 64];
    va_list args;

    if (peer->state >= PEER_FAILING)
        return;
    va_start(args, format);
    vsnprintf(reason, sizeof reason, format, args);
    va_end(args);
    snprintf(line, sizeof line, "rank %d %s%s", peer->proc.rank,
             peer->proc.job == peer->engine->self.job ? "" : "of a joined job ", reason);
    peer->cause = strdup(line);
    peer->failure = status;
    peer->state = PEER_FAILING;
    peer->direct_below = 0;
    peer_resume(peer);
}

void peer_declare(peer_t *peer, peer_fate_t fate)
{
    /* One that may have gone on without us before it ended counts against our quorum, as a silent one does. */
    if (peer->state < PEER_FAILING)
        peer->fate = liveness_out_of_touch(peer) ? FATE_SILENT : fate;
    peer_fail(peer, COMM_ERR_PEER_FAILED, "has failed: %s",
              fate == FATE_GONE ? "its process has ended" : "it was silent for longer than COMM_PEER_TIMEOUT");
}

size_t peer_lanes(const peer_t *peer, size_t capacity, comm_lane_info_t *lanes)
{
    if (peer->link)
        return link_lanes(peer->link, capacity, lanes);
    if (!peer_is_local(peer))
        return 0;
    if (capacity)
        lanes[0] = (comm_lane_info_t){
            .name = "shm", .up = 1, .weight = 1U << COMM_WEIGHT_SHIFT, .bytes_sent = peer->bytes_sent};
    return 1;
}

const char *peer_cause(const peer_t *peer)
{
    return peer->cause ? peer->cause : comm_strerror(peer->failure);
}

static void close_lanes(peer_t *peer)
{
    engine_t *engine = peer->engine;

    for (size_t i = 0; i < engine->polled_count; i++)
        if (engine->polled[i] == peer)
            engine->polled[i] = engine->polled[--engine->polled_count];
    if (peer->in.data)
        arena_dismiss(&engine->arena, &peer->in);
    if (peer->out.data)
        arena_release(&peer->arena, &peer->out);
    arena_close(&peer->arena);
    if (peer->link)
        link_close(peer->link);
    peer->link = NULL;
    peer->stuck = false;
}

void peer_teardown(peer_t *peer)
{
    engine_t *engine = peer->engine;

    /* What it wrote before the end is delivered first. One lap bounds that, should it still be writing. */
    peers_admit(engine);
    const uint64_t lap = peer->in.head + peer->in.mask;
    while (peer->in.data && peer->in.head <= lap && peer_poll(peer))
        continue;
    peer->state = PEER_FAILED;
    /* A guest that has said farewell may end without it being news. */
    if (peer->leave_stage && peer_is_guest(peer))
        peer->fate = FATE_UNKNOWN;
    if (peer->leave_stage)
        peer->failure = COMM_ERR_PEER_CLOSED;
    else if (!engine->leave_stage)
        log_line(&engine->log, LOG_INFO, "%s", peer_cause(peer));
    engine->credit_free += peer->granted;
    peer->granted = peer->grant_below = 0;
    close_lanes(peer);
    peer_drop_queues(peer);
    bulks_abandon(peer);
    rma_lose_peer(peer);
    announce_loss(peer);
    news_spread_failure(peer);
}

void peer_reset(peer_t *peer)
{
    const peer_t old = *peer;

    task_stop(&peer->task);
    list_remove(&peer->sibling);
    free(peer->cause);
    peer_init(peer, old.engine, old.proc);
    peer->arrivals = old.arrivals;
    peer->card = old.card;
    peer->card_length = old.card_length;
}

void peer_destroy(peer_t *peer)
{
    task_stop(&peer->task);
    list_remove(&peer->sibling);
    map_remove(&peer->engine->peers, peer_key(peer->proc));
    free(peer->cause);
    free(peer->card);
    free(peer);
}
