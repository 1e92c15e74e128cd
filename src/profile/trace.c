#include "profile/trace.h"

#include <inttypes.h>
#include <stdlib.h>

#include "profile/json.h"
#include "profile/part.h"
#include "proto/channel/frame.h"

#define POLL_GAP (20 * MICROSECOND) /* polls that are closer together become one event */

enum {
    EVENTS_AT_ONCE = 4096,
    PAGE_MIN = 4096
};

bool trace_init(trace_t *trace, size_t bytes)
{
    const size_t capacity = MIN(bytes, PTRDIFF_MAX / 2) / sizeof(event_t);
    const size_t size = (capacity + TRACE_RESERVE) * sizeof(event_t);

    *trace = (trace_t){.events = malloc(size), .capacity = capacity};
    /* Page faults would show in the trace as slow calls. */
    for (size_t at = 0; trace->events && at < size; at += PAGE_MIN)
        ((volatile char *)trace->events)[at] = 0;
    return trace->events != NULL;
}

void trace_call(trace_t *trace, uint16_t thread, const char *name, nanos_t began, nanos_t end, size_t bytes,
                nanos_t late, bool polls)
{
    const bool may_merge = polls && trace->count && !trace->dropped;
    event_t *event = &trace->events[may_merge ? trace->count - 1 : 0];

    if (may_merge && event->kind == EVENT_POLLS && event->call.name == name && event->thread == thread &&
        began - event->call.end < POLL_GAP) {
        event->call.end = end;
        event->bytes++;
    } else if ((event = trace_add(trace, polls ? EVENT_POLLS : EVENT_CALL, thread))) {
        event->at = began;
        event->bytes = polls ? 1 : bytes;
        event->call.name = name;
        event->call.end = end;
        event->call.late = late;
    }
}

static void write_time(FILE *out, const char *key, nanos_t time)
{
    fprintf(out, ",\"%s\":%" PRIu64 ".%03u", key, time / MICROSECOND, (unsigned)(time % MICROSECOND));
}

/* Leaves the object open. Viewers expect that no two processes have a thread with the same id. */
static void write_start(const trace_writer_t *writer, FILE *out, const char *name, char phase, int thread, nanos_t at)
{
    fputs(",\n{\"name\":", out);
    json_string(out, name);
    fprintf(out, ",\"ph\":\"%c\",\"pid\":%d,\"tid\":%ld", phase, writer->rank, (writer->rank + 1L) * 1000 + thread);
    write_time(out, "ts", (int64_t)(at - writer->origin) > 0 ? at - writer->origin : 0);
}

/* Messages with the same envelope are matched in order, so both ends find the same id by counting. 0 for none. */
static uint64_t arrow_of(trace_writer_t *writer, const event_t *event)
{
    const bool sent = event->kind == EVENT_SEND;
    const uint64_t ends =
        (uint64_t)(sent ? writer->rank : event->peer) << 32 | (uint32_t)(sent ? event->peer : writer->rank);
    const uint64_t envelope = hash_mix(hash_mix(event->message.group + event->space, ends), event->message.tag);
    const uintptr_t sequence = (uintptr_t)map_get(&writer->sequences, envelope + sent) + 1;

    /* NOLINTNEXTLINE(performance-no-int-to-ptr): the map's values are counts */
    if (event->peer == OTHER_JOB || !map_put(&writer->sequences, envelope + sent, (void *)sequence))
        return 0;
    return hash_mix(envelope, sequence) >> 12; /* a viewer may hold it in a double */
}

/* An arrow needs a slice at each end, so a message is a slice of one nanosecond. */
static void write_message(trace_writer_t *writer, FILE *out, const event_t *event, int thread)
{
    static const char *const categories[SPACES] = {"message", "collective", "active"};
    const bool sent = event->kind == EVENT_SEND;
    const uint64_t arrow = arrow_of(writer, event);
    const figure_t *group = map_get(writer->groups, event->message.group);

    write_start(writer, out, sent ? "send" : "receive", 'X', thread, event->at);
    fprintf(out, ",\"dur\":0.001,\"cat\":\"%s\",\"args\":{\"%s\":%d,\"bytes\":%" PRIu64, categories[event->space],
            sent ? "to" : "from", event->peer, event->bytes);
    if (event->space != SPACE_COLL)
        fprintf(out, ",\"tag\":%" PRIu64, event->message.tag);
    if (group) {
        fputs(",\"group\":", out);
        json_string(out, group->name);
    }
    fputs("}}", out);
    if (!arrow)
        return;
    write_start(writer, out, "message", sent ? 's' : 'f', thread, event->at);
    fprintf(out, ",\"cat\":\"arrow\",\"id\":%" PRIu64 "%s}", arrow, sent ? "" : ",\"bp\":\"e\"");
}

static void write_event(trace_writer_t *writer, FILE *out, const event_t *event)
{
    const int thread = event->thread;
    char name[2 * FIGURE_NAME];

    switch (event->kind) {
    case EVENT_SEND:
    case EVENT_RECEIVE:
        write_message(writer, out, event, thread);
        break;
    case EVENT_LANE:
        snprintf(name, sizeof name, "lane %s %s", event->lane.name, event->lane.what);
        write_start(writer, out, name, 'i', thread, event->at);
        fprintf(out, ",\"cat\":\"lane\",\"s\":\"p\",\"args\":{\"to\":%d}}", event->peer);
        break;
    default:
        /* A little longer, to enclose a message at its very end. */
        write_start(writer, out, event->call.name, 'X', thread, event->at);
        write_time(out, "dur", event->call.end - event->at + 2);
        fprintf(out, ",\"cat\":\"call\",\"args\":{\"%s\":%" PRIu64 ",\"late_ns\":%" PRIu64 "}}",
                event->kind == EVENT_POLLS ? "calls" : "bytes", event->bytes, event->call.late);
    }
}

/* These come first, so that a rank which is killed while it writes still shows what is missing. */
static void write_marks(const trace_writer_t *writer, FILE *out)
{
    const trace_t *trace = writer->trace;

    fprintf(out, ",\n{\"name\":\"process_sort_index\",\"ph\":\"M\",\"pid\":%d,\"args\":{\"sort_index\":%d}}",
            writer->rank, writer->rank);
    if (trace->count) {
        write_start(writer, out, "last event", 'i', 0, trace->events[trace->count - 1].at);
        fprintf(out, ",\"cat\":\"trace\",\"s\":\"p\",\"args\":{\"events\":%zu}}", trace->count);
    }
    if (trace->dropped) {
        write_start(writer, out, "trace full", 'i', 0,
                    trace->capacity ? trace->events[trace->capacity - 1].at : writer->origin);
        fprintf(out, ",\"cat\":\"trace\",\"s\":\"p\",\"args\":{\"dropped\":%" PRIu64 "}}", trace->dropped);
    }
}

bool trace_write(trace_writer_t *writer, FILE *out)
{
    const trace_t *trace = writer->trace;
    const size_t end = MIN(writer->next + EVENTS_AT_ONCE, trace->count);

    fprintf(out, "{\"name\":\"process_name\",\"ph\":\"M\",\"pid\":%d,\"args\":{\"name\":\"world rank %d\"}}",
            writer->rank, writer->rank);
    if (writer->next == 0)
        write_marks(writer, out);
    for (; writer->next < end; writer->next++)
        write_event(writer, out, &trace->events[writer->next]);
    return end < trace->count;
}
