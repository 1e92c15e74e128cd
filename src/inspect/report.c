#include "inspect/report.h"

#include <stdlib.h>

enum {
    LISTED_MAX = 12, /* ranks in one line */
    CAUSES_MAX = 3,  /* of each kind */
    DETAILED_MAX = 6
};

typedef struct {
    FILE *out;
    const char *indent;
    const diagnosis_t *diagnosis;
    int detailed[DETAILED_MAX], detailed_count;
} report_t;

static double seconds_of(nanos_t time)
{
    return (double)time / (double)SECOND;
}

/* Never with an exponent. */
static int decimals_of(nanos_t time)
{
    return time < SECOND ? 2 : time < 10 * SECOND;
}

static void want_details(report_t *report, int rank)
{
    for (int i = 0; i < report->detailed_count; i++)
        if (report->detailed[i] == rank)
            return;
    if (report->detailed_count < DETAILED_MAX)
        report->detailed[report->detailed_count++] = rank;
}

static void tell_cycle(report_t *report)
{
    const verdict_t *ranks = report->diagnosis->ranks;
    const int first = report->diagnosis->cycle;
    int length = 0;

    fprintf(report->out, "%s%sdeadlock: each of these world ranks waits for the next%s:", report->indent,
            ranks[first].deadlocked ? "" : "possible ",
            ranks[first].deadlocked ? "" : ", though some have other requests pending");
    for (int rank = first; !length || rank != first; rank = ranks[rank].next) {
        if (++length <= LISTED_MAX)
            fprintf(report->out, " %d ->", rank);
        if (length < DETAILED_MAX - 1)
            want_details(report, rank);
    }
    if (length > LISTED_MAX)
        fprintf(report->out, " (%d more) ->", length - LISTED_MAX);
    fprintf(report->out, " %d\n", first);
}

/* A deadlock that has no cycle ends at a wildcard. */
static void tell_wildcard(report_t *report)
{
    const diagnosis_t *diagnosis = report->diagnosis;

    for (int rank = 0; rank < diagnosis->size; rank++) {
        if (!diagnosis->ranks[rank].deadlocked || diagnosis->ranks[rank].next != NOBODY)
            continue;
        fprintf(report->out, "%sdeadlock: world rank %d takes any source, and none is left to send\n", report->indent,
                rank);
        want_details(report, rank);
        return;
    }
}

static void tell_near_misses(report_t *report)
{
    const diagnosis_t *diagnosis = report->diagnosis;

    for (int rank = 0, told = 0; rank < diagnosis->size && told < CAUSES_MAX; rank++) {
        if (!diagnosis->ranks[rank].blocked || !diagnosis->snapshots[rank].near_miss[0])
            continue;
        told++;
        fprintf(report->out, "%snear miss: world rank %d %s\n", report->indent, rank,
                diagnosis->snapshots[rank].near_miss);
        want_details(report, rank);
    }
}

/* Those who wait in an earlier collective of its group are missing from it too, through no fault of their own. */
static bool follows_absence(const diagnosis_t *diagnosis, const meeting_t *meeting)
{
    const snapshot_t *ours = &diagnosis->snapshots[meeting->example];

    for (int i = 0; i < diagnosis->meeting_count; i++) {
        const snapshot_t *other = &diagnosis->snapshots[diagnosis->meetings[i].example];
        if (diagnosis->meetings[i].absent && other->collective.group == ours->collective.group &&
            other->collective.number < ours->collective.number)
            return true;
    }
    return false;
}

static void tell_absentees(report_t *report)
{
    const diagnosis_t *diagnosis = report->diagnosis;

    for (int i = 0, told = 0; i < diagnosis->meeting_count && told < CAUSES_MAX; i++) {
        const meeting_t *meeting = &diagnosis->meetings[i];
        if (!meeting->absent || follows_absence(diagnosis, meeting))
            continue;
        told++;
        fprintf(report->out, "%smissing: world rank%s", report->indent, meeting->absent > 1 ? "s" : "");
        for (int j = 0; j < MIN(meeting->absent, LISTED_MAX); j++)
            fprintf(report->out, "%s %d", j ? "," : "", meeting->absentees[j]);
        if (meeting->absent > LISTED_MAX)
            fprintf(report->out, " and %d more", meeting->absent - LISTED_MAX);
        fprintf(report->out, ", from %s, in which %d wait%s\n", diagnosis->snapshots[meeting->example].collective.text,
                meeting->waiting, meeting->waiting > 1 ? "" : "s");
        want_details(report, meeting->absentees[0]);
        want_details(report, meeting->example);
    }
}

static const char *plight_of(const diagnosis_t *diagnosis, int rank)
{
    switch (diagnosis->snapshots[rank].state) {
    case RANK_UNREACHED:
        return "could not be asked";
    case RANK_SILENT:
        return "does not answer: it is stopped, cut off, or outside the library with COMM_PROGRESS=manual";
    case RANK_LOST:
        return "is lost";
    case RANK_RUNNING:
        return "waits in no call";
    default:
        return "waits itself";
    }
}

