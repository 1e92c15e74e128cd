#include "coll/exec/sequence.h"

#include <stdarg.h>
#include <stdio.h>
#include <stdlib.h>

#include "proto/group/words.h"

#define GAP_MAX SECOND
#define NO_MEMORY_CAUSE "that rank ran out of memory in a collective"

enum {
    AHEAD_MAX = 64,
    STALLED_PER_TICK = 64
};

typedef struct {
    list_t link;
    int rank;
    uint64_t finished;
    history_t history;
} ahead_t;

#define REPORT_FRAME(group, KIND)                                                                                      \
    (&(frame_t){.type = FRAME_COLL,                                                                                    \
                .kind = (uint8_t)(KIND),                                                                               \
                .length = sizeof(report_t),                                                                            \
                .source = (group)->rank,                                                                               \
                .id = (group)->id})

static void send_report(const comm_group_t *group, peer_t *peer, coll_frame_t kind, const report_t *report)
{
    if (!group->revoked)
        peer_post(peer, REPORT_FRAME(group, kind), report);
}

/* ---- Failing ---- */

static const char *noun(const sequence_t *sequence)
{
    return words_term(sequence->group->groups, "group");
}

/* The error line names the culprit before the cause, in the words of the member that reads it. */
void sequence_fail(sequence_t *sequence, uint64_t from, comm_status_t status, int culprit, const char *format, ...)
{
    report_t *own = &sequence->own;
    va_list arguments;

    if (from >= own->failed_from)
        return;
    sequence_wake(sequence);
    own->failed_from = from;
    own->status = status;
    own->culprit = culprit;
    va_start(arguments, format);
    (void)vsnprintf(own->cause, sizeof own->cause, format, arguments);
    va_end(arguments);
    /* The protocol layer tells the members of a revocation, and of the freeing of a group. */
    if (sequence->group && !sequence->group->revoked)
        notice_spread(sequence->group, REPORT_FRAME(sequence->group, COLL_FRAME_REPORT), own);
}

/* Takes the place of any other failure. */
static void fail_all(sequence_t *sequence, comm_status_t status, const char *cause)
{
    sequence->own.failed_from = UINT64_MAX;
    sequence_fail(sequence, 0, status, COMM_NO_RANK, "%s", cause);
}

void sequence_fail_request(const sequence_t *sequence, comm_request_t *request)
{
    const phrase_t place = words_place(sequence->group);

    request->source = sequence->own.culprit;
    /* A cause that comes from a message has the place already. */
    request_fail_in(request, sequence->group ? sequence->group->id : COUNTED_UNKNOWN,
                    (comm_status_t)sequence->own.status, "%s%s", sequence->own.cause,
                    strstr(sequence->own.cause, place.text) ? "" : place.text);
}

void sequence_fail_memory(sequence_t *sequence)
{
    const int rank = sequence->group->rank;

    sequence_fail(sequence, sequence_current(sequence), COMM_ERR_NO_MEMORY, rank, NO_MEMORY_CAUSE);
}

static report_t no_memory_report(const comm_group_t *group)
{
    report_t report = {.status = COMM_ERR_NO_MEMORY, .culprit = group->rank};

    (void)snprintf(report.cause, sizeof report.cause, NO_MEMORY_CAUSE);
    return report;
}

void sequence_report_no_memory(comm_group_t *group)
{
    const report_t report = no_memory_report(group);

    notice_spread(group, REPORT_FRAME(group, COLL_FRAME_REPORT), &report);
}

void sequence_fail_length(sequence_t *sequence, int rank, size_t sent, size_t expected)
{
    sequence_fail(
        sequence, sequence_current(sequence), COMM_ERR_MISMATCH, rank,
        "members disagree on the length in %s: the %s's rank %d sends %zu bytes where its rank %d expects %zu",
        signature_name(sequence->group, history_latest(&sequence->own.history)).text, noun(sequence), rank, sent,
        sequence->group->rank, expected);
}

