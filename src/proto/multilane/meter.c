#include "proto/multilane/meter.h"

#define FIRST_RATE 0.25 /* 2 Gbit/s */
#define LEAST_RATE 1e-5
#define FADE_PERIOD (16 * MILLISECOND)
#define FADE 0.75
#define FIRST_WINDOW (128 * KIB)
#define LARGEST_WINDOW (64 * MIB)
#define TRUSTED_BYTES (4.0 * MIB)
#define FEEDBACK_MAX (4 * MILLISECOND) /* beyond the latency */
#define SLACK (250 * MICROSECOND)
#define ABSENCE (8 * MILLISECOND) /* the longest that windows allow for; a few time slices */
#define QUEUE_TIME (600 * MICROSECOND)

void meter_init(meter_t *meter, nanos_t now)
{
    *meter = (meter_t){.rate = FIRST_RATE, .bytes = 4.0 * KIB, .time = 4.0 * KIB / FIRST_RATE, .faded_at = now};
}

static void fade(meter_t *meter, nanos_t now)
{
    const nanos_t periods = (now - meter->faded_at) / FADE_PERIOD;

    meter->faded_at += periods * FADE_PERIOD;
    for (nanos_t i = 0; i < MIN(periods, 64); i++) {
        meter->recent *= FADE;
        meter->absence -= meter->absence / 4;
        /* Enough is kept that one small sample cannot overturn it. */
        if (meter->time > (double)MILLISECOND) {
            meter->bytes *= FADE;
            meter->time *= FADE;
        }
    }
}

/* A minimum that can also creep up, by samples that met no queue of ours: routes change and clocks drift. */
static int64_t track_floor(int64_t floor, int64_t value, bool alone, nanos_t latency)
{
    if (value < floor)
        return value;
    return alone ? floor + (int64_t)MIN(((uint64_t)value - (uint64_t)floor) / 8, latency / 16 + 1) : floor;
}

/* When the packet arrived, as the time at which it could have been sent had there been no queue. */
static nanos_t time_arrival(meter_t *meter, const meter_sample_t *sample)
{
    const nanos_t elapsed = sample->now - sample->sent;

    if (!sample->stamp)
        return sample->now - MIN(meter->latency, elapsed / 2);

    const int64_t trip = (int64_t)(elapsed - MIN(sample->held, elapsed)) + 1;
    const int64_t offset = (int64_t)(sample->stamp - sample->sent);

    meter->offset = meter->latency ? track_floor(meter->offset, offset, sample->alone, meter->latency) : offset;
    meter->latency =
        (nanos_t)(meter->latency ? track_floor((int64_t)meter->latency, trip, sample->alone, meter->latency) : trip);
    return sample->sent + MIN((uint64_t)offset - (uint64_t)meter->offset, elapsed);
}

/* A peer that comes late to its packets must not pass for a slow lane, or the window would shrink to nothing. It
 * shows as one long gap and then a burst, or as a whole window answered at once; a slow lane delays every packet. */
static nanos_t discount_absence(meter_t *meter, const meter_sample_t *sample, nanos_t service)
{
    const nanos_t expected = meter_duration(meter, sample->bytes);
    const bool burst = sample->drained && sample->packets > 1;
    const nanos_t earlier = meter->drag;

    meter->drag = !burst && service > 3 * expected + SLACK / 2 ? service : 0;
    if (!meter->drag)
        meter->absence += MIN(burst ? service - MIN(service, expected) : earlier, ABSENCE);
    if (sample->lane_to_blame && sample->packets == 1)
        return service;
    if (burst || (meter->drag && !earlier))
        return MIN(service, expected - expected / 4);
    return MIN(service, ABSENCE + 4 * expected);
}

void meter_record(meter_t *meter, const meter_sample_t *sample)
{
    const nanos_t arrival = time_arrival(meter, sample);
    const nanos_t start = MAX(meter->last_arrival, sample->started);

    if (!sample->bytes)
        return;
    fade(meter, sample->now);

    const nanos_t service =
        MAX(discount_absence(meter, sample, arrival > start ? arrival - start : 0), sample->bytes / 64);
    meter->last_arrival = MAX(arrival, start);
    meter->bytes += (double)sample->bytes;
    meter->recent += (double)sample->bytes;
    meter->time += (double)service;
    meter->rate = MAX(meter->bytes / meter->time, LEAST_RATE);
    meter->feedback = (7 * meter->feedback + MIN(sample->now - arrival, meter->latency + FEEDBACK_MAX)) / 8;
}

void meter_age(meter_t *meter, nanos_t now, double hopeful)
{
    fade(meter, now);
    if (meter->rate < hopeful) {
        meter->rate = MIN(meter->rate * 1.5, hopeful);
        meter->bytes = meter->rate * meter->time;
    }
}

size_t meter_window(const meter_t *meter, bool lean)
{
    /* A long queue delays the frames that start the next transfer, so only a peer that is often away gets one. */
    const nanos_t allowance = meter->absence > 2 * ABSENCE ? MIN(meter->absence / 2 - ABSENCE, ABSENCE) : 0;
    const nanos_t queue = lean ? 0 : QUEUE_TIME + allowance;
    const double wanted = meter->rate * (double)(queue + MAX(meter->feedback, meter->latency));
    /* A shaper lets a burst through at any speed, so the window grows only with what has been delivered. */
    const double earned = (double)FIRST_WINDOW + meter->recent / (meter_trusted(meter) ? 1 : 4);

    return (size_t)MIN(MIN(wanted, earned), (double)LARGEST_WINDOW);
}

nanos_t meter_patience(const meter_t *meter, size_t bytes)
{
    /* A round trip's worth of the bytes is travelling, and not queueing. */
    const nanos_t variable =
        MAX(meter_duration(meter, bytes), meter->latency) + MAX(meter->feedback, meter->latency) - 2 * meter->latency;

    return meter->latency + meter->latency / 8 + 2 * variable + SLACK;
}

bool meter_trusted(const meter_t *meter)
{
    return meter->recent >= TRUSTED_BYTES;
}