/* Those at which the most chains of waits end. */
static void tell_who_is_behind(report_t *report)
{
    const diagnosis_t *diagnosis = report->diagnosis;
    const verdict_t *ranks = diagnosis->ranks;

    for (int told = 0, last = NOBODY; told < CAUSES_MAX; told++) {
        int worst = NOBODY;

        for (int rank = 0; rank < diagnosis->size; rank++) {
            const int count = ranks[rank].holds_up;
            const bool untold =
                last == NOBODY || count < ranks[last].holds_up || (count == ranks[last].holds_up && rank > last);
            if (untold && count > (worst == NOBODY ? 0 : ranks[worst].holds_up))
                worst = rank;
        }
        if (worst == NOBODY)
            return;
        fprintf(report->out, "%sbehind: world rank %d holds up %d rank%s, and %s\n", report->indent, worst,
                ranks[worst].holds_up, ranks[worst].holds_up > 1 ? "s" : "", plight_of(diagnosis, worst));
        want_details(report, worst);
        last = worst;
    }
}

static void tell_wait(FILE *out, const snapshot_t *snapshot)
{
    fprintf(out, "%.*f s%s%s: %s\n", decimals_of(snapshot->waited), seconds_of(snapshot->waited),
            snapshot->call[0] ? " in " : "", snapshot->call, snapshot->doing);
}

static void tell_details(const report_t *report, int rank)
{
    const snapshot_t *snapshot = &report->diagnosis->snapshots[rank];

    if (snapshot->state == RANK_LOST) {
        fprintf(report->out, "%s%s\n", report->indent, snapshot->doing);
        return;
    }
    fprintf(report->out, "%sworld rank %d ", report->indent, rank);
    if (snapshot->pid)
        fprintf(report->out, "(pid %d on %s) ", snapshot->pid, snapshot->host);
    if (snapshot_waits(snapshot)) {
        fprintf(report->out, "has %s for ", snapshot->state == RANK_POLLING ? "polled" : "waited");
        tell_wait(report->out, snapshot);
    } else {
        fprintf(report->out, "%s\n", plight_of(report->diagnosis, rank));
    }
    for (uint32_t i = 0; i < snapshot->call_count; i++)
        fprintf(report->out, "%s  %-11s %s\n", report->indent, i ? "" : "last calls:", snapshot->calls[i]);
}

void report_causes(FILE *out, const diagnosis_t *diagnosis, const char *indent)
{
    report_t report = {.out = out, .indent = indent, .diagnosis = diagnosis};

    if (diagnosis->cycle != NOBODY)
        tell_cycle(&report);
    if (diagnosis->cycle == NOBODY || !diagnosis->ranks[diagnosis->cycle].deadlocked)
        tell_wildcard(&report);
    tell_near_misses(&report);
    tell_absentees(&report);
    tell_who_is_behind(&report);
    for (int rank = 0; rank < diagnosis->size; rank++)
        if (diagnosis->ranks[rank].blocked && diagnosis->ranks[rank].meeting == NOBODY)
            want_details(&report, rank);
    if (diagnosis->meeting_count)
        want_details(&report, diagnosis->meetings[0].example);
    for (int i = 0; i < report.detailed_count; i++)
        tell_details(&report, report.detailed[i]);
}

void report_census(FILE *out, const snapshot_t *snapshots, int size)
{
    static const char *const names[RANK_STATES] = {"not reached", "silent", "lost", "running", "waiting", "polling"};
    const char *separator = ":";
    int counts[RANK_STATES] = {0};

    for (int rank = 0; rank < size; rank++)
        counts[snapshots[rank].state]++;
    fprintf(out, "%d rank%s", size, size > 1 ? "s" : "");
    for (int state = RANK_STATES - 1; state >= 0; state--) {
        if (!counts[state])
            continue;
        fprintf(out, "%s %d %s", separator, counts[state], names[state]);
        separator = ",";
    }
    fputc('\n', out);
}

char *report_stall(const snapshot_t *snapshots, int size, nanos_t settled)
{
    const snapshot_t *longest = NULL;
    char *text = NULL;
    size_t length;

    for (int rank = 0; rank < size; rank++)
        if (snapshots[rank].flags & SNAPSHOT_NEW_STALL && (!longest || snapshots[rank].waited > longest->waited))
            longest = &snapshots[rank];
    FILE *out = longest ? open_memstream(&text, &length) : NULL;
    if (!out)
        return NULL;
    fprintf(out, "world rank %d is still waiting after ", longest->rank);
    tell_wait(out, longest);
    diagnosis_t *diagnosis = diagnose(snapshots, size, settled);
    if (diagnosis)
        report_causes(out, diagnosis, "  ");
    free(diagnosis);
    fputs("  ", out);
    report_census(out, snapshots, size);
    if (fclose(out) == 0)
        return text;
    free(text);
    return NULL;
}
