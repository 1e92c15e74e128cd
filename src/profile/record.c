#include "profile/record.h"

#include <stdlib.h>

#include "base/text.h"
#include "profile/record_lookup.h"
#include "proto/group/words.h"

/* A sampled call that takes longer has probably lost its core, so the excess does not stand for other calls. */
#define SAMPLE_MAX (50 * MICROSECOND)

/* ---- Tables ---- */

NOINLINE thread_t *record_find_thread(record_t *record, const void *self)
{
    thread_t *thread = map_get(&record->threads, (uintptr_t)self);

    if (!thread && (thread = malloc(sizeof *thread))) {
        *thread = (thread_t){.self = self, .number = (uint16_t)map_count(&record->threads)};
        if (!map_put(&record->threads, (uintptr_t)self, thread)) {
            free(thread);
            return NULL;
        }
    }
    if (thread)
        record->thread = thread;
    return thread;
}

NOINLINE figure_t *record_find_group(record_t *record, const comm_group_t *group)
{
    figure_t *figure = map_get(&record->groups, group->id);

    if (!figure && map_count(&record->groups) < RECORD_GROUPS && (figure = malloc(sizeof *figure))) {
        *figure = (figure_t){.kind = FIGURE_GROUP, .id = group->id};
        if (!map_put(&record->groups, group->id, figure)) {
            free(figure);
            figure = NULL;
        }
    }
    return record->group = figure;
}

/* NULL when out of memory. */
static inline row_t *find_row(record_t *record, const char *key)
{
    const size_t first = (uintptr_t)key * 0x9e3779b97f4a7c15U >> 40;

    for (size_t i = 0; i < RECORD_ROWS; i++) {
        row_t **slot = &record->rows[(first + i) % RECORD_ROWS];
        if (UNLIKELY(!*slot) && (*slot = calloc(1, sizeof **slot))) {
            (*slot)->key = key;
            text_copy_printable((*slot)->name, FIGURE_NAME, words_term(&record->engine->groups, key));
        }
        if (!*slot || (*slot)->key == key)
            return *slot;
    }
    return NULL;
}

static void name_group(figure_t *figure, const comm_group_t *group)
{
    text_copy_printable(figure->name, sizeof figure->name, group_name(group).text);
}

/* A group may be renamed at any time, so it gets the last name that it had. */
static void on_group_freed(observer_t *observer, comm_group_t *group)
{
    figure_t *figure = map_get(&CONTAINER_OF(observer, record_t, observer)->groups, group->id);

    if (figure)
        name_group(figure, group);
}

/* ---- Messages and lanes ---- */

static inline void trace_message(record_t *record, event_kind_t kind, const comm_group_t *group, int rank, uint64_t tag,
                                 size_t length, space_t space, nanos_t now)
{
    const thread_t *thread = this_thread(record);
    event_t *event = trace_add(&record->trace, kind, thread ? thread->number : 0);

    if (!event)
        return;
    group_figure(record, group);
    trace_set_message(event, now ? now : now_of(record), group->id, space, group_world_rank(group, rank, OTHER_JOB),
                      tag, length);
}

static inline void note_send(record_t *record, const comm_group_t *group, int dest, uint64_t tag, size_t length,
                             space_t space, nanos_t now)
{
    edge_t *edge = edge_to(record, group_world_rank(group, dest, OTHER_JOB));

    edge->messages++;
    edge->bytes += length;
    if (record->trace.events)
        trace_message(record, EVENT_SEND, group, dest, tag, length, space, now);
}

static void on_message(tap_t *tap, const comm_request_t *request)
{
    record_t *record = CONTAINER_OF(tap, record_t, tap);
    const comm_group_t *group = request->message.group;

    if (request->type->kind == REQUEST_SEND) {
        note_send(record, group, request->source, request->tag, request->length, request->message.space, 0);
        return;
    }
    if (UNLIKELY(record->unclaimed) && request->message.space == SPACE_USER)
        record_claim(record, group, request->source);
    if (request->message.flags & MESSAGE_TALLIED)
        *request->message.tally += MIN(request->length, request->message.data.length);
    if (record->trace.events && request->source < group->size)
        trace_message(record, EVENT_RECEIVE, group, request->source, request->tag, request->length,
                      request->message.space, 0);
}

void record_collective(record_t *record, const comm_group_t *group)
{
    figure_t *figure = group_figure(record, group);

    if (figure)
        figure->count++;
}

