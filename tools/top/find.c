#include "find.h"

#include <stdlib.h>
#include <sys/stat.h>
#include <unistd.h>

#include "inspect/top.h"

enum {
    ANCESTORS_MAX = 64
};

/* The state's letter, or 0 if the process is gone. Its name, in parentheses before that, may hold anything. */
static char read_process(pid_t pid, pid_t *parent)
{
    char text[512];

    snprintf(text, sizeof text, "/proc/%d/stat", pid);
    FILE *file = fopen(text, "re");
    if (!file)
        return 0;
    text[fread(text, 1, sizeof text - 1, file)] = '\0';
    fclose(file);
    const char *end = strrchr(text, ')');
    if (!end || strlen(end) < 4)
        return 0;
    *parent = (pid_t)strtol(end + 3, NULL, 10);
    return end[2];
}

static bool descends_from(pid_t pid, pid_t ancestor)
{
    for (int i = 0; i < ANCESTORS_MAX && pid != ancestor; i++)
        if (!read_process(pid, &pid))
            return false;
    return pid == ancestor;
}

static bool is_ours(pid_t pid)
{
    char path[32];
    struct stat status;

    snprintf(path, sizeof path, "/proc/%d", pid);
    return stat(path, &status) == 0 && status.st_uid == geteuid();
}

/* Anyone can make up a name, so this is only a hint of where to ask. */
static bool parse_line(const char *line, local_rank_t *rank)
{
    static const char prefix[] = " @" TOP_PREFIX;
    char *at = strstr(line, prefix);

    if (!at)
        return false;
    rank->job = strtoull(at + strlen(prefix), &at, 16);
    rank->pid = *at == '/' ? (pid_t)strtol(at + 1, &at, 10) : 0;
    rank->rank = *at == '/' ? (int)strtol(at + 1, &at, 10) : -1;
    return rank->pid > 0 && rank->rank >= 0;
}

static int compare(const void *left, const void *right)
{
    const local_rank_t *a = left, *b = right;

    if (a->job != b->job)
        return a->job < b->job ? -1 : 1;
    return a->stopped != b->stopped ? a->stopped - b->stopped : a->rank - b->rank;
}

/* A connection is listed under the name of its listener. */
static void sort_and_drop_repeats(local_ranks_t *ranks)
{
    size_t kept = 0;

    if (ranks->count)
        qsort(ranks->items, ranks->count, sizeof *ranks->items, compare);
    for (size_t i = 0; i < ranks->count; i++)
        if (!kept || memcmp(&ranks->items[kept - 1], &ranks->items[i], offsetof(local_rank_t, chosen)) != 0)
            ranks->items[kept++] = ranks->items[i];
    ranks->count = kept;
}

bool find_ranks(pid_t pid, local_ranks_t *ranks)
{
    FILE *sockets = fopen("/proc/net/unix", "re");
    char line[512];
    local_rank_t rank;
    bool complete = true;

    *ranks = (local_ranks_t){0};
    if (!sockets)
        return false;
    while (complete && fgets(line, sizeof line, sockets)) {
        if (!parse_line(line, &rank))
            continue;
        const char state = read_process(rank.pid, &(pid_t){0});
        rank.stopped = state == 'T' || state == 't';
        rank.chosen = pid ? descends_from(rank.pid, pid) : is_ours(rank.pid);
        local_rank_t *items = realloc(ranks->items, (ranks->count + 1) * sizeof rank);
        complete = items != NULL;
        if (complete) {
            ranks->items = items;
            items[ranks->count++] = rank;
        }
    }
    fclose(sockets);
    sort_and_drop_repeats(ranks);
    return complete;
}
