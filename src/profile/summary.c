#include "profile/summary.h"

#include <stdlib.h>

#include "base/map.h"

/* A figure of the whole job, while it is being added up. */
typedef struct {
    figure_t figure;
    uint64_t members;
    nanos_t least;    /* of a group: the shortest that a member has waited in its collectives */
    double shortfall; /* the sum of `shortfall_of` over its members */
} sum_t;

static uint64_t key_of(const figure_t *figure)
{
    const uint64_t key = hash_mix(figure->kind, figure->id);

    return figure->kind == FIGURE_GROUP ? key : hash_text(key, figure->name);
}

static bool add_figure(map_t *sums, const figure_t *figure)
{
    sum_t *sum = map_get(sums, key_of(figure));

    if (!sum) {
        sum = malloc(sizeof *sum);
        if (!sum || !map_put(sums, key_of(figure), sum)) {
            free(sum);
            return false;
        }
        *sum = (sum_t){.figure = *figure, .members = 1, .least = figure->late};
        return true;
    }
    sum->figure.count += figure->count;
    sum->figure.bytes += figure->bytes;
    sum->figure.time += figure->time;
    sum->figure.late += figure->late;
    sum->figure.polling += figure->polling;
    sum->members++;
    sum->least = MIN(sum->least, figure->late);
    return true;
}

static void add_call(rank_total_t *total, const figure_t *call)
{
    total->calls += call->count;
    total->time += call->time;
    total->late += call->late;
    total->polling += call->polling;
}

static bool add_part(summary_t *summary, map_t *sums, int rank)
{
    const part_t *part = summary->parts[rank];

    summary->present++;
    summary->wall += part->wall;
    summary->longest = MAX(summary->longest, part->wall);
    for (size_t i = 0; i < COUNTERS; i++)
        summary->counters[i] += part->counters[i];
    for (const edge_t *edge = part_edges(part); edge < part_edges(part) + part->edge_count; edge++) {
        summary->messages += edge->messages;
        if (edge->peer != OTHER_JOB && edge->peer != rank)
            summary->ranks[edge->peer].blame += edge->late;
    }
    for (const figure_t *figure = part->figures; figure < part->figures + part->figure_count; figure++) {
        if (!add_figure(sums, figure))
            return false;
        if (figure->kind == FIGURE_CALL) {
            add_call(&summary->ranks[rank], figure);
            add_call(&summary->total, figure);
        } else if (figure->kind == FIGURE_LANE) {
            summary->lane_bytes += figure->bytes;
        }
    }
    return true;
}

/* By how much a member has waited less than its group's mean. */
static double shortfall_of(const sum_t *sum, const figure_t *member)
{
    return MAX((double)sum->figure.late / (double)sum->members - (double)member->late, 0.0);
}

/* The last to come to a collective waits least. So what members have waited beyond the least is blamed on those who
 * have waited less than the mean, in proportion. The first pass finds the proportions. */
static void blame_collectives(summary_t *summary, const map_t *sums, bool first_pass)
{
    for (int rank = 0; rank < summary->size; rank++) {
        const part_t *part = summary->parts[rank];
        for (size_t i = 0; part && i < part->figure_count; i++) {
            const figure_t *member = &part->figures[i];
            sum_t *sum = member->kind == FIGURE_GROUP ? map_get(sums, key_of(member)) : NULL;
            if (sum && first_pass)
                sum->shortfall += shortfall_of(sum, member);
            else if (sum && sum->shortfall > 0)
                summary->ranks[rank].blame += (nanos_t)((double)(sum->figure.late - sum->members * sum->least) *
                                                        shortfall_of(sum, member) / sum->shortfall);
        }
    }
}

static int compare_figures(const void *left, const void *right)
{
    const figure_t *a = left, *b = right;
    const uint64_t keys[][2] = {
        {a->kind, b->kind}, {b->time, a->time}, {b->late, a->late}, {b->bytes, a->bytes}, {a->id, b->id}};

    for (size_t i = 0; i < COUNT_OF(keys); i++)
        if (keys[i][0] != keys[i][1])
            return keys[i][0] < keys[i][1] ? -1 : 1;
    return strcmp(a->name, b->name);
}

#define ADVISE(summary, ...) snprintf((summary)->advice[(summary)->advice_count++], ADVICE_LINE, __VA_ARGS__)

/* Each rule adds at most one line, and only where there is enough to gain. */
static void advise(summary_t *summary)
{
    const uint64_t *counters = summary->counters;
    const rank_total_t *total = &summary->total;
    uint64_t short_calls = 0;
    nanos_t short_time = 0, blamed = 0; /* unlike the late time, blame includes tests in vain */
    int worst = 0;

    for (int rank = 0; rank < summary->size; rank++) {
        worst = summary->ranks[rank].blame > summary->ranks[worst].blame ? rank : worst;
        blamed += summary->ranks[rank].blame;
    }
    for (const figure_t *figure = summary->figures; figure < summary->figures + summary->figure_count; figure++) {
        if (figure->kind == FIGURE_CALL && figure->id == 1) {
            short_calls += figure->count;
            short_time += figure->time - figure->late;
        }
    }
    if (total->late > summary->wall / 10 && summary->longest > 50 * MILLISECOND && summary->present > 1) {
        if (summary->ranks[worst].blame > MAX(total->late, blamed) / 2)
            ADVISE(summary, "most waiting is for world rank %d: give it less work, or see what slows it down", worst);
        else
            ADVISE(summary,
                   "ranks wait for each other %.0f%% of the time: even out their work, or overlap it with "
                   "nonblocking calls",
                   percent_of(total->late, summary->wall));
    }
    if (counters[COUNTER_LANE_FAILURES])
        ADVISE(summary, "lanes have failed: check their links; the warnings on standard error say when and why");
    if (counters[COUNTER_UNEXPECTED_MESSAGES] > MAX(summary->messages / 2, 1000U))
        ADVISE(summary,
               "most messages came before their receive, which costs a copy or a delay: post receives earlier");
    if (short_calls / 10000 > (uint64_t)summary->present && short_time > summary->wall / 4)
        ADVISE(summary, "calls of up to 64 bytes take %.0f%% of the time: send fewer and longer messages",
               percent_of(short_time, summary->wall));
}

bool summary_init(summary_t *summary, uint64_t job, int size, part_t *const *parts, bool complete)
{
    map_t sums = {0};
    size_t cursor = 0;

    *summary = (summary_t){.job = job, .size = size, .parts = parts, .complete = complete};
    bool whole = (summary->ranks = calloc((size_t)size, sizeof *summary->ranks));
    for (int rank = 0; whole && rank < size; rank++)
        whole = !parts[rank] || add_part(summary, &sums, rank);
    whole = whole && (summary->figures = calloc(map_count(&sums) + 1, sizeof *summary->figures));
    if (whole) {
        blame_collectives(summary, &sums, true);
        blame_collectives(summary, &sums, false);
    }
    for (sum_t *sum; (sum = map_next(&sums, &cursor)); free(sum))
        if (whole)
            summary->figures[summary->figure_count++] = sum->figure;
    map_destroy(&sums);
    if (!whole) {
        summary_destroy(summary);
        return false;
    }
    qsort(summary->figures, summary->figure_count, sizeof *summary->figures, compare_figures);
    advise(summary);
    return true;
}

void summary_destroy(summary_t *summary)
{
    free(summary->figures);
    free(summary->ranks);
}
