/* Threads on one context and on one each. A lost wake-up or a starved thread shows as a time-out. */
#include <pthread.h>
#include <sched.h>
#include <stdatomic.h>
#include <sys/syscall.h>
#include <unistd.h>

#include "job.h"

enum {
    THREADS = 4,
    ROUNDS = 400,
    LARGE = 100000,
    STOP = 1000
};

typedef struct {
    job_t job;
    int index;
    pthread_t thread;
} worker_t;

static void run_workers(worker_t *workers, void *(*work)(void *))
{
    for (int i = 0; i < THREADS; i++)
        CHECK(pthread_create(&workers[i].thread, NULL, work, &workers[i]) == 0);
    for (int i = 0; i < THREADS; i++)
        CHECK(pthread_join(workers[i].thread, NULL) == 0);
}

static void run_on_one_context(const job_t *job, void *(*work)(void *))
{
    worker_t workers[THREADS];

    for (int i = 0; i < THREADS; i++)
        workers[i] = (worker_t){.job = *job, .index = i};
    run_workers(workers, work);
}

static void receive_somehow(const job_t *job, int style, uint64_t tag, char *in, size_t length)
{
    comm_request_t *request;
    comm_status_t status;
    size_t index;

    if (style == 0) {
        OK(comm_recv(job->world, job->previous, tag, in, length, NULL));
        return;
    }
    if (style == 1)
        OK(comm_probe(job->world, COMM_ANY_SOURCE, tag, -1, NULL));
    OK(comm_irecv(job->world, job->previous, tag, in, length, &request));
    while ((status = style == 2 ? comm_test(&request, NULL) : comm_wait_any(1, &request, 1, &index, NULL)) ==
           COMM_PENDING)
        sched_yield();
    OK(status);
}

static void *exchange(void *arg)
{
    const worker_t *worker = arg;
    const job_t *job = &worker->job;
    char *out = job_malloc(LARGE);
    char *in = job_malloc(LARGE);
    comm_request_t *send;

    for (int round = 0; round < ROUNDS; round++) {
        const size_t length = (round + worker->index) % 37 ? 16 : LARGE;
        /* Pauses send the others to sleep, in every order. */
        if ((round * 7 + worker->index * 3 + job->rank) % 53 == 0)
            job_sleep(2);
        job_fill(out, length, round * THREADS + worker->index);
        OK(comm_isend(job->world, job->next, worker->index, out, length, &send));
        receive_somehow(job, (round / 50 + worker->index) % 4, worker->index, in, length);
        OK(comm_wait(&send, NULL));
        CHECK(job_filled(in, length, round * THREADS + worker->index));
    }
    free(out);
    free(in);
    return NULL;
}

static void mixed(const job_t *job)
{
    run_on_one_context(job, exchange);
}

static void context_each(const job_t *job)
{
    worker_t workers[THREADS];

    for (int i = 0; i < THREADS; i++)
        workers[i] = (worker_t){.job = i ? job_start(NULL) : *job, .index = i};
    run_workers(workers, exchange);
    for (int i = 1; i < THREADS; i++)
        OK(comm_finalize(workers[i].job.context));
}

/* A token goes round the threads of one process, which have only each other to wake them. */
static void *relay(void *arg)
{
    const worker_t *worker = arg;
    comm_group_t *self = comm_self(worker->job.context);
    int token = 0;

    for (int round = 0; round < ROUNDS; round++) {
        if (round || worker->index)
            OK(comm_recv(self, 0, worker->index, &token, sizeof token, NULL));
        CHECK(token == round * THREADS + worker->index);
        if (token++ % 61 == 0)
            job_sleep(2);
        OK(comm_send(self, 0, (worker->index + 1) % THREADS, &token, sizeof token));
    }
    return NULL;
}

static void token(const job_t *job)
{
    run_on_one_context(job, relay);
}

static atomic_int taken[ROUNDS];

/* Thread 0 sends messages of many lengths, and the others compete for them. */
static void *compete(void *arg)
{
    const worker_t *worker = arg;
    const job_t *job = &worker->job;
    char data[ROUNDS * 50];
    comm_info_t info;
    void *message;

    for (size_t i = 0; worker->index == 0 && i < ROUNDS + THREADS - 1; i++) {
        job_fill(data, i % ROUNDS * 50, i);
        OK(comm_send(job->world, job->next, i < ROUNDS ? i : STOP, data, i % ROUNDS * 50));
    }
    while (worker->index) {
        OK(comm_recv_alloc(job->world, job->previous, COMM_ANY_TAG, -1, &message, &info));
        CHECK(info.tag == STOP || (job_filled(message, info.length, info.tag) && taken[info.tag]++ == 0));
        comm_free(job->context, message);
        if (info.tag == STOP)
            break;
    }
    return NULL;
}

