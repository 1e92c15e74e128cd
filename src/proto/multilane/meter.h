/*
 * What acknowledgements tell of a lane: its rate, its latency, and how much it should have in flight. They carry the
 * receiver's time of arrival, so a queue in the other direction does not pass for a slow lane.
 */
#ifndef PROTO_MULTILANE_METER_H
#define PROTO_MULTILANE_METER_H

#include "base/util.h"

/* Less than this is not worth a fragment, and says nothing about a rate. */
#define METER_FRAGMENT_MIN (4 * KIB)

typedef struct {
    double rate;        /* bytes per nanosecond */
    double bytes, time; /* fading sums, whose ratio it is */
    double recent;      /* bytes delivered lately; fades also while idle */
    nanos_t latency;    /* the shortest round trip; 0 until known */
    nanos_t feedback;   /* what a round trip takes now, our own queue aside */
    int64_t offset;     /* their clock at arrival less ours at sending, with no queue between */
    nanos_t last_arrival, faded_at;
    nanos_t drag;    /* what the last sample took, if that was far longer than expected */
    nanos_t absence; /* for how long the peer has left the lane unattended; a fading sum */
} meter_t;

/* One acknowledgement. Times are ours unless marked. */
typedef struct {
    nanos_t now;
    nanos_t sent;       /* of the newest packet that it covers */
    nanos_t stamp;      /* when that arrived, by their clock; 0 for an RDMA operation */
    nanos_t held;       /* how long they sat on the acknowledgement */
    bool alone;         /* that packet had none before it in flight */
    size_t bytes;       /* in the large packets that it covers */
    unsigned packets;   /* their number */
    bool drained;       /* nothing is left in flight */
    nanos_t started;    /* when the first of those was sent */
    bool lane_to_blame; /* the peer answered elsewhere meanwhile, so a delay was not its absence */
} meter_sample_t;

void meter_init(meter_t *meter, nanos_t now);
void meter_record(meter_t *meter, const meter_sample_t *sample);
/* Lets old samples fade, and raises the rate by a step if it is below `hopeful`. */
void meter_age(meter_t *meter, nanos_t now, double hopeful);

/* The most bytes to have in flight: enough to keep the lane busy while nobody attends to it or, if `lean`, only
 * while an acknowledgement travels. */
size_t meter_window(const meter_t *meter, bool lean);
/* How long to wait for the answer to a packet that brings the bytes in flight to `bytes`. */
nanos_t meter_patience(const meter_t *meter, size_t bytes);
/* Whether it has carried more of late than a shaper's burst would explain. */
bool meter_trusted(const meter_t *meter);

static inline nanos_t meter_duration(const meter_t *meter, size_t bytes)
{
    return (nanos_t)((double)bytes / meter->rate);
}

#endif
