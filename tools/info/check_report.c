/* Turns the results of comm-info check into a table, with a row for each host and lane, and a list of findings. */
#include <stdlib.h>
#include <string.h>

#include "check.h"

#define MIB_PER_SECOND (1024.0 * 1024)
#define SLOW_RATIO 0.5 /* of its fellows' rate, below which a lane is slow */

enum {
    FINDINGS_MAX = 20 /* of each kind; the rest are only counted */
};

/* One lane of one result. */
typedef struct {
    const char *host, *peer_host, *lane;
    double rate, latency;
    double typical; /* the median rate of the lanes of that name, on all hosts */
} sample_t;

typedef struct {
    FILE *out;
    const check_host_t *hosts;
    size_t faults, slow;
} report_t;

/* Counts a finding, and says whether to print it. */
static bool admit(size_t *count)
{
    return ++*count <= FINDINGS_MAX;
}

void *check_allocate(size_t count, size_t size)
{
    void *memory = calloc(count + 1, size);

    if (!memory) {
        fputs("comm-info: out of memory\n", stderr);
        exit(CHECK_FAULT);
    }
    return memory;
}

static int by_lane_and_rate(const void *left, const void *right)
{
    const sample_t *a = left, *b = right;
    const int order = strverscmp(a->lane, b->lane);

    return order ? order : (a->rate > b->rate) - (a->rate < b->rate);
}

static int by_host_lane_and_rate(const void *left, const void *right)
{
    const int order = strverscmp(((const sample_t *)left)->host, ((const sample_t *)right)->host);

    return order ? order : by_lane_and_rate(left, right);
}

/* How many samples from this one on are of its lane, and if `same_host` of its host too. */
static size_t run_length(const sample_t *run, const sample_t *end, bool same_host)
{
    const sample_t *sample = run;

    while (sample < end && strcmp(sample->lane, run->lane) == 0 && (!same_host || strcmp(sample->host, run->host) == 0))
        sample++;
    return (size_t)(sample - run);
}

static void set_typical_rates(sample_t *samples, size_t count)
{
    qsort(samples, count, sizeof *samples, by_lane_and_rate);
    for (size_t first = 0, length; first < count; first += length) {
        length = run_length(&samples[first], samples + count, false);
        for (size_t i = 0; i < length; i++)
            samples[first + i].typical = samples[first + length / 2].rate;
    }
}

static void print_table(const report_t *report, sample_t *samples, size_t count)
{
    qsort(samples, count, sizeof *samples, by_host_lane_and_rate);
    fprintf(report->out, "%-20s %-14s %6s %12s %12s %12s %12s\n", "from host", "lane", "tests", "least MiB/s",
            "median MiB/s", "most MiB/s", "latency us");
    for (size_t first = 0, length; first < count; first += length) {
        const sample_t *run = &samples[first];

        length = run_length(run, samples + count, true);
        fprintf(report->out, "%-20s %-14s %6zu %12.1f %12.1f %12.1f %12.2f\n", run->host, run->lane, length,
                run[0].rate / MIB_PER_SECOND, run[length / 2].rate / MIB_PER_SECOND,
                run[length - 1].rate / MIB_PER_SECOND, run[length / 2].latency * 1e6);
    }
    fputc('\n', report->out);
}

static size_t lanes_up(const check_result_t *result)
{
    size_t up = 0;

    for (size_t i = 0; i < result->lane_count; i++)
        up += result->lanes[i].up != 0;
    return up;
}

static void find_faults(report_t *report, const check_result_t *results, size_t count)
{
    for (const check_result_t *result = results; result < results + count; result++) {
        const char *host = report->hosts[result->rank].name, *peer_host = report->hosts[result->peer].name;

        if (result->fault[0] && admit(&report->faults))
            fprintf(report->out, "fault: %s (rank %d) with %s (rank %d): %s\n", host, result->rank, peer_host,
                    result->peer, result->fault);
        for (size_t i = 0; !result->fault[0] && i < result->lane_count; i++)
            if (!result->lanes[i].up && admit(&report->faults))
                fprintf(report->out, "fault: %s to %s: lane %s is down\n", host, peer_host, result->lanes[i].name);
    }
}

static double total_rate(const check_result_t *result)
{
    double rate = 0;

    for (size_t i = 0; i < result->lane_count; i++)
        rate += result->lanes[i].rate;
    return rate;
}

static int by_value(const void *left, const void *right)
{
    const double a = *(const double *)left, b = *(const double *)right;

    return (a > b) - (a < b);
}