/* Any beyond the table's end count as its last. */
static figure_t *find_lane(record_t *record, const char *name)
{
    figure_t wanted = {.kind = FIGURE_LANE};

    text_copy_printable(wanted.name, sizeof wanted.name, name);
    for (size_t i = 0; i < record->lane_count; i++)
        if (strcmp(record->lanes[i].name, wanted.name) == 0 || i == RECORD_LANES - 1)
            return &record->lanes[i];
    record->lanes[record->lane_count] = wanted;
    return &record->lanes[record->lane_count++];
}

static void on_lane(tap_t *tap, const char *name, int rank, const char *what, bool failure)
{
    record_t *record = CONTAINER_OF(tap, record_t, tap);
    figure_t *lane = find_lane(record, name);
    event_t *event = record->trace.events ? trace_add(&record->trace, EVENT_LANE, 0) : NULL;

    lane->count += failure;
    if (!event)
        return;
    event->at = now_of(record);
    event->peer = rank;
    event->lane.name = lane->name;
    event->lane.what = what;
}

static void on_closing(tap_t *tap, const peer_t *peer)
{
    record_t *record = CONTAINER_OF(tap, record_t, tap);
    comm_lane_info_t lanes[LIMIT_LANES];
    const size_t count = peer_channel_lanes(peer, COUNT_OF(lanes), lanes);

    edge_to(record, env_in_job(&record->engine->env, peer->proc) ? peer->proc.rank : OTHER_JOB)->collective +=
        peer->slots.given;
    for (size_t i = 0; i < MIN(count, COUNT_OF(lanes)); i++)
        find_lane(record, lanes[i].name)->bytes += lanes[i].bytes_sent;
}

/* ---- Calls ---- */

/* The gaps between samples are random, or a loop could always be sampled at the same call. */
static inline unsigned draw_weight(record_t *record)
{
    const uint32_t untimed = atomic_load_explicit(&record->untimed, memory_order_relaxed);

    if (LIKELY(untimed)) {
        atomic_store_explicit(&record->untimed, untimed - 1, memory_order_relaxed);
        return 0;
    }
    if (++record->samples < TIMED_FIRST)
        return 1;
    atomic_store_explicit(&record->untimed, (uint32_t)(hash_mix(0, record->samples) % (2 * SAMPLE_PERIOD - 1)),
                          memory_order_relaxed);
    return record->samples == TIMED_FIRST ? 1 : SAMPLE_PERIOD;
}

static ALWAYS_INLINE bool open_span(record_t *record, span_t *span, const char *name, size_t bytes)
{
    const comm_words_t *words = &record->engine->groups.words;
    thread_t *thread = this_thread(record);
    int again = 0;

    if (UNLIKELY(!thread || thread->span))
        return false;
    const char *theirs = words->count ? words->count(&again) : NULL;
    span->row = find_row(record, theirs ? theirs : name);
    if (UNLIKELY(!span->row))
        return false;
    span->thread = thread;
    span->bytes = bytes;
    span->again = again;
    span->polls = span->any = false;
    span->weight = 0;
    span->began = span->waited_at = span->late_since = span->late = span->unblamed = 0;
    thread->span = span;
    return true;
}

bool record_begin(record_t *record, span_t *span, const char *name, size_t bytes, bool timed)
{
    if (!open_span(record, span, name, bytes))
        return false;
    span->weight = draw_weight(record);
    if (timed || bytes >= TIMED_FROM || span->row->count < TIMED_FIRST || record->trace.events)
        span->weight = 1;
    if (span->weight)
        span->began = now_of(record);
    return true;
}

static NOINLINE void time_call(record_t *record, const span_t *span, cell_t *cell, nanos_t now)
{
    const nanos_t end = now ? now : now_of(record);
    const nanos_t began = span->weight ? span->began : span->waited_at;
    nanos_t time = end - began;

    if (span->weight > 1)
        time += (span->weight - 1) * MIN((span->waited_at ? span->waited_at : end) - began, SAMPLE_MAX);
    cell->time += time;
    cell->late += span->late;
    cell->polling += span->polls ? time - span->late : 0;
    if (span->polls && record->polled_for)
        *record->polled_for += time - span->late;
    if (record->trace.events)
        trace_call(&record->trace, span->thread->number, span->row->name, began, end, span->bytes, span->late,
                   span->polls);
}