static void compare(sequence_t *sequence, int rank, const history_t *theirs)
{
    uint64_t at;

    if (!history_diverges(&sequence->own.history, theirs, &at))
        return;
    const signature_t *our_call = &sequence->own.history.calls[at % HISTORY_CALLS].signature;
    const signature_t *their_call = &theirs->calls[at % HISTORY_CALLS].signature;
    const char *difference = signature_difference(our_call, their_call);
    if (difference)
        sequence_fail(sequence, at, COMM_ERR_MISMATCH, rank,
                      "members disagree on %s in the %s's collective number %zu: its rank %d called %s, its rank %d "
                      "called %s",
                      difference, noun(sequence), (size_t)at + 1, sequence->group->rank,
                      signature_text(sequence->group, our_call).text, rank,
                      signature_text(sequence->group, their_call).text);
    else
        sequence_fail(sequence, at, COMM_ERR_MISMATCH, rank,
                      "the %s's ranks %d and %d disagreed on one of its first %zu collectives", noun(sequence),
                      sequence->group->rank, rank, (size_t)at);
}

/* The running call still needs `rank`. All that a member sent for a call arrives before its report of having finished
 * it, so such a report shows a mismatch, even one in uneven lengths or older than its history. */
static void check_ahead(sequence_t *sequence, int rank)
{
    const uint64_t at = sequence_current(sequence);

    LIST_EACH (node, &sequence->ahead) {
        const ahead_t *ahead = CONTAINER_OF(node, ahead_t, link);

        compare(sequence, ahead->rank, &ahead->history);
        if (ahead->rank == rank && ahead->finished > at)
            sequence_fail(
                sequence, at, COMM_ERR_MISMATCH, rank,
                "members disagree on the %s's collective number %zu: its rank %d waits in %s for its rank %d, "
                "which has finished it and last called %s",
                noun(sequence), (size_t)at + 1, sequence->group->rank,
                signature_text(sequence->group, history_latest(&sequence->own.history)).text, rank,
                signature_text(sequence->group, history_latest(&ahead->history)).text);
    }
}

void sequence_fail_member(sequence_t *sequence, comm_status_t status, int rank, const char *cause)
{
    /* It may have left because its own, different, call was over. */
    check_ahead(sequence, status == COMM_ERR_PEER_CLOSED ? rank : COMM_NO_RANK);
    if (status == COMM_ERR_NO_MEMORY)
        sequence_fail_memory(sequence);
    else
        sequence_fail(sequence, sequence_current(sequence), status, status == COMM_ERR_REVOKED ? COMM_NO_RANK : rank,
                      "%s", cause);
}

static void check_member(sequence_t *sequence, int rank)
{
    const member_t *member = group_peek(sequence->group, rank);
    char cause[sizeof sequence->own.cause];

    if (!member || member->status == COMM_OK)
        return;
    if (member->status == COMM_ERR_PEER_CLOSED)
        (void)snprintf(cause, sizeof cause, "that rank freed the %s or finalized without taking part", noun(sequence));
    else
        (void)snprintf(cause, sizeof cause, "that rank is lost: %s", peer_cause(member->peer));
    sequence_fail_member(sequence, (comm_status_t)member->status, rank, cause);
}

void sequence_check_group(sequence_t *sequence)
{
    const comm_group_t *group = sequence->group;

    if (group->revoked)
        fail_all(sequence, COMM_ERR_REVOKED, "the group has been revoked");
    for (int rank = group_next_known(group, 0); rank < group->size && group->failed && !sequence_has_failed(sequence);
         rank = group_next_known(group, rank + 1))
        if (member_failed(group_peek(group, rank)))
            check_member(sequence, rank);
}

void sequence_check_blocked(sequence_t *sequence)
{
    int ranks[AWAITED_MAX];

    if (LIKELY(!sequence->group->closed && !sequence->group->failed && !sequence->ahead_count))
        return;
    for (size_t i = 0, count = sequence->awaited(sequence, ranks); i < count; i++) {
        check_member(sequence, ranks[i]);
        check_ahead(sequence, ranks[i]);
    }
}

