/* Domains and the two plugins that ship, on any number of ranks. */
#include "rig.h"

enum {
    COUNT = 70001,
    BYTES = COUNT * sizeof(int64_t),
    RECORDS = 20,
    /* The buffers: each kind from comm_alloc, and then from malloc. */
    IN = 0,
    OUT = 2,
    QUEUE = 4,
    BUFFERS = 6
};

typedef struct {
    const job_t *job;
    comm_offload_service_t *service;
    comm_offload_worker_t *worker;
    comm_offload_domain_t *domain;
    comm_buffer_t buffers[BUFFERS];
} member_t;

/* A queue has room for all members' records but one, and some bytes more. */
static member_t enter(const job_t *job)
{
    member_t m = {.job = job, .service = rig_service(job)};

    m.worker = rig_worker(m.service, (comm_offload_params_t){.queue_depth = RECORDS});
    for (size_t i = 0; i < BUFFERS; i++) {
        comm_buffer_t *buffer = &m.buffers[i];
        buffer->length = i < QUEUE ? BYTES : sizeof(comm_offload_queue_t) + job->size * RECORDS * sizeof(int64_t) - 1;
        if (i % 2)
            buffer->base = job_malloc(buffer->length);
        else
            OK(comm_alloc(job->context, buffer->length, &buffer->base));
        memset(buffer->base, 0, buffer->length);
    }
    OK(comm_offload_domain_create(job->world, m.worker, BUFFERS, m.buffers, &m.domain));
    return m;
}

static void depart(member_t *m)
{
    comm_offload_service_close(m->service);
    for (size_t i = 1; i < BUFFERS; i += 2)
        free(m->buffers[i].base);
}

static comm_request_t *start_sum(const member_t *m, int64_t *in, int64_t *out, size_t count)
{
    comm_request_t *request;

    memset(out, 0, BYTES);
    for (size_t i = 0; i < count; i++)
        in[i] = (int64_t)(i + 1) * (m->job->rank + 1);
    OK(comm_offload_allreduce(m->domain, in, out, count, COMM_INT64, COMM_SUM, &request));
    return request;
}

static bool is_summed(const member_t *m, const volatile int64_t *out, size_t count)
{
    for (size_t i = 0; i < count; i++)
        if (out[i] != (int64_t)(i + 1) * m->job->size * (m->job->size + 1) / 2)
            return false;
    return count == COUNT || out[count] == 0;
}

static void sum(const member_t *m, size_t from, size_t to, size_t count)
{
    comm_request_t *request = start_sum(m, m->buffers[from].base, m->buffers[to].base, count);

    OK(comm_wait(&request, NULL));
    CHECK(is_summed(m, m->buffers[to].base, count));
}

static void exchange(const member_t *m, size_t kind)
{
    const int rank = m->job->rank, size = m->job->size;
    const size_t block = (BYTES - 3) / size;
    char *in = (char *)m->buffers[IN + kind].base + 3, *out = m->buffers[OUT + kind].base;
    comm_request_t *request;

    for (int other = 0; other < size; other++)
        job_fill(in + other * block, block, rank * size + other);
    OK(comm_offload_alltoall(m->domain, in, out, block, &request));
    OK(comm_wait(&request, NULL));
    for (int other = 0; other < size; other++)
        CHECK(job_filled(out + other * block, block, other * size + rank));
}

static void refuse_collectives(const member_t *m)
{
    char *in = m->buffers[IN].base, *out = m->buffers[OUT].base;
    comm_request_t *request;

    REFUSED(comm_offload_allreduce(m->domain, in + 8, out, COUNT, COMM_INT64, COMM_SUM, &request), COMM_ERR_ACCESS,
            "not within");
    REFUSED(comm_offload_allreduce(m->domain, in, out, SIZE_MAX, COMM_INT64, COMM_SUM, &request), COMM_ERR_INVALID,
            "no buffer has");
    REFUSED(comm_offload_allreduce(m->domain, in, out, 1, 99, COMM_SUM, &request), COMM_ERR_INVALID, "comm_type_t");
    REFUSED(comm_offload_allreduce(m->domain, in, out, 1, COMM_INT64, 99, &request), COMM_ERR_INVALID, "built-in");
    OK(comm_offload_allreduce(m->domain, in, out, 1, COMM_FLOAT, COMM_BXOR, &request));
    CHECK(comm_wait(&request, NULL) == COMM_ERR_INVALID);
}

