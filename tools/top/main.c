/* comm-top: shows what the ranks of a running job are doing, and why it hangs. */
#include <comm/comm.h>
#include <limits.h>
#include <stdlib.h>
#include <time.h>
#include <unistd.h>

#include "view.h"

enum {
    EXIT_ERROR = 1,
    EXIT_USAGE = 2,
    REFRESH_MS = 1000,
    RATE_MS = 200 /* between the two samples of a single view */
};

static const char usage[] = "Usage: comm-top [OPTION]... [PID]\n"
                            "Shows what each rank of a running job is doing, on all its hosts, and why it hangs.\n"
                            "PID is one of its ranks on this host, or its launcher; the default is your only job.\n"
                            "\n"
                            "  -1, --once     print one view of all ranks, as plain text\n"
                            "  -h, --help     print this text\n"
                            "  -V, --version  print the version\n";

static int fail(const char *reason)
{
    fprintf(stderr, "comm-top: %s\n", reason);
    return EXIT_ERROR;
}

static void pause_for(long milliseconds)
{
    nanosleep(&(struct timespec){.tv_sec = milliseconds / 1000, .tv_nsec = milliseconds % 1000 * 1000000}, NULL);
}

static bool is_running(uint64_t job)
{
    local_ranks_t ranks;
    bool found = false;

    find_ranks(0, &ranks);
    for (size_t i = 0; i < ranks.count; i++)
        found |= ranks.items[i].job == job;
    free(ranks.items);
    return found;
}

/* Looks for the ranks each time, since they may have stopped or died. */
static ask_result_t take_sample(uint64_t job, sample_t *sample)
{
    local_ranks_t ranks;
    const ask_result_t result = find_ranks(0, &ranks) ? ask_job(&ranks, job, sample) : ASK_SILENT;

    free(ranks.items);
    return result == ASK_SILENT && !is_running(job) ? ASK_GONE : result;
}

static bool show(const sample_t *now, const sample_t *before, bool screen)
{
    char *text = NULL;
    size_t length;
    FILE *out = open_memstream(&text, &length);
    const bool written = out && view_write(out, now, before, screen);
    const bool whole = out && fclose(out) == 0 && written;

    if (whole && screen)
        view_draw(text);
    else if (whole)
        fputs(text, stdout);
    free(text);
    return whole && fflush(stdout) == 0 && !ferror(stdout);
}

static int watch(uint64_t job, bool once)
{
    const bool screen = !once && isatty(STDOUT_FILENO);
    sample_t before = {0}, now = {0};
    ask_result_t result;
    bool shown = false, sound = true;

    for (;; pause_for(shown ? REFRESH_MS : RATE_MS)) {
        result = take_sample(job, &now);
        if (result == ASK_SILENT && !once) {
            fail(ask_explain(result));
            continue;
        }
        if (result != ASK_ANSWERED)
            break;
        if (shown && !screen)
            putchar('\n');
        shown = before.snapshots != NULL;
        sound = !shown || show(&now, &before, screen);
        free(before.snapshots);
        before = now;
        if (!sound || (once && shown))
            break;
    }
    free(before.snapshots);
    if (!sound)
        return fail("cannot write the view");
    return result == ASK_ANSWERED || (result == ASK_GONE && shown) ? 0 : fail(ask_explain(result));
}

/* Keeps one chosen rank of each job. */
static void keep_jobs(local_ranks_t *ranks)
{
    size_t kept = 0;

    for (size_t i = 0; i < ranks->count; i++)
        if (ranks->items[i].chosen && (!kept || ranks->items[kept - 1].job != ranks->items[i].job))
            ranks->items[kept++] = ranks->items[i];
    ranks->count = kept;
}

/* A launcher may have started several jobs, and a process may be in several. */
static int watch_jobs(const local_ranks_t *jobs, pid_t pid, bool once)
{
    int status = 0;

    if (jobs->count == 0)
        return fail(pid ? "neither that process nor one that it has started is a rank on this host"
                        : "you have no job on this host");
    if (jobs->count > 1 && !pid) {
        fputs("comm-top: you have several jobs on this host; name one by its PID:", stderr);
        for (size_t i = 0; i < jobs->count; i++)
            fprintf(stderr, " %d", jobs->items[i].pid);
        fputc('\n', stderr);
        return EXIT_ERROR;
    }
    for (size_t i = 0; i < jobs->count; i++) {
        if (jobs->count > 1)
            printf("%sjob %zu of %zu\n", i ? "\n" : "", i + 1, jobs->count);
        status |= watch(jobs->items[i].job, once || jobs->count > 1);
    }
    return status;
}

static pid_t parse_pid(const char *word)
{
    char *end;
    const long number = strtol(word, &end, 10);

    return *end || number <= 0 || number > INT_MAX ? 0 : (pid_t)number;
}

int main(int argc, char **argv)
{
    local_ranks_t ranks;
    bool once = false;
    pid_t pid = 0;

    for (int i = 1; i < argc; i++) {
        const char *word = argv[i];

        if (strcmp(word, "-h") == 0 || strcmp(word, "--help") == 0)
            return fputs(usage, stdout) == EOF;
        if (strcmp(word, "-V") == 0 || strcmp(word, "--version") == 0)
            return puts("comm-top (libcomm) " COMM_VERSION_STRING) == EOF;
        if (strcmp(word, "-1") == 0 || strcmp(word, "--once") == 0) {
            once = true;
        } else if (pid || !(pid = parse_pid(word))) {
            fprintf(stderr, "comm-top: %s %s; try comm-top --help\n",
                    word[0] == '-' ? "unknown option" : "it takes one PID, and not", word);
            return EXIT_USAGE;
        }
    }
    const bool listed = find_ranks(pid, &ranks);
    keep_jobs(&ranks);
    const int status = listed ? watch_jobs(&ranks, pid, once) : fail("cannot read /proc/net/unix");
    free(ranks.items);
    return status;
}