void record_end(record_t *record, span_t *span, nanos_t now)
{
    thread_t *thread = span->thread;
    row_t *row = span->row;

    if (UNLIKELY(record->receipt.due))
        record_settle_receipt(record);
    if (LIKELY(!span->again || thread->last_row != row)) {
        thread->last_row = row;
        thread->last_cell = &row->cells[size_class_of(span->bytes)];
        thread->last_cell->count++;
        row->count++;
    }
    thread->last_cell->bytes += span->bytes;
    thread->span = NULL;
    if (span->weight || span->waited_at)
        time_call(record, span, thread->last_cell, now);
    record->polled_for = NULL;
}

void record_short_send(record_t *record, const char *name, const comm_group_t *group, int dest, uint64_t tag,
                       size_t length)
{
    const nanos_t now = record->trace.events ? now_of(record) : 0;
    span_t span;

    note_send(record, group, dest, tag, length, SPACE_USER, now);
    if (!open_span(record, &span, name, length))
        return;
    draw_weight(record);
    record_end(record, &span, now);
    if (now)
        trace_call(&record->trace, span.thread->number, span.row->name, now, now, length, 0, false);
}

receipt_t *record_expect(record_t *record, const char *name, const comm_group_t *group, int source, size_t capacity)
{
    receipt_t *receipt = &record->receipt;

    receipt->has_span = record_begin(record, &receipt->span, name, capacity, false);
    receipt->thread = record->thread;
    if (record->trace.events) {
        group_figure(record, group);
        receipt->group = group->id;
        receipt->peer = group_world_rank(group, source, OTHER_JOB);
    }
    return receipt;
}

void record_settle_receipt(record_t *record)
{
    receipt_t *receipt = &record->receipt;
    event_t *event = record->trace.events ? trace_add(&record->trace, EVENT_RECEIVE, receipt->thread->number) : NULL;

    receipt->due = false;
    if (event)
        trace_set_message(event, receipt->at, receipt->group, SPACE_USER, receipt->peer, receipt->tag, receipt->length);
    if (receipt->has_span) {
        receipt->span.bytes = receipt->length;
        record_end(record, &receipt->span, receipt->at);
    }
}

bool record_carry_on(record_t *record, span_t *span)
{
    if (!record->receipt.has_span)
        return false;
    *span = record->receipt.span;
    span->thread->span = span;
    return true;
}

/* ---- Start and end ---- */

static void set_tap(engine_t *engine, tap_t *tap)
{
    engine->env.tap = engine->requests.tap = tap;
}

bool record_init(record_t *record, engine_t *engine, size_t trace_bytes)
{
    *record = (record_t){.tap = {on_message, on_lane, on_closing},
                         .engine = engine,
                         .edges = calloc((size_t)engine->env.bootstrap->size + 1, sizeof(edge_t)),
                         .observer.group_freed = on_group_freed};
    groups_observe(&engine->groups, &record->observer);
    if (!record->edges || !record_find_thread(record, __builtin_thread_pointer()) ||
        (trace_bytes && !trace_init(&record->trace, trace_bytes))) {
        record_destroy(record);
        return false;
    }
    return true;
}

void record_start(record_t *record)
{
    record->began = now_of(record);
    set_tap(record->engine, &record->tap);
}

static void free_values(map_t *map)
{
    size_t cursor = 0;

    for (void *value; (value = map_next(map, &cursor));)
        free(value);
    map_destroy(map);
}

void record_destroy(record_t *record)
{
    set_tap(record->engine, NULL);
    list_remove(&record->observer.link);
    for (size_t i = 0; i < RECORD_ROWS; i++)
        free(record->rows[i]);
    free_values(&record->threads);
    free_values(&record->groups);
    free(record->edges);
    free(record->trace.events);
}

void record_stop(record_t *record)
{
    engine_t *engine = record->engine;
    size_t cursor = 0;

    if (record->receipt.due)
        record_settle_receipt(record);
    for (thread_t *thread; (thread = map_next(&record->threads, &cursor));) {
        if (thread->span) {
            record_end_lateness(record, thread->span, NULL, now_of(record));
            record_end(record, thread->span, 0);
        }
    }
    LIST_EACH (node, &engine->groups.all)
        on_group_freed(&record->observer, CONTAINER_OF(node, comm_group_t, sibling));
    LIST_EACH (node, &engine->peers.all) {
        const peer_t *peer = CONTAINER_OF(node, peer_t, sibling);
        if (peer->channel && peer->state != PEER_RESOLVING)
            on_closing(&record->tap, peer);
    }
    list_remove(&record->observer.link);
    list_init(&record->observer.link);
    set_tap(engine, NULL);
}
