#include "view.h"

#include <inttypes.h>
#include <stdlib.h>
#include <sys/ioctl.h>
#include <unistd.h>

#include "inspect/report.h"

#define SETTLED SECOND /* a shorter wait is part of a job's ordinary running */

enum {
    LANES_MAX = 32
};

/* A rank's own clock measures the time between its two snapshots. 0 if there are not two. */
static double rate_of(const snapshot_t *now, const snapshot_t *before, uint64_t count, uint64_t count_before)
{
    if (!snapshot_answered(now) || !snapshot_answered(before) || now->taken_at <= before->taken_at ||
        count < count_before)
        return 0;
    return (double)(count - count_before) * (double)SECOND / (double)(now->taken_at - before->taken_at);
}

static double megabytes_a_second(const snapshot_t *now, const snapshot_t *before, uint32_t lane)
{
    uint64_t sent = 0;

    for (uint32_t i = 0; i < before->lane_count; i++)
        if (strcmp(before->lanes[i].name, now->lanes[lane].name) == 0)
            sent = before->lanes[i].bytes_sent;
    return rate_of(now, before, now->lanes[lane].bytes_sent, sent) / 1e6;
}

static void write_lanes(FILE *out, const sample_t *now, const sample_t *before)
{
    const char *names[LANES_MAX];
    double rates[LANES_MAX] = {0};
    size_t count = 0;

    for (int rank = 0; rank < now->size; rank++) {
        const snapshot_t *snapshot = &now->snapshots[rank];
        for (uint32_t lane = 0; lane < snapshot->lane_count; lane++) {
            size_t at = 0;

            while (at < count && strcmp(names[at], snapshot->lanes[lane].name) != 0)
                at++;
            if (at == LANES_MAX)
                continue;
            count = MAX(count, at + 1);
            names[at] = snapshot->lanes[lane].name;
            rates[at] += megabytes_a_second(snapshot, &before->snapshots[rank], lane);
        }
    }
    for (size_t i = 0; i < count; i++)
        fprintf(out, "%s %s %.1f MB/s%s", i ? "," : "lanes:", names[i], rates[i], i + 1 == count ? "\n" : "");
}

static void write_row(FILE *out, const snapshot_t *now, const snapshot_t *before, int holds_up)
{
    static const char *const states[RANK_STATES] = {"unknown", "silent", "lost", "running", "waiting", "polling"};
    double sent = 0;

    if (!snapshot_answered(now)) {
        fprintf(out, "%5d %-12s %7s %-7s %7s %8s %8s %8s %5d  %s\n", now->rank, "-", "-", states[now->state], "-", "-",
                "-", "-", holds_up, now->doing);
        return;
    }
    for (uint32_t lane = 0; lane < now->lane_count; lane++)
        sent += megabytes_a_second(now, before, lane);
    fprintf(out, "%5d %-12s %7d %-7s %7.1f %8.0f %8.1f ", now->rank, now->host[0] ? now->host : "-", now->pid,
            states[now->state], (double)now->waited / (double)SECOND,
            rate_of(now, before, now->started, before->started), sent);
    if (now->group_count)
        fprintf(out, "%8" PRIu64 " %5d  ", now->groups[0].collectives, holds_up);
    else
        fprintf(out, "%8s %5d  ", "-", holds_up);
    if (snapshot_waits(now))
        fprintf(out, "%s%s%s\n", now->call, now->call[0] ? ": " : "", now->doing);
    else
        fprintf(out, "%s%s\n", now->call_count ? "after " : "", now->call_count ? now->calls[now->call_count - 1] : "");
}

/* Unlike the causes, this column counts every wait, so it shows who is behind in a job that runs. */
static bool write_table(FILE *out, const sample_t *now, const sample_t *before, bool screen)
{
    diagnosis_t *diagnosis = diagnose(now->snapshots, now->size, 0);

    if (!diagnosis)
        return false;
    fprintf(out, "\n%5s %-12s %7s %-7s %7s %8s %8s %8s %5s  %s\n", "RANK", "HOST", "PID", "STATE", "SECONDS", "CALLS/S",
            "MB/S", "COLLS", "HOLDS", "CALL");
    for (int pass = 0; pass < 2; pass++) {
        for (int rank = 0; rank < now->size; rank++) {
            const int holds_up = diagnosis->ranks[rank].holds_up;
            const bool first = screen && (holds_up || !snapshot_answered(&now->snapshots[rank]));
            if (first == (pass == 0))
                write_row(out, &now->snapshots[rank], &before->snapshots[rank], holds_up);
        }
    }
    free(diagnosis);
    return true;
}

bool view_write(FILE *out, const sample_t *now, const sample_t *before, bool screen)
{
    diagnosis_t *diagnosis = diagnose(now->snapshots, now->size, SETTLED);

    if (!diagnosis)
        return false;
    if (before->size != now->size)
        before = now;
    report_census(out, now->snapshots, now->size);
    write_lanes(out, now, before);
    report_causes(out, diagnosis, "");
    free(diagnosis);
    return write_table(out, now, before, screen);
}

/* The terminal is told not to wrap, since only it knows how wide a character is. */
void view_draw(const char *text)
{
    struct winsize window = {0};

    ioctl(STDOUT_FILENO, TIOCGWINSZ, &window);
    fputs("\033[H\033[J\033[?7l", stdout);
    for (int rows = window.ws_row > 1 ? window.ws_row - 1 : 23; rows > 0 && *text; rows--) {
        const size_t length = strcspn(text, "\n");

        printf("%.*s\n", (int)length, text);
        text += length + (text[length] != '\0');
    }
    fputs("\033[?7h", stdout);
}
