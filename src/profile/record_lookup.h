/* What the files of the record share: its clock, and the entries of this thread and of a group. */
#ifndef PROFILE_RECORD_LOOKUP_H
#define PROFILE_RECORD_LOOKUP_H

#include "profile/record.h"

/* The rare parts of the lookups below. */
thread_t *record_find_thread(record_t *record, const void *self);
figure_t *record_find_group(record_t *record, const comm_group_t *group);
void record_settle_receipt(record_t *record);

/* Charges the time for which the call has been late to the peer or group that it waited for. `request` may be NULL. */
void record_end_lateness(record_t *record, span_t *span, const comm_request_t *request, nanos_t now);
/* Charges the unclaimed time to that member. */
void record_claim(record_t *record, const comm_group_t *group, int rank);

static inline nanos_t now_of(const record_t *record)
{
    return loop_now(&record->engine->loop);
}

/* NULL when out of memory. Whatever reads a thread's state or adds an event starts here. */
static inline thread_t *this_thread(record_t *record)
{
    const void *self = __builtin_thread_pointer();

    if (record->receipt.due)
        record_settle_receipt(record);
    return LIKELY(record->thread->self == self) ? record->thread : record_find_thread(record, self);
}

/* NULL when out of memory, or beyond RECORD_GROUPS. */
static inline figure_t *group_figure(record_t *record, const comm_group_t *group)
{
    return LIKELY(record->group && record->group->id == group->id) ? record->group : record_find_group(record, group);
}

#endif
