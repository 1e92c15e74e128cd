#include "inspect/inspector.h"

#include <stdlib.h>

#include "inspect/capture.h"
#include "inspect/report.h"
#include "proto/peer/leave.h"

/* If the reporter stops before its gather has come by, a stalled rank starts again after this. */
#define CALM_TIME (10 * GATHER_PATIENCE)

stall_mark_t stall_mark(const engine_t *engine, stall_mark_t mark, nanos_t waited, inspect_frame_t purpose)
{
    if (purpose == INSPECT_REPORTED && mark == STALL_SEEN)
        return STALL_REPORTED;
    if (purpose != INSPECT_REPORT || mark == STALL_REPORTED || !waited || waited < stall_settled(engine))
        return mark;
    /* A stall makes sure of a report by itself. */
    return waited >= engine->env.settings.stall_report ? STALL_REPORTED : STALL_SEEN;
}

static void take(gatherer_t *gatherer, snapshot_t *snapshot, inspect_frame_t purpose)
{
    inspector_t *inspector = CONTAINER_OF(gatherer, inspector_t, gatherer);

    capture_engine(snapshot, inspector->engine);
    inspector->events->add_waits(inspector, snapshot, purpose);
    if (purpose != INSPECT_VIEW) {
        inspector->told = COMM_NO_RANK;
        inspector->calm_till = 0;
    }
}

static void end_report(void *arg, snapshot_t *snapshots, int size)
{
    inspector_t *inspector = arg;

    (void)size;
    inspector->reporting = false;
    free(snapshots);
}

static void write_report(void *arg, snapshot_t *snapshots, int size)
{
    inspector_t *inspector = arg;
    char *text = report_stall(snapshots, size, stall_settled(inspector->engine));

    inspector->reporting = text && gather_start(&inspector->gatherer, INSPECT_REPORTED, end_report, inspector);
    if (text)
        inspector->events->report(inspector, text);
    free(text);
    free(snapshots);
}

/* Tells the next candidate after `rank` that can be reached, or becomes the reporter. */
static void tell_next(inspector_t *inspector, int rank, nanos_t now)
{
    const int self = inspector->engine->env.self.rank;

    inspector->told = COMM_NO_RANK;
    inspector->calm_till = now + CALM_TIME;
    while (self) {
        inspector->past_root |= rank == 0;
        rank = inspector->past_root ? rank + 1 : rank & (rank - 1);
        if (rank == self)
            break;
        if (gather_post(&inspector->gatherer, rank, (frame_t){.kind = INSPECT_STALLED}, NULL)) {
            inspector->told = rank;
            inspector->told_due = now + GATHER_PATIENCE;
            return;
        }
    }
    inspector->reporting = gather_start(&inspector->gatherer, INSPECT_REPORT, write_report, inspector);
}

static void want_report(inspector_t *inspector, nanos_t now)
{
    inspector->again = inspector->reporting;
    if (inspector->reporting || inspector->told != COMM_NO_RANK || now < inspector->calm_till)
        return;
    inspector->past_root = false;
    tell_next(inspector, inspector->engine->env.self.rank, now);
}

void inspector_tick(inspector_t *inspector, nanos_t now)
{
    const env_t *env = &inspector->engine->env;

    gatherer_tick(&inspector->gatherer);
    if (inspector->told != COMM_NO_RANK && now >= inspector->told_due)
        tell_next(inspector, inspector->told, now);
    if (inspector->again || (env->log.level >= LOG_WARN && inspector->events->has_new_stall(inspector, now)))
        want_report(inspector, now);
}

static comm_status_t on_frame(void *arg, peer_t *peer, const frame_t *frame, const void *body)
{
    inspector_t *inspector = arg;
    const env_t *env = &inspector->engine->env;

    if (!env_in_job(env, peer->proc))
        return COMM_ERR_INVALID;
    /* The last frames are read after inspector_destroy. */
    if (leave_complete(peer->peers))
        return COMM_OK;
    switch (frame->kind) {
    case INSPECT_STALLED:
        gather_post(&inspector->gatherer, peer->proc.rank, (frame_t){.kind = INSPECT_HEARD}, NULL);
        want_report(inspector, loop_now(env->loop));
        return COMM_OK;
    case INSPECT_HEARD:
        inspector->told = COMM_NO_RANK;
        return COMM_OK;
    default:
        return gatherer_on_frame(&inspector->gatherer, peer, frame, body);
    }
}

void inspector_init(inspector_t *inspector, engine_t *engine, const inspector_events_t *events)
{
    *inspector = (inspector_t){.engine = engine, .events = events, .told = COMM_NO_RANK};
    gatherer_init(&inspector->gatherer, &engine->peers, take);
    peers_handle(&engine->peers, FRAME_INSPECT, on_frame, inspector);
}

void inspector_destroy(inspector_t *inspector)
{
    gatherer_destroy(&inspector->gatherer);
}
