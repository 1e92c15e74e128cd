/* What a wait does while nothing happens: spin, yield or sleep. It learns that from the yields and sleeps before. */
#ifndef CORE_PROGRESS_PATIENCE_H
#define CORE_PROGRESS_PATIENCE_H

#include "base/util.h"

/* No wait sleeps sooner than this. */
#define AWAKE_TIME_MIN (60 * MICROSECOND)

typedef enum {
    IDLE_SPIN,
    IDLE_YIELD,
    IDLE_SLEEP
} idle_step_t;

/* One for a context, under its lock. */
typedef struct {
    unsigned crowding;             /* not 0 if oversubscribed, or while yields run another process on this core */
    bool oversubscribed;           /* the node has more ranks than cores */
    bool sharing_core;             /* the last yield ran another thread that uses this context */
    uint8_t awake_doublings;       /* of the time for which a wait stays awake */
    uint8_t loss_remembered;       /* for so many more yields: one of them has lost a whole time slice */
    nanos_t no_yield_until, pause; /* the end and the length of the last pause in yielding */
} patience_t;

static inline patience_t patience_start(bool oversubscribed)
{
    return (patience_t){.crowding = oversubscribed, .oversubscribed = oversubscribed};
}

/* For a wait that has found nothing for `idle_time`, and that may have slept before. */
idle_step_t patience_step(const patience_t *patience, nanos_t now, nanos_t idle_time, bool slept);
/* A yield has just ended. `others_called`: another thread has made calls on the context meanwhile. */
void patience_note_yield(patience_t *patience, nanos_t began, nanos_t ended, bool others_called);
/* A wait that slept has ended, after `idle_time`; NEVER if it gave up, whether or not it slept. */
void patience_note_wait(patience_t *patience, nanos_t idle_time);

#endif
