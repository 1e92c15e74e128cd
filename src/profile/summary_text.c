/* The summary for a terminal. No list grows with the job. */
#include <inttypes.h>

#include "profile/summary.h"

enum {
    CALLS_SHOWN = 12,
    FEW = 3
};

typedef struct {
    char text[24];
} amount_t;

static amount_t scaled(double value, double step, const char *const *units)
{
    amount_t amount;

    for (; value >= 999.5 && units[1]; units++)
        value /= step;
    snprintf(amount.text, sizeof amount.text, value >= 999.5 ? "%.0f %s" : "%.3g %s", value, *units);
    return amount;
}

static amount_t time_text(nanos_t time)
{
    return time ? scaled((double)time, 1000, (const char *const[]){"ns", "us", "ms", "s", NULL}) : (amount_t){"0"};
}

static amount_t size_text(uint64_t bytes)
{
    return scaled((double)bytes, 1024, (const char *const[]){"B", "KiB", "MiB", "GiB", "TiB", NULL});
}

static void write_head(const summary_t *summary, FILE *out)
{
    const rank_total_t *total = &summary->total;
    int named = 0;

    fprintf(out, "libcomm profile of %d rank%s over %s", summary->size, summary->size == 1 ? "" : "s",
            time_text(summary->longest).text);
    if (!summary->complete)
        fputs("; the job ended early, so this is only", out);
    else if (summary->present < summary->size)
        fprintf(out, "; %d missing:", summary->size - summary->present);
    for (int rank = 0; rank < summary->size && named <= FEW; rank++) {
        if ((summary->parts[rank] != NULL) == summary->complete)
            continue;
        if (named++ < FEW)
            fprintf(out, "%s %d", named == 1 ? " world rank" : ",", rank);
        else
            fputs(", ...", out);
    }
    fprintf(out,
            "\n  in calls %.1f%% of the time: %.1f%% waiting for a late peer, %.1f%% moving data, %.1f%% polling\n",
            percent_of(total->time, summary->wall), percent_of(total->late, summary->wall),
            percent_of(total->time - total->late - total->polling, summary->wall),
            percent_of(total->polling, summary->wall));
}

static void write_call(FILE *out, const figure_t *call, const char *size)
{
    fprintf(out, "  %-26s %9s %11" PRIu64 " %9s %9s %9s\n", call->name, size, call->count, size_text(call->bytes).text,
            time_text(call->time).text, time_text(call->late).text);
}

static void write_calls(const summary_t *summary, FILE *out)
{
    figure_t rest = {.name = "all others"};

    fprintf(out, "  %-26s %9s %11s %9s %9s %9s\n", "call (sums over ranks)", "up to", "count", "bytes", "time", "late");
    for (size_t i = 0; i < summary->figure_count && summary->figures[i].kind == FIGURE_CALL; i++) {
        const figure_t *call = &summary->figures[i];
        if (i < CALLS_SHOWN) {
            write_call(out, call,
                       call->id == SIZE_CLASSES - 1 ? "any"
                       : call->id                   ? size_text(size_class_max(call->id)).text
                                                    : "-");
            continue;
        }
        rest.count += call->count;
        rest.bytes += call->bytes;
        rest.time += call->time;
        rest.late += call->late;
    }
    if (rest.count)
        write_call(out, &rest, "");
}

static void write_blame(const summary_t *summary, FILE *out)
{
    int shown[FEW];
    int count = 0;

    for (; count < FEW; count++) {
        nanos_t most = summary->total.late / 1000;
        shown[count] = -1;
        for (int rank = 0; rank < summary->size; rank++) {
            bool fresh = summary->ranks[rank].blame > most;
            for (int i = 0; i < count; i++)
                fresh &= shown[i] != rank;
            if (fresh) {
                shown[count] = rank;
                most = summary->ranks[rank].blame;
            }
        }
        if (shown[count] < 0)
            break;
        fprintf(out, "%s %d (%s)", count ? "," : "  others waited for world rank", shown[count], time_text(most).text);
    }
    fputs(count ? "\n" : "", out);
}

static void write_groups_and_lanes(const summary_t *summary, FILE *out)
{
    unsigned groups = 0, lanes = 0;

    for (const figure_t *figure = summary->figures; figure < summary->figures + summary->figure_count; figure++) {
        if (figure->kind == FIGURE_GROUP && figure->late && groups++ < FEW)
            fprintf(out, "  waiting in the collectives of %s: %s\n", figure->name, time_text(figure->late).text);
        if (figure->kind == FIGURE_LANE && (lanes++ < LIMIT_LANES || (figure->count && lanes <= 2 * LIMIT_LANES)))
            fprintf(out, "  lane %s: %s, %.1f%% of the traffic, %" PRIu64 " failure%s\n", figure->name,
                    size_text(figure->bytes).text, percent_of(figure->bytes, summary->lane_bytes), figure->count,
                    figure->count == 1 ? "" : "s");
    }
}

void summary_write_text(const summary_t *summary, FILE *out)
{
    write_head(summary, out);
    write_calls(summary, out);
    write_blame(summary, out);
    write_groups_and_lanes(summary, out);
    fprintf(out, "  messages: %" PRIu64 " sent, %" PRIu64 " unexpected (%s)\n", summary->messages,
            summary->counters[COUNTER_UNEXPECTED_MESSAGES],
            size_text(summary->counters[COUNTER_UNEXPECTED_BYTES]).text);
    for (size_t i = 0; i < summary->advice_count; i++)
        fprintf(out, "  advice: %s\n", summary->advice[i]);
}
