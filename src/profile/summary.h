/* The profile of a job: the parts of its ranks added up, as a screen of text or as JSON. */
#ifndef PROFILE_SUMMARY_H
#define PROFILE_SUMMARY_H

#include <stdio.h>

#include "profile/part.h"

enum {
    SUMMARY_VERSION = 1, /* of the JSON; a new field does not change it */
    ADVICE_MAX = 4,
    ADVICE_LINE = 240
};

typedef struct {
    uint64_t calls;
    nanos_t time, late, polling;
    nanos_t blame; /* for how long others have waited for it */
} rank_total_t;

typedef struct {
    uint64_t job;
    int size, present;
    part_t *const *parts; /* by world rank; NULL for one that is missing */
    bool complete;        /* the job has reached finalize */

    figure_t *figures; /* by kind, and then with the most time or bytes first */
    size_t figure_count;
    rank_total_t *ranks, total;
    nanos_t wall, longest; /* the sum over ranks, and the greatest */
    uint64_t counters[COUNTERS], messages, lane_bytes;
    size_t advice_count;
    char advice[ADVICE_MAX][ADVICE_LINE];
} summary_t;

/* The parts must outlast it. False when out of memory. */
bool summary_init(summary_t *summary, uint64_t job, int size, part_t *const *parts, bool complete);
void summary_destroy(summary_t *summary);

void summary_write_text(const summary_t *summary, FILE *out);
/* One object. */
void summary_write_json(const summary_t *summary, FILE *out);

static inline double percent_of(uint64_t part, uint64_t whole)
{
    return whole ? 100 * (double)part / (double)whole : 0;
}

#endif