/* A lane that never opened has no rate to compare. It shows as a pair with fewer lanes than the best, or with lanes of
 * another kind, such as TCP for RDMA, and so a lower sum. */
static void find_weak_pairs(report_t *report, const check_result_t *results, size_t count)
{
    double *rates = check_allocate(count, sizeof *rates);
    size_t sound = 0, most_lanes = 0;

    for (const check_result_t *result = results; result < results + count; result++) {
        if (!result->fault[0])
            rates[sound++] = total_rate(result);
        if (lanes_up(result) > most_lanes)
            most_lanes = lanes_up(result);
    }
    qsort(rates, sound, sizeof *rates, by_value);
    for (const check_result_t *result = results; result < results + count; result++) {
        const char *host = report->hosts[result->rank].name, *peer_host = report->hosts[result->peer].name;

        if (result->fault[0])
            continue;
        if (result->lane_count < most_lanes && admit(&report->slow))
            fprintf(report->out, "slow: %s to %s: %zu of the %zu lanes that other pairs have\n", host, peer_host,
                    result->lane_count, most_lanes);
        if (total_rate(result) < SLOW_RATIO * rates[sound / 2] && admit(&report->slow))
            fprintf(report->out, "slow: %s to %s: %.1f MiB/s in all, where most pairs have %.1f\n", host, peer_host,
                    total_rate(result) / MIB_PER_SECOND, rates[sound / 2] / MIB_PER_SECOND);
    }
    free(rates);
}

/* As in mlx5_0:1 and mlx5_1:1, or eth0 and eth1. */
static bool same_kind(const char *lane, const char *other)
{
    const size_t letters = strcspn(lane, "0123456789");

    return letters == strcspn(other, "0123456789") && strncmp(lane, other, letters) == 0;
}

/* A lane's fellows are those of its name on all hosts, and then the other lanes of its kind. */
static void find_slow_lanes(report_t *report, sample_t *samples, size_t count)
{
    const sample_t *end = samples + count;

    qsort(samples, count, sizeof *samples, by_lane_and_rate);
    for (const sample_t *sample = samples; sample < end; sample++)
        if (sample->rate < SLOW_RATIO * sample->typical && admit(&report->slow))
            fprintf(report->out, "slow: %s to %s: lane %s has %.1f MiB/s, where most of that name have %.1f\n",
                    sample->host, sample->peer_host, sample->lane, sample->rate / MIB_PER_SECOND,
                    sample->typical / MIB_PER_SECOND);
    for (const sample_t *run = samples; run < end; run += run_length(run, end, false)) {
        const sample_t *best = run;

        for (const sample_t *other = samples; other < end; other++)
            if (other->typical > best->typical && same_kind(run->lane, other->lane))
                best = other;
        if (run->typical < SLOW_RATIO * best->typical && admit(&report->slow))
            fprintf(report->out, "slow: lane %s mostly has %.1f MiB/s, where %s has %.1f\n", run->lane,
                    run->typical / MIB_PER_SECOND, best->lane, best->typical / MIB_PER_SECOND);
    }
}

int check_report(FILE *out, const check_host_t *hosts, const check_result_t *results, size_t count)
{
    report_t report = {.out = out, .hosts = hosts};
    sample_t *samples = check_allocate(count * CHECK_LANES_MAX, sizeof *samples);
    size_t sample_count = 0;

    for (const check_result_t *result = results; result < results + count; result++)
        for (size_t i = 0; !result->fault[0] && i < result->lane_count; i++)
            if (result->lanes[i].up)
                samples[sample_count++] = (sample_t){.host = hosts[result->rank].name,
                                                     .peer_host = hosts[result->peer].name,
                                                     .lane = result->lanes[i].name,
                                                     .rate = result->lanes[i].rate,
                                                     .latency = result->latency};
    set_typical_rates(samples, sample_count);
    if (sample_count)
        print_table(&report, samples, sample_count);
    find_faults(&report, results, count);
    find_weak_pairs(&report, results, count);
    find_slow_lanes(&report, samples, sample_count);
    free(samples);
    fprintf(out, "%zu tests: %zu faults, %zu slow", count, report.faults, report.slow);
    if (report.faults > FINDINGS_MAX || report.slow > FINDINGS_MAX)
        fprintf(out, "; the first %d of each are shown", FINDINGS_MAX);
    fputc('\n', out);
    return report.faults ? CHECK_FAULT : report.slow ? CHECK_SLOW : CHECK_PASSED;
}