/* ---- Stalls ---- */

/* Forgets the reports that show no more than `finished` calls, and any of `rank`. */
static void forget_ahead(sequence_t *sequence, uint64_t finished, int rank)
{
    LIST_EACH (node, &sequence->ahead) {
        ahead_t *ahead = CONTAINER_OF(node, ahead_t, link);

        if (ahead->finished <= finished || ahead->rank == rank) {
            list_remove(node);
            free(ahead);
            sequence->ahead_count--;
        }
    }
}

void sequence_start_watch(sequence_t *sequence)
{
    stall_monitor_t *monitor = sequence->monitor;

    list_remove(&sequence->watched);
    list_append(&monitor->recent, &sequence->watched);
    sequence->recent = true;
    sequence->timed = 0;
    if (!monitor->hurried)
        alarm_set(monitor->loop, &monitor->alarm, loop_now(monitor->loop) + SEQUENCE_STALL);
    monitor->hurried = true;
}

/* False if it left a member out: asking again must not pile frames up for one that reads none. */
static bool query_awaited(sequence_t *sequence)
{
    int ranks[AWAITED_MAX];
    bool all = true;

    /* A call that began before a member died has had this long to finish without it. */
    sequence_check_group(sequence);
    for (size_t i = 0, count = sequence->awaited(sequence, ranks); i < count; i++) {
        const member_t *member = group_peek(sequence->group, ranks[i]);

        if (member && list_empty(&member->peer->queue.control))
            send_report(sequence->group, member->peer, COLL_FRAME_QUERY, &sequence->own);
        else
            all = false;
    }
    return all;
}

/* Puts the sequence on the list where it now belongs, and returns when it needs the next look. */
static nanos_t inspect(sequence_t *sequence, nanos_t now)
{
    const uint64_t started = sequence->own.history.started;
    const bool was_recent = sequence->recent;

    list_remove(&sequence->watched);
    sequence->recent = false;
    forget_ahead(sequence, sequence->own.finished, COMM_NO_RANK);
    if (sequence->own.finished == started || sequence_has_failed(sequence))
        return NEVER;
    if (sequence->timed != started) {
        sequence->timed = started;
        sequence->recent = true;
        list_append(&sequence->monitor->recent, &sequence->watched);
        return now;
    }
    list_t *before = &sequence->monitor->stalled;
    if (was_recent || now >= sequence->due) {
        sequence->gap = was_recent ? 2 * SEQUENCE_STALL : MIN(2 * sequence->gap, GAP_MAX);
        sequence->due = now + sequence->gap;
        /* This tick's earlier queries may be what filled the queue, so go first in the next. Doing that every time
         * would let the calls that wait for a stopped member shut out all others. */
        sequence->retrying = !query_awaited(sequence) && !sequence->retrying;
        if (sequence->retrying) {
            sequence->due = now;
            before = before->next;
        }
    }
    list_append(before, &sequence->watched);
    return sequence->due;
}

static void on_tick(alarm_t *alarm)
{
    stall_monitor_t *monitor = CONTAINER_OF(alarm, stall_monitor_t, alarm);
    const nanos_t now = loop_now(monitor->loop);
    nanos_t next = NEVER;
    list_t batch;

    list_move(&batch, &monitor->recent);
    for (int i = 0; i < STALLED_PER_TICK && !list_empty(&monitor->stalled); i++) {
        list_t *node = monitor->stalled.next;

        list_remove(node);
        list_append(&batch, node);
    }
    if (!list_empty(&monitor->stalled))
        next = now;
    while (!list_empty(&batch)) {
        const nanos_t due = inspect(CONTAINER_OF(batch.next, sequence_t, watched), now);

        next = MIN(next, due);
    }
    monitor->hurried = next <= now + SEQUENCE_STALL;
    if (next != NEVER)
        alarm_set(monitor->loop, alarm, MAX(next, now + SEQUENCE_STALL));
}

