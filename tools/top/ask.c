#include "ask.h"

#include <poll.h>
#include <stdlib.h>
#include <unistd.h>

#include "inspect/top.h"

enum {
    STAGGER_MS = 250, /* before the next rank is tried too; one that runs looks for us every 100 ms */
    GREETING_MS = 3000,
    ANSWER_MS = 30000, /* longer than a gather takes with many ranks silent */
    CALLS_MAX = 32
};

static bool read_all(int fd, void *bytes, size_t length)
{
    for (size_t done = 0; done < length;) {
        if (poll(&(struct pollfd){.fd = fd, .events = POLLIN}, 1, ANSWER_MS) <= 0)
            return false;
        const ssize_t got = read(fd, (char *)bytes + done, length - done);
        if (got <= 0)
            return false;
        done += (size_t)got;
    }
    return true;
}

static ask_result_t read_answer(int fd, sample_t *sample)
{
    top_greeting_t greeting;

    if (!read_all(fd, &greeting, sizeof greeting))
        return ASK_SILENT;
    if (greeting.size == 0 || !top_is_own_user(fd, geteuid()))
        return ASK_REFUSED;
    if (greeting.version != SNAPSHOT_VERSION || greeting.size < 0 || greeting.size > LIMIT_RANKS)
        return ASK_GARBLED;
    snapshot_t *snapshots = calloc((size_t)greeting.size, sizeof *snapshots);
    ask_result_t result = snapshots ? ASK_ANSWERED : ASK_GARBLED;
    for (int rank = 0; rank < greeting.size && result == ASK_ANSWERED; rank++) {
        if (!read_all(fd, &snapshots[rank], sizeof *snapshots))
            result = ASK_SILENT;
        else if (!snapshot_check(&snapshots[rank], greeting.size) || snapshots[rank].rank != rank)
            result = ASK_GARBLED;
    }
    if (result == ASK_ANSWERED)
        *sample = (sample_t){snapshots, greeting.size};
    else
        free(snapshots);
    return result;
}

/* It does not block, since the backlog of a stopped rank may be full. */
static int call(const local_rank_t *rank)
{
    struct sockaddr_un address;
    const socklen_t length = top_address(&address, rank->job, rank->pid, rank->rank);
    const int fd = socket(AF_UNIX, SOCK_STREAM | SOCK_NONBLOCK | SOCK_CLOEXEC, 0);

    if (fd < 0 || connect(fd, (struct sockaddr *)&address, length) == 0)
        return fd;
    close(fd);
    return -1;
}

typedef struct {
    struct pollfd fds[CALLS_MAX];
    nfds_t count;
    ask_result_t worst;
} calls_t;

/* Reads the answers of ranks that greet us, until one is complete or none greets in time. */
static bool listen_to(calls_t *calls, int timeout_ms, sample_t *sample)
{
    while (calls->count && poll(calls->fds, calls->count, timeout_ms) > 0) {
        nfds_t at = 0;

        while (!calls->fds[at].revents)
            at++;
        const ask_result_t result = read_answer(calls->fds[at].fd, sample);
        close(calls->fds[at].fd);
        calls->fds[at] = calls->fds[--calls->count];
        if (result == ASK_ANSWERED)
            return true;
        calls->worst = MAX(calls->worst, result);
    }
    return false;
}

ask_result_t ask_job(const local_ranks_t *ranks, uint64_t job, sample_t *sample)
{
    calls_t calls = {.worst = ASK_SILENT};
    bool answered = false;

    for (size_t i = 0; i < ranks->count && !answered; i++) {
        if (ranks->items[i].job != job)
            continue;
        if (calls.count == CALLS_MAX)
            close(calls.fds[--calls.count].fd);
        const int fd = call(&ranks->items[i]);
        if (fd >= 0)
            calls.fds[calls.count++] = (struct pollfd){.fd = fd, .events = POLLIN};
        answered = listen_to(&calls, STAGGER_MS, sample);
    }
    answered = answered || listen_to(&calls, GREETING_MS, sample);
    for (nfds_t i = 0; i < calls.count; i++)
        close(calls.fds[i].fd);
    return answered ? ASK_ANSWERED : calls.worst;
}

const char *ask_explain(ask_result_t result)
{
    switch (result) {
    case ASK_SILENT:
        return "no rank on this host answers: they are stopped, or outside the library with COMM_PROGRESS=manual; "
               "try another of the job's hosts";
    case ASK_GARBLED:
        return "the job's answer cannot be read; use the comm-top of the libcomm that it runs";
    case ASK_REFUSED:
        return "refused: only the job's own user can ask";
    default:
        return "the job has ended";
    }
}