static void append(const member_t *m, size_t kind)
{
    const job_t *job = m->job;
    const comm_offload_queue_t *queue = m->buffers[QUEUE + kind].base;
    const size_t total = job->size * RECORDS;
    int64_t *in = m->buffers[IN + kind].base, *records = (int64_t *)(queue + 1), refused = 0;
    int64_t *expected = job_malloc(total * sizeof *expected);
    comm_request_t *requests[RECORDS], *flush;
    uint64_t offsets[RECORDS];

    for (int i = 0; i < RECORDS; i++) {
        in[i] = job->rank * RECORDS + i + 1;
        OK(comm_offload_append(m->domain, &in[i], sizeof *in, 0, QUEUE + kind, &offsets[i], &requests[i]));
    }
    for (int i = 0; i < RECORDS; i++) {
        const comm_status_t status = comm_wait(&requests[i], NULL);
        CHECK(status == COMM_OK || (status == COMM_ERR_LIMIT && strstr(comm_last_error(), "does not fit the queue")));
        if (status == COMM_OK)
            expected[offsets[i] / sizeof *in] = in[i];
        refused += status != COMM_OK;
    }
    OK(comm_offload_flush(m->domain, &flush));
    CHECK(comm_wait(&flush, NULL) == (refused ? COMM_ERR_LIMIT : COMM_OK));
    expected[total - 1] = refused;
    OK(comm_allreduce(job->world, expected, expected, total, COMM_INT64, COMM_SUM));
    CHECK(expected[total - 1] == 1);
    if (job->rank == 0)
        CHECK(queue->written == (total - 1) * sizeof *in && queue->reserved == queue->written &&
              memcmp(records, expected, queue->written) == 0);
    free(expected);
}

static void scatter(const member_t *m, size_t kind)
{
    const job_t *job = m->job;
    const size_t block = BYTES / job->size;
    comm_offload_piece_t *pieces = job_malloc((job->size + 1) * sizeof *pieces);
    char *in = m->buffers[IN + kind].base, *out = m->buffers[OUT + kind].base;
    comm_request_t *requests[2];

    job_fill(in, block, job->rank);
    memset(out, 0, BYTES);
    for (int other = 0; other < job->size; other++)
        pieces[other] = (comm_offload_piece_t){in, block, other, OUT + kind, job->rank * block};
    pieces[job->size] = (comm_offload_piece_t){in, 2, 0, OUT + kind, BYTES - 1};
    OK(comm_barrier(job->world));
    OK(comm_offload_scatter(m->domain, job->size + 1, pieces, &requests[0]));
    OK(comm_offload_flush(m->domain, &requests[1]));
    REFUSED(comm_wait(&requests[1], NULL), COMM_ERR_ACCESS, "an earlier task failed");
    REFUSED(comm_wait(&requests[0], NULL), COMM_ERR_ACCESS, "do not fit buffer");
    OK(comm_barrier(job->world));
    CHECK(!out[0] && memcmp(out, out + 1, BYTES - 1) == 0);
    OK(comm_barrier(job->world));

    OK(comm_offload_scatter(m->domain, job->size, pieces, &requests[0]));
    OK(comm_offload_flush(m->domain, &requests[1]));
    OK(comm_wait(&requests[1], NULL));
    OK(comm_barrier(job->world));
    for (int other = 0; other < job->size; other++)
        CHECK(job_filled(out + other * block, block, other));
    OK(comm_wait(&requests[0], NULL));
    pieces[0].member = job->size;
    REFUSED(comm_offload_scatter(m->domain, 1, pieces, &requests[0]), COMM_ERR_INVALID, "no buffer");
    free(pieces);
}

