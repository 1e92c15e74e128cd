/* Time spent waiting for a late peer, as opposed to moving data, and whom it is charged to. */
#include "coll/coll.h"
#include "profile/record_lookup.h"

static bool is_moving_data(const engine_t *engine)
{
    size_t cursor = 0;

    for (const rndv_t *rndv; (rndv = map_next(&engine->peers.rndv.by_id, &cursor));)
        if (rndv->state != RNDV_OFFERED)
            return true;
    return false;
}

static bool is_message(const comm_request_t *request)
{
    const request_kind_t kind = request->type->kind;

    return kind == REQUEST_SEND || kind == REQUEST_RECEIVE || kind == REQUEST_PROBE;
}

static const comm_group_t *group_of(const comm_request_t *request)
{
    return is_message(request) ? request->message.group : coll_group_of(request);
}

/* Where a wait for a group's collective, or else for one of its ranks, is added up. NULL if nowhere. */
static uint64_t *late_time_of(record_t *record, const comm_group_t *group, bool collective, int rank)
{
    figure_t *figure = group && collective ? group_figure(record, group) : NULL;

    if (figure)
        return &figure->late;
    if (!group || collective || rank < 0 || rank >= group->size)
        return NULL;
    return &edge_to(record, group_world_rank(group, rank, OTHER_JOB))->late;
}

/* The time of a wildcard, or of a wait for any of several, is kept until its source is known. An ended request's group
 * may be gone, so it is only compared. */
void record_end_lateness(record_t *record, span_t *span, const comm_request_t *request, nanos_t now)
{
    if (!span->late_since)
        return;
    const comm_group_t *group = group_find(&record->engine->groups, span->group);
    const bool answers = request && request->status != COMM_PENDING && is_message(request);
    const int rank = answers && request->message.group == group ? request->source : span->rank;
    uint64_t *blamed = late_time_of(record, group, span->collective, rank);

    span->late += now - span->late_since;
    span->unblamed += now - span->late_since;
    span->late_since = 0;
    if (blamed)
        *blamed += span->unblamed;
    else if (rank == COMM_ANY_SOURCE)
        return;
    span->unblamed = 0;
}

void record_claim(record_t *record, const comm_group_t *group, int rank)
{
    uint64_t *blamed = late_time_of(record, group, false, rank);

    if (blamed)
        *blamed += record->unclaimed;
    record->unclaimed = 0;
}

static span_t *this_span(record_t *record)
{
    const thread_t *thread = this_thread(record);

    return thread ? thread->span : NULL;
}

bool record_wait(record_t *record, const comm_request_t *request, bool idle, nanos_t now)
{
    span_t *span = this_span(record);

    if (!span)
        return false;
    if (!span->waited_at)
        span->waited_at = now;
    record_end_lateness(record, span, request, now);
    if (!idle || !request || request->status != COMM_PENDING || request->type->kind == REQUEST_ACCESS ||
        is_moving_data(record->engine))
        return span->unblamed != 0;
    request = request_current(request);
    const comm_group_t *group = group_of(request);
    span->late_since = now;
    span->group = group ? group->id : 0;
    span->collective = group && !is_message(request) && !span->any;
    span->rank = span->any ? COMM_ANY_SOURCE : is_message(request) ? request->source : COMM_NO_RANK;
    return true;
}

void record_miss(record_t *record, const comm_request_t *request)
{
    const span_t *span = this_span(record);

    request = request_current(request);
    if (is_moving_data(record->engine))
        record->polled_for = NULL;
    else if ((span && span->any) || (is_message(request) && request->source == COMM_ANY_SOURCE))
        record->polled_for = &record->unclaimed;
    else
        record->polled_for = late_time_of(record, group_of(request), !is_message(request), request->source);
}

void record_wake(record_t *record, const comm_request_t *request)
{
    span_t *span = this_span(record);

    if (!span || (!span->late_since && !span->unblamed))
        return;
    const nanos_t now = now_of(record);
    if (!span->late_since)
        span->late_since = now;
    if (request && !span->any && span->rank == COMM_ANY_SOURCE && is_message(request) &&
        request->status == COMM_PENDING)
        span->rank = request->source;
    record_end_lateness(record, span, request, now);
}