static void unknown_lengths(const job_t *job)
{
    run_on_one_context(job, compete);
    for (int i = 0; i < ROUNDS; i++)
        CHECK(taken[i] == 1);
}

static atomic_int polite_done;

/* Thread 0 never blocks and never pauses; the others still have to get their turns. */
static void *hog_or_work(void *arg)
{
    const worker_t *worker = arg;
    comm_group_t *self = comm_self(worker->job.context);

    for (int sent = 0; worker->index ? sent < 50 : polite_done < THREADS - 1; sent++) {
        int got = -1;
        OK(comm_sendrecv(self, 0, worker->index, &sent, sizeof sent, 0, worker->index, &got, sizeof got, NULL));
        CHECK(got == sent);
        if (worker->index && sent % 5 == 0)
            job_sleep(1);
    }
    polite_done++;
    return NULL;
}

static void hog(const job_t *job)
{
    run_on_one_context(job, hog_or_work);
}

static atomic_int blocked, returned;
static _Thread_local int polls_left;

/* A progress callback: after many polls it counts the thread as blocked, and keeps it outside the lock for a while. */
static void slow_callback(void *arg)
{
    (void)arg;
    if (polls_left == 0 || --polls_left > 0)
        return;
    blocked++;
    job_sleep(50);
    returned++;
}

static void *listen_for_ever(void *arg)
{
    const worker_t *worker = arg;
    comm_group_t *self = comm_self(worker->job.context);
    comm_request_t *request;
    size_t index;

    OK(comm_irecv(self, 0, 1, NULL, 0, &request));
    polls_left = 100;
    CHECK((worker->index == 0   ? comm_recv(self, 0, 1, NULL, 0, NULL)
           : worker->index == 1 ? comm_probe(self, 0, 1, -1, NULL)
           : worker->index == 2 ? comm_wait(&request, NULL)
                                : comm_wait_any(1, &request, -1, &index, NULL)) == COMM_ERR_CANCELED);
    return NULL;
}

static void *listen_on_all(void *job)
{
    run_on_one_context(job, listen_for_ever);
    return NULL;
}

static void finalize_under_waiters(const job_t *job)
{
    job_t side = job_start(NULL);
    pthread_t thread;

    (void)job;
    OK(comm_set_progress_callback(side.context, slow_callback, NULL));
    CHECK(pthread_create(&thread, NULL, listen_on_all, &side) == 0);
    while (blocked < THREADS)
        job_sleep(1);
    OK(comm_finalize(side.context));
    CHECK(returned == THREADS && pthread_join(thread, NULL) == 0);
}

static _Thread_local int yields;

/* Takes the C library's place, for libcomm too. */
int sched_yield(void)
{
    yields++;
    return (int)syscall(SYS_sched_yield);
}

static void *poll_once(void *context)
{
    OK(comm_progress(context));
    return NULL;
}

static int yields_in_polls(comm_context_t *context, int polls)
{
    const int before = yields;

    while (polls-- > 0)
        poll_once(context);
    return yields - before;
}

/* A thread that polls in vain offers its core to the one that it took over from, which is in no wait. Then it stops. */
static void poller_gives_way(const job_t *job)
{
    cpu_set_t allowed, one;
    comm_config_t *config;
    pthread_t thread;

    (void)job;
    OK(comm_config_create(&config));
    OK(comm_config_set(config, "PROGRESS", "manual"));
    const job_t side = job_start(config);
    comm_config_destroy(config);
    CHECK(sched_getaffinity(0, sizeof allowed, &allowed) == 0);
    CPU_ZERO(&one);
    CPU_SET(sched_getcpu(), &one);
    CHECK(sched_setaffinity(0, sizeof one, &one) == 0);
    CHECK(pthread_create(&thread, NULL, poll_once, side.context) == 0 && pthread_join(thread, NULL) == 0);
    CHECK(yields_in_polls(side.context, 1000) > 0);
    CHECK(yields_in_polls(side.context, 1000) == 0 || side.size > CPU_COUNT(&allowed));
    CHECK(sched_setaffinity(0, sizeof allowed, &allowed) == 0);
    OK(comm_finalize(side.context));
}

int main(int argc, char **argv)
{
    static const job_case_t cases[] = {
        {"mixed", mixed, false},
        {"context_each", context_each, false},
        {"token", token, false},
        {"unknown_lengths", unknown_lengths, false},
        {"hog", hog, false},
        {"finalize_under_waiters", finalize_under_waiters, false},
        {"poller_gives_way", poller_gives_way, false},
    };

    return job_main(argc, argv, cases, JOB_COUNT(cases));
}