static void operations(const job_t *job)
{
    member_t m = enter(job);
    comm_offload_domain_t *other;

    CHECK(rig_facts(m.worker).mapped == (getenv("COMMTEST_UNMAPPED") ? 0 : BUFFERS / 2));
    refuse_collectives(&m);
    for (size_t kind = 0; kind < 2; kind++) {
        sum(&m, IN + kind, OUT + kind, 0);
        sum(&m, IN + kind, OUT + (kind + job->rank) % 2, 1);
        sum(&m, IN + kind, OUT + kind, COUNT);
        sum(&m, IN + kind, IN + kind, COUNT);
        exchange(&m, kind);
        append(&m, kind);
        scatter(&m, kind);
    }
    REFUSED(comm_offload_domain_create(job->world, m.worker, 0, NULL, &other), COMM_ERR_LIMIT, "in a domain already");

    /* Leaving waits for room in a full queue, and for the tasks in it. */
    comm_request_t *requests[RECORDS];
    for (size_t i = 0; i < RECORDS; i++)
        OK(comm_offload_alltoall(m.domain, m.buffers[IN].base, m.buffers[OUT].base, 1000, &requests[i]));
    OK(comm_offload_domain_destroy(m.domain));
    OK(comm_wait_all(RECORDS, requests, NULL));
    depart(&m);
}

/* Each worker is held back until its owner has stopped, and a forked child sees the sum arrive before it wakes that. */
static void stopped(const job_t *job)
{
    member_t m = enter(job);
    const pid_t owner = getpid(), worker = rig_pid(m.worker);
    int64_t *out = m.buffers[OUT].base;
    int how;

    rig_stop(worker);
    comm_request_t *request = start_sum(&m, m.buffers[IN].base, out, COUNT);
    const pid_t child = fork();
    if (child == 0) {
        rig_await(owner, 'T');
        CHECK(out[0] == 0 && kill(worker, SIGCONT) == 0);
        while (!is_summed(&m, out, COUNT) && rig_state(owner) == 'T')
            job_sleep(2);
        CHECK(rig_state(owner) == 'T');
        _exit(kill(owner, SIGCONT));
    }
    raise(SIGSTOP);
    CHECK(waitpid(child, &how, 0) == child && how == 0);
    OK(comm_wait(&request, NULL));
    OK(comm_offload_domain_destroy(m.domain));
    depart(&m);
}

/* The last rank's worker crashes; the others' are used again, with a new one. */
static void failures(const job_t *job)
{
    const bool last = job->rank == job->size - 1;
    member_t m = enter(job);
    comm_request_t *crash = last ? rig_start(m.worker, PROBE_CRASH) : NULL;
    comm_request_t *request = start_sum(&m, m.buffers[IN].base, m.buffers[OUT].base, COUNT);

    CHECK(comm_wait(&request, NULL) == COMM_ERR_PEER_FAILED);
    CHECK(comm_wait(&crash, NULL) == (last ? COMM_ERR_PEER_FAILED : COMM_OK));
    CHECK(comm_offload_domain_destroy(m.domain) == (last ? COMM_ERR_PEER_FAILED : COMM_OK));
    CHECK(comm_offload_domain_create(job->world, m.worker, BUFFERS, m.buffers, &m.domain) < COMM_OK);
    if (last)
        m.worker = rig_worker(m.service, (comm_offload_params_t){0});
    REFUSED(comm_offload_domain_create(job->world, m.worker, last, m.buffers, &m.domain), COMM_ERR_MISMATCH, "buffers");
    REFUSED(comm_offload_domain_create(job->world, last ? NULL : m.worker, 1, m.buffers, &m.domain), COMM_ERR_INVALID,
            "at rank");
    OK(comm_offload_domain_create(job->world, m.worker, BUFFERS, m.buffers, &m.domain));
    sum(&m, IN, OUT, COUNT);

    request = start_sum(&m, m.buffers[IN].base, m.buffers[OUT].base, last ? 1 : 2);
    CHECK(comm_wait(&request, NULL) == COMM_ERR_MISMATCH);
    OK(comm_barrier(job->world));
    depart(&m);
}

int main(int argc, char **argv)
{
    static const job_case_t cases[] = {
        {"operations", operations, false}, {"stopped", stopped, false}, {"failures", failures, false}};

    return job_main(argc, argv, cases, JOB_COUNT(cases));
}
