/* One rank's timeline: events in a buffer of fixed size, which keeps the first that come, and their form in the Trace
 * Event format. */
#ifndef PROFILE_TRACE_H
#define PROFILE_TRACE_H

#include <stdio.h>

#include "base/map.h"

typedef enum {
    EVENT_CALL,
    EVENT_POLLS, /* a run of calls that do not block; `bytes` counts them */
    EVENT_SEND,
    EVENT_RECEIVE,
    EVENT_LANE
} event_kind_t;

enum {
    TRACE_RESERVE = 256 /* events that only lanes may take, so that a full trace still shows their failures */
};

/* Its strings last as long as the record. */
typedef struct {
    nanos_t at;
    uint64_t bytes;
    uint8_t kind, space;
    uint16_t thread;
    int32_t peer;
    union {
        struct {
            const char *name;
            nanos_t end, late;
        } call;
        struct {
            uint64_t group, tag;
        } message;
        struct {
            const char *name, *what;
        } lane;
    };
} event_t;

typedef struct {
    event_t *events; /* NULL if there is no trace */
    size_t count, capacity;
    uint64_t dropped;
} trace_t;

/* False when out of memory. */
bool trace_init(trace_t *trace, size_t bytes);

/* NULL if the event is dropped. */
static inline event_t *trace_add(trace_t *trace, event_kind_t kind, uint16_t thread)
{
    if (UNLIKELY(trace->count >= trace->capacity + (kind == EVENT_LANE ? TRACE_RESERVE : 0))) {
        trace->dropped++;
        return NULL;
    }
    event_t *event = &trace->events[trace->count++];
    event->kind = (uint8_t)kind;
    event->thread = thread;
    return event;
}

static inline void trace_set_message(event_t *event, nanos_t at, uint64_t group, unsigned space, int peer, uint64_t tag,
                                     size_t length)
{
    event->at = at;
    event->bytes = length;
    event->peer = peer;
    event->space = (uint8_t)space;
    event->message.group = group;
    event->message.tag = tag;
}

void trace_call(trace_t *trace, uint16_t thread, const char *name, nanos_t began, nanos_t end, size_t bytes,
                nanos_t late, bool polls);

/* Writes a trace piece by piece. Zero all but the first four fields, and destroy `sequences` afterwards. */
typedef struct {
    const trace_t *trace;
    const map_t *groups; /* of figure_t, for their names */
    int rank;
    nanos_t origin; /* the time on this rank's clock at which the job's timeline starts */
    size_t next;
    map_t sequences;
} trace_writer_t;

/* Writes the next few thousand events, with commas between them. False if those were the last. */
bool trace_write(trace_writer_t *writer, FILE *out);

#endif