void stall_monitor_init(stall_monitor_t *monitor, loop_t *loop)
{
    *monitor = (stall_monitor_t){.loop = loop};
    alarm_init(&monitor->alarm, on_tick);
    list_init(&monitor->recent);
    list_init(&monitor->stalled);
}

void stall_monitor_destroy(stall_monitor_t *monitor)
{
    alarm_clear(&monitor->alarm);
}

/* Without the report a mismatch shows later, or as the member's leaving, so a lack of memory is no error. */
static void keep_ahead(sequence_t *sequence, int rank, const report_t *theirs)
{
    forget_ahead(sequence, sequence->own.finished, rank);
    ahead_t *ahead = sequence->ahead_count < AHEAD_MAX ? malloc(sizeof *ahead) : NULL;
    if (!ahead)
        return;
    *ahead = (ahead_t){.rank = rank, .finished = theirs->finished, .history = theirs->history};
    list_append(&sequence->ahead, &ahead->link);
    sequence->ahead_count++;
    sequence_wake(sequence);
}

static bool is_valid(const report_t *report)
{
    return report->finished <= report->history.started && memchr(report->cause, 0, sizeof report->cause) &&
           (report->failed_from == UINT64_MAX || (report->status < COMM_OK && report->status >= COMM_ERR_IO &&
                                                  report->culprit >= COMM_NO_RANK && report->culprit < LIMIT_RANKS));
}

comm_status_t sequence_on_frame(sequence_t *sequence, comm_group_t *group, peer_t *peer, const frame_t *frame,
                                const void *body)
{
    report_t theirs;

    if (frame->kind > COLL_FRAME_QUERY || frame->length != sizeof theirs)
        return COMM_ERR_INVALID;
    memcpy(&theirs, body, sizeof theirs);
    if (!is_valid(&theirs))
        return COMM_ERR_INVALID;
    if (!sequence) {
        theirs = no_memory_report(group);
        if (frame->kind == COLL_FRAME_QUERY)
            send_report(group, peer, COLL_FRAME_REPORT, &theirs);
        return COMM_OK;
    }
    const bool blames_us = theirs.status == COMM_ERR_MISMATCH && theirs.culprit == group->rank;
    sequence_fail(sequence, theirs.failed_from, (comm_status_t)theirs.status,
                  blames_us ? frame->source : theirs.culprit, "%s", theirs.cause);
    compare(sequence, frame->source, &theirs.history);
    if (theirs.finished > sequence->own.finished)
        keep_ahead(sequence, frame->source, &theirs);
    if (frame->kind == COLL_FRAME_QUERY &&
        (sequence->own.failed_from < theirs.history.started || sequence->own.finished > theirs.finished))
        send_report(group, peer, COLL_FRAME_REPORT, &sequence->own);
    return COMM_OK;
}

void sequence_init(sequence_t *sequence, comm_group_t *group, stall_monitor_t *monitor, sequence_awaited_fn *awaited)
{
    *sequence = (sequence_t){
        .group = group, .hash = group->id, .own.failed_from = UINT64_MAX, .monitor = monitor, .awaited = awaited};
    list_init(&sequence->watched);
    list_init(&sequence->ahead);
}

void sequence_close(sequence_t *sequence)
{
    const comm_group_t *group = sequence->group;

    for (int rank = 0; sequence->own.history.started && (rank = group_next_known(group, rank)) < group->size; rank++)
        if (rank != group->rank && group_peek(group, rank)->status == COMM_OK)
            send_report(group, group_peek(group, rank)->peer, COLL_FRAME_REPORT, &sequence->own);
    sequence->group = NULL;
    fail_all(sequence, COMM_ERR_CANCELED, "the group was freed");
    list_remove(&sequence->watched);
    forget_ahead(sequence, UINT64_MAX, COMM_NO_RANK);
}
